// Two entities, or two relations, that may be one.

import { decisionRow, pairSubject } from "./decisions.js";
import { count, description, element, entityLink, factLine, mark, note, reason, step } from "./elements.js";

/** An entity's own name is left out of its facts, so that the two sides can be compared at a glance. */
function sideFact(fact, side, of) {
  const forwards = fact.head === side.name;
  const line = of === "entities" ? [step(fact.relation, forwards), entityLink(forwards ? fact.tail : fact.head)] : factLine(fact);
  return reason([line, fact.shared && mark("both")]);
}

function column(side, { of, inverse }, isSecond) {
  const name = of === "entities" ? entityLink(side.name, side.id) : side.name;
  const hidden = side.degree - side.facts.length;
  const about = description(side);
  return element(
    "div",
    {},
    element("div", {}, element("span", { class: "side-name" }, name), isSecond && inverse && mark("turned round")),
    about && note(about),
    side.facts.map((fact) => sideFact(fact, side, of)),
    hidden > 0 && note(`and ${count(hidden, "more")}`),
  );
}

function reasons(label, texts = []) {
  return texts.length > 0 && reason([element("b", { class: label.toLowerCase() }, `${label}: `), texts.join("; ")]);
}

/** The two side by side, with the reasons for and against. A pair that was decided earlier has only its names. */
export function pairRow(pair) {
  const named = (end) => ({ id: pair[`${end}_id`], name: pair[end], degree: 0, facts: [] });
  const sides = pair.sides ?? [named("first"), named("second")];
  const content = [
    element("div", { class: "sides" }, sides.map((side, at) => column(side, pair, at === 1))),
    reasons("For", pair.for),
    reasons("Against", pair.against),
  ];
  return decisionRow("pair", pairSubject(pair), pair.probability, content);
}
