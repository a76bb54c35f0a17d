"""The stored facts that the rest of the graph speaks against.

Each is judged as if the graph lacked it and its companions. An unlikely fact need not be wrong: any one film is an
unlikely part for an actor. So a fact's *doubt* is the log of how much better a mistake explains it than the graph
does. It sets each factor of the fact's probability against a mistake that would give that factor:

    a wrong tail    the chance that a mistake picks the tail, over the tail's share and the constraints' weight
    a wrong head    that, times the relation's facts for each entity, over the head's ratio of lacking a tail
    turned round    the probability of the reversed fact, over that of the fact

The doubt is the log of their mean. A fact that lacks its usual companion is in more doubt. A relation of n facts may
be unlike what they suggest, so with the chance 1 / n^2 the graph explains a fact as well as a mistake does.

The thresholds here are round numbers that no search has tuned.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from kgpath.answering.answers import Ranker, RatedAnswer
from kgpath.answering.rows import prediction_rows
from kgpath.graph.companions import accompanied, companions, sampled_pairs
from kgpath.graph.derived import counted_once
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask, highest
from kgpath.parallel.pool import Pool
from kgpath.probability.constraints import constraints
from kgpath.probability.rated_query import RatedQuery
from kgpath.probability.relations import pair_log_rates
from kgpath.probability.shipped import ShippedFormula
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError
from kgpath.support.messages import progress

_CONTRADICTED = np.log(10)
"""The doubt of a fact that a mistake explains ten times better."""

_SUPPORTED = scipy.special.logit(0.05)
"""The log-odds that a supported fact has at least. No contradicted one comes near it."""

_FULL_HEAD = -1
"""A head seems to have all the tails that it should, if the log ratio for its lacking one is below this."""

_TURNED_FIT = -2
"""A fact is judged the other way round too, if the log of its ends' fit falls by no more than this. That spares a
search wherever heads and tails are of different kinds."""

_OFTEN_MIRRORED = 0.1
"""A relation with a higher share of mirrored facts has no wrong way round. Mistakes alone would mirror fewer."""

_MOST_USUAL = 0.9
"""A companion counts as no more usual than this, so that its absence alone contradicts no fact."""

_INSTEAD = 3
"""The most facts that a row offers in place of its own."""

_BLOCK = 256
"""The facts of one job."""

_JUDGED_IN_FULL = 10_000
"""Of more facts than this, the flow network alone picks those that the whole stack looks at."""

_JUDGED_FOR_EACH_LISTED = 10
"""A long list raises that number."""

_Doubter = Callable[[Ranker, Ints], Floats]
"""Gives the doubts of stored (head, tail) pairs `[N, 2]` of one fold."""


class Audit(NamedTuple):
    """The rows of `Run.audit`, and the number of facts that only the flow network looked at."""

    rows: list[dict[str, Any]]
    screened_out: int


def doubtful_facts(
    run: StoredRun, relations: Sequence[int], top: int, pool: Pool[StoredRun], allowed: Mask | None = None
) -> Audit:
    """The `top` facts in most doubt, of those whose tail is `allowed`."""
    facts = np.concatenate([_stored_facts(run, relation) for relation in relations])
    if allowed is not None:
        facts = facts[allowed[facts[:, 2]]]
    count = len(facts)
    limit = max(_JUDGED_IN_FULL, _JUDGED_FOR_EACH_LISTED * top)
    if count > limit and "flow" in run.reasoner(relations[0])[0].members:
        rough_doubts = _doubts(facts, _by_flow, "screening", pool)
        facts = facts[np.sort(highest(rough_doubts, limit))]
    listed = highest(doubts_by_stack(facts, pool), top)
    in_order = np.sort(listed)  # so that each fold's graph is built once
    rows = {}
    with progress("explaining", len(listed)) as bar:
        jobs = [partial(audited, fact=fact[:3]) for fact in facts[in_order].tolist()]
        for position, row in zip(in_order.tolist(), pool.in_order(jobs), strict=True):
            rows[position] = row
            bar.update()
    return Audit([rows[position] for position in listed.tolist()], count - len(facts))


def audited(run: StoredRun, fact: list[int]) -> dict[str, Any]:
    """The row of one stored fact."""
    head, relation, tail = fact
    ranker = _ranker(run, relation)
    pair = np.array([[head, tail]])
    ((_, answer),) = ranker.judge(pair)
    (doubt,) = _doubts_given(ranker, pair, np.array([_factors(answer)])).tolist()
    verdict = _verdict(ranker, answer, doubt)
    alternatives = [] if verdict == "supported" else _instead(ranker, answer.rated, answer.log_odds)
    entities = run.data.entities
    return {
        "head": entities[head],
        "relation": run.data.relations[relation],
        "tail": entities[tail],
        "probability": float(scipy.special.expit(answer.log_odds)),
        "verdict": verdict,
        "instead": prediction_rows(run, relation, ranker.explain(alternatives)),
        "score": float(answer.log_odds),
        "doubt": doubt,
        "head_id": entities.keys[head],
        "tail_id": entities.keys[tail],
    }


def doubts_by_stack(facts: Ints, pool: Pool[StoredRun]) -> Floats:
    """For (head, relation, tail) rows that are sorted by relation, and by any further column, `[N]`."""
    return _doubts(facts, _by_stack, "judging", pool)


def _ranker(run: StoredRun, relation: int) -> Ranker:
    """Refuse a run in which every member would vouch for the facts that it was trained on."""
    ranker = Ranker.of(run, relation)
    if all(member.remembers_facts for member in ranker.model.stack.members.values()):
        raise InputError(
            "An embedding or a text model alone vouches for the facts that it was trained on. "
            "Train with `flow` or `linear` too."
        )
    return ranker


def _stored_facts(run: StoredRun, relation: int) -> Ints:
    """Rows of (head, relation, tail, fold), sorted by fold."""
    ranker = _ranker(run, relation)
    pairs = ranker.graph.pairs(ranker.edge_type)
    folds = ranker.folds(pairs)
    return np.column_stack([np.insert(pairs, 1, relation, axis=1), folds])[np.argsort(folds, kind="stable")]


def _doubts(facts: Ints, doubter: _Doubter, label: str, pool: Pool[StoredRun]) -> Floats:
    """The doubts of sorted facts, `[N]`. A job has facts of one relation and one fold."""
    relations_and_folds = facts[:, 1::2]
    group_starts = np.flatnonzero(np.diff(relations_and_folds, axis=0).any(1)) + 1
    jobs = [
        partial(_doubts_of_block, group[at : at + _BLOCK], doubter)
        for group in np.split(facts, group_starts)
        for at in range(0, len(group), _BLOCK)
    ]
    doubts: list[Floats] = [np.empty(0)]
    with progress(label, len(facts)) as bar:
        for of_block in pool.in_order(jobs):
            doubts.append(of_block)
            bar.update(len(of_block))
    return np.concatenate(doubts)


def _doubts_of_block(facts: Ints, doubter: _Doubter, run: StoredRun) -> Floats:
    return doubter(Ranker.of(run, int(facts[0, 1])), facts[:, [0, 2]])


def _by_stack(ranker: Ranker, pairs: Ints) -> Floats:
    return _doubts_given(ranker, pairs, _judged(ranker, pairs))


def _by_flow(ranker: Ranker, pairs: Ints) -> Floats:
    """A rough doubt, from the network's share for the tail and from all that costs no search."""
    graph = ranker.view(int(ranker.folds(pairs[:1])[0]))
    queries = Queries.of(pairs[:, 0], ranker.edge_type, pairs[:, 1])
    stack = ranker.model.stack
    network = stack.members["flow"]
    proposals = network.propose_each(stack.settings.pool(graph), queries)
    shares = [proposal.parts_of(tail).sum() for proposal, tail in zip(proposals, pairs[:, 1:], strict=True)]
    log_weights = constraints(graph, ranker.edge_type).log_weight(pairs, hidden=pairs[:, 1])
    log_ratios = ranker.model.cardinality_models[0].log_ratio(graph, queries)
    doubts = _by_wrong_end(ranker, pairs, shares + log_weights, log_ratios) + _by_company(ranker, pairs)
    return doubts + np.maximum(_fit_if_turned(ranker, pairs), 0)


def _doubts_given(ranker: Ranker, pairs: Ints, factors: Floats) -> Floats:
    """The doubts of stored pairs `[N, 2]`, from their `_factors` `[N, 3]`."""
    log_rates, log_shares, log_ratios = factors.T
    turned = np.full(len(pairs), -np.inf)
    is_asked = (_fit_if_turned(ranker, pairs) > _TURNED_FIT) & (log_rates < 0)
    turned[is_asked] = _judged(ranker, pairs[is_asked, ::-1])[:, 0]
    turned -= log_rates
    total = np.logaddexp(_by_wrong_end(ranker, pairs, log_shares, log_ratios), turned)
    log_mean = total - np.log(3)  # of the three kinds of mistake
    return _tempered(log_mean + _by_company(ranker, pairs), ranker.graph.type_counts.edges[ranker.edge_type])


def _tempered(doubts: Floats, facts: int) -> Floats:
    """The doubts in a relation of that many facts, `[N]`. None is above 2 log(facts), so a lone fact has none.

    Of the powers 1 to 3, the square found planted mistakes best in generated graphs of 60 to 150 facts.
    """
    if facts <= 1:
        return np.zeros(len(doubts))
    unknown = 1 / float(facts) ** 2
    return -np.logaddexp(np.log(unknown), np.log1p(-unknown) - doubts)


def _judged(ranker: Ranker, pairs: Ints) -> Floats:
    """Each pair's `_factors`, `[N, 3]`."""
    factors = np.zeros((len(pairs), 3))
    for position, answer in ranker.judge(pairs):
        factors[position] = _factors(answer)
    return factors


def _factors(answer: RatedAnswer) -> tuple[float, float, float]:
    """The logs of: the fact's rate; the tail's share times the constraints' weight; the head's ratio of lacking."""
    distribution = answer.rated.distribution
    tail = np.array([answer.entity])
    (log_share,) = np.minimum(
        distribution.scored.mixed_of(tail) - distribution.log_normalizer, 0
    ) + distribution.log_weight(tail)
    # A probability is how many missing facts are like this one. Its rate is how many stored ones are.
    log_rate = scipy.special.log_expit(answer.log_odds) - scipy.special.logit(answer.rated.share)
    if isinstance(answer.rated.model.probability, ShippedFormula):
        # It weighs rules that the softmax does not, so the share that it implies counts as much as the softmax's.
        log_share = (log_share + min(log_rate - distribution.log_ratio, 0)) / 2
    return log_rate, log_share, distribution.log_ratio


def _by_wrong_end(ranker: Ranker, pairs: Ints, log_shares: Floats, log_ratios: Floats) -> Floats:
    """The log of the first two terms' sum, `[N]`."""
    graph = ranker.graph
    edge_type = ranker.edge_type
    facts_for_each = graph.type_counts.edges[edge_type] / len(graph.connected)
    wrong_tail = _log_wrong_tail(graph, edge_type, pairs[:, 1]) - log_shares
    return wrong_tail + np.logaddexp(0, np.log(facts_for_each) - log_ratios)


def _by_company(ranker: Ranker, pairs: Ints) -> Floats:
    """What it adds to a doubt that a fact has or lacks its companion, `[N]`. Half of all mistakes are copied too."""
    implying = ranker.model.implying
    found = companions(ranker.graph, ranker.edge_type)
    usual = sum(companion.implied for companion in found if companion.edge_type in implying)
    if not usual:
        return np.zeros(len(pairs))
    usual = min(usual, _MOST_USUAL)
    return np.log(0.5 / np.where(accompanied(ranker.graph, pairs, implying), usual, 1 - usual))


def _fit_if_turned(ranker: Ranker, pairs: Ints) -> Floats:
    """The log of how much better each pair's entities suit the relation the other way round, `[N]`."""
    if _goes_both_ways(ranker.graph, ranker.edge_type):
        return np.full(len(pairs), -np.inf)
    forwards = pair_log_rates(ranker.graph, ranker.model.cardinality_models, pairs)
    backwards = pair_log_rates(ranker.graph, ranker.model.cardinality_models, pairs[:, ::-1])
    is_stored = _has_mirror(ranker.graph, ranker.edge_type, pairs)
    return np.where(is_stored, np.maximum(backwards - forwards, 0), backwards - forwards)


@counted_once
def _goes_both_ways(graph: KnowledgeGraph, edge_type: int) -> bool:
    """Whether the relation often has mirrors. A fact then speaks for its own reversal, which is no sign of a fault."""
    return bool(_has_mirror(graph, edge_type, sampled_pairs(graph, edge_type)).mean() > _OFTEN_MIRRORED)


def _has_mirror(graph: KnowledgeGraph, edge_type: int, pairs: Ints) -> Mask:
    """Which pairs `[N, 2]` are stored the other way round too, `[N]`. A loop is its own mirror."""
    return graph.has(np.insert(pairs[:, ::-1], 1, edge_type, axis=1))


def _log_wrong_tail(graph: KnowledgeGraph, edge_type: int, tails: Ints) -> Floats:
    """The log of the chance that a mistake picks each tail, `[N]`. Half pick among the relation's other tails."""
    distinct_tails = np.diff(graph.type_counts.first)[edge_type ^ 1]
    is_tail_elsewhere = graph.times_an_answer(tails, edge_type) > 1
    among_tails = is_tail_elsewhere / distinct_tails
    among_all = 1 / len(graph.connected)
    return np.log((among_tails + among_all) / 2)


def _verdict(ranker: Ranker, answer: RatedAnswer, doubt: float) -> str:
    scored = answer.rated.scored
    if answer.log_odds >= _SUPPORTED:
        return "supported" if ranker.reached(scored.parts_of(np.array([answer.entity])))[0] else "unsupported"
    have_other_facts = (answer.rated.distribution.graph.degree[[scored.query.entity, answer.entity]] > 1).all()
    return "contradicted" if doubt >= _CONTRADICTED and have_other_facts else "unsupported"


def _instead(ranker: Ranker, rated: RatedQuery, log_odds: float) -> list[RatedAnswer]:
    """The likelier new answers; and the head's other stored ones, if it should have no more."""
    scored = rated.scored
    answers = ranker.likeliest(rated, np.ones(len(scored.entities), bool), _INSTEAD)
    if rated.distribution.log_ratio < _FULL_HEAD:
        stored_tails = scored.known[:_INSTEAD]
        stored_pairs = np.column_stack([np.full(len(stored_tails), scored.query.entity), stored_tails])
        answers += [answer for _, answer in ranker.judge(stored_pairs)]
    likelier = [answer for answer in answers if answer.log_odds > log_odds]
    return sorted(likelier, key=lambda answer: -answer.log_odds)[:_INSTEAD]
