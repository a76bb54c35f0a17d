// Accepting all of a list above a probability, as one step.

import { button, count, element, fill, folded, form, loading, note, number } from "./elements.js";
import { percentField } from "./filters.js";
import { MOST_ROWS } from "./growing.js";
import { take, unsaved } from "./outbox.js";
import { returnToRows } from "./selection.js";
import { standing } from "./standing.js";

/** It first says how many that is, and how many of them should be wrong. What is decided already stays. */
export function bulkAcceptance(list, subjectOf, noun) {
  const offer = element("div");

  async function offered(least) {
    const found = await list.from(least / 100);
    const waiting = unsaved();
    const subjects = found.map(subjectOf).filter(({ key }) => !standing.has(key) && !waiting.has(key));
    const limit = list.isCut(least / 100) ? ` The list ends after ${number(MOST_ROWS)}. Update the run for the rest.` : "";
    if (!subjects.length) return note(`No undecided ${noun} in this list has ${least}% or more.${limit}`);

    const what = count(subjects.length, noun);
    const wrong = subjects.reduce((sum, { seen }) => sum + 1 - seen.probability, 0);
    function accept() {
      const choices = subjects.map((subject) => ({ subject, decision: "accepted" }));
      take(`accepted ${what} of ${least}% or more`, choices, true);
      fill(offer);
      returnToRows();
    }
    const expected = `By their probabilities, ${wrong < 1 ? "less than 1" : `about ${number(Math.round(wrong))}`} would be wrong.`;
    return element("p", {}, button(`Accept ${what}`, accept, { class: "primary" }), ` ${expected}${limit}`);
  }

  const look = ({ least }) => fill(offer, loading("the rest of the list", () => offered(Number(least))));
  const field = percentField("least", "All from %", 90);
  field.addEventListener("input", () => fill(offer)); // it was counted for another number
  const content = () => [form(look, field, element("button", {}, "Count them")), offer];
  return folded("Accept many at once", content);
}
