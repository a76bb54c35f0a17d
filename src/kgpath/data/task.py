"""One relation to learn."""

from dataclasses import dataclass
from functools import cached_property

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.support.arrays import Ints, Mask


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


@dataclass(frozen=True)
class Task:
    """All that may be learned from for one relation. Test facts are not here, so nothing can reach them.

    Attributes:
        graph: The facts that may be seen, with the relation's training facts among them.
    """

    relation: int
    graph: KnowledgeGraph
    train: Split
    valid: Split

    @property
    def name(self) -> str:
        return self.graph.relations[self.relation]

    @property
    def edge_type(self) -> int:
        return 2 * self.relation

    @cached_property
    def background(self) -> KnowledgeGraph:
        """The graph without the relation, in which DeepPath and AttnPath walk."""
        return self.graph.without(self.relation)
