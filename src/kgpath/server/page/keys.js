// The keyboard.

import { element } from "./elements.js";
import { goBack } from "./places.js";
import { isTyping, move, nextUndecided, returnToRows, selectedRow } from "./selection.js";
import { undoLast } from "./status.js";

const MOVING = { j: () => move(1), k: () => move(-1), g: nextUndecided };

/** With no row selected, a key only selects one: nobody has seen which it would decide. */
function act(action, goesOn) {
  const actions = selectedRow()?.actions;
  if (!selectedRow()) return returnToRows();
  if (!actions?.[action]) return;
  actions[action]();
  if (goesOn) move(1);
}

function toForm() {
  const field = document.querySelector("main form :is(input, select)");
  field?.closest("details")?.setAttribute("open", "");
  field?.focus();
}

const ACTING = {
  a: () => act("accept", true),
  r: () => act("reject", true),
  i: () => act("replace", true),
  s: () => act("swap"),
  c: () => act("clear"),
  n: () => act("note"),
  u: undoLast,
  o: () => selectedRow()?.querySelector(".why")?.click(),
  f: toForm,
  t: () => document.querySelector(".sort:not([hidden])")?.click(),
  escape: goBack,
};

function actionOf({ key, repeat, target }) {
  if (isTyping()) return (key === "Escape" || (key === "Enter" && target.id === "reviewer")) && returnToRows;
  if (/^[1-9]$/.test(key)) return () => document.querySelectorAll("nav a:not([hidden])")[key - 1]?.click();
  // A key that is held down may move, but must not decide on facts that nobody has read.
  return MOVING[key.toLowerCase()] ?? (!repeat && ACTING[key.toLowerCase()]);
}

document.addEventListener("keydown", (event) => {
  const isOthers = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
  const action = !isOthers && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

/** A line on the keys, with the view's `own` among those of every list. */
export function keyHelp(own) {
  const keys = { j: "next", k: "previous", g: "next undecided", ...own, n: "note", u: "undo", f: "filter" };
  const parts = Object.entries(keys).map(([key, does]) => element("span", {}, element("kbd", {}, key), ` ${does}`));
  return element("p", { class: "note keys" }, parts);
}
