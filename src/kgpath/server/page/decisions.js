// All that is decided, and the two ways to put it to use.

import { downloads } from "./downloads.js";
import { button, count, element, fill, list, note, number, section, title } from "./elements.js";
import { factText } from "./facts.js";
import { localTime } from "./notes.js";
import { undo } from "./outbox.js";
import { pairRow } from "./pairs.js";
import { reviewer } from "./reviewer.js";
import { factRow } from "./rows.js";
import { standing } from "./standing.js";
import { updating } from "./update.js";

const PAGE = 200;

const decidedFactRow = (fact) => factRow(fact, fact.instead_of ? [`In place of ${factText(fact.instead_of)}`] : []);

function paged(decided, rowOf) {
  const rows = element("ul");
  const more = element("p");
  function show() {
    const added = decided.slice(rows.children.length, rows.children.length + PAGE).map((each) => rowOf(each));
    rows.append(...added);
    fill(more, rows.children.length < decided.length && button("Show more", () => show()[0].focus()));
    return added;
  }
  show();
  return [rows, more];
}

/** The reviewer's own steps that accepted many at once. They can be undone from any tab, and on any day. */
function bulkSteps(decided) {
  const own = decided.filter((each) => each.in_bulk && each.reviewer === reviewer());
  const rows = [...new Set(own.map((each) => each.step))].map((id) => {
    const accepted = own.filter((each) => each.step === id);
    const summary = `accepted ${count(accepted.length, accepted[0].of ? "pair" : "fact")} at once`;
    function undoStep({ target }) {
      undo({ id, summary, choices: [] });
      target.disabled = true;
    }
    return element("li", {}, `You ${summary} (${localTime(accepted[0].time)}). `, button("Undo that", undoStep));
  });
  return rows.length > 0 && list(rows);
}

export async function decisions(values, run) {
  const update = await updating(run);
  const decided = [...standing.values()].reverse();
  const pairs = decided.filter((each) => each.of);
  const facts = decided.filter((each) => !each.of);
  return [
    title("Decisions"),
    update,
    downloads(run, pairs.length > 0),
    bulkSteps(decided),
    pairs.length > 0 && [section(`Duplicates (${number(pairs.length)})`), paged(pairs, pairRow)],
    section(`Facts (${number(facts.length)})`),
    facts.length ? paged(facts, decidedFactRow) : note("No fact is decided yet."),
  ];
}
