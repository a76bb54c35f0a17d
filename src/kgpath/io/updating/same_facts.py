"""Telling which facts of two graphs are the same, whatever either has merged."""

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.names import Names
from kgpath.io.merging.chains import joined_directions
from kgpath.numerics.arrays import Ints, Mask, among


class CommonIds:
    """Ids for the facts of an `old` and a `new` graph. Names that either has merged share theirs.

    Between the two, some names may have been merged and others parted, so neither graph's own ids would do.
    """

    def __init__(self, old: Dataset, new: Dataset) -> None:
        self._old_entities, self._new_entities = _common(old.entities, new.entities)
        self._old_relations, self._new_relations = _common(old.relations, new.relations)

    def of_old(self, triples: Ints) -> Ints:
        """Those of facts `[N, 3]` that have the old graph's ids. An id of -1 stays."""
        return _renumbered(triples, self._old_entities, self._old_relations)

    def of_new(self, triples: Ints) -> Ints:
        return _renumbered(triples, self._new_entities, self._new_relations)

    def only_old(self, old: Ints, new: Ints) -> Ints:
        """Those of some facts of the old graph, `[N, 3]`, that are not among some of the new one."""
        return old[~is_among(self.of_old(old), self.of_new(new))]

    def only_new(self, old: Ints, new: Ints) -> Ints:
        return new[~is_among(self.of_new(new), self.of_old(old))]


def translated(triples: Ints, own: Dataset, other: Dataset) -> Ints:
    """Facts `[N, 3]` of the `own` data with the ids of the `other`, and -1 for each name that it lacks."""
    entities = other.entities.directed_ids(own.entities.keys)
    return _renumbered(triples, entities, other.relations.directed_ids(own.relations.keys))


def is_among(triples: Ints, others: Ints) -> Mask:
    """As `among`, for facts that may have the id -1. Such a one is nowhere."""
    return among(triples + 1, others + 1) & (triples >= 0).all(1)


def _renumbered(triples: Ints, entities: Ints, relations: Ints) -> Ints:
    """By tables of directed ids, as `Facts.translated` does, but keeping each row."""
    heads, tails = (np.append(entities, -1)[triples[:, column]] >> 1 for column in (0, 2))
    directed = np.append(relations, -1)[triples[:, 1]]
    triples = np.column_stack([heads, directed >> 1, tails])
    return np.where(directed[:, None] & 1, triples[:, ::-1], triples)


def _common(old: Names, new: Names) -> tuple[Ints, Ints]:
    """The common directed id of each of the old names, `[len(old)]`, and of each of the new ones."""
    count = len(old) + len(new)
    # The directed ids of the new names follow those of the old.
    in_new = new.directed_ids(old.keys)
    others = np.concatenate([np.where(in_new < 0, -1, in_new + 2 * len(old)), old.directed_ids(new.keys)])
    links = np.column_stack([2 * np.arange(count), others])[others >= 0]
    _, forward, backward = joined_directions(links, count)
    directed = 2 * np.unique(np.minimum(forward, backward), return_inverse=True)[1] + (backward < forward)
    return directed[: len(old)], directed[len(old) :]
