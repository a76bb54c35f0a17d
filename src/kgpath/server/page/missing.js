// The likeliest missing facts of the whole graph.

import { bulkAcceptance } from "./bulk.js";
import { labelled, note, select, title } from "./elements.js";
import { bestReasons, withId } from "./facts.js";
import { factFields, filters, isWithin } from "./filters.js";
import { GrowingList } from "./growing.js";
import { keyHelp } from "./keys.js";
import { factRow } from "./rows.js";
import { factSubject } from "./subjects.js";

export function missing(values, run) {
  const { relation, mirrors, where, top } = values;
  const subjectOf = (fact) => factSubject(withId(fact, run));
  const list = new GrowingList(
    "missing",
    { relation, mirrors, where, top },
    {
      keyOf: (fact) => subjectOf(fact).key,
      rowOf: (fact) => factRow(withId(fact, run), bestReasons(fact)),
      keep: (fact) => isWithin(fact, values),
    },
  );
  const mirrorsField = labelled("Mirrors", select("mirrors", [["", "listed"], ["false", "left out"]], mirrors));
  return [
    title("Missing facts"),
    note(run.meaning),
    filters("missing", factFields(values, run), mirrorsField),
    bulkAcceptance(list, subjectOf, "fact"),
    keyHelp({ a: "accept", r: "reject", o: "why" }),
    list.element,
  ];
}
