"""How well each kind of mistake explains a stored fact.

An unlikely fact need not be wrong: any one film is an unlikely part for an actor. So the fact's rate (see `beliefs`) is
set against the rate of all facts that a mistake would turn into it, each times the chance that it gives just this one:

    wrong_tail       (head, relation, any other tail)   the chance that a mistake picks this tail
    wrong_head       (any other head, relation, tail)   the chance that it picks this head
    reversed         (tail, relation, head)             1
    wrong_relation   (head, any other relation, tail)   the chance that it picks this relation

A mistake either *replaces* the true fact, which the graph then lacks, or is *added* beside it. A fact's *doubt* is the
log of how much better the mistakes together explain it than the graph does.
"""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.answering.auditing.beliefs import Belief
from kgpath.answering.auditing.distance import DistanceModel, distance_model
from kgpath.answering.auditing.judges import Judge
from kgpath.graph.companions import accompanied
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.probability.distribution import implied_answers

MISTAKES = ("wrong_tail", "wrong_head", "reversed", "wrong_relation")
WRONG_TAIL, WRONG_HEAD, REVERSED, WRONG_RELATION = range(4)

_SHARES = np.array([0.3, 0.2, 0.4, 0.1])
"""Of each kind among all mistakes. Chosen on seed 0 of benchmarks/faults.py, so that no kind crowds out another."""

_ADDED = 0.1
"""The mistakes that are added beside the true fact, for each that replaces it. A round number."""

_FROM_OWN_ENDS = 0.6
"""The share of wrong ends that are another of the relation's own. The rest are any entity. Chosen as the shares."""

_COPIED = 0.05
"""The share of mistakes that are made in a fact's companion too. A round number."""


class Mistakes(NamedTuple):
    """What explains each of N facts.

    Attributes:
        log_rates: The fact's own, `[N]`.
        replacing: The log of each kind of mistake's rate, where it replaced the true fact, `[N, 4]`.
        adding: The same where it was added, `[N, 4]`.
        originals: The true fact, where one stands out without a further search; or else `NOTHING`s, `[N, 4, 3]`.
    """

    log_rates: Floats
    replacing: Floats
    adding: Floats
    originals: Ints

    @classmethod
    def none(cls, count: int) -> "Mistakes":
        replacing, adding = np.full((2, count, len(MISTAKES)), -np.inf)
        return cls(np.zeros(count), replacing, adding, np.full((count, len(MISTAKES), 3), NOTHING))

    def of(self, rows: Ints) -> "Mistakes":
        """A copy of some rows."""
        return Mistakes(self.log_rates[rows], self.replacing[rows], self.adding[rows], self.originals[rows])

    def put(self, rows: Ints, others: "Mistakes") -> None:
        for column, values in zip(self, others, strict=True):
            column[rows] = values

    @property
    def by_kind(self) -> Floats:
        """The log of each kind's part in the doubt, `[N, 4]`."""
        return np.logaddexp(self.replacing, self.adding) + np.log(_SHARES) - self.log_rates[:, None]

    @property
    def doubts(self) -> Floats:
        """`[N]`."""
        return scipy.special.logsumexp(self.by_kind, axis=1)

    @property
    def likeliest(self) -> Ints:
        """The kind that explains each fact best, `[N]`."""
        return self.by_kind.argmax(1)

    @property
    def are_added(self) -> Mask:
        """Whether that kind was more likely added than put in a true fact's place, `[N]`."""
        return (self.adding > self.replacing)[np.arange(len(self.log_rates)), self.likeliest]


def mistakes_behind(judge: Judge, pairs: Ints, belief: Belief, *, with_distance: bool = True) -> Mistakes:
    """For stored pairs `[N, 2]`. What replaced a fact between the same two entities is left to `rewrites`."""
    graph = judge.ranker.graph
    edge_type = judge.ranker.edge_type
    mistakes = Mistakes.none(len(pairs))
    has_companion = accompanied(graph, pairs, judge.ranker.model.implying)
    mistakes.log_rates[:] = belief.log_rates + _log_company(judge, has_companion)

    distance = distance_model(judge.whole, edge_type) if with_distance else DistanceModel()
    by_nearness = distance.log_weights(graph, pairs)
    for side in (WRONG_TAIL, WRONG_HEAD):
        log_chances = _log_chance_of_end(graph, edge_type ^ side, pairs[:, 1 - side]) - by_nearness
        lacking = np.exp(belief.log_ratios[:, side] + belief.log_vacancies[:, side])
        lacking *= np.where(has_companion, 1, 1 - judge.habits.accompanied)
        lacking[~has_companion] += judge.habits.implied_rate * _implied_counts(judge, pairs[~has_companion, side], side)
        mistakes.replacing[:, side] = log_chances + _log(lacking)
        mistakes.adding[:, side] = log_chances + _log(_ADDED * belief.known[:, side])
        is_implied = ~has_companion & (belief.implied[:, side] != NOTHING)
        originals = np.insert(pairs, 1, edge_type >> 1, axis=1)
        originals[:, 2 - 2 * side] = belief.implied[:, side]
        mistakes.originals[is_implied, side] = originals[is_implied]

    if not judge.habits.goes_both_ways:
        mistakes.adding[:, REVERSED] = _log(_ADDED * accompanied(graph, pairs, (edge_type ^ 1,)))
    types, rows = graph.between(pairs)
    is_other = (types != edge_type) & (types & 1 == 0) & ~np.isin(types, judge.ranker.model.implying)
    others = np.bincount(rows[is_other], minlength=len(pairs))
    mistakes.adding[:, WRONG_RELATION] = log_chance_of_relation(graph, edge_type >> 1) + _log(_ADDED * others)
    return mistakes


def log_chance_of_relation(graph: KnowledgeGraph, relations: Ints | int) -> Floats:
    """That a mistake picks each relation. Half pick evenly, and half as often as a relation is used."""
    sizes = graph.type_counts.edges[::2]
    return np.log((1 / len(sizes) + sizes[relations] / (graph.num_edges / 2)) / 2)


def tempered(doubts: Floats, sizes: Ints | int) -> Floats:
    """The doubts `[N]` in relations of those sizes. None is above 2 log(size), so a lone fact has none.

    A relation of n facts may be unlike what they suggest, so with the chance 1 / n^2 the graph explains a fact as well
    as a mistake does. Of the powers 1 to 3, the square found planted mistakes best in graphs of 60 to 150 facts.
    """
    unknown = 1 / np.square(sizes, dtype=float)
    return np.where(sizes > 1, -np.logaddexp(np.log(unknown), _log(1 - unknown) - doubts), 0.0)


def _log_chance_of_end(graph: KnowledgeGraph, edge_type: int, answers: Ints) -> Floats:
    """That a mistake picks each answer, `[N]`."""
    first = graph.type_counts.first
    distinct_answers = first[(edge_type ^ 1) + 1] - first[edge_type ^ 1]
    is_answer_elsewhere = graph.times_an_answer(answers, edge_type) > 1
    return np.log(_FROM_OWN_ENDS * is_answer_elsewhere / distinct_answers + (1 - _FROM_OWN_ENDS) / len(graph.connected))


def _log_company(judge: Judge, has_companion: Mask) -> Floats:
    """How much more often a true fact than a mistake has, or lacks, its companion, `[N]`."""
    return np.where(has_companion, -np.log(_COPIED), np.log1p(-judge.habits.accompanied))


def _implied_counts(judge: Judge, entities: Ints, side: int) -> Floats:
    """How many answers each entity lacks although their companions are stored, `[N]`."""
    graph = judge.ranker.graph
    edge_type = judge.ranker.edge_type ^ side
    implying = judge.ranker.model.cardinality_models[side].implying
    if not implying:
        return np.zeros(len(entities))
    implied = [implied_answers(graph, entity, implying, graph.answers_of(entity, edge_type)) for entity in entities]
    return np.array([len(answers) for answers in implied], float)


def _log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)
