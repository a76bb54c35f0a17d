// What the graph nearly always obeys, or is declared to, with the facts that break it.

import { button, count, element, fill, mark, note, number, percent, title } from "./elements.js";
import { withId } from "./facts.js";
import { filters, relationField } from "./filters.js";
import { GrowingList } from "./growing.js";
import { keyHelp } from "./keys.js";
import { factRow, whyLink } from "./rows.js";

const FIRST_FACTS = 6;
const FURTHER_FACTS = 50;

const REMEDIES = {
  symmetric: "If one is true, accept its mirror under Missing.",
  inverse_of: "If one is true, accept its inverse under Missing.",
};

function constraintRow({ kind, sentence, holds, support, violations, declared }, run) {
  const facts = element("ul");
  const more = element("p");
  const violationRow = (fact) => factRow({ ...withId(fact, run), known: true }, [], fact.relation in run.relations && whyLink(fact));

  function show(howMany) {
    const from = facts.children.length;
    const rows = violations.slice(from, from + howMany).map(violationRow);
    const left = violations.length - from - rows.length;
    facts.append(...rows);
    fill(more, left > 0 && button(`Show more (${number(left)} left)`, () => show(FURTHER_FACTS)[0].focus()));
    return rows;
  }
  show(FIRST_FACTS);
  const broken = violations.length ? `${count(violations.length, "fact breaks", "facts break")} it.` : "No fact breaks it.";
  return element(
    "li",
    { class: "constraint" },
    element("h2", {}, sentence, declared && mark("declared")),
    note(`It holds in ${percent(holds)} of ${count(support, "case")}. ${broken} `, violations.length > 0 && REMEDIES[kind]),
    facts,
    more,
  );
}

export function constraints(values, run) {
  const keyOf = ({ relation, sentence }) => JSON.stringify([relation, sentence]);
  const rowOf = (constraint) => constraintRow(constraint, run);
  const list = new GrowingList("constraints", { relation: values.relation }, { keyOf, rowOf, isWhole: true });
  return [
    title("Constraints"),
    note("What the graph nearly always obeys, or is declared to. A fact that breaks one may be wrong, or a true exception."),
    filters("constraints", relationField(values, run)),
    keyHelp({ a: "keep", r: "remove", o: "why" }),
    list.element,
  ];
}
