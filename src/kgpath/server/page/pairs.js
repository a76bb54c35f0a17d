// Two entities, or two relations, that may be one: side by side, with the reasons for and against.

import { button, element, mark, note, number, reason } from "./elements.js";
import { description, entityLink, factLine, step } from "./facts.js";
import { refusalOf, unsaved } from "./outbox.js";
import { decisionRow } from "./rows.js";
import { standing } from "./standing.js";
import { pairSubject } from "./subjects.js";

/** An entity's own name is left out of its facts, so that the two sides can be compared at a glance. */
function sideFact(fact, side, of) {
  const isForwards = fact.head === side.name;
  const fromSide = [step(fact.relation, isForwards, fact.dates), " ", entityLink(isForwards ? fact.tail : fact.head)];
  return reason([of === "entities" ? fromSide : factLine(fact), fact.shared && mark("both")]);
}

function column(side, of, isTurned, keepButton) {
  const name = of === "entities" ? entityLink(side.name, side.id) : side.name;
  const hidden = side.degree - side.facts.length;
  const about = description(side);
  return element(
    "div",
    {},
    element("div", {}, element("span", { class: "side-name" }, name), isTurned && mark("turned round")),
    keepButton,
    about && note(about),
    side.facts.map((fact) => sideFact(fact, side, of)),
    hidden > 0 && note(`and ${number(hidden)} more`),
  );
}

function reasons(label, texts = []) {
  return texts.length > 0 && reason([element("b", { class: label.toLowerCase() }, `${label}: `), texts.join("; ")]);
}

/** A pair that was decided earlier has only its names. */
export function pairRow(pair) {
  const named = (end) => ({ id: pair[`${end}_id`], name: pair[end], degree: 0, facts: [] });
  const sides = pair.sides ?? [named("first"), named("second")];
  const { key } = pairSubject(pair);
  const keepButtons = sides.map((side) => button("Keep this name", () => keep(side), { class: "small choice" }));
  const otherThan = (side) => sides.find((other) => other !== side);
  let kept = sides[0];

  function subject() {
    const other = otherThan(kept);
    return pairSubject({ ...pair, first: kept.name, first_id: kept.id, second: other.name, second_id: other.id });
  }

  /** The side whose name a saved merge keeps, if that is the last word. */
  function savedSide() {
    const decided = standing.get(key);
    if (decided?.decision !== "accepted" || unsaved().has(key)) return undefined;
    return sides.find((side) => side.id === decided.first_id);
  }

  /** The choice is saved with the decision, or at once if the two are merged already. */
  function keep(side) {
    const isMerged = (unsaved().get(key) ?? standing.get(key))?.decision === "accepted";
    kept = side;
    if (isMerged && side !== savedSide()) row.actions.accept();
    paint();
  }

  function paint() {
    if (!refusalOf(key)) kept = savedSide() ?? kept; // a refused choice stays, so that deciding again repeats it
    sides.forEach((side, at) => keepButtons[at].setAttribute("aria-pressed", side === kept));
  }

  const columns = sides.map((side, at) => column(side, pair.of, pair.inverse && at === 1, keepButtons[at]));
  const content = [element("div", { class: "sides" }, columns), reasons("For", pair.for), reasons("Against", pair.against)];
  const row = decisionRow("pair", subject, content);
  row.actions.swap = () => keep(otherThan(savedSide() ?? kept));
  row.addEventListener("paint", paint);
  paint();
  return row;
}
