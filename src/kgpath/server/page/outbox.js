// Saving this tab's decisions, one step at a time and in their order. Nothing shows as saved before it is.
//
// A *step* is one action of the reviewer's, and is undone as one. It has an `id`, a `summary`, and `choices`, each of
// a `subject`, a `decision` and a `note`. It waits, through reloads too, until the server has taken or refused it.

import { pause, post } from "./api.js";
import { reviewer } from "./reviewer.js";
import { catchUp, changes, standing } from "./standing.js";
import { wordFor } from "./subjects.js";

const RETRY_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 15_000;
const UNDOABLE_STEPS = 200;

/** Nobody reacts faster, so a key that follows a refusal so soon was meant for the next row. */
const REACTION_MILLISECONDS = 250;

// `crypto.randomUUID` needs HTTPS.
const randomId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export const outbox = JSON.parse(sessionStorage.getItem("outbox")) ?? {
  tab: randomId(),
  waiting: [],
  refused: [],
  undoable: [],
};

/** Why the waiting steps are not saved, if that is known; and what happened last. */
export const said = { failure: "", latest: "" };

let isSending = false;

const keysOf = (step) => step.choices.map(({ subject }) => subject.key);
export const isOwn = (decided) => decided.step?.startsWith(`${outbox.tab}:`);
export const refusalOf = (key) => outbox.refused.find((step) => keysOf(step).includes(key));

/** The last choice on each subject that is not saved yet, by its key. */
export function unsaved() {
  return new Map(outbox.waiting.flatMap((step) => step.choices).map((choice) => [choice.subject.key, choice]));
}

function changed() {
  sessionStorage.setItem("outbox", JSON.stringify(outbox));
  changes.dispatchEvent(new Event("decisions"));
}

/** It overrules only the decisions that this tab has made, and those that a refusal has `told` the reviewer of. */
export function take(summary, choices, isBulk = false) {
  const step = { id: `${outbox.tab}:${randomId()}`, reviewer: reviewer(), summary, choices, isBulk, told: {} };
  for (const refused of isBulk ? [] : new Set(keysOf(step).map(refusalOf).filter(Boolean))) {
    if (Date.now() - refused.time > REACTION_MILLISECONDS) Object.assign(step.told, refused.told);
    dismiss(refused);
  }
  outbox.undoable.push({ id: step.id, summary, choices: isBulk ? [] : choices });
  outbox.undoable = outbox.undoable.slice(-UNDOABLE_STEPS);
  send(step);
}

/** The last step of this tab, unless one is given. Returns the key of its first subject. */
export function undo(step = outbox.undoable.at(-1)) {
  if (!step) {
    said.latest = "There is nothing to undo.";
    return changed();
  }
  outbox.undoable = outbox.undoable.filter(({ id }) => id !== step.id);
  const choices = step.choices.map(({ subject }) => ({ subject, decision: null }));
  send({ ...step, choices, reviewer: reviewer(), isUndoing: true });
  return keysOf(step)[0];
}

export function dismiss(step) {
  outbox.refused = outbox.refused.filter(({ id }) => id !== step.id);
  changed();
}

function send(step) {
  outbox.waiting.push(step);
  changed();
  sendAll();
}

export async function sendAll() {
  if (isSending) return;
  isSending = true;
  while (outbox.waiting.length) {
    try {
      await sendFirst();
      outbox.waiting.shift();
      said.failure = "";
    } catch (error) {
      said.failure = error.message;
    }
    changed();
    if (said.failure) await pause(RETRY_MILLISECONDS);
  }
  isSending = false;
}

/** Throws if it is worth sending again. The server counts a step once, however often it arrives. */
async function sendFirst() {
  const [step] = outbox.waiting;
  const [route, body] = step.isUndoing ? undoRequest(step) : stepRequest(step);
  try {
    await post(route, body, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  } catch (error) {
    if (![400, 409, 413, 422].includes(error.status)) throw error;
    await catchUp();
    return refuse(step, error);
  }
  await catchUp();
  if (step.isUndoing) dismiss(step);
  said.latest = step.isUndoing ? undoneText(step) : savedText(step);
}

const undoRequest = (step) => ["page/undo", { step: step.id, reviewer: step.reviewer }];

function stepRequest(step) {
  const decisions = step.choices.map(({ subject, decision, note }) => {
    const decided = standing.get(subject.key);
    const replaces = decided && isOwn(decided) ? decided.number : step.told[subject.key];
    return { ...subject.ids, ...subject.seen, decision, note, reviewer: step.reviewer, replaces };
  });
  return ["page/step", { step: step.id, decisions, in_bulk: step.isBulk }];
}

function refuse(step, error) {
  const isOthers = ({ subject }) => standing.has(subject.key) && !isOwn(standing.get(subject.key));
  const conflicts = error.status === 409 ? step.choices.filter(isOthers) : [];
  const told = Object.fromEntries(conflicts.map(({ subject }) => [subject.key, standing.get(subject.key).number]));
  const why = conflicts.length ? `${conflicts.map(conflictText).join(" ")} Decide again to overrule them.` : error.message;
  if (step.isUndoing) outbox.undoable.push(step);
  else outbox.undoable = outbox.undoable.filter(({ id }) => id !== step.id);
  outbox.refused = outbox.refused.filter(({ id }) => id !== step.id);
  outbox.refused.push({ ...step, told, why, isConflict: conflicts.length > 0, time: Date.now() });
  said.latest = "";
  changes.dispatchEvent(new CustomEvent("refusal", { detail: keysOf(step)[0] }));
}

function conflictText({ subject }) {
  const decided = standing.get(subject.key);
  const kept = decided.of && decided.decision === "accepted" ? `, keeping ${decided.first}` : "";
  const note = decided.note && ` (“${decided.note}”)`;
  return `${decided.reviewer || "Someone else"} has ${wordFor(decided)} ${subject.name}${kept}${note}.`;
}

function savedText(step) {
  const skipped = keysOf(step).filter((key) => step.isBulk && standing.get(key)?.step !== step.id);
  return `Saved: ${step.summary}.${skipped.length ? ` Others had just decided ${skipped.length} of them, and that stands.` : ""}`;
}

function undoneText(step) {
  const other = keysOf(step).map((key) => standing.get(key)).find((decided) => decided && !isOwn(decided));
  return `Undone: ${step.summary}.${other ? ` ${other.reviewer || "Someone else"}'s decision stands.` : ""}`;
}

addEventListener("beforeunload", (event) => outbox.waiting.length > 0 && event.preventDefault());
