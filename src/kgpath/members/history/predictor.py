"""The member `history`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.past import PastGraph, plain_type
from kgpath.graph.queries import Queries, Query
from kgpath.members.forecast_data import ForecastData, ForecastSettings
from kgpath.members.history.citations import strongest_walks
from kgpath.members.history.evidence import WIDTHS, Evidence, Witness
from kgpath.members.history.examples import go_through
from kgpath.members.history.perceptron import Perceptron, initial_perceptron, score_parts
from kgpath.members.history.rules import Confidences, RuleCounts
from kgpath.members.interface import Citation, Proposer
from kgpath.numerics.arrays import Floats, Ints, highest, stable_hash
from kgpath.support.stored import Arrays, nest, unnest

_VALIDATION_EXAMPLES = 1500
"""They choose when training stops. A budget, not tuned."""

_PROPOSED_BY_WALKS = 256
"""For the shortlist of a large graph. As many as the commonest answers; not tuned."""


class HistoryReasoner(Proposer):
    """Scores the queries of a `PastGraph` by how recently and how often things occurred. It names no entity.

    Its parts are `popularity`, which is the score by the answer's own past; `recurrence`, which is what the past of
    the very fact adds to that; and `paths`, which is what the pair's other facts and longer walks add to both.
    """

    Settings = ForecastSettings
    parts = tuple(WIDTHS)
    cited_parts = ("recurrence", "paths")
    serves_new_relations = True
    rules: RuleCounts
    weights: Perceptron[np.ndarray]

    def fit(self, data: ForecastData) -> None:  # type: ignore[override]
        from kgpath.members.history.training import train_perceptron

        rng = np.random.default_rng(stable_hash(data.seed, "history"))
        history = data.history
        ticks = data.training_ticks(self.settings.periods)
        no_rules = RuleCounts.none(2 * len(history.relations))
        examples, self.rules = go_through(history, ticks, no_rules, self.settings.examples, rng, counts_rules=True)
        ticks = data.validation_ticks
        validation, _ = go_through(history, ticks, self.rules, _VALIDATION_EXAMPLES, rng, counts_rules=False)
        self.weights = train_perceptron(initial_perceptron(rng), examples, validation, rng)

    def untrained(self) -> "HistoryReasoner":
        """It has counted no rule, and weighs all counts alike."""
        control = HistoryReasoner(self.settings)
        control.rules = RuleCounts.none(0)
        control.weights = initial_perceptron(np.random.default_rng(0))
        return control

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        witness = _witness(pool.graph, self)
        for query in queries:
            evidence = witness.evidence(query.entity, plain_type(query.edge_type))
            proposed = evidence.partners
            if pool.is_sample:
                proposed = np.append(proposed, highest(evidence.walks.sum(0), _PROPOSED_BY_WALKS))
            yield Proposal(proposed, partial(self._parts, evidence))

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        witness = _witness(graph, self)
        edge_type = plain_type(query.edge_type)
        evidence = witness.evidence(query.entity, edge_type)
        _, by_recurrence, by_paths = self._parts(evidence, np.array(answers)).tolist()
        citations = []
        for answer, recurrence, paths in zip(answers, by_recurrence, by_paths, strict=True):
            cited = strongest_walks(witness, query.entity, edge_type, answer, paths) if paths else []
            if recurrence:
                cited.append(Citation([query.entity, answer], (query.edge_type,), recurrence, "recurrence"))
            citations.append(cited)
        return citations

    def to_arrays(self) -> Arrays:
        return nest("rules", self.rules._asdict()) | nest("weights", self.weights._asdict())

    def load_arrays(self, arrays: Arrays) -> None:
        self.rules = RuleCounts(**unnest("rules", arrays))
        self.weights = Perceptron(**unnest("weights", arrays))

    def _parts(self, evidence: Evidence, entities: Ints) -> Floats:
        return score_parts(self.weights, evidence.context, evidence.features(entities))


@counted_once
def _witness(graph: KnowledgeGraph, member: HistoryReasoner) -> Witness:
    assert isinstance(graph, PastGraph)
    return Witness(graph.counts, Confidences(member.rules))
