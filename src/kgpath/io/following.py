"""A run's graph, brought up to what its files hold now."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import Facts
from kgpath.graph.ledger import FormerFact, keys_by_id, table_of
from kgpath.graph.names import Names
from kgpath.io.changes import NO_FALSE_FACTS, applied
from kgpath.io.left_out import joined
from kgpath.io.merging.constraints import declared_in
from kgpath.io.merging.graphs import decided_in, merged_evidence
from kgpath.io.reading import Reading
from kgpath.io.transfer import SAME_GRAPH, Admits, has_decisions, old_ids, with_new_relations, with_unknown_relations
from kgpath.numerics.arrays import no_rows
from kgpath.support.errors import InputError


class Followed(NamedTuple):
    """The run's data as it is now, with how many facts it has gained and lost.

    Attributes:
        also: Which of "pairs", "dates" and "constraints" have changed too.
    """

    data: Dataset
    added: int
    removed: int
    also: list[str]


def following(data: Dataset, current: Dataset, admits: Admits, learned: Sequence[int]) -> Followed:
    """`data` with the facts and the pairs that its files have gained and lost, or itself if none.

    `current` is what those files hold now. It is refused if it is another graph.
    """
    original = data
    data = _with_names_of(current, data, admits, learned)
    entity_ids = data.entities.directed_ids(current.entities.keys)
    relation_ids = data.relations.directed_ids(current.relations.keys)

    def renumbered(facts: Facts) -> Facts:
        return facts.translated(entity_ids, relation_ids)

    before = data.facts_ever
    now = renumbered(current.facts_ever)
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
    also = ["pairs"] if _decisions(data) != _decisions(original) else []
    occurrences = None
    if data.dating or current.dating:
        occurrences = renumbered(current.occurrences()).without(false).distinct()
        if not np.array_equal(occurrences.to_rows(), data.occurrences().to_rows()):
            also.append("dates")
    if has_same_false and not len(added) and not len(removed) and not also:
        return Followed(original, 0, 0, [])
    data = _with_former(data, removed)
    data = applied(replace(data.with_parts({"refuted": NO_FALSE_FACTS}), left_out=left_out), added, removed, false)
    if occurrences is not None:
        data = data.with_occurrences(occurrences)
        added = data.facts_ever.without(before)
    return Followed(data, len(added), len(before) + len(added) - len(data.facts_ever), also)


def with_constraints_of(file: Path, followed: Followed, reading: Reading) -> Followed:
    """With the constraints that the file declares now."""
    data = followed.data
    constraints = declared_in(file, data.entities, data.relations, reading)
    if constraints == data.constraints:
        return followed
    return followed._replace(data=replace(data, constraints=constraints), also=[*followed.also, "constraints"])


def _with_former(data: Dataset, removed: Facts) -> Dataset:
    """With the `removed` facts barred from its lists. Nothing that is followed is stored, so they need no split."""
    rows = [FormerFact(*fact, "", True) for fact in keys_by_id(removed.triples, data.entities, data.relations)]
    former = pa.concat_tables([data.ledger.former, table_of(FormerFact, rows)])
    return replace(data, ledger=replace(data.ledger, former=former))


def _with_names_of(current: Dataset, data: Dataset, admits: Admits, learned: Sequence[int]) -> Dataset:
    """`data` with the further names of `current`, and with just its pairs. A name that is no longer merged is new."""
    entities = _still_merged(data.entities, current.entities)
    new_entities = np.flatnonzero(old_ids(current.entities, entities) < 0)
    if len(new_entities):
        entities = entities.extended([current.entities.keys[entity] for entity in new_entities.tolist()])
    relations = with_new_relations(_still_merged(data.relations, current.relations), current.relations, admits)
    data = replace(data, entities=entities, relations=relations)
    return merged_evidence(data, decided_in(current, data, current.name), learned) if has_decisions(current) else data


def _still_merged(names: Names, current: Names) -> Names:
    """The names with only the aliases that mean the same among the `current` ones, and with no pair kept apart."""
    merged = names.merged
    if not merged and not len(names.apart):
        return names
    aliases = current.directed_ids(merged.keys)
    kept = current.directed_ids(names.keys[i] for i in merged.into.tolist())
    holds = (aliases ^ merged.is_inverse == kept) | ((aliases < 0) & (kept < 0))
    return replace(names, merged=merged.take(np.flatnonzero(holds)), apart=no_rows(2))


def _decisions(data: Dataset) -> list[set[tuple[object, ...]]]:
    """What its entities and its relations have merged and keep apart, by key."""
    found: list[set[tuple[object, ...]]] = []
    for names in (data.entities, data.relations):
        found.append({(key, names.keys[i], is_inverse) for key, _, i, is_inverse in names.merged})
        found.append({tuple(sorted(names.keys[i] for i in pair)) for pair in names.apart.tolist()})
    return found
