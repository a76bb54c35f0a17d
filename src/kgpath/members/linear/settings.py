"""Everything besides its weights that the linear reasoner's score depends on."""

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.path_search import UNLIMITED
from kgpath.members.settings import ReasonerSettings


class LinearSettings(ReasonerSettings):
    """The `reasoner` settings, and constants. A run stores both, so that changing one here changes no stored run.

    The constants are round numbers. Limits that were two to eight times as wide ranked the validation facts of
    FB15k-237 and NELL-995 no better.

    Attributes:
        unseen: Wrong predictions that every rule is assumed to make, so that 2 of 2 ranks below 90 of 100.
        kind_floor: The share of a kind's entities that are answers below which all kinds count alike.
        edges: The most edges of one entity that give rules that name an entity.
        peers: The most entities that share one feature and are counted.
        answers: The most answers of one such peer, or of the query's entity.
        rules: The most shared-answer rules of one query.
        min_correct: The known facts that a rule that names an entity must predict.
        min_confidence: The confidence that it must have.
        firings: The most candidates that one kind of such rule proposes for a query.
        hub: In a graph that is shortlisted, the most edges of one entity and type that a walk or a rule fans out to.
    """

    unseen: int = 5
    kind_floor: float = 1e-3
    edges: int = 64
    peers: int = 128
    answers: int = 32
    rules: int = 24
    min_correct: int = 2
    min_confidence: float = 0.01
    firings: int = 1 << 18
    hub: int = 1000

    def widest(self, graph: KnowledgeGraph) -> int:
        """The most edges of one entity and type that a walk or a rule fans out to."""
        return self.hub if self.shortlists(graph) else UNLIMITED

    def step_limits(self, graph: KnowledgeGraph) -> tuple[int, int]:
        """The `budget` and the `widest` of a `PathSearch`."""
        return self.step_budget, self.widest(graph)
