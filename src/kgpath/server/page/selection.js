// Which row the keys act on: the one that has the focus.

import { refusalOf } from "./outbox.js";
import { changes } from "./standing.js";

const main = document.querySelector("main");
const storageKey = () => `selected ${location.hash}`;

export const rows = () => [...main.querySelectorAll(".row")];
export const selectedRow = () => document.activeElement.closest(".row");
export const isTyping = () => document.activeElement.matches("input, select");

/** The row that had the focus last in this view, even before a reload. */
const leftRow = () => rows().find((row) => row.dataset.key === sessionStorage.getItem(storageKey()));

export function returnToRows() {
  (selectedRow() ?? leftRow() ?? rows()[0] ?? main).focus();
}

/** Call it when rows have come. It selects the one that was left, or the first once the view `isWhole`, and takes nobody's focus. */
export function offerRows(isWhole = true) {
  if (!document.activeElement.matches("main, body")) return;
  const left = leftRow();
  if (left) left.focus();
  else if (isWhole) rows()[0]?.focus({ preventScroll: true });
}

export function move(by) {
  const all = rows();
  if (selectedRow()) all[all.indexOf(selectedRow()) + by]?.focus();
  else returnToRows();
}

export function nextUndecided() {
  const all = rows();
  const later = all.slice(all.indexOf(selectedRow()) + 1);
  later.find((row) => row.dataset.decision === "")?.focus();
}

/** A view may have a fact twice. The one that was just decided on is the last before the selection. */
export function selectKey(key) {
  const all = rows();
  const passed = all.slice(0, all.indexOf(selectedRow()) + 1).reverse();
  if (key) [...passed, ...all].find((row) => row.dataset.key === key)?.focus();
}

main.addEventListener("focusin", () => {
  const key = selectedRow()?.dataset.key;
  if (key) sessionStorage.setItem(storageKey(), key);
});

// The same key again must decide the row that was refused. Of several, the first keeps the selection.
changes.addEventListener("refusal", ({ detail: key }) => {
  if (!isTyping() && !refusalOf(selectedRow()?.dataset.key)) selectKey(key);
});
