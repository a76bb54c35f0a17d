"""Which new facts belong on a list of the missing ones."""

from collections.abc import Container

import numpy as np

from kgpath.graph.companions import accompanied, companions
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, Mask, among
from kgpath.probability.constraints import constraints
from kgpath.storage.stored_run import StoredRun

_RESTATES = 0.5
"""A companion restates a relation if at least that share of its facts are the relation's too: a simple majority."""

_RULED_OUT = np.log(0.5)
"""Held-out facts rule a fact out if they halve its constraints' weight. A round number."""


def mirrors(graph: KnowledgeGraph, relation: int, pairs: Ints) -> Mask:
    """Which pairs `[N, 2]` a stored fact joins already: the other way round, or in a relation that says the same."""
    restating = [companion.edge_type for companion in companions(graph, 2 * relation) if companion.implies >= _RESTATES]
    return accompanied(graph, pairs, (2 * relation + 1, *restating))


def twins(run: StoredRun, relation: int) -> list[int]:
    """The edge types that say just what the relation says, such as its mirror if it is symmetric."""

    def is_implied(edge_type: int) -> bool:
        other = edge_type >> 1
        return run.has_reasoner(other) and 2 * relation + (edge_type & 1) in run.fitted(other).implying

    return list(filter(is_implied, run.fitted(relation).implying))


class ListFilter:
    """The rules of one relation's part of a list.

    Args:
        listed: The relations that the list covers.
        allowed: The entities that may be tails.
        with_mirrors: Whether to list facts that mirror a stored one.
    """

    def __init__(
        self, run: StoredRun, relation: int, listed: Container[int], allowed: Mask, with_mirrors: bool
    ) -> None:
        self._run = run
        self._relation = relation
        _, self._graph = run.reasoner(relation)
        self._whole = self._graph if run.data.answers_use_test_facts(relation) else run.data.graph
        self._guard = Guard.of(run.data, self._whole)
        self._allowed = allowed
        self._with_mirrors = with_mirrors
        self._twins = [twin for twin in twins(run, relation) if twin >> 1 in listed and twin >> 1 <= relation]

    def admits(self, pairs: Ints) -> Mask:
        """Which of the new (head, tail) pairs `[N, 2]` to list."""
        is_kept = ~self._is_settled(pairs)
        if not self._with_mirrors:
            is_kept &= ~mirrors(self._graph, self._relation, pairs)
        for twin in self._twins:
            is_kept &= ~self._gives_way(pairs, twin)
        return is_kept

    def _is_settled(self, pairs: Ints) -> Mask:
        """Whether the data's own held-out facts have the pair, or leave no room for it."""
        if self._whole is self._graph:
            return np.zeros(len(pairs), bool)
        edge_type = 2 * self._relation
        before = constraints(self._graph, edge_type).log_weight(pairs)
        after = constraints(self._whole, edge_type).log_weight(pairs)
        is_ruled_out = (after - before < _RULED_OUT) | self._guard.forbids(self._relation, pairs)
        return self._whole.has(np.insert(pairs, 1, edge_type, axis=1)) | is_ruled_out

    def _gives_way(self, pairs: Ints, twin: int) -> Mask:
        """Whether the pair is listed as its twin instead. To keep the likelier of the two would overstate it."""
        other = pairs[:, ::-1] if twin & 1 else pairs
        comes_first = (twin >> 1 < self._relation) | (other[:, 0] < pairs[:, 0])
        is_stored = self._whole.has(np.insert(pairs, 1, twin, axis=1))
        is_barred = among(other, self._run.barred(twin >> 1)) | self._guard.forbids(twin >> 1, other)
        return comes_first & self._allowed[other[:, 1]] & ~is_stored & ~is_barred
