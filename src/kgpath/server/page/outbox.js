// Saving this tab's decisions, one step at a time and in their order. Nothing shows as saved before it is.
//
// A *step* is one action of the reviewer's, and is undone as one. It has an `id`, a `summary`, and `choices`, each of
// a `subject`, a `decision` and a `note`. It waits, through reloads too, until the server has taken or refused it.
// If its tab is closed first, the next one that this browser opens on the same file of decisions sends it.

import { pause, post } from "./api.js";
import { reviewer } from "./reviewer.js";
import { catchUp, changes, decisionsFile, standing } from "./standing.js";
import { wordFor } from "./subjects.js";

const RETRY_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 15_000;
const UNDOABLE_STEPS = 200;

/** Nobody reacts faster, so a key that follows a refusal so soon was meant for the next row. */
const REACTION_MILLISECONDS = 250;

// `crypto.randomUUID` needs HTTPS.
const randomId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

// A duplicated tab gets a copy of the storage of one that is still open, and must not pass for that one.
const stored = JSON.parse(sessionStorage.getItem("outbox"));
export const outbox = stored && !stored.isOpen ? stored : { tab: randomId(), waiting: [], refused: [], undoable: [] };

/** Why the waiting steps are not saved, if that is known; and what happened last. */
export const said = { failure: "", latest: "" };

let isSending = false;

const keysOf = (step) => step.choices.map(({ subject }) => subject.key);
const tabOf = (id) => id?.split(":")[0];
export const isOwn = (decided) => tabOf(decided.step) === outbox.tab;

/** Of those who have given a subject its verdict, the last who did so in another tab than that of the step. */
const otherOn = (key, step) => standing.get(key)?.agreed.find((decided) => tabOf(decided.step) !== tabOf(step.id));
export const refusalOf = (key) => outbox.refused.find((step) => keysOf(step).includes(key));

/** The last choice on each subject that is not saved yet, by its key. */
export function unsaved() {
  return new Map(outbox.waiting.flatMap((step) => step.choices).map((choice) => [choice.subject.key, choice]));
}

const unsavedKey = (file, tab) => `unsaved ${file} ${tab}`;

function store(isOpen = true) {
  sessionStorage.setItem("outbox", JSON.stringify({ ...outbox, isOpen }));
  const key = unsavedKey(outbox.file, outbox.tab);
  if (outbox.waiting.length) localStorage.setItem(key, JSON.stringify(outbox.waiting));
  else localStorage.removeItem(key);
}

function changed() {
  store();
  changes.dispatchEvent(new Event("decisions"));
}

/** Take over what other tabs have left unsaved. It does no harm if one is still open, since a step counts once. */
function adopt() {
  const own = unsavedKey(outbox.file, outbox.tab);
  const left = Object.keys(localStorage).filter((key) => key.startsWith(unsavedKey(decisionsFile(), "")) && key !== own);
  for (const key of left) {
    JSON.parse(localStorage.getItem(key) ?? "[]").forEach(send);
    localStorage.removeItem(key);
  }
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
  if (!outbox.waiting.length) outbox.file = decisionsFile();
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
  if (said.failure || !decisionsFile()) await catchUp(); // the server that is back may have another run
  if (decisionsFile() !== outbox.file) {
    throw new Error("The server now has another file of decisions. Serve the earlier run again, or open a new tab for this one.");
  }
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
    const replaces = otherOn(subject.key, step) ? step.told[subject.key] : standing.get(subject.key)?.number;
    return { ...subject.ids, ...subject.seen, decision, note, reviewer: step.reviewer, replaces };
  });
  return ["page/step", { step: step.id, decisions, in_bulk: step.isBulk }];
}

function refuse(step, error) {
  const conflicts = error.status === 409 ? step.choices.filter(({ subject }) => otherOn(subject.key, step)) : [];
  const told = Object.fromEntries(conflicts.map(({ subject }) => [subject.key, standing.get(subject.key).number]));
  const texts = conflicts.map(({ subject }) => conflictText(subject, otherOn(subject.key, step)));
  const why = conflicts.length ? `${texts.join(" ")} Decide again to overrule them.` : error.message;
  if (step.isUndoing) outbox.undoable.push(step);
  else outbox.undoable = outbox.undoable.filter(({ id }) => id !== step.id);
  outbox.refused = outbox.refused.filter(({ id }) => id !== step.id);
  outbox.refused.push({ ...step, told, why, isConflict: conflicts.length > 0, time: Date.now() });
  said.latest = "";
  changes.dispatchEvent(new CustomEvent("refusal", { detail: keysOf(step)[0] }));
}

function conflictText(subject, other) {
  const decided = standing.get(subject.key);
  const kept = decided.of && decided.decision === "accepted" ? `, keeping ${decided.first}` : "";
  const note = other.note && ` (“${other.note}”)`;
  return `${other.reviewer || "Someone else"} has ${wordFor(decided)} ${subject.name}${kept}${note}.`;
}

function savedText(step) {
  const skipped = keysOf(step).filter((key) => step.isBulk && standing.get(key)?.step !== step.id);
  return `Saved: ${step.summary}.${skipped.length ? ` Other decisions stand against ${skipped.length} of them.` : ""}`;
}

function undoneText(step) {
  const other = keysOf(step).map((key) => standing.get(key)).find((decided) => decided && !isOwn(decided));
  return `Undone: ${step.summary}.${other ? ` ${other.reviewer || "Someone else"}'s decision stands.` : ""}`;
}

store();
changes.addEventListener("contact", adopt);
addEventListener("pageshow", () => store());
addEventListener("pagehide", () => store(false));
addEventListener("beforeunload", (event) => outbox.waiting.length > 0 && event.preventDefault());
