// What is decided on. A subject is plain data, so that a decision which is not saved yet outlasts a reload:
//
//   key     tells it from all others in this tab
//   ids     name it to the server
//   seen    is what the reviewer saw of it, which is kept with the decision
//   name    names it to the reviewer
//   labels  are its two buttons', and `words` say what each of those has done

import { factText } from "./facts.js";

const MISSING = { labels: { accepted: "Accept", rejected: "Reject" }, words: { accepted: "accepted", rejected: "rejected" } };
const STORED = { labels: { accepted: "Keep", rejected: "Remove" }, words: { accepted: "kept", rejected: "removed" } };
const SAME = { labels: { accepted: "Same", rejected: "Different" }, words: { accepted: "marked as one", rejected: "kept apart" } };
const INVERSE = { ...SAME, labels: { accepted: "Inverse", rejected: "Different" } };

const idsOf = (fact) => ({ head: fact.head_id, relation: fact.relation_id, tail: fact.tail_id });

export function factSubject(fact) {
  const ids = idsOf(fact);
  const isStored = Boolean(fact.known || fact.dates?.ended);
  return {
    key: JSON.stringify(Object.values(ids)),
    ids,
    seen: { probability: fact.probability, was_stored: isStored, instead_of: fact.instead_of && idsOf(fact.instead_of) },
    name: factText(fact),
    ...(isStored ? STORED : MISSING),
  };
}

/** A merge keeps the first of the two. The key is the same in either order. */
export function pairSubject({ first, second, first_id, second_id, of, inverse, probability }) {
  return {
    key: JSON.stringify({ [of]: [first_id, second_id].sort() }),
    ids: { first: first_id, second: second_id, of, inverse },
    seen: { probability },
    name: `${first} and ${second}`,
    ...(inverse ? INVERSE : SAME),
  };
}

export const subjectOf = (row) => (row.of ? pairSubject(row) : factSubject(row));

/** What a decision did when it was made. An accepted fact may be stored by now, and was not "kept". */
export function wordFor({ of, was_stored, decision }) {
  if (of) return SAME.words[decision];
  return (was_stored ? STORED : MISSING).words[decision];
}
