// The stored facts in most doubt, each with its likeliest repair.

import { button, element, note, percent, title } from "./elements.js";
import { bestReasons, withId } from "./facts.js";
import { factFields, filters, isWithin } from "./filters.js";
import { GrowingList } from "./growing.js";
import { keyHelp } from "./keys.js";
import { decide, factRow } from "./rows.js";
import { standing } from "./standing.js";
import { factSubject } from "./subjects.js";

/** What the repair changes is bold. */
function repairLine(repair, fact) {
  const part = (role) => (repair[role] === fact[role] ? repair[role] : element("b", {}, repair[role]));
  const line = ["Instead: ", part("head"), " —", part("relation"), "→ ", part("tail"), ` (${percent(repair.probability)})`];
  return element("span", { class: "repair" }, line);
}

/** Replace removes the fact and accepts its repair, in one step. */
function doubtfulRow(fact, run) {
  if (!fact.instead.length) return factRow(fact);
  const repair = { ...withId(fact.instead[0], run), instead_of: fact };
  const removed = factSubject(fact);
  const accepted = factSubject(repair);

  function replace() {
    const note = row.draft();
    decide(`replaced ${removed.name} by ${accepted.name}`, [
      { subject: removed, decision: "rejected", note },
      { subject: accepted, decision: "accepted", note },
    ]);
  }
  const replaceButton = button("Replace", replace, { class: "accepted small" });
  const paint = () => replaceButton.setAttribute("aria-pressed", standing.get(accepted.key)?.decision === "accepted");
  const row = factRow(fact, [[repairLine(repair, fact), " ", replaceButton], ...bestReasons(repair)]);
  row.actions.replace = replace;
  row.addEventListener("paint", paint);
  paint();
  return row;
}

export function doubtful(values, run) {
  const { relation, where, top } = values;
  const stored = (fact) => ({ ...withId(fact, run), known: true });
  const list = new GrowingList(
    "doubtful",
    { relation, where, top },
    {
      keyOf: (fact) => factSubject(stored(fact)).key,
      rowOf: (fact) => doubtfulRow(stored(fact), run),
      keep: (fact) => fact.verdict !== "supported" && isWithin(fact, values),
    },
  );
  return [
    title("Doubtful facts"),
    note("The graph has these, but the rest of it contradicts them or lends them no support. The figure says how likely a fact would seem if the graph lacked it. A true exception has a low one too, so check each fact."),
    filters("doubtful", factFields(values, run)),
    keyHelp({ a: "keep", r: "remove", i: "replace", o: "why" }),
    list.element,
  ];
}
