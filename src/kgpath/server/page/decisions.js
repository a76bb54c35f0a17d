// Accepting and rejecting facts, and pairs of duplicates. A decision shows only once the server has saved it.
//
// What is decided on is a *subject*: its `key` in this tab, the `route` and the `body` that save a decision on it,
// its buttons' `labels`, and what is `said` once it is saved.

import { get, post } from "./api.js";
import { element, factAddress, factLine, mark, percent, reason } from "./elements.js";

const MARKS = { known: "stored", held_out: "held out", mirror: "mirrors a stored fact", refuted: "known to be false" };

let standing = new Map();
let queue = Promise.resolve();
const undoable = [];
const undoButton = document.getElementById("undo");

const rows = () => [...document.querySelectorAll("[data-key]")];

function factSubject(fact) {
  return {
    key: JSON.stringify([fact.head_id, fact.relation_id, fact.tail_id]),
    route: "decisions",
    body: { head: fact.head_id, relation: fact.relation_id, tail: fact.tail_id },
    labels: { accepted: "Accept", rejected: "Reject" },
    said: (decision) => `${fact.head} —${fact.relation}→ ${fact.tail} is ${decision ?? "undecided"}`,
  };
}

export function pairSubject({ first, second, first_id, second_id, of, inverse }) {
  const words = { accepted: inverse ? "inverses" : "the same", rejected: "different" };
  return {
    key: JSON.stringify({ [of]: [first_id, second_id].sort() }),
    route: "decisions/pairs",
    body: { first: first_id, second: second_id, of, inverse },
    labels: { accepted: inverse ? "Inverse" : "Same", rejected: "Different" },
    said: (decision) => `${first} and ${second} are ${words[decision] ?? "undecided"}`,
  };
}

/** Gives the decided `facts` and `pairs`. */
export async function refresh() {
  const [facts, pairs] = await Promise.all([get("decisions"), get("decisions/pairs")]);
  standing = new Map([
    ...facts.map((fact) => [factSubject(fact).key, fact.decision]),
    ...pairs.map((pair) => [pairSubject(pair).key, pair.decision]),
  ]);
  rows().forEach(show);
  return { facts, pairs };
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

async function save({ key, route, body, said }, decision) {
  say("Saving…");
  try {
    await post(route, { ...body, decision, replaces: standing.get(key) ?? null });
  } catch (error) {
    if (error.status === 409) await refresh().catch(() => {});
    say(`Not saved. ${error.message}`, true);
    return false;
  }
  standing.set(key, decision);
  rows().forEach(show);
  say(`Saved: ${said(decision)}.`);
  return true;
}

function decide(subject, choose) {
  inTurn(async () => {
    const before = standing.get(subject.key) ?? null;
    if (await save(subject, choose(before))) undoable.push([subject, before]);
  });
}

function undo() {
  inTurn(async () => {
    if (!undoable.length) return say("There is nothing to undo.");
    const [subject, before] = undoable.at(-1);
    if (!(await save(subject, before))) return;
    undoable.pop();
    rows().find((row) => row.dataset.key === subject.key)?.focus();
  });
}

/** A row that can be selected and decided on: a probability, some content, and any link before the buttons. */
export function decisionRow(kind, subject, probability, content, link) {
  const button = (decision) => {
    const onclick = () => decide(subject, (before) => (before === decision ? null : decision));
    return element("button", { class: decision, "aria-pressed": "false", onclick }, subject.labels[decision]);
  };
  const row = element(
    "li",
    { class: kind, tabindex: "-1", "data-key": subject.key },
    element("span", { class: "probability" }, probability != null && percent(probability)),
    element("div", {}, content),
    element("div", { class: "buttons" }, link, button("accepted"), button("rejected")),
  );
  row.subject = subject;
  show(row);
  return row;
}

/** A fact with its marks and some lines of reasons. */
export function factRow(fact, reasons = [], opens = true) {
  const also = (fact.also ?? []).map((step) => (step === `${fact.relation}^-1` ? "both ways" : `also ${step}`));
  const marks = [fact.finding, ...Object.keys(MARKS).map((key) => fact[key] && MARKS[key]), ...also].filter(Boolean);
  const content = [element("div", {}, factLine(fact), marks.map(mark)), [...(fact.remarks ?? []), ...reasons].map(reason)];
  const why = opens && element("a", { class: "why", href: factAddress(fact) }, "Why");
  return decisionRow("fact", factSubject(fact), fact.probability, content, why);
}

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
  decide(row.subject, () => decision);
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

export function keyHelp(own = { a: "accept", r: "reject", u: "undo", o: "open", Esc: "back" }) {
  const keys = { j: "next", k: "previous", ...own };
  const parts = Object.entries(keys).map(([key, does]) => [element("kbd", {}, key), ` ${does}\u2003`]);
  return element("p", { class: "note keys" }, parts);
}

document.addEventListener("focusin", ({ target }) => {
  const row = target.closest("[data-key]")?.dataset.key;
  if (row) history.replaceState({ row }, "");
});
undoButton.addEventListener("click", undo);
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTyped = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select");
  // A key that is held down may move, but must not decide on facts that nobody has read.
  if (isTyped || !Object.hasOwn(KEYS, key) || (event.repeat && "aru".includes(key))) return;
  event.preventDefault();
  KEYS[key](event.target.closest("[data-key]"));
});
