// A row that can be decided on. Its size never depends on decisions, so that another reviewer's moves nothing.

import { button, capital, element, percent, reason } from "./elements.js";
import { factLine, marks, whyAddress } from "./facts.js";
import { byline, notesPanel } from "./notes.js";
import { isOwn, refusalOf, take, unsaved } from "./outbox.js";
import { rows } from "./selection.js";
import { changes, standing } from "./standing.js";
import { factSubject, wordFor } from "./subjects.js";

/** Whether this tab has said just that already, so that a second press adds nothing to the history. */
function isRepeated({ subject, decision, note }) {
  const waiting = unsaved().get(subject.key);
  const decided = standing.get(subject.key);
  if (note || refusalOf(subject.key)) return false;
  if (waiting) return waiting.decision === decision && waiting.subject.ids.first === subject.ids.first;
  if (!decided) return decision === null;
  return isOwn(decided) && !decided.in_bulk && decided.decision === decision && decided.first_id === subject.ids.first;
}

export function decide(summary, choices) {
  if (!choices.every(isRepeated)) take(summary, choices);
}

/**
 * The row has `actions`, which the keys call too, and `paint`, which shows how it stands.
 *
 * @param subject A function that gives it, since the two of a pair may change places.
 * @param link What comes before the buttons.
 */
export function decisionRow(kind, subject, content, link) {
  const { key, labels, words, seen } = subject();
  const notes = notesPanel(subject, choose);
  const state = element("div", { class: "state" });
  const buttons = ["accepted", "rejected"].map((decision) => button(labels[decision], () => choose(decision), { class: decision }));
  const row = element(
    "li",
    { class: `row ${kind}`, tabindex: "-1", "data-key": key },
    element("span", { class: "probability" }, seen.probability != null && percent(seen.probability)),
    element("div", { class: "content" }, content),
    element("div", { class: "actions" }, element("div", { class: "buttons" }, link, notes.toggle, buttons), state),
    notes.panel,
  );

  function choose(decision) {
    const summary = `${words[decision] ?? "took back the decision on"} ${subject().name}`;
    decide(summary, [{ subject: subject(), decision, note: notes.draft() }]);
  }

  function stateText(decided, waiting) {
    if (waiting) return `${capital(words[waiting.decision] ?? "undecided")}, not saved yet`;
    return decided ? `${capital(wordFor(decided))} ${byline(decided)}` : "";
  }

  row.paint = (waiting = unsaved()) => {
    const decided = standing.get(key);
    row.dataset.decision = decided?.decision ?? "";
    row.classList.toggle("unsaved", waiting.has(key) || Boolean(refusalOf(key)));
    for (const each of buttons) each.setAttribute("aria-pressed", each.className === decided?.decision);
    state.textContent = stateText(decided, waiting.get(key));
    state.title = state.textContent;
    notes.paint(decided);
    row.dispatchEvent(new Event("paint"));
  };
  row.draft = notes.draft;
  row.actions = {
    accept: () => choose("accepted"),
    reject: () => choose("rejected"),
    clear: () => choose(null),
    note: notes.open,
  };
  row.paint();
  return row;
}

/** A repair opens as the fact that it repairs, whose Why judges it without that one. */
export function whyLink(fact) {
  return element("a", { class: "why", href: whyAddress(fact.instead_of?.known ? fact.instead_of : fact) }, "Why");
}

/** A fact with its marks and some lines of reasons. */
export function factRow(fact, reasons = [], link = whyLink(fact)) {
  const subject = factSubject(fact);
  const content = [element("div", {}, factLine(fact), marks(fact)), [...(fact.remarks ?? []), ...reasons].map(reason)];
  return decisionRow("fact", () => subject, content, link);
}

export function paintRows() {
  const waiting = unsaved();
  for (const row of rows()) row.paint?.(waiting);
}

changes.addEventListener("decisions", paintRows);
