"""The probabilities of one scored query's answers."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kgpath.graph.queries import NOTHING, Queries
from kgpath.numerics.arrays import Floats, Ints, Mask, highest, places
from kgpath.probability.cardinality import is_cold_start
from kgpath.probability.correction import Curve
from kgpath.probability.distribution import AnswerDistribution
from kgpath.probability.formula import Features, Formula, weighted_log_odds
from kgpath.probability.logistic import expit, logit
from kgpath.probability.missing_share import FALLBACK_SHARE
from kgpath.probability.patterns import (
    ONE_ANSWER,
    PATH,
    is_required,
    path_ends,
)
from kgpath.probability.shipped import (
    ROWS_AT_ONCE,
    ShippedFormula,
    judged_answers,
)
from kgpath.stacking.scored import Scored

if TYPE_CHECKING:
    from kgpath.probability.calibrated import CalibratedStack


class RatedQuery(NamedTuple):
    """A scored query, and the model that gives its answers their probabilities."""

    distribution: AnswerDistribution
    model: "CalibratedStack"

    @property
    def scored(self) -> Scored:
        return self.distribution.scored

    @property
    def share(self) -> float:
        """The missing share. To judge a stored fact is to suppose that some are missing, even in a complete graph."""
        missing = self.model.missing
        share = missing.unimplied_share if isinstance(self.model.probability, Formula) else missing.share
        if self.scored.query.hidden != NOTHING and missing.source != "setting":
            return max(share, FALLBACK_SHARE)
        return share

    def log_odds(self, answers: Ints) -> Floats:
        """Of any N answers, `[N]`: by the model's formula, unless one end has no edge."""
        graph = self.distribution.graph
        query = self.scored.query
        cold_start = self.model.cold_start
        if cold_start and is_cold_start(graph, query.entity):
            return cold_start(query.edge_type & 1).log_odds(self.distribution.features(answers), FALLBACK_SHARE)

        # Decisions on missing facts say nothing of a stored one, which is judged at a missing share of its own.
        correction = self.model.correction if query.hidden == NOTHING else None
        log_odds = self._corrected(correction, answers) if correction else self._by_formula(answers)
        is_cold = is_cold_start(graph, answers)
        if cold_start and is_cold.any():
            log_odds[is_cold] = self._log_odds_from_tails(answers[is_cold])
        return log_odds

    def likeliest(self, allowed: Mask, top: int) -> tuple[Ints, Floats]:
        """The `top` new answers among the `allowed` candidates `[C]`, and their log-odds, likeliest first."""
        answers = self.distribution.shortlist(allowed, top)
        if isinstance(self.model.probability, ShippedFormula):
            # It weighs more than the score, so a lower answer may be the likelier.
            judged = places(self.scored.entities, judged_answers(self.distribution))
            answers = np.append(answers, np.setdiff1d(self.scored.entities[judged[allowed[judged]]], answers))
        log_odds = self.log_odds(answers)
        best = highest(log_odds, top)
        return answers[best], log_odds[best]

    def _by_formula(self, answers: Ints) -> Floats:
        formula = self.model.probability
        if isinstance(formula, Formula):
            return self._by_own_formula(formula, answers)
        return self._by_shipped_formula(formula, answers)

    def _corrected(self, correction: Curve, answers: Ints) -> Floats:
        """The log-odds of N answers, `[N]`. It lifts no fact above its constraints' weight, and no rivals above 1."""
        judged = np.append(answers, self._rivals())
        plain = self._by_formula(judged)
        weights = np.exp(self.distribution.log_weight(judged))
        log_odds = np.minimum(correction(plain), np.maximum(logit(weights), plain))
        most = max(expit(plain[len(answers) :]).sum(), 1)
        return _shared(log_odds, len(answers), most)

    def _by_own_formula(self, formula: Formula, answers: Ints) -> Floats:
        """The log-odds of N answers, `[N]`. One whose companion is stored needs no formula."""
        features = self.distribution.features(answers)
        log_odds = formula.log_odds(features, self.share, self._by_patterns(answers, features))
        if not len(self.distribution.implied):
            return log_odds
        implied_log_odds = self.model.implied_log_odds(self.distribution.graph)
        if_implied = weighted_log_odds(np.full(len(answers), implied_log_odds), features.log_weight)
        return np.where(np.isin(answers, self.distribution.implied), if_implied, log_odds)

    def _by_shipped_formula(self, formula: ShippedFormula, answers: Ints) -> Floats:
        """The log-odds of N answers, `[N]`. Rivals for a head's one answer share a probability of 1 at most."""
        judged, positions = np.unique(np.append(answers, self._rivals()), return_inverse=True)
        blocks = np.split(judged, range(ROWS_AT_ONCE, len(judged), ROWS_AT_ONCE))
        log_odds = np.concatenate([self._each_by_itself(formula, block) for block in blocks])[positions]
        return _shared(log_odds, len(answers))

    def _rivals(self) -> Ints:
        """The likely answers of a query that lacks its one answer; and else none."""
        distribution = self.distribution
        if not self._lacks_its_one_answer():
            return distribution.top_answers[:0]
        return distribution.top_answers if isinstance(self.model.probability, Formula) else judged_answers(distribution)

    def _lacks_its_one_answer(self) -> bool:
        """Whether the query has no answer, in a relation whose heads have about one. A hidden fact does not count."""
        if len(self.scored.known):
            return False
        counts = self.distribution.graph.type_counts
        query = self.scored.query
        is_hidden = query.hidden != NOTHING
        heads = counts.first[query.edge_type + 1] - counts.first[query.edge_type] - is_hidden
        return bool(counts.edges[query.edge_type] - is_hidden <= ONE_ANSWER * heads)

    def _each_by_itself(self, formula: ShippedFormula, answers: Ints) -> Floats:
        """The log-odds of N answers, whatever their rivals get, `[N]`."""
        features = formula.features(self.distribution, answers)
        is_assumed = self.model.missing.source == "fallback" and self.scored.query.hidden == NOTHING
        return formula.log_odds(features, self.share, self._by_patterns(answers, features), is_assumed=is_assumed)

    def _log_odds_from_tails(self, tails: Ints) -> Floats:
        """Of N cold-start tails, each of which is asked for its heads, `[N]`."""
        query = self.scored.query
        queries = Queries.of(tails, query.edge_type ^ 1)
        rated_tails = self.model.rate_each(self.distribution.graph, queries, side=1)
        return np.concatenate([rated.log_odds(np.array([query.entity])) for rated in rated_tails])

    def _by_patterns(self, answers: Ints, features: Features) -> Floats | None:
        """What the sure patterns give each answer, `[N]`: 1 at a path's end, and else s if an answer is required."""
        patterns = self.model.missing.sure
        if not patterns:
            return None
        graph = self.distribution.graph
        entity = self.scored.query.entity
        has_answer = len(self.scored.known) or len(self.distribution.implied)
        probabilities = np.zeros(len(answers))
        if not has_answer and any(is_required(graph, pattern, entity) for pattern in patterns):
            probabilities = expit(features.softmax_log_odds)
        for pattern in patterns:
            if pattern.form == PATH:
                probabilities[np.isin(answers, path_ends(graph, pattern, entity))] = 1
        return probabilities


def _shared(log_odds: Floats, count: int, most: float = 1.0) -> Floats:
    """The first `count` log-odds, lowered if the probabilities of the rivals after them add up to more than `most`."""
    excess = expit(log_odds[count:]).sum() / most
    return weighted_log_odds(log_odds[:count], np.full(count, -np.log(excess))) if excess > 1 else log_odds[:count]
