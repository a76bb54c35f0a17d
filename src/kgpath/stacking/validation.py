"""The held-out facts and pairs that a blend is fitted to."""

from typing import NamedTuple

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.task import Task
from kgpath.numerics.arrays import Ints, Mask, among, at_most, distinct, stable_hash

_REVEALED = 0.75
"""The share of a head's further true pairs that join the graph, in the second set of labelled pairs. Not tuned."""

_POWER = 1.5
"""Cross-validated on FB15k-237's validation facts, it added 0.001 to 0.002 to the MRR."""


class Validation(NamedTuple):
    """Held-out (entity, answer) pairs of one edge type, `[N, 2]`.

    Attributes:
        labels: Whether each is true, `[N]`. Without them all are, and every other new answer counts as false.
        budget: The most facts that are ranked.
        power: That of the `softmax_loss` by which they are ranked.
    """

    graph: KnowledgeGraph
    edge_type: int
    pairs: Ints
    labels: Mask | None
    budget: int
    rng: np.random.Generator
    power: float = _POWER

    @classmethod
    def of_facts(cls, task: Task, backwards: bool, budget: int, seed: int) -> "Validation":
        facts = distinct(task.valid.facts[:, ::-1] if backwards else task.valid.facts)
        rng = np.random.default_rng(stable_hash(seed, "validation", backwards))
        return cls(task.graph, task.edge_type + backwards, facts, None, budget, rng)

    @classmethod
    def of_pairs(cls, task: Task, budget: int | None, seed: int) -> list["Validation"]:
        """The labelled pairs of up to `budget` heads; and again those of heads with several answers, some now known.

        Validation heads were cut out whole, but most that users ask about have an answer already.
        """
        rng = np.random.default_rng(seed)
        heads = at_most(np.unique(task.valid.pairs[:, 0]), budget or len(task.valid.pairs), rng)
        kept = np.isin(task.valid.pairs[:, 0], heads)
        pairs = task.valid.pairs[kept]
        labels = task.valid.labels[kept]
        sets = [cls(task.graph, task.edge_type, pairs, labels, len(heads), rng)]
        if not task.train.given:
            return sets
        true = rng.permutation(distinct(pairs[labels]))
        _, first_of_head = np.unique(true[:, 0], return_index=True)
        further = np.delete(true, first_of_head, axis=0)
        revealed = further[rng.random(len(further)) < _REVEALED]
        if len(revealed):
            asked = np.isin(pairs[:, 0], revealed[:, 0]) & ~among(pairs, revealed)
            graph = task.graph.adding(task.relation, revealed)
            sets.append(cls(graph, task.edge_type, pairs[asked], labels[asked], len(heads), rng))
        return sets
