// The entities, or the relations, that are probably one.

import { bulkAcceptance } from "./bulk.js";
import { address, button, labelled, note, select, title } from "./elements.js";
import { filters } from "./filters.js";
import { GrowingList } from "./growing.js";
import { keyHelp } from "./keys.js";
import { pairRow } from "./pairs.js";
import { pairSubject } from "./subjects.js";

export function duplicates({ of = "entities", top, ranked }) {
  const list = new GrowingList("duplicates", { of, top, ranked }, { keyOf: (pair) => pairSubject(pair).key, rowOf: pairRow });
  // The server keeps a list until `ranked` changes, so that no pair moves while it is reviewed.
  const rankAgain = () => (location.hash = address("duplicates", { of, top, ranked: Date.now() }));
  const kinds = ["entities", "relations"].map((kind) => [kind, kind]);
  return [
    title("Duplicates"),
    note("Each pair may be one thing under two names. The next update merges those that you find the same."),
    filters("duplicates", labelled("Of", select("of", kinds, of)), button("Rank again, by the decisions", rankAgain)),
    bulkAcceptance(list, pairSubject, "pair"),
    keyHelp({ a: "same", r: "different", s: "keep the other name" }),
    list.element,
  ];
}
