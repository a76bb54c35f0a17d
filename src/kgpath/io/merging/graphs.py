"""Merging in a whole graph: as it is read, once it is split, or under a run that is trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import DATED, parts_from_rows
from kgpath.graph.names import Names
from kgpath.graph.steering import UNSTEERED
from kgpath.io.assemble import as_source, protocol_of, reassembled, without_conflicts
from kgpath.io.merging.constraints import reworded
from kgpath.io.merging.facts import merged_parts
from kgpath.io.merging.names import Merging, merged_names
from kgpath.io.pairs.decided import DecidedPairs, Pairs
from kgpath.io.report import Report, counted
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints
from kgpath.support.messages import notice


def merged_source(source: Source, pairs: DecidedPairs, report: Report) -> Source:
    """The source with the pairs merged. `assemble` then splits it, and drops what leaks or is false."""
    entities = merged_names(source.entities, pairs.entities, pairs.origin)
    relations = merged_names(source.relations, pairs.relations, pairs.origin)
    merged = replace(source, entities=entities.names, relations=relations.names)
    if not _tell(entities, relations, pairs):
        return merged
    before = source.entities, source.relations
    directed_ids = entities.directed_ids, relations.directed_ids
    parts = merged_parts(parts_from_rows(source.tables), protocol_of(source), before, directed_ids, report)
    merged = merged.with_tables({name: facts.to_rows() for name, facts in parts.items()})
    # A relation such as `alsoCalled` may have had nothing but facts between twins.
    emptied = np.setdiff1d(relations.directed_ids[_used_relations(source)] >> 1, _used_relations(merged))
    return replace(merged.without(emptied.tolist()), left_out=source.left_out) if len(emptied) else merged


def merged_dataset(data: Dataset, pairs: DecidedPairs, report: Report) -> Dataset:
    """The data as if the pairs had been merged when it was read, so that what kgpath split is split again."""
    source = merged_source(as_source(data), pairs, report)
    if len(source.entities) == len(data.entities) and len(source.relations) == len(data.relations):
        merged = replace(data, entities=source.entities, relations=source.relations)
    else:
        merged = replace(reassembled(data, source), steering=UNSTEERED)
    return replace(merged, constraints=reworded(data.constraints, merged.entities, merged.relations))


def merged_evidence(data: Dataset, pairs: DecidedPairs, learned: Sequence[int]) -> Dataset:
    """A run's graph with the pairs merged. Relations keep their ids, and facts their side of the split.

    Args:
        learned: The relations that the run has models of. Such a one is kept before one that it has none of.
    """
    known = data.entities
    if known.trained_as is None and len(pairs.entities):
        known = replace(known, trained_as=np.arange(len(known)))
    entities = merged_names(known, pairs.entities, pairs.origin)
    relations = merged_names(data.relations, pairs.relations, pairs.origin, preferred=learned, keeps_ids=True)
    merged = replace(
        data,
        entities=entities.names,
        relations=relations.names,
        steering=data.steering.renamed(data.relations, relations.names),
        constraints=reworded(data.constraints, entities.names, relations.names),
    )
    if not _tell(entities, relations, pairs):
        return merged
    before = data.entities, data.relations
    directed_ids = entities.directed_ids, relations.directed_ids
    # An undated fact that becomes one with a dated one must still hold at all times.
    parts = data.parts if data.dating is None else data.parts | {DATED: data.occurrences()}
    parts = merged_parts(parts, data.protocol, before, directed_ids, Report())
    return without_conflicts(merged.with_parts(parts))


def decided_in(other: Dataset, data: Dataset, origin: str) -> DecidedPairs:
    """The pairs that `other` has merged or keeps apart, with the ids of `data`."""
    entities = _decided_in(other.entities, data.entities)
    return DecidedPairs(entities, _decided_in(other.relations, data.relations), origin, is_requested=False)


def pairs_by_key(keys: Sequence[str], is_accepted: ArrayLike, is_inverse: ArrayLike, names: Names) -> Pairs:
    """N pairs with the ids of `names`, from the first and the second key of each in turn, `[2 N]`."""
    directed_ids = names.directed_ids(keys) if keys else np.empty(0, np.int64)
    unknown: dict[str, int] = {}
    for place in np.flatnonzero(directed_ids < 0).tolist():
        directed_ids[place] = 2 * unknown.setdefault(keys[place], len(names) + len(unknown))
    return Pairs.of(directed_ids.reshape(-1, 2), np.array(is_accepted, bool), np.array(is_inverse, bool), list(unknown))


def _used_relations(source: Source) -> Ints:
    return np.flatnonzero(np.bincount(np.concatenate([rows[:, 1] for rows in source.tables.values()])))


def _decided_in(other: Names, names: Names) -> Pairs:
    merged = other.merged
    keys = [key for key, _, i, _ in merged for key in (other.keys[i], key)]
    keys += [other.keys[i] for i in other.apart.ravel().tolist()]
    is_accepted = np.arange(len(keys) // 2) < len(merged)
    return pairs_by_key(keys, is_accepted, np.append(merged.is_inverse, np.zeros(len(other.apart), bool)), names)


def _tell(entities: Merging, relations: Merging, pairs: DecidedPairs) -> bool:
    """Say what was merged. Returns whether anything was."""
    summaries = [merging.summary for merging in (entities, relations) if merging.summary]
    if summaries:
        notice(f"By {pairs.origin}, merged {'; and '.join(summaries)}.")
        if pairs.unlikely:
            notice(f"That includes {counted(pairs.unlikely, 'pair')} listed as less likely than 50%.")
    elif pairs.is_requested:
        notice(f"By {pairs.origin}, nothing is merged.")
    return bool(summaries)
