"""What a predictor is given, and what it must give back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from kgpath.graph.candidates import NO_ENTITIES, CandidatePool, Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import Queries, Query, group_triples
from kgpath.graph.task import Task
from kgpath.members.change import Change
from kgpath.members.declaration import Declaration
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints
from kgpath.support.errors import InputError
from kgpath.support.settings import Settings
from kgpath.support.stored import Arrays


class Citation(NamedTuple):
    """A walk through the graph that bears on an answer's score.

    Attributes:
        entities: From the query's entity to the answer.
        edge_types: The steps between them.
        weight: What it adds to the predictor's score.
        part: Which of the predictor's `parts` it belongs to, if there are several.
        rule: What it is an instance of, if that is not just its path of edge types.
        support: The known facts that the path or rule predicts, if those were counted.
        predicted: All its predictions.
        confidence: The smoothed share of the two.
    """

    entities: Sequence[int]
    edge_types: RelationPath
    weight: float
    part: str = ""
    rule: str = ""
    support: int = 0
    predicted: int = 0
    confidence: float = 0.0


class Predictor(ABC):
    """A model that scores answers. Once fitted it keeps no state between calls, so threads may share it.

    Attributes:
        Settings: The class of its settings.
        declaration: Only kgpath's own members need one.
        parts: The names of the terms that its score is the sum of. The stack weighs each by itself. Without
            any, the score is one term, under the predictor's own name.
        cited_parts: Those of `parts` that are 0 unless there is a walk or a rule to cite.
        remembers_facts: Whether a fact scores higher for having been trained on, even with its edge hidden. Such a
            predictor has no say about stored facts.
        reads_attributes: Whether its score means something for an entity that has no edge.
        serves_new_relations: Whether it can walk along a relation that it was not trained on, and answer for one.
        has_learned: False if `fit` found nothing to learn. One that `may_idle` then gets no weight.
    """

    Settings: ClassVar[type[Settings]] = Settings
    declaration: ClassVar[Declaration] = Declaration("")
    parts: tuple[str, ...] = ()
    cited_parts: tuple[str, ...] = ()
    remembers_facts: ClassVar[bool] = False
    reads_attributes: ClassVar[bool] = False
    serves_new_relations: bool = False
    has_learned: bool = True

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, data: TrainingData) -> None:
        """Learn from the training facts, once for all relations."""

    def fit_from(self, earlier: Self, data: TrainingData, change: Change) -> None:
        """In place of `fit` when a run is updated: take over what still holds of the `earlier` one, and learn the rest.

        By default nothing is taken over, since entities have other ids now. `change.old_ids` has each entity's earlier
        id, or -1, and `change.added` has the new training facts. Relations keep their ids.
        """
        self.fit(data)

    @abstractmethod
    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        """Every entity's score as each query's answer, `[B, entities]`. Higher is likelier.

        The graph need not be the one that was trained on. A query's hidden edge must not be used.
        """

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        """The same scores term by term, `[parts, B, entities]`."""
        return np.asarray(self.score_queries(graph, queries))[None]

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        """Its say in the shortlist of a large graph. By default it scores every entity, and proposes the best."""
        return Proposal.of_best(self.score_parts(graph, Queries.of(*query[:3]))[:, 0])

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        """Each query's proposal in turn. The stack and the evaluation ask a predictor through this alone.

        It is provided: it calls `score_parts` on batches of queries, or in a large graph `propose` on each.
        """
        graph = pool.graph
        if pool.is_sample:
            yield from (self.propose(graph, query) for query in queries)
            return
        for batch in queries.batches(graph):
            parts = np.asarray(self.score_parts(graph, batch), np.float32)
            check_shape(type(self).__name__.lower(), parts, (len(self.parts) or 1, len(batch), graph.num_entities))
            for row in range(len(batch)):
                yield Proposal(NO_ENTITIES, pool.lookup(pool.entities, parts[:, row]))

    def score_triples(self, graph: KnowledgeGraph, triples: Ints) -> Floats:
        """The scores of (entity, edge type, answer) rows `[N, 3]`, `[N]`. An edge is scored with itself hidden."""
        scores = np.zeros(len(triples), np.float32)
        queries, positions = group_triples(graph, triples)
        proposals = self.propose_each(CandidatePool.whole(graph), queries)
        for proposal, rows in zip(proposals, positions, strict=True):
            scores[rows] = proposal.parts_of(triples[rows, 2]).sum(0)
        return scores

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """For each answer, the walks behind its score. With a `limit`, that many of a part's heaviest will do."""
        return [[] for _ in answers]

    def untrained(self) -> "Predictor | None":
        """Itself with the weights that it started from, if that makes sense. It gets the row `NAME_untrained`."""
        return None

    def controls(self) -> dict[str, "Predictor"]:
        """The predictors that it is to be compared with, by key. Each gets the row `<member>_<key>`."""
        untrained = self.untrained()
        return {} if untrained is None else {"untrained": untrained}

    def to_arrays(self) -> Arrays:
        """All that was learned. By default, that is the attributes that are NumPy arrays."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def load_arrays(self, arrays: Arrays) -> None:
        """Take back what `to_arrays` gave, in place of `fit`."""
        vars(self).update(arrays)


class Proposer(Predictor):
    """A predictor that can score some entities without scoring all. It writes that once, in `propose_each`."""

    @abstractmethod
    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        """Each query's proposal in turn. What it needs of all entities, such as an average, it takes from the pool."""

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        return self.score_parts(graph, queries).sum(0)

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        pool = CandidatePool.whole(graph)
        return np.stack([proposal.parts_of(pool.entities) for proposal in self.propose_each(pool, queries)], axis=1)

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        (proposal,) = self.propose_each(CandidatePool.sampled(graph), Queries.of(*query[:3]))
        return proposal


class PerRelation(Predictor):
    """A predictor whose `fit` only learns what relations have in common, and that is then fitted to each."""

    @abstractmethod
    def adapted(self, task: Task, agent_paths: Sequence[RelationPath], seed: int) -> Self:
        """A copy that serves the task's relation. The paths are an agent's, the most frequent first."""

    @abstractmethod
    def refitted(self, task: Task, seed: int) -> Self:
        """A copy that also learned from the labelled validation pairs, which `task` has among its training pairs."""

    @abstractmethod
    def for_pairs(self) -> Self:
        """The variant that tells true pairs from the data's labelled false ones, or itself if there is none."""


def check_shape(name: str, parts: Floats, shape: tuple[int, ...]) -> None:
    """Refuse the `parts` that a predictor gave, unless they have that shape."""
    if parts.shape != shape:
        raise InputError(
            f"The predictor {name} must score every entity for each query, in an array of shape "
            f"{list(shape[1:])}, and gave {list(parts.shape[1:])}. The graph may have "
            "other entities than it was trained on: `graph.training_ids` finds them in its tables."
        )
