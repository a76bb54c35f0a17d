"""How much the rest of the graph believes a fact, asked from both of its ends.

A fact's *rate* is the number of stored facts for each absent one that is like it. From one end, that is the end's
ratio of lacking an answer (see `cardinality`), times the other end's share among the new answers. The two estimates
err in different ways, so the rate is their geometric mean, in which the end that has fewer answers counts for more.
A stored fact is hidden with its companions.

Side 0 asks the head for tails, and side 1 asks the tail for heads.
"""

from typing import NamedTuple

import numpy as np

from kgpath.answering.auditing.judges import Judge
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import NOTHING, Queries
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.probability.constraints import constraints
from kgpath.probability.distribution import AnswerDistribution

_MOST_LACKING = 10
"""Bounds an end's ratio, for each answer that it has and one more. It is that of a sure gap if a tenth is missing."""


class Belief(NamedTuple):
    """In N facts, by side, `[N, 2]` each.

    Attributes:
        log_shares: Of the fact's own answer, with the constraints' weight.
        log_ratios: Of the end that asks.
        known: The other answers of that end.
        log_vacancies: The best weight that the constraints give another of its top answers.
        implied: The likeliest other answer whose companion is stored, or `NOTHING`.
    """

    log_shares: Floats
    log_ratios: Floats
    known: Ints
    log_vacancies: Floats
    implied: Ints

    @classmethod
    def blank(cls, count: int) -> "Belief":
        shape = count, 2
        return cls(
            np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int64), np.zeros(shape), np.full(shape, NOTHING)
        )

    @property
    def log_rates(self) -> Floats:
        """`[N]`."""
        return np.average(self.log_shares + self.log_ratios, axis=1, weights=1 / np.sqrt(1 + self.known))


def belief_in(judge: Judge, pairs: Ints) -> Belief:
    """The whole stack's, in any (head, tail) pairs `[N, 2]`; or that of counts, where the stack would mislead."""
    ranker = judge.ranker
    belief = Belief.blank(len(pairs))
    belief.known[:] = _known(judge, ranker.graph, pairs)
    is_counted = judge.would_mislead(pairs)
    if is_counted.any():
        for column, counted in zip(belief, counted_belief_in(judge, pairs[is_counted]), strict=True):
            column[is_counted] = counted
    folds = ranker.folds(pairs)
    for fold in np.unique(folds[~is_counted]).tolist():
        rows = np.flatnonzero((folds == fold) & ~is_counted)
        graph = ranker.view(fold)
        belief.log_ratios[rows] = log_ratios(judge, graph, pairs[rows])
        for side in (0, 1):
            implying = ranker.model.cardinality_models[side].implying
            scores = ranker.model.stack.score_each(graph, _queries(judge, graph, pairs[rows], side))
            for row, scored in zip(rows.tolist(), scores, strict=True):
                distribution = AnswerDistribution.of(graph, scored, implying, belief.log_ratios[row, side])
                _note(belief, (row, side), distribution, pairs[row, [1 - side]])
        belief.log_shares[rows] = _with_lone_answers(judge, graph, pairs[rows], belief.log_shares[rows])
    return belief


def rough_belief_in(judge: Judge, pairs: Ints) -> Belief:
    """In stored pairs `[N, 2]` of one fold, from one search of the flow network for each.

    It starts at the side whose entities have fewer answers. Only the search is in the fold's own graph.
    """
    ranker = judge.ranker
    view = ranker.view(int(ranker.folds(pairs[:1])[0]))
    heads, tails = np.diff(ranker.graph.type_counts.first[ranker.edge_type : ranker.edge_type + 3])
    side = int(tails > heads)
    stack = ranker.model.stack
    proposals = stack.members["flow"].propose_each(stack.settings.pool(view), _queries(judge, view, pairs, side))
    answers = pairs[:, [1 - side]]
    log_shares = [proposal.parts_of(answer).sum() for proposal, answer in zip(proposals, answers, strict=True)]
    ratios = log_ratios(judge, ranker.graph, pairs)
    return _with_rates(judge, pairs, ratios, np.minimum(log_shares, 0) + ratios[:, side])


def counted_belief_in(judge: Judge, pairs: Ints) -> Belief:
    """In any pairs `[N, 2]`, without a search: from their `log_fits`, or from another fact between the two."""
    ratios = log_ratios(judge, judge.ranker.graph, pairs)
    return _with_rates(judge, pairs, ratios, np.maximum(log_fits(judge, ratios), log_rates_by_links(judge, pairs)))


def log_fits(judge: Judge, ratios: Floats) -> Floats:
    """The log rates of N facts if heads and tails met at random, from their ends' `log_ratios`, `[N]`.

    All entities' ratios add up to about the relation's facts.
    """
    return ratios.sum(1) - np.log(max(judge.ranker.graph.type_counts.edges[judge.ranker.edge_type], 1))


def log_rates_by_links(judge: Judge, pairs: Ints) -> Floats:
    """For any pairs `[N, 2]`, the best log rate among the pairs that an edge of the same type joins, `[N]`."""
    graph = judge.ranker.graph
    types, rows = judge.links(pairs)
    is_listed = np.isin(types, judge.habits.linking_types)
    types = types[is_listed]
    rows = rows[is_listed]
    stored = judge.habits.linked_facts[judge.habits.linking_types.searchsorted(types)]
    absent = np.maximum(graph.type_counts.edges[types] - stored, 0)
    rates = np.zeros(len(pairs))
    np.maximum.at(rates, rows, (stored - _are_stored(judge, graph, pairs)[rows]) / (absent + 1))
    with np.errstate(divide="ignore"):
        return np.log(rates)


def _with_rates(judge: Judge, pairs: Ints, ratios: Floats, log_rates: Floats) -> Belief:
    """Each side gets the share that gives those rates `[N]`, times the constraints' weight."""
    graph = judge.ranker.graph
    hidden = _queries(judge, graph, pairs, side=0).hidden
    log_rates = log_rates + constraints(graph, judge.ranker.edge_type).log_weight(pairs, hidden)
    shares = _with_lone_answers(judge, graph, pairs, log_rates[:, None] - ratios)
    return Belief.blank(len(pairs))._replace(log_shares=shares, log_ratios=ratios, known=_known(judge, graph, pairs))


def log_ratios(judge: Judge, graph: KnowledgeGraph, pairs: Ints) -> Floats:
    """How many answers the two ends of any pairs `[N, 2]` lack, `[N, 2]`. It takes no search.

    The shipped cardinality model is cautious, and one that is fitted here may be rash. Where there are both,
    their mean finds most faults.
    """
    ranker = judge.ranker
    habits = judge.habits
    ratios = np.empty((len(pairs), 2))
    for side in (0, 1):
        every_query = _queries(judge, graph, pairs, side)
        keys = every_query.entity * (graph.num_entities + 1) + every_query.hidden
        _, first, positions = np.unique(keys, return_index=True, return_inverse=True)
        queries = every_query[first]
        models = [ranker.model.cardinality_models[side], *habits.cardinality_models[side : side + 1]]
        ratios[:, side] = np.mean([model.log_ratio(graph, queries) for model in models], axis=0)[positions]
    ratios = np.minimum(ratios, np.log(_MOST_LACKING * (1 + _known(judge, graph, pairs))))
    facts = max(graph.type_counts.edges[ranker.edge_type], 1)
    of_lone_end = np.log(facts * habits.lone_ends[::-1] / habits.lone_entities)
    return np.where(_are_lone(judge, graph, pairs), of_lone_end, ratios)


def _are_lone(judge: Judge, graph: KnowledgeGraph, pairs: Ints) -> Mask:
    """Which ends of the pairs `[N, 2]` have no other fact, `[N, 2]`. No model has learned about such entities."""
    return graph.degree[pairs] <= _are_stored(judge, graph, pairs)[:, None]


def _known(judge: Judge, graph: KnowledgeGraph, pairs: Ints) -> Ints:
    """How many other answers the two ends of each pair `[N, 2]` have, `[N, 2]`."""
    edge_type = judge.ranker.edge_type
    answers = [graph.times_an_answer(pairs[:, side], edge_type ^ side ^ 1) for side in (0, 1)]
    return np.column_stack(answers) - _are_stored(judge, graph, pairs)[:, None]


def _are_stored(judge: Judge, graph: KnowledgeGraph, pairs: Ints) -> Mask:
    return graph.has(np.insert(pairs, 1, judge.ranker.edge_type, axis=1))


def _with_lone_answers(judge: Judge, graph: KnowledgeGraph, pairs: Ints, log_shares: Floats) -> Floats:
    """An answer without another fact is as likely as any such entity, `[N, 2]`."""
    of_lone_answer = np.log(judge.habits.lone_ends / judge.habits.lone_entities)
    return np.where(_are_lone(judge, graph, pairs)[:, ::-1], of_lone_answer, log_shares)


def _queries(judge: Judge, graph: KnowledgeGraph, pairs: Ints, side: int) -> Queries:
    hidden = np.where(_are_stored(judge, graph, pairs), pairs[:, 1 - side], NOTHING)
    return Queries.of(pairs[:, side], judge.ranker.edge_type ^ side, hidden)


def _note(belief: Belief, cell: tuple[int, int], distribution: AnswerDistribution, answer: Ints) -> None:
    """Fill in what one query says of its `answer`, `[1]`."""
    scored = distribution.scored
    (log_share,) = np.minimum(scored.mixed_of(answer) - distribution.log_normalizer, 0)
    belief.log_shares[cell] = log_share + distribution.log_weight(answer)[0]
    other_weights = distribution.top_log_weights[distribution.top_answers != answer]
    if len(other_weights):
        belief.log_vacancies[cell] = other_weights.max()
    implied = distribution.implied[distribution.implied != answer]
    if len(implied):
        belief.implied[cell] = implied[scored.mixed_of(implied).argmax()]
