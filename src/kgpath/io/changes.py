"""A few facts added to a graph, or taken out of it."""

from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import NO_FACTS, Facts
from kgpath.graph.names import Names
from kgpath.io.attributes.describing import read_properties, with_properties, with_unlinked
from kgpath.io.left_out import joined
from kgpath.io.readers.given_facts import read_beside, rejected
from kgpath.io.readers.named_facts import NamedFacts, ids_of
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError
from kgpath.io.transfer import SAME_GRAPH, Admits, old_ids, with_new_relations, with_unknown_relations
from kgpath.numerics.arrays import Ints, among
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_NO_FALSE_FACTS = replace(NO_FACTS, truth=False)

_SLIP = 0.85
"""The similarity of a new relation's name to a known one's that earns a notice: one wrong letter in seven."""

_SLIPS_CHECKED = 10
"""Each takes a pass over the known names."""


def with_attributes(data: Dataset, text: Any, numbers: Any, reading: Reading) -> Dataset:
    """Further text and numbers, which take the place of those that an entity had. A text may be of a new entity."""
    if text is None and numbers is None:
        return data
    try:
        reading = reading.with_options(read_as=data.read_with.get("read_as"))
        properties = read_properties(text, numbers, data.entities, reading, may_all_be_new=True)
        entities = with_unlinked(data.entities, data.relations, properties)
        return replace(data, entities=with_properties(entities, properties, reading))
    except RefusalError as error:
        # These formats have just read the values.
        remedies = [remedy for remedy in error.remedies if "read_as" in remedy.options]
        raise RefusalError(error.cause, remedies, error.otherwise, is_tried=True) from None


def changed(data: Dataset, add: Any, remove: Any, reading: Reading, admits: Admits) -> Dataset:
    """Each is a file, a DataFrame, a list of triples or None. An added fact is evidence, even if it was held out."""
    if add is None and remove is None:
        return data
    removed = NO_FACTS if remove is None else _read_removed(data, remove, reading)
    if add is None:
        return _applied(data, NO_FACTS, removed, _NO_FALSE_FACTS)
    _, given = read_beside(add, data.relations, reading.with_options(data.read_with.get("columns")))
    relations = _extended_relations(data.relations, given, admits)
    data = replace(data, entities=_extended(data.entities, given), relations=relations)
    added = Facts(_numbered(given, data))
    false = _NO_FALSE_FACTS
    if given.refuted is not None:
        triples = _numbered(given.refuted, data)
        false = Facts(triples[(triples >= 0).all(1)], truth=False)
    return _applied(data, added, removed, false)


def following(data: Dataset, current: Dataset, admits: Admits) -> Dataset:
    """`data` with the facts that its files have gained and lost, or itself if there are none.

    `current` is what those files hold now. It is refused if it is another graph.
    """
    entities = data.entities
    new_entities = np.flatnonzero(old_ids(current.entities, entities) < 0)
    if len(new_entities):
        entities = entities.extended([current.entities.keys[entity] for entity in new_entities.tolist()])
    entity_ids = old_ids(current.entities, entities)
    relations = with_new_relations(data.relations, current.relations, admits)
    relation_ids = old_ids(current.relations, relations)

    def renumbered(facts: Facts) -> Facts:
        return facts.renumbered(entity_ids=entity_ids, relation_ids=relation_ids)

    before = data.true_facts
    now = renumbered(current.true_facts)
    removed = before.without(now)
    # Both ways, or a run that lists a few facts of somebody's file could bring all its others to light.
    if len(before) - len(removed) <= SAME_GRAPH * max(len(before), len(now)):
        raise InputError("It holds another graph now.")

    false = renumbered(current.parts["refuted"])
    left_out = with_unknown_relations(current, relation_ids)
    if "negatives" in data.read_with and "negatives" not in current.read_with:
        # The run's file of false facts was not read again, so they stand.
        false = Facts.joined(false, data.parts["refuted"])
        if data.left_out is not None:
            left_out = joined(left_out, data.left_out.filter(data.left_out["refuted"]))
    false = false.distinct()

    # The data's own held-out facts are never evidence.
    evidence = now if data.protocol == "drawn" else renumbered(current.joined(*current.visibility().test.parts))
    added = evidence.without(Facts.joined(before, false))
    has_same_false = np.array_equal(false.triples, data.refuted) and left_out == data.left_out
    if has_same_false and not len(added) and not len(removed):
        return data
    data = data.with_parts({"refuted": _NO_FALSE_FACTS})
    data = replace(data, entities=entities, relations=relations, left_out=left_out)
    return _applied(data, added, removed, false)


def _applied(data: Dataset, added: Facts, removed: Facts, false: Facts) -> Dataset:
    """The user's latest word wins: a false fact leaves the graph, and an added one stops being false."""
    added = added.without(false)
    mentioned = Facts.joined(added, removed, false)
    parts = {name: facts.without(mentioned) for name, facts in data.parts.items()}
    parts["train"] = Facts.joined(parts["train"], added).distinct()
    parts["refuted"] = Facts.joined(data.parts["refuted"].without(added), false).distinct()
    return data.with_parts(parts)


def _read_removed(data: Dataset, remove: Any, reading: Reading) -> Facts:
    """The facts that `remove` lists. One that the graph lacks is refused."""
    origin, given = read_beside(remove, data.relations, reading.with_options(data.read_with.get("columns")))
    given = rejected(given)
    triples = _numbered(given, data)
    is_stored = among(triples + 1, data.facts + 1)  # `among` takes no -1
    if not is_stored.all():
        first = given[int(is_stored.argmin())]
        raise InputError(f"The graph has no fact {first} to remove. Correct it in {origin}, or leave it out.")
    return Facts(triples)


def _numbered(given: NamedFacts, data: Dataset) -> Ints:
    """Named facts in the data's ids, `[N, 3]`. An unknown entity is -1, and an unknown relation is refused."""
    relation_ids = np.array([data.relations.find(name) for name in given.relation.values], np.int64)
    heads = ids_of(given.head, data.entities)
    tails = ids_of(given.tail, data.entities)
    return np.column_stack([heads, relation_ids[given.relation.codes], tails])


def _extended_relations(relations: Names, given: NamedFacts, admits: Admits) -> Names:
    """With the admitted relations that only the `given` facts name. A name that may be a slip is pointed out."""
    rows = np.flatnonzero(ids_of(given.relation, relations) < 0)
    unknown = sorted({given.relation[row] for row in rows.tolist()})
    extended = with_new_relations(relations, Names("relation", unknown), admits)
    for name in extended.keys[len(relations) :][:_SLIPS_CHECKED]:
        for similar in get_close_matches(name, relations.shown, n=1, cutoff=_SLIP):
            notice(f"{name!r} is much like {similar!r}. If they are one relation, correct its name.")
    return extended


def _extended(entities: Names, given: NamedFacts) -> Names:
    """With the entities that only the `given` facts name, which no run was trained on."""
    unknown: set[str] = set()
    for column in (given.head, given.tail):
        rows = np.flatnonzero(ids_of(column, entities) < 0)
        unknown.update(column[row] for row in rows.tolist())
    if not unknown:
        return entities
    new = sorted(unknown)
    others = " and others" if len(new) > 5 else ""
    notice(f"These entities are new to the graph: {quoted(new[:5])}{others}.")
    return entities.extended(new)
