"""The attention-flow network as a predictor. It answers without torch."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kgpath.graph.candidates import Candidates, Proposal, listed_parts
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.flow.search import Network, score_reached, score_signatures
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.signatures import fill_signatures
from kgpath.members.flow.trace import Budget, Trace
from kgpath.members.flow.walks import Flow
from kgpath.members.flow.weights import Weights, for_edge_types, initial_weights, joined
from kgpath.members.interface import Citation, Predictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.numerics.kernels import recalled
from kgpath.numerics.simd import rows
from kgpath.parallel.threads import side_by_side, thread_count
from kgpath.support.cache import cached
from kgpath.support.files import cache_dir
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, read_arrays, write_arrays

_RECIPE = 3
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
        from kgpath.members.flow.training import train_network, trains_on_gpu

        def train(path: Path) -> None:
            notice(f"Training the flow network on {len(data.facts):,} facts. The result is cached.")
            self.weights, self.seed = train_network(data, self.settings), data.seed
            write_arrays(path, self.to_arrays())

        # How widely an answer searches, and how many others join in, has no bearing on training.
        settings = self.settings.model_dump(exclude={"answer_search", "networks"})
        key = _RECIPE, data.fingerprint, trains_on_gpu(data), settings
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

        def fill(some: slice) -> None:
            for query, own in zip(queries[some], parts[:, some].swapaxes(0, 1), strict=True):
                reached, added, _ = self._search(graph, query)
                candidates, own[0, reached] = Candidates.every(graph, _no_rivals(graph, query)), added
                own[1] = self._by_signature(graph, query, candidates.entities)
                own[1] -= candidates.competition(own[0] + own[1])

        if len(queries) <= _QUERIES_FOR_A_THREAD:
            fill(slice(None))
        else:
            size = max(_QUERIES_FOR_A_THREAD, -(-len(queries) // thread_count()))
            side_by_side(*(partial(fill, slice(start, start + size)) for start in range(0, len(queries), size)))
        return parts

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        reached, added, _ = self._search(graph, query)
        candidates = Candidates.shortlist(graph, query, reached, _no_rivals(graph, query))
        parts = np.zeros((2, len(candidates.entities)), np.float32)
        parts[0, candidates.entities.searchsorted(reached)] = added
        parts[1] = self._by_signature(graph, query, candidates.entities)
        parts[1] -= (total := np.float32(candidates.competition(parts[0] + parts[1])))

        def unreached(entities: Ints) -> Floats:
            return np.stack([np.zeros(len(entities), np.float32), self._by_signature(graph, query, entities) - total])

        return Proposal(reached, listed_parts(candidates.entities, parts, unreached))

    def follow(self, graph: KnowledgeGraph, query: Query) -> tuple[Flow, Callable[[Ints], Floats]]:
        """Where one query's mass goes, and what that adds to any entities' scores."""
        reached, added, trace = self._search(graph, query)
        return Flow.of(trace, graph.walkable.spans), lambda asked: (reached == asked[:, None]) @ added

    def signatures(self, graph: KnowledgeGraph) -> Floats:
        """What kinds of edges each entity has, as the network sees them, `[entities, D]`."""
        net, table = _network(graph, self), np.empty((graph.num_entities, self.weights.degree.shape[1]), np.float32)
        fill_signatures(net.spans, net.w, rows(table))
        return table

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """The part `flow` is shared out among an answer's heaviest walks by the mass that each carried."""
        if graph.steering.follow:
            return [[] for _ in answers]
        flow, added = self.follow(graph, query)
        citations = []
        for walks, total in zip(flow.heaviest_walks(answers, _WALKS), added(np.array(answers)).tolist(), strict=True):
            unit = total / (sum(walk.mass for walk in walks) or 1)
            citations.append([Citation(walk.entities, walk.edge_types, walk.mass * unit, "flow") for walk in walks])
        return citations

    def to_arrays(self) -> Arrays:
        return self.weights._asdict() | {"seed": np.array(self.seed)}

    def load_arrays(self, arrays: Arrays) -> None:
        self.weights, self.seed = Weights(*(arrays[name] for name in Weights._fields)), int(arrays["seed"])

    def _search(self, graph: KnowledgeGraph, query: Query) -> tuple[Ints, Floats, Trace]:
        """The entities that the mass reaches, what it adds to each, and its trace."""

        def search() -> tuple[Ints, Floats, Trace]:
            net = _network(graph, self)
            trace = Trace.empty(net.spans, net.w, net.budget, reuse=True)
            reached, added = np.empty(len(trace.arrivals), np.int64), np.empty(len(trace.arrivals), np.float32)
            count = score_reached(net, trace, _asked(query), reached, added)
            count *= not graph.steering.follow  # the mass cannot be held to whole paths
            return reached[:count], added[:count], trace

        return recalled("flow", search, self, graph, query)

    def _by_signature(self, graph: KnowledgeGraph, query: Query, entities: Ints) -> Floats:
        scores = np.empty(len(entities), np.float32)
        score_signatures(_network(graph, self), _asked(query), np.ascontiguousarray(entities, np.int64), scores)
        return scores


def _asked(query: Query) -> tuple[int, int, int]:
    return int(query.entity), int(query.edge_type), int(query.hidden)


@per_graph
def _network(graph: KnowledgeGraph, predictor: AttentionFlow) -> Network:
    weights, settings = for_edge_types(predictor.weights, graph.num_edge_types), predictor.settings
    return Network.of(graph.walkable.spans, graph.passable, weights, Budget.of(settings, settings.answer_search))


def _no_rivals(graph: KnowledgeGraph, query: Query) -> Ints:
    """The known answers, and any entity whose only edge is the hidden one."""
    ends = [] if query.hidden == NOTHING else [query.entity, query.hidden]
    stranded = [end for end in ends if graph.degree[end] == ends.count(end)]
    return np.append(query.known_answers(graph), np.array(stranded, np.int64))
