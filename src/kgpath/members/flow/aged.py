"""The attention-flow network for forecasts. It searches a `PastGraph`, so its attention and messages see ages."""

from collections.abc import Sequence

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.past import BANDS, plain_type
from kgpath.graph.queries import Query
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.forecast_data import ForecastData, ForecastSettings
from kgpath.members.interface import Citation, Predictor

_FEWEST_QUERIES = 10_000
"""A small graph is gone through several times, to reach this many. A round number, not tuned."""

_GUIDANCE = 0.1
"""`flow.guidance` for forecasts. A round number, not tuned."""

_BATCH_SIZE = 64
_MEMORY = 2.0
"""Those with which the `forecast` settings were chosen. The defaults of `flow` suit graphs without dates."""


class AgedFlow(AttentionFlow):
    """It is always trained from nothing, since the shipped network knows no ages."""

    serves_new_relations = False

    def __init__(self, settings: ForecastSettings) -> None:
        budgets = settings.model_dump(include={"frontier", "edges", "epochs", "max_queries"})
        training = {"min_queries": _FEWEST_QUERIES, "guidance": _GUIDANCE, "batch_size": _BATCH_SIZE, "memory": _MEMORY}
        super().__init__(FlowSettings(depths=(settings.depth,), **training, **budgets))
        self._periods = settings.periods

    def fit(self, data: ForecastData) -> None:  # type: ignore[override]
        from kgpath.members.flow.aged_training import train_aged

        self.seed = data.seed
        self.edge_types = 2 * BANDS * len(data.history.relations)
        self.model = train_aged(data, self.settings, self._periods)

    def controls(self) -> dict[str, Predictor]:
        return {"untrained": self.untrained()}

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """Walks along the same facts, in different bands of age, are cited as one."""
        return [_joined(citations) for citations in super().reasons(graph, query, answers, limit)]

    def _model_for(self, query: Query) -> FlowModel:
        return self.model


def _joined(citations: list[Citation]) -> list[Citation]:
    by_facts: dict[tuple[int, ...], Citation] = {}
    for citation in citations:
        facts = (*citation.entities, *map(plain_type, citation.edge_types))
        earlier = by_facts[facts].weight if facts in by_facts else 0.0
        by_facts[facts] = citation._replace(weight=earlier + citation.weight)
    return list(by_facts.values())
