// The foot of the page. What is not saved stays there until it is saved or given up.

import { button, count, element, fill, once } from "./elements.js";
import { dismiss, outbox, said, take, undo } from "./outbox.js";
import { selectKey } from "./selection.js";
import { changes } from "./standing.js";

const status = document.getElementById("status");
const undoButton = document.getElementById("undo");
let shown;

const notSaved = (...content) => element("p", { class: "failed" }, element("b", {}, "Not saved. "), content);

function refusal(step) {
  const overrule = step.isConflict && button("Overrule", () => take(step.summary, step.choices));
  return notSaved(step.why, " ", overrule, " ", button("Leave it", () => dismiss(step)));
}

function latest() {
  const waiting = outbox.waiting.length;
  if (said.failure) return notSaved(`${said.failure} This tab keeps ${count(waiting, "decision")}, and tries again.`);
  return element("p", { class: "latest" }, waiting ? "Saving…" : said.latest);
}

export function showStatus() {
  undoButton.disabled = !outbox.undoable.length;
  // Others' decisions must neither make a screen reader repeat it, nor take the focus from its buttons.
  const state = JSON.stringify([said, outbox.waiting.length, outbox.refused.map(({ time }) => time)]);
  if (state !== shown) fill(status, outbox.refused.map(refusal), latest());
  shown = state;
}

export const undoLast = () => selectKey(undo());

undoButton.addEventListener("click", once(undoLast));
changes.addEventListener("decisions", showStatus);
