"""The attention-flow network as a predictor. It answers without torch."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.declaration import Declaration
from kgpath.members.flow.search import Network, score_reached, score_signatures
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.signatures import fill_signatures
from kgpath.members.flow.trace import Budget, Trace
from kgpath.members.flow.walks import Flow
from kgpath.members.flow.weights import Weights, for_edge_types, initial_weights, summed_parts
from kgpath.members.interface import Citation, Proposer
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

_CITED_WALKS = 5
"""For each answer. A round number, which changes no score."""

_QUERIES_FOR_A_THREAD = 8
"""The fewest for which a thread is started."""


class AttentionFlow(Proposer):
    """One network for all relations. It names no entity, so it applies to any graph with the same relations."""

    declaration = Declaration(
        "flow",
        when=lambda reasoner, flow: flow.networks == 1 and not reasoner.follow,
        may_idle=True,
        search_space={
            "flow.lr": (0.003, 0.03),
            "flow.memory": (0.3, 10),
            "flow.guidance": (0.01, 1),
            "flow.hidden_share": (0.03, 0.3),
        },
    )
    Settings = FlowSettings
    parts = ("flow", "signature")
    cited_parts = ("flow",)
    weights: Weights[np.ndarray]

    @property
    def learns_from_facts(self) -> bool:  # type: ignore[override]
        return self.settings.epochs > 0

    @property
    def serves_new_relations(self) -> bool:  # type: ignore[override]
        return self.settings.epochs == 0

    def fit(self, data: TrainingData) -> None:
        """The result is cached, so that runs for single relations of one graph share it."""
        from kgpath.members.flow.training import train_network, trains_on_gpu

        if not self.settings.epochs:
            self.weights = summed_parts(*initial_weights(data.graph.num_edge_types, 4, self.settings.width, data.seed))
            self.seed = data.seed
            return

        def train(path: Path) -> None:
            notice(f"Training the flow network on {len(data.facts):,} facts. The result is cached.")
            self.weights = train_network(data, self.settings)
            self.seed = data.seed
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
        depth, edge_types, width = self.weights.relation.shape
        control = type(self)(self.settings)
        control.weights = summed_parts(*initial_weights(edge_types, depth, width, self.seed))
        control.seed = self.seed
        return control

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        """It proposes what the mass reaches. The parts add up to the log of an entity's share among the new answers."""

        def propose_all(share: Queries) -> list[Proposal]:
            return [self._propose(pool, query) for query in share]

        for batch in queries.batches(pool.graph):
            if len(batch) <= _QUERIES_FOR_A_THREAD:
                yield from propose_all(batch)
                continue
            size = max(_QUERIES_FOR_A_THREAD, math.ceil(len(batch) / thread_count()))
            shares = [batch[start : start + size] for start in range(0, len(batch), size)]
            for proposals in side_by_side(*(partial(propose_all, share) for share in shares)):
                yield from proposals

    def follow(self, graph: KnowledgeGraph, query: Query) -> tuple[Flow, Callable[[Ints], Floats]]:
        """Where one query's mass goes, and what that adds to any entities' scores."""
        reached, added, trace = self._search(graph, query)
        return Flow.of(trace, graph.walkable.spans), lambda asked: (reached == asked[:, None]) @ added

    def signatures(self, graph: KnowledgeGraph) -> Floats:
        """What kinds of edges each entity has, as the network sees them, `[entities, D]`."""
        net = _network(graph, self)
        table = np.empty((graph.num_entities, self.weights.degree.shape[1]), np.float32)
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
        totals = added(np.array(answers)).tolist()
        for walks, total in zip(flow.heaviest_walks(answers, _CITED_WALKS), totals, strict=True):
            unit = total / (sum(walk.mass for walk in walks) or 1)
            citations.append([Citation(walk.entities, walk.edge_types, walk.mass * unit, "flow") for walk in walks])
        return citations

    def to_arrays(self) -> Arrays:
        return self.weights._asdict() | {"seed": np.array(self.seed)}

    def load_arrays(self, arrays: Arrays) -> None:
        self.weights = Weights(*(arrays[name] for name in Weights._fields))
        self.seed = int(arrays["seed"])

    def _propose(self, pool: CandidatePool, query: Query) -> Proposal:
        graph = pool.graph
        reached, added, _ = self._search(graph, query)
        candidates = pool.candidates(query, reached, _filtered(graph, query))
        parts = np.zeros((2, len(candidates.entities)), np.float32)
        parts[0, pool.positions(candidates.entities, reached)] = added
        self._score_signatures(graph, query, candidates.entities, out=parts[1])
        log_total = candidates.competition(parts[0] + parts[1])
        parts[1] -= log_total

        def unreached_parts(entities: Ints) -> Floats:
            parts = np.zeros((2, len(entities)), np.float32)
            self._score_signatures(graph, query, entities, out=parts[1])
            parts[1] -= log_total
            return parts

        return Proposal(reached, pool.lookup(candidates.entities, parts, unreached_parts))

    def _score_signatures(self, graph: KnowledgeGraph, query: Query, entities: Ints, out: Floats) -> None:
        score_signatures(_network(graph, self), _asked(query), np.ascontiguousarray(entities, np.int64), out)

    def _search(self, graph: KnowledgeGraph, query: Query) -> tuple[Ints, Floats, Trace]:
        """The entities that the mass reaches, what it adds to each, and its trace."""

        def search() -> tuple[Ints, Floats, Trace]:
            net = _network(graph, self)
            trace = Trace.empty(net.spans, net.w, net.budget, reuse=True)
            reached = np.empty(len(trace.arrivals), np.int64)
            added = np.empty(len(trace.arrivals), np.float32)
            count = score_reached(net, trace, _asked(query), reached, added)
            if graph.steering.follow:  # the mass cannot be held to whole paths
                count = 0
            return reached[:count], added[:count], trace

        return recalled("flow", search, self, graph, query)


def _asked(query: Query) -> tuple[int, int, int]:
    return int(query.entity), int(query.edge_type), int(query.hidden)


@per_graph
def _network(graph: KnowledgeGraph, predictor: AttentionFlow) -> Network:
    weights = for_edge_types(predictor.weights, graph.num_edge_types)
    settings = predictor.settings
    return Network.of(graph.walkable.spans, graph.passable, weights, Budget.of(settings, settings.answer_search))


def _filtered(graph: KnowledgeGraph, query: Query) -> Ints:
    """Those that have no share in the softmax: the known answers, and any entity whose only edge is the hidden one."""
    ends = [] if query.hidden == NOTHING else [query.entity, query.hidden]
    stranded = [end for end in ends if graph.degree[end] == ends.count(end)]
    return np.append(query.known_answers(graph), np.array(stranded, np.int64))
