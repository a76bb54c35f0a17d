"""The attention-flow network as a predictor. It answers without torch."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries, Query
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.flow.computing import compute, counted_for
from kgpath.members.flow.counts.rule_walks import RuleWalk, surest_walks
from kgpath.members.flow.linked_pairs import linked_log_ratio
from kgpath.members.flow.model import SHIPPED_FILE, FlowModel, shipped_model
from kgpath.members.flow.network import Network
from kgpath.members.flow.scoring import QuerySearch
from kgpath.members.flow.settings import FlowSettings, Start
from kgpath.members.flow.signatures import fill_signatures
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.walks import Flow, FlowWalk
from kgpath.members.flow.weights import for_edge_types, initial_weights, summed_parts
from kgpath.members.interface import Citation, Predictor, Proposer
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.numerics.kernels import recalled
from kgpath.numerics.simd import rows
from kgpath.parallel.threads import side_by_side, thread_count
from kgpath.support.cache import cached
from kgpath.support.files import cache_dir, sha256
from kgpath.support.messages import notice
from kgpath.support.stored import Arrays, read_arrays, write_arrays

_RECIPE = 5
"""Raise it when training changes, so that networks cached before are not taken for its results."""

_CITED_WALKS = 5
"""For each answer. A round number, which changes no score."""

_FACTS_TO_JUDGE = 30
"""The fewest validation facts of much changed relations that call for a further training. A round number."""

_QUERIES_FOR_A_THREAD = 8
"""The fewest for which a thread is started."""


class AttentionFlow(Proposer):
    """One network for all relations. It names no entity, so it applies to any graph.

    Attributes:
        start: What `fit` trains it from.
        edge_types: The number that the training graph has.
        linked_shift: Added to the score of an entity that has a fact with the query's. Training teaches a network
            what this is for, so only the shipped one has any.
    """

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
    serves_new_relations = True
    model: FlowModel
    edge_types: int
    linked_shift = 0.0
    start: Start = "either"

    @classmethod
    def shipped(cls) -> "AttentionFlow":
        """The network that comes with kgpath. It answers on any graph without being fitted."""
        network = cls(FlowSettings(epochs=0))
        network.model = shipped_model()
        return network

    def fit(self, data: TrainingData) -> None:
        self.seed = data.seed
        self.edge_types = data.graph.num_edge_types
        self.model = shipped_model()
        if self.settings.epochs:
            self._train(data)
        self.linked_shift = 0.0 if self.model.learned_types else linked_log_ratio(data)

    def fit_from(self, earlier: "AttentionFlow", data: TrainingData, change: Change) -> None:
        """The shipped network stays as it is: all that it knows of a graph, it counts there."""
        self.seed = earlier.seed
        self.edge_types = data.graph.num_edge_types
        self.model = earlier.model
        has_new_questions = change.is_stale[data.valid[:, 1]].sum() >= _FACTS_TO_JUDGE
        if self.model.learned_types and change.backlog and (change.is_refresh or has_new_questions):
            from kgpath.members.flow.further_training import train_further

            self.model = train_further(self.model, data, self.settings, change)
        self.linked_shift = 0.0 if self.model.learned_types else linked_log_ratio(data)

    def _train(self, data: TrainingData) -> None:
        """The result is cached, so that runs for single relations of one graph share it."""
        from kgpath.members.flow.training import train_network, trains_on_gpu

        def train(path: Path) -> None:
            notice(f"Training the flow network on {len(data.facts):,} facts. The result is cached.")
            self.model = train_network(data, self.settings, self.start)
            write_arrays(path, self.to_arrays())

        # How widely an answer searches, and how many others join in, has no bearing on training.
        settings = self.settings.model_dump(exclude={"answer_search", "networks"})
        key = _RECIPE, sha256(SHIPPED_FILE), data.fingerprint, trains_on_gpu(data), settings, self.start
        cached(
            cache_dir() / "flow" / f"{stable_hash(*key):x}.safetensors",
            lambda path: self.load_arrays(read_arrays(path)[0]),
            train,
        )

    def untrained(self) -> "AttentionFlow":
        """It has random tables, and computes none."""
        parts = initial_weights(self.edge_types, self.model.depth, self.model.width, self.seed)
        return self._with(FlowModel(summed_parts(*parts)))

    def controls(self) -> dict[str, Predictor]:
        is_as_shipped = self.model.encoder and not self.model.learned_types and not self.linked_shift
        return {"pretrained": self if is_as_shipped else self._with(shipped_model()), "untrained": self.untrained()}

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
        search = self._search(graph, query)
        flow = Flow.of(search.trace)
        return flow, lambda asked: (search.reached == asked[:, None]) @ search.added

    def signatures(self, graph: KnowledgeGraph) -> Floats:
        """What kinds of edges each entity has, as the network sees them, `[entities, D]`.

        Computed tables see them anew for each query, so there each edge type stands for a random vector.
        """
        model = self.untrained().model if self.model.encoder else self.model
        net = _network(graph, model, self._budget)
        table = np.empty((graph.num_entities, model.width), np.float32)
        fill_signatures(net.spans, net.w, rows(table))
        return table

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """The part `flow` is shared out among an answer's heaviest walks by the mass that each carried.

        If none carried any, it goes to the walks of the surest rules, by their confidences.
        """
        if graph.steering.follow:
            return [[] for _ in answers]
        flow, added = self.follow(graph, query)
        model = self._model_for(query)
        citations = []
        totals = added(np.array(answers)).tolist()
        for answer, heaviest, total in zip(answers, flow.heaviest_walks(answers, _CITED_WALKS), totals, strict=True):
            walks: Sequence[FlowWalk | RuleWalk] = heaviest
            if total and not walks and model.encoder:
                walks = surest_walks(graph, counted_for(graph, model, query).rules, query, answer, _CITED_WALKS)
            unit = total / (sum(weight for _, _, weight in walks) or 1)
            citations.append([Citation(entities, steps, weight * unit, "flow") for entities, steps, weight in walks])
        return citations

    def to_arrays(self) -> Arrays:
        numbers = {"seed": self.seed, "edge_types": self.edge_types, "linked_shift": self.linked_shift}
        return self.model.to_arrays() | {name: np.array(number) for name, number in numbers.items()}

    def load_arrays(self, arrays: Arrays) -> None:
        self.model = FlowModel.from_arrays(arrays)
        self.seed = int(arrays["seed"])
        self.edge_types = int(arrays["edge_types"])
        self.linked_shift = float(arrays["linked_shift"])

    def _with(self, model: FlowModel) -> "AttentionFlow":
        control = AttentionFlow(self.settings)
        vars(control).update(model=model, seed=self.seed, edge_types=self.edge_types)
        return control

    @property
    def _budget(self) -> Budget:
        return Budget.of(self.settings, self.settings.answer_search)

    def _propose(self, pool: CandidatePool, query: Query) -> Proposal:
        graph = pool.graph
        search = self._search(graph, query)
        candidates = pool.candidates(query, search.reached, _filtered(graph, query))
        parts = np.zeros((2, len(candidates.entities)), np.float32)
        parts[0, pool.positions(candidates.entities, search.reached)] = search.added
        parts[1] = search.signature_scores(candidates.entities)
        log_total = candidates.competition(parts[0] + parts[1])
        parts[1] -= log_total

        def unreached_parts(entities: Ints) -> Floats:
            parts = np.zeros((2, len(entities)), np.float32)
            parts[1] = search.signature_scores(entities) - log_total
            return parts

        return Proposal(search.reached, pool.lookup(candidates.entities, parts, unreached_parts))

    def _model_for(self, query: Query) -> FlowModel:
        """A network that was trained from nothing leaves a relation that it never saw to the shipped one."""
        can_answer = self.model.encoder or query.edge_type < self.model.learned_types
        return self.model if can_answer else shipped_model()

    def _search(self, graph: KnowledgeGraph, query: Query) -> QuerySearch:
        model = self._model_for(query)

        def search() -> QuerySearch:
            net = _network(graph, model, self._budget)
            found = QuerySearch(graph, model, net, query, compute(graph, model, [query]))
            if self.linked_shift:
                found.added[np.isin(found.reached, _linked(graph, query), kind="table")] += self.linked_shift
            return found

        return recalled("flow", search, self, graph, query)


@per_graph
def _network(graph: KnowledgeGraph, model: FlowModel, budget: Budget) -> Network:
    weights = for_edge_types(model.weights, graph.num_edge_types)
    return Network.of(graph.walkable.spans, graph.passable, weights, budget)


def _linked(graph: KnowledgeGraph, query: Query) -> Ints:
    """The entities that have a fact of another kind with the query's."""
    edges = graph.edges_of(query.entity)
    return edges[edges[:, 1] != query.edge_type, 2]


def _filtered(graph: KnowledgeGraph, query: Query) -> Ints:
    """Those that have no share in the softmax: the known answers, and any entity whose only edge is the hidden one."""
    ends = [] if query.hidden == NOTHING else [query.entity, query.hidden]
    stranded = [end for end in ends if graph.degree[end] == ends.count(end)]
    return np.append(query.known_answers(graph), np.array(stranded, np.int64))
