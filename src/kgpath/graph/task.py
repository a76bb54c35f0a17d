"""One relation to learn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Floats, Ints, Mask, distinct, no_rows, without


@dataclass(frozen=True)
class Split:
    """A relation's share of the training, validation or test data.

    Attributes:
        facts: True (head, tail) pairs, `[N, 2]`.
        pairs: Labelled (head, tail) rows, `[M, 2]`.
        labels: Whether each row is true, `[M]`.
        given: Whether the data supplied the false rows. If not, kgpath drew them.
    """

    facts: Ints
    pairs: Ints
    labels: Mask
    given: bool

    def extended(self, other: "Split") -> "Split":
        """With the rows of `other` after its own."""
        return Split(
            facts=np.concatenate([self.facts, other.facts]),
            pairs=np.concatenate([self.pairs, other.pairs]),
            labels=np.concatenate([self.labels, other.labels]),
            given=self.given,
        )


@dataclass(frozen=True)
class Task:
    """All that may be learned from for one relation. Its own test facts are not here, so nothing can reach them.

    In a benchmark of tasks the graph holds the other tasks' test facts, so no model for several may train on it.

    Attributes:
        graph: The facts that may be seen, with the relation's training facts among them.
        refuted: The (head, tail) pairs that the user gave as false, `[N, 2]`.
        facts_for_each_valid: How many of the relation's facts a validation fact stands for.
        tested_shares: The share of each relation's facts that the `validated_graph` lacks for the test's sake.
        validated: Gives the `validated_graph`, if the data has a view of it.
        rejected: Those of the `refuted` pairs that reviewers rejected, `[N, 2]`.
        work_share: Its share of the budgets that all relations have together.
    """

    relation: int
    graph: KnowledgeGraph
    train: Split
    valid: Split
    refuted: Ints = field(default_factory=lambda: no_rows(2))
    facts_for_each_valid: float = 1.0
    tested_shares: Floats | float = 0.0
    validated: Callable[[], KnowledgeGraph] | None = None
    rejected: Ints = field(default_factory=lambda: no_rows(2))
    work_share: float = 1.0

    @property
    def name(self) -> str:
        return self.graph.relations[self.relation]

    @property
    def edge_type(self) -> int:
        return 2 * self.relation

    @property
    def tested_share(self) -> float:
        """The relation's entry of `tested_shares`."""
        return float(np.broadcast_to(self.tested_shares, len(self.graph.relations))[self.relation])

    @cached_property
    def known_false(self) -> Ints:
        """The `refuted` pairs, and those that the data labels false, unless they are also true, `[N, 2]`.

        Probabilities are fitted to these. The `rejected` pairs correct those afterwards, so they are left out here.
        """
        labelled = [split.pairs[~split.labels] for split in (self.train, self.valid) if split.given]
        false = distinct(np.concatenate([self.refuted, *labelled]))
        left_out = np.concatenate([self.train.facts, self.valid.facts, self.rejected])
        return without(false, left_out) if len(false) else false

    @cached_property
    def validated_graph(self) -> KnowledgeGraph:
        """The graph with the relation's validation facts too."""
        return self.validated() if self.validated else self.graph.adding(self.relation, self.valid.facts)

    @cached_property
    def background(self) -> KnowledgeGraph:
        """The graph without the relation, in which DeepPath and AttnPath walk."""
        return self.graph.without(self.relation)
