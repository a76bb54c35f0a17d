"""A stack of members that read a `PastGraph`, with its probabilities."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgpath.forecasting.odds import Odds, Outcomes
from kgpath.forecasting.outlook import FEATURES, Outlook
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.graph.past import PastGraph, asked_type, plain_type
from kgpath.graph.queries import Queries
from kgpath.members.flow.aged import AgedFlow
from kgpath.members.forecast_data import ForecastData, ForecastSettings
from kgpath.members.history.predictor import HistoryReasoner
from kgpath.members.history.rules import RuleCounts
from kgpath.members.interface import Predictor
from kgpath.members.settings import ReasonerSettings
from kgpath.numerics.arrays import Floats, Ints, among, at_most, evenly, highest, stable_hash
from kgpath.stacking.scored import Scored
from kgpath.stacking.stack import STACK, Stack
from kgpath.stacking.validation import Validation
from kgpath.support.messages import progress
from kgpath.support.stored import Arrays, nest_all, unnest_all

_WEIGHING_FACTS = 1500
"""The validation facts and inverses that fit the stack's weights. A budget, not tuned."""

_WEIGHING_PERIODS = 10
"""The periods that they come from, whose graphs are all held at once."""

_CALIBRATED_PERIODS = 30
"""The periods that fit the probabilities. A budget, not tuned."""

_CALIBRATED_RANKS = np.array([0, 1, 2, 3, 4, 6, 9, 14, 24, 49])
"""The places in a query's ranking whose answers fit the probabilities. A list is mostly made of the first."""

CALIBRATED_ANSWERS = int(_CALIBRATED_RANKS[-1]) + 1


class Answers(NamedTuple):
    """Some of one query's best `tails` `[N]`, with their `Outlook.features`."""

    scored: Scored
    tails: Ints
    features: Floats

    @property
    def triples(self) -> Ints:
        """As the history's (head, relation, tail), `[N, 3]`."""
        query = self.scored.query
        return np.insert(self.tails[:, None], 0, [[query.entity], [plain_type(query.edge_type) >> 1]], axis=1)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """It names no entity, so it serves any later state of the history that it was fitted to."""

    stack: Stack
    odds: Odds

    @classmethod
    def fit(cls, data: ForecastData, settings: ForecastSettings, reasoner: ReasonerSettings) -> "Forecaster":
        """The members learn from the training periods. The validation periods fit their weights, and the odds."""
        stack = Stack(reasoner, _members(settings, reasoner))
        for member in stack.members.values():
            member.fit(data)  # type: ignore[arg-type]
        rng = np.random.default_rng(stable_hash(data.seed, "forecaster"))
        stack.fit_shared(_validation_sets(data, rng))
        uncalibrated = cls(stack, Odds(np.empty(0), np.empty(0)))
        return cls(stack, Odds.fit(uncalibrated._outcomes(data, settings.validation_queries, rng)))

    @classmethod
    def from_arrays(cls, arrays: Arrays, settings: ForecastSettings, reasoner: ReasonerSettings) -> "Forecaster":
        groups = unnest_all(arrays)
        stack = Stack(reasoner, _members(settings, reasoner))
        for name, member in stack.members.items():
            member.load_arrays(groups[name])
        stack.load_arrays(nest_all({STACK: groups[STACK]}))
        return cls(stack, Odds(**groups["odds"]))

    def to_arrays(self) -> Arrays:
        members = {name: member.to_arrays() for name, member in self.stack.members.items()}
        return nest_all(members | {"odds": self.odds._asdict()}) | self.stack.to_arrays()

    @property
    def counted_relations(self) -> Ints:
        """Those that had any past in the training periods."""
        return np.flatnonzero(self._rules.totals[:, ::2].sum(0))

    def outlook(self, graph: PastGraph) -> Outlook:
        return Outlook(graph, self._rules)

    def answer_each(self, outlook: Outlook, queries: Ints, count: int) -> Iterator[Answers]:
        """The `count` best new tails of each (head, relation) of `[Q, 2]`. An entity without a past is none."""
        asked = Queries.of(queries[:, 0], asked_type(2 * queries[:, 1]))
        for (head, relation), scored in zip(queries.tolist(), self.stack.score_each(outlook.graph, asked), strict=True):
            is_offered = scored.candidates.stands_for > 0
            if not outlook.has_loops[relation]:
                is_offered &= scored.entities != head
            tails = scored.best_new(is_offered, count)
            log_shares = scored.log_odds()[scored.entities.searchsorted(tails)]
            yield Answers(scored, tails, outlook.features(head, relation, tails, log_shares))

    @property
    def _rules(self) -> RuleCounts:
        member = self.stack.members["history"]
        assert isinstance(member, HistoryReasoner)
        return member.rules

    def _outcomes(self, data: ForecastData, budget: int, rng: np.random.Generator) -> Outcomes:
        """Of answers in the validation periods. Queries are drawn by their promise, whether or not any came true."""
        history = data.history
        ticks, stands_for = history.sampled_periods(data.valid_from, _CALIBRATED_PERIODS, rng)
        outcomes = [Outcomes(np.empty((0, FEATURES)), np.empty(0, bool), np.empty(0))]
        with progress("probabilities", len(ticks)) as bar:
            for tick, weight in zip(ticks.tolist(), stands_for / stands_for.mean(), strict=True):
                outlook = self.outlook(PastGraph.of(history, tick))
                drawn = _drawn(*outlook.promise, math.ceil(budget / len(ticks)), rng)
                begun = history.beginning(tick)
                for answers in self.answer_each(outlook, by_relation(drawn), CALIBRATED_ANSWERS):
                    ranks = _CALIBRATED_RANKS[len(answers.tails) > _CALIBRATED_RANKS]
                    came_true = among(answers.triples[ranks], begun)
                    outcomes.append(Outcomes(answers.features[ranks], came_true, np.full(len(ranks), weight)))
                bar.update()
        return Outcomes(*map(np.concatenate, zip(*outcomes, strict=True)))


def _drawn(queries: Ints, promise: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Half of the `count` are the most promising, which head a list. The others are drawn in proportion to theirs."""
    priority = promise / rng.exponential(size=len(promise))
    priority[highest(promise, math.ceil(count / 2))] = np.inf
    return queries[highest(priority, count)]


def by_relation(queries: Ints) -> Ints:
    """The (head, relation) rows `[Q, 2]` in the order in which they are quickest to ask."""
    return queries[np.lexsort(queries.T)]


def _members(settings: ForecastSettings, reasoner: ReasonerSettings) -> dict[str, Predictor]:
    members: dict[str, Predictor] = {"history": HistoryReasoner(settings)}
    if settings.epochs and "flow" not in reasoner.without:
        members["flow"] = AgedFlow(settings)
    return members


def _validation_sets(data: ForecastData, rng: np.random.Generator) -> list[Validation]:
    """One for each edge type of some validation periods. A query that is drawn keeps all of its answers."""
    ticks = evenly(data.validation_ticks, _WEIGHING_PERIODS)
    sets = []
    for tick in ticks.tolist():
        graph = PastGraph.of(data.history, tick)
        edges = with_inverses(data.history.beginning(tick))
        drawn = at_most(edges, _WEIGHING_FACTS // len(ticks), rng)
        edges = edges[among(edges[:, :2], drawn[:, :2])]
        for edge_type, count in zip(*np.unique(drawn[:, 1], return_counts=True), strict=True):
            pairs = edges[edges[:, 1] == edge_type, ::2]
            # The log loss, since the odds of a forecast are made from its share of the softmax.
            sets.append(Validation(graph, asked_type(int(edge_type)), pairs, None, count, rng, power=1.0))
    return sets
