// Accepting and rejecting facts. A decision shows only once the server has saved it.

import { get, post } from "./api.js";
import { element, factAddress, factLine, percent } from "./elements.js";

const MARKS = { known: "stored", held_out: "held out", mirror: "mirrors a stored fact", refuted: "known to be false" };

let standing = new Map();
let queue = Promise.resolve();
const undoable = [];
const undoButton = document.getElementById("undo");

const keyOf = (fact) => JSON.stringify([fact.head_id, fact.relation_id, fact.tail_id]);

export async function refresh() {
  const decided = await get("decisions");
  standing = new Map(decided.map((fact) => [keyOf(fact), fact.decision]));
  document.querySelectorAll(".fact").forEach(show);
  return decided;
}

function show(row) {
  const decision = standing.get(row.dataset.key) ?? "";
  row.dataset.decision = decision;
  for (const button of row.querySelectorAll("[aria-pressed]")) {
    button.setAttribute("aria-pressed", button.className === decision);
  }
}

function say(text, failed = false) {
  Object.assign(document.getElementById("status"), { textContent: text, className: failed ? "failed" : "" });
}

/** One at a time, so that quick keys are saved, and undone, in their order. */
function inTurn(work) {
  queue = queue.then(work).then(() => (undoButton.disabled = !undoable.length));
}

/** An answer that crossed a decision on its way would show that fact as undecided. */
export function refreshInTurn() {
  inTurn(() => refresh().catch(() => {}));
}

async function save(fact, decision) {
  const key = keyOf(fact);
  const [head, relation, tail] = JSON.parse(key);
  say("Saving…");
  try {
    await post("decisions", { head, relation, tail, decision, replaces: standing.get(key) ?? null });
  } catch (error) {
    if (error.status === 409) await refresh().catch(() => {});
    say(`Not saved. ${error.message}`, true);
    return false;
  }
  standing.set(key, decision);
  document.querySelectorAll(".fact").forEach(show);
  say(`Saved: ${fact.head} —${fact.relation}→ ${fact.tail} is ${decision ?? "undecided"}.`);
  return true;
}

function decide(fact, choose) {
  inTurn(async () => {
    const before = standing.get(keyOf(fact)) ?? null;
    if (await save(fact, choose(before))) undoable.push([fact, before]);
  });
}

function undo() {
  inTurn(async () => {
    if (!undoable.length) return say("There is nothing to undo.");
    const [fact, before] = undoable.at(-1);
    if (!(await save(fact, before))) return;
    undoable.pop();
    rows().find((row) => row.dataset.key === keyOf(fact))?.focus();
  });
}

/** A fact with its marks, some lines of reasons, and the buttons that decide on it. */
export function factRow(fact, reasons = [], opens = true) {
  const also = (fact.also ?? []).map((step) => (step === `${fact.relation}^-1` ? "both ways" : `also ${step}`));
  const marks = [fact.verdict, ...Object.keys(MARKS).map((key) => fact[key] && MARKS[key]), ...also].filter(Boolean);
  const button = (decision, label) => {
    const onclick = () => decide(fact, (before) => (before === decision ? null : decision));
    return element("button", { class: decision, "aria-pressed": "false", onclick }, label);
  };
  const row = element(
    "li",
    { class: "fact", tabindex: "-1", "data-key": keyOf(fact) },
    element("span", { class: "probability" }, fact.probability != null && percent(fact.probability)),
    element(
      "div",
      {},
      element("div", {}, factLine(fact), marks.map((text) => element("span", { class: "mark" }, text))),
      reasons.map((line) => element("div", { class: "reason" }, line)),
    ),
    element(
      "div",
      { class: "buttons" },
      opens && element("a", { class: "why", href: factAddress(fact) }, "Why"),
      button("accepted", "Accept"),
      button("rejected", "Reject"),
    ),
  );
  row.fact = fact;
  show(row);
  return row;
}

const rows = () => [...document.querySelectorAll(".fact")];

/** Once these rows are on the page, select the one that was left in this view, or else the first. */
export function resume(own) {
  const row = own.find((one) => one.dataset.key === history.state?.row) ?? own[0];
  setTimeout(() => document.activeElement.matches("main, body") && row?.focus());
}

function move(row, by) {
  const all = rows();
  all[row ? all.indexOf(row) + by : 0]?.focus();
}

function decideAndGoOn(row, decision) {
  if (!row) return move(row, 1);
  decide(row.fact, () => decision);
  move(row, 1);
}

const KEYS = {
  j: (row) => move(row, 1),
  k: (row) => move(row, -1),
  a: (row) => decideAndGoOn(row, "accepted"),
  r: (row) => decideAndGoOn(row, "rejected"),
  u: undo,
  o: (row) => row?.querySelector(".why")?.click(),
  escape: () => location.hash.startsWith("#/fact") && history.back(),
};

export function keyHelp() {
  const keys = { j: "next", k: "previous", a: "accept", r: "reject", u: "undo", o: "open", Esc: "back" };
  const parts = Object.entries(keys).map(([key, does]) => [element("kbd", {}, key), ` ${does}\u2003`]);
  return element("p", { class: "note keys" }, parts);
}

document.addEventListener("focusin", ({ target }) => {
  const row = target.closest(".fact")?.dataset.key;
  if (row) history.replaceState({ row }, "");
});
undoButton.addEventListener("click", undo);
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTyped = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select");
  // A key that is held down may move, but must not decide on facts that nobody has read.
  if (isTyped || !Object.hasOwn(KEYS, key) || (event.repeat && "aru".includes(key))) return;
  event.preventDefault();
  KEYS[key](event.target.closest(".fact"));
});
