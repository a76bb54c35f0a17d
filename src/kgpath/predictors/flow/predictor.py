"""The attention-flow network as a predictor. It answers without torch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.predictors.blend import competition
from kgpath.predictors.flow.search import Network, score
from kgpath.predictors.flow.settings import FlowSettings
from kgpath.predictors.flow.spans import spans_of
from kgpath.predictors.flow.trace import Budget, Trace
from kgpath.predictors.flow.walks import Flow
from kgpath.predictors.flow.weights import Weights, for_edge_types, initial_weights, joined
from kgpath.predictors.interface import Citation, Predictor
from kgpath.predictors.training_data import TrainingData
from kgpath.support.arrays import Floats, Ints, stable_hash
from kgpath.support.cache import cached, on_gpu
from kgpath.support.files import cache_dir
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, read_arrays, write_arrays
from kgpath.support.threads import side_by_side, thread_count

_RECIPE = 1
"""Raise it when training changes, so that networks cached before are not taken for its results."""

_WALKS = 5
_QUERIES_FOR_A_THREAD = 8


class AttentionFlow(Predictor):
    """One network for all relations. It names no entity, so it applies to any graph with the same relations."""

    Settings = FlowSettings
    parts, cited_parts = ("flow", "signature"), ("flow",)
    weights: Weights[np.ndarray]

    def fit(self, data: TrainingData) -> None:
        """The result is cached, so that runs for single relations of one graph share it."""

        def train(path: Path) -> None:
            from kgpath.predictors.flow.training import train_network

            notice(f"Training the flow network on {len(data.facts):,} facts. The result is cached.")
            self.weights, self.seed = train_network(data, self.settings), data.seed
            write_arrays(path, self.to_arrays())

        # How widely an answer searches, and how many others join in, has no bearing on training.
        settings = self.settings.model_dump(exclude={"answer_search", "networks"})
        key = _RECIPE, data.fingerprint, on_gpu(data.device), settings
        cached(
            cache_dir() / "flow" / f"{stable_hash(*key):x}.safetensors",
            lambda path: self.load_arrays(read_arrays(path)[0]),
            train,
        )

    def untrained(self) -> Self:
        own, (depth, edge_types, width) = type(self)(self.settings), self.weights.relation.shape
        own.weights, own.seed = joined(*initial_weights(edge_types, depth, width, self.seed)), self.seed
        return own

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        return self.score_parts(graph, queries).sum(0)

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        """Together they are the log of an entity's share among the new answers, which compares across queries."""
        parts = np.zeros((len(self.parts), len(queries), graph.num_entities), np.float32)
        size = max(_QUERIES_FOR_A_THREAD, -(-len(queries) // thread_count()))
        shares = (slice(start, start + size) for start in range(0, len(queries), size))
        net = _network(graph, self)

        def fill(rows: slice) -> None:
            _search(net, queries[rows], parts[:, rows])
            if graph.steering.follow:  # the mass cannot be held to whole paths
                parts[0, rows] = 0
            for query, own in zip(queries[rows], parts[:, rows].swapaxes(0, 1), strict=True):
                own[1] -= competition(own.sum(0), _no_rivals(graph, query), graph.connected)[0]

        side_by_side(*(partial(fill, rows) for rows in shares))
        return parts

    def follow(self, graph: KnowledgeGraph, query: Query) -> tuple[Flow, Floats]:
        """Where one query's mass goes, and what that adds to each entity's score, `[entities]`."""
        net, parts = _network(graph, self), np.zeros((len(self.parts), 1, graph.num_entities), np.float32)
        return Flow.of(_search(net, Queries.of(*query[:3]), parts), net.spans), parts[0, 0]

    def signatures(self, graph: KnowledgeGraph) -> Floats:
        """What kinds of edges each entity has, as the network sees them, `[entities, D]`."""
        return _network(graph, self).signatures.view(np.float32).reshape(graph.num_entities, -1)

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """The part `flow` is shared out among an answer's heaviest walks by the mass that each carried."""
        if graph.steering.follow:
            return [[] for _ in answers]
        flow, added = self.follow(graph, query)
        citations = []
        for answer in answers:
            walks = flow.heaviest_walks(answer, _WALKS)
            unit = float(added[answer]) / (sum(walk.mass for walk in walks) or 1)
            citations.append([Citation(walk.entities, walk.edge_types, walk.mass * unit, "flow") for walk in walks])
        return citations

    def to_arrays(self) -> Arrays:
        return self.weights._asdict() | {"seed": np.array(self.seed)}

    def load_arrays(self, arrays: Arrays) -> None:
        self.weights, self.seed = Weights(*(arrays[name] for name in Weights._fields)), int(arrays["seed"])


@per_graph
def _network(graph: KnowledgeGraph, predictor: AttentionFlow) -> Network:
    weights, settings = for_edge_types(predictor.weights, graph.num_edge_types), predictor.settings
    return Network.of(spans_of(graph.walkable), weights, Budget.of(settings, settings.answer_search))


def _no_rivals(graph: KnowledgeGraph, query: Query) -> Ints:
    """The known answers, and any entity whose only edge is the hidden one."""
    ends = [] if query.hidden == NOTHING else [query.entity, query.hidden]
    stranded = [end for end in ends if graph.degree[end] == ends.count(end)]
    return np.append(query.known_answers(graph), np.array(stranded, np.int64))


def _search(net: Network, queries: Queries, parts: Floats) -> Trace:
    """Fill the queries' zeroed `parts`, and return the trace of the last."""
    trace = Trace.empty(net.spans, net.w, net.budget)
    score(net, trace, np.column_stack([queries.entity, queries.edge_type, queries.hidden]), parts[0], parts[1])
    return trace
