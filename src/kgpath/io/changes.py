"""A few facts added to a graph, or taken out of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.names import Names
from kgpath.io.attributes.describing import read_properties, with_properties, with_unlinked
from kgpath.io.dialect import dialect
from kgpath.io.left_out import joined
from kgpath.io.readers.given_facts import read_beside, rejected
from kgpath.io.readers.named_facts import NamedFacts, ids_of
from kgpath.io.remedies import RefusalError
from kgpath.io.source import relabel
from kgpath.io.transfer import SAME_GRAPH, old_ids, with_unknown_relations
from kgpath.numerics.arrays import Ints, among, distinct, no_rows, without
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice


def with_attributes(data: Dataset, text: Any, numbers: Any) -> Dataset:
    """Further text and numbers, which take the place of those that an entity had. A text may be of a new entity."""
    if text is None and numbers is None:
        return data
    try:
        reading = dialect().with_options(read_as=data.read_with.get("read_as"))
        properties = read_properties(text, numbers, data.entities, reading, may_all_be_new=True)
        entities = with_unlinked(data.entities, data.relations, properties)
        return replace(data, entities=with_properties(entities, properties, reading))
    except RefusalError as error:
        # These formats have just read the values.
        remedies = [remedy for remedy in error.remedies if "read_as" in remedy.options]
        raise RefusalError(error.cause, remedies, error.otherwise, is_tried=True) from None


def changed(data: Dataset, add: Any, remove: Any) -> Dataset:
    """Each is a file, a DataFrame, a list of triples or None. An added fact is evidence, even if it was held out."""
    if add is None and remove is None:
        return data
    added = removed = false = no_rows(3)
    if remove is not None:
        origin, facts = read_beside(remove, data.relations, dialect().with_options(data.read_with.get("columns")))
        removed = _numbered(facts := rejected(facts), data.entities, data.relations)
        if not (stored := among(removed + 1, data.facts + 1)).all():
            first = tuple(column[int(stored.argmin())] for column in facts.columns)
            raise InputError(f"The graph has no fact {first} to remove. Correct it in {origin}, or leave it out.")
    if add is not None:
        origin, facts = read_beside(add, data.relations, dialect().with_options(data.read_with.get("columns")))
        data = replace(data, entities=_extended(data.entities, facts))
        added = _numbered(facts, data.entities, data.relations)
        if facts.refuted is not None:
            false = _numbered(facts.refuted, data.entities, data.relations)
    return _applied(data, added, removed, false[(false >= 0).all(1)])


def following(data: Dataset, current: Dataset) -> Dataset:
    """`data` with the facts that its files have gained and lost, or itself if there are none.

    `current` is what those files hold now. It is refused if it is another graph.
    """
    entities = data.entities
    new_entities = np.flatnonzero(old_ids(current.entities, entities) < 0)
    if len(new_entities):
        entities = entities.extended([current.entities.keys[entity] for entity in new_entities.tolist()])
    entity_ids = old_ids(current.entities, entities)
    relation_ids = old_ids(current.relations, data.relations)

    def renumbered(facts: Ints) -> Ints:
        facts = relabel(facts, relation_ids)
        facts[:, ::2] = entity_ids[facts[:, ::2]]
        return facts

    facts = renumbered(current.facts)
    removed = without(data.facts, facts)
    # Both ways, or a run that lists a few facts of somebody's file could bring all its others to light.
    if len(data.facts) - len(removed) <= SAME_GRAPH * max(len(data.facts), len(facts)):
        raise InputError("It holds another graph now.")
    false = renumbered(current.refuted)
    has_all_false = "negatives" in current.read_with or "negatives" not in data.read_with
    if not has_all_false:
        false = distinct(np.concatenate([false, data.refuted]))
    evidence = facts
    if data.protocol != "drawn":
        # The data's own held-out facts are never evidence.
        evidence = renumbered(np.concatenate([current.train, current.valid if current.cut_validation else no_rows(3)]))
    added = without(evidence, np.concatenate([data.facts, false]))
    left_out = with_unknown_relations(current, relation_ids)
    if not has_all_false and data.left_out is not None:
        left_out = joined(left_out, data.left_out.filter(data.left_out["refuted"]))
    is_same = np.array_equal(distinct(false), data.refuted) and left_out == data.left_out
    if is_same and not len(added) and not len(removed):
        return data
    return _applied(replace(data, entities=entities, left_out=left_out, refuted=no_rows(3)), added, removed, false)


def _applied(data: Dataset, added: Ints, removed: Ints, false: Ints) -> Dataset:
    """The user's latest word wins: a false fact leaves the graph, and an added one stops being false."""
    added = without(added, false)
    gone = np.concatenate([added, removed, false])
    tables = {table: without(getattr(data, table), gone) for table in (*SPLITS, "withheld")}
    tables["train"] = distinct(np.concatenate([tables["train"], added]))
    tables["refuted"] = distinct(np.concatenate([without(data.refuted, added), false]))
    labelled = {split: rows[~among(rows[:, :3], gone)] for split, rows in data.labelled.items()}
    return replace(data, labelled=labelled, **tables)  # type: ignore[arg-type]


def _numbered(facts: NamedFacts, entities: Names, relations: Names) -> Ints:
    """An unknown entity is -1, and an unknown relation is refused."""
    relation = np.array([relations.find(name) for name in facts.relation.values], np.int64)[facts.relation.codes]
    return np.column_stack([ids_of(facts.head, entities), relation, ids_of(facts.tail, entities)])


def _extended(entities: Names, facts: NamedFacts) -> Names:
    """With the entities that only `facts` name, which no run was trained on."""
    ends = facts.head, facts.tail
    new = sorted({end[row] for end in ends for row in np.flatnonzero(ids_of(end, entities) < 0).tolist()})
    if not new:
        return entities
    notice(f"These entities are new to the graph: {quoted(new[:5])}{' and others' * (len(new) > 5)}.")
    return entities.extended(new)
