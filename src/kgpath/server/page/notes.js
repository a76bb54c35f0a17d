// What unfolds under a row: the note for its next decision, and all that was ever decided on it.

import { post } from "./api.js";
import { button, capital, element, fill, form, labelled, list, loading, percent } from "./elements.js";
import { factText } from "./facts.js";
import { isOwn, unsaved } from "./outbox.js";
import { standing } from "./standing.js";
import { wordFor } from "./subjects.js";

/** The server's times are UTC. */
export const localTime = (time) => new Date(`${time.replace(" ", "T")}Z`).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const byline = ({ reviewer, note }) => `by ${reviewer || "someone"}${note && `: ${note}`}`;

function historyLine(entry) {
  const done = entry.is_undoing ? "undone" : (wordFor(entry) ?? "taken back");
  const how = [
    entry.decision && entry.probability != null && `at ${percent(entry.probability)}`,
    entry.instead_of && `in place of ${factText(entry.instead_of)}`,
    entry.in_bulk && "with many at once",
    entry.of && entry.decision === "accepted" && !entry.is_undoing && `as ${entry.first}`,
  ];
  const text = [capital(done), ...how.filter(Boolean), byline(entry)].join(" ");
  return element("li", {}, element("span", { class: "note" }, localTime(entry.time)), " ", text);
}

/** The latest first. */
function historyOf({ ids }) {
  return loading("the history", async () => {
    const entries = await post("page/history", ids);
    return list(entries.reverse().map(historyLine), "Nobody has decided on this yet.");
  });
}

/**
 * Gives the `panel`, the button to `toggle` it, and functions to `open` it, to `paint` it, and for the `draft`.
 *
 * @param choose Decides on the row's subject, with the draft as the note.
 */
export function notesPanel(subject, choose) {
  const { key } = subject();
  const field = element("input", { maxlength: 2000, autocomplete: "off" });
  const history = element("div", { class: "history" });
  const takeBack = button("Take the decision back", () => choose(null));
  const panel = element("div", { class: "notes", hidden: true });
  const toggle = button("Notes", () => show(panel.hidden), { class: "plain", "aria-expanded": "false" });
  const draft = () => field.value.trim();
  let painted;

  function show(isOpen) {
    panel.hidden = !isOpen;
    toggle.setAttribute("aria-expanded", isOpen);
    if (!isOpen) return;
    fill(panel, form(submit, labelled("A note, which is saved with your decision", field), takeBack), history);
    fill(history, historyOf(subject()));
    field.focus();
  }

  /** A note on this tab's own decision is saved at once. Any other waits for the decision. */
  function submit() {
    const saved = standing.get(key);
    // One that is still on its way is later than the saved one, which a note must not bring back.
    const own = unsaved().get(key) ?? (saved && isOwn(saved) ? saved : null);
    if (draft() && own?.decision) choose(own.decision);
    panel.closest(".row").focus();
    if (!draft()) show(false);
  }

  function paint(decided) {
    takeBack.disabled = !decided;
    if (decided?.number === painted) return;
    painted = decided?.number;
    if (decided?.note === draft()) field.value = "";
    if (!panel.hidden) fill(history, historyOf(subject()));
  }

  return { panel, toggle, draft, paint, open: () => show(true) };
}
