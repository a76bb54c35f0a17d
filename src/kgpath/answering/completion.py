"""The likeliest missing facts of a whole graph.

Every entity is rated by how many answers it seems to lack for each relation, which costs next to nothing. Queries
are then asked from the most promising down, until none is left that could make the list.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import scipy

from kgpath.answering.answers import Ranker, RatedAnswer
from kgpath.answering.listing import ListFilter
from kgpath.answering.rows import prediction_rows
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.parallel.pool import Pool
from kgpath.probability.calibrated import CalibratedStack, RatedQuery
from kgpath.probability.distribution import implied_answers
from kgpath.probability.missing_share import FALLBACK_SHARE
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, check_top
from kgpath.support.errors import InputError
from kgpath.support.messages import progress

_LISTED = 100
"""Facts on a list that nothing else limits."""

_BLOCK = 128
"""The queries of one job."""

_BLOCKS_IN_A_ROUND = 8
"""At least that many are searched before the floor is raised. Both are round numbers, not tuned."""

_SLACK = 30
"""A query is asked if the answers that it seems to lack, times this, reach the least probability on the list.
A round number, not tuned."""

_FREE_QUERIES = 5000
"""That many are asked however little they promise, so that a small graph is searched in full. Not tuned."""

_HOPELESS = 1e-4
"""Lacking answers below which nothing is asked. A round number, not tuned."""

_MOST_LOG_RATIO = 20
"""It only keeps the exponential finite."""

_FOUND = np.dtype([("log_odds", "f8"), ("relation", "i8"), ("head", "i8"), ("tail", "i8")])


class Limits(NamedTuple):
    """How long a list may be, how long for one relation, how unlikely its last fact, and whether it has mirrors."""

    top: int | None
    per_relation: int | None = None
    min_probability: float = 0.0
    mirrors: bool = True

    @classmethod
    def checked(
        cls, top: int | None, per_relation: int | None, min_probability: float | None, mirrors: bool
    ) -> "Limits":
        """From the arguments of `Run.complete`."""
        check_top(top, "facts")
        check_top(per_relation, "facts of a relation")
        if min_probability is None:
            return cls(top or _LISTED, per_relation, 0.0, mirrors)
        if not 0 <= min_probability <= 1:
            raise InputError(f"{argument('min_probability')} must lie between 0 and 1, and is {min_probability}.")
        return cls(top, per_relation, min_probability, mirrors)


class _HeadBlock(NamedTuple):
    """Heads to ask for one relation, `[N]`, and the tails that each seems to lack, `[N]`, most first."""

    relation: int
    heads: Ints
    lacking: Floats


def likeliest_facts(
    run: StoredRun, relations: Sequence[int], limits: Limits, allowed: Mask | None, pool: Pool[StoredRun]
) -> list[dict[str, Any]]:
    """Rows as `predict` gives them. Each tail is `allowed`, and some path or rule leads to it."""
    named = _named(run)
    by_relation = [_blocks(run, relation, named) for relation in relations]
    queue = heapq.merge(*by_relation, key=lambda block: -block.lacking[0])
    found = np.empty(0, _FOUND)
    asked = 0
    round_size = max(pool.size, _BLOCKS_IN_A_ROUND)
    with progress("searching", _FREE_QUERIES) as bar:
        while blocks := list(islice(queue, round_size)):
            if asked >= _FREE_QUERIES and blocks[0].lacking[0] < _least_lacking(_floor(found, limits)):
                break
            searches = []
            for relation, heads, lacking in blocks:
                floor = _floor(found, limits, relation)
                if asked >= _FREE_QUERIES:
                    heads = heads[lacking >= _least_lacking(floor)]
                searches.append(partial(_search, relation, relations, heads, allowed, floor, limits))
                asked += len(heads)
            found = _best(np.concatenate([found, *pool.in_order(searches)]), limits)
            if not bar.disable:
                least = _least_lacking(_floor(found, limits))
                promising = sum(np.count_nonzero(lacking_answers(run, relation) >= least) for relation in relations)
                bar.total = max(asked, promising)
                bar.update(asked - bar.n)
    return _explained(found, pool)


def facts_about(
    run: StoredRun, entity: int, asked: str, top: int, allowed: Mask | None, include_known: bool
) -> list[RatedAnswer]:
    """The likeliest tails or heads of one entity, over all of the run's relations."""
    best: list[RatedAnswer] = []
    named = _named(run, allowed)
    direction = int(asked == "head")  # an inverse's edge type is the odd one
    lacking = {relation: _lacking_of(run, 2 * relation + direction, entity) for relation in run.answerable}
    for relation in sorted(lacking, key=lambda relation: -lacking[relation]):
        ranker = Ranker.of(run, relation)
        floor = best[-1].log_odds if len(best) == top else -np.inf
        has_known = include_known and len(ranker.graph.answers_of(entity, ranker.edge_type + direction))
        if lacking[relation] >= _least_lacking(floor) or has_known:
            ask = ranker.tails if asked == "tail" else ranker.heads
            answers = ask(entity, top, named, include_known)
            best = heapq.nlargest(top, best + answers, key=lambda answer: answer.log_odds)
    return best


def lacking_answers(run: StoredRun, relation: int) -> Floats:
    """About how many tails each entity lacks at most, `[entities]`."""
    model, graph = run.calibrated(relation)
    lacking = _lacking(model, model.cardinality_models[0].all_log_ratios(graph))
    for companion in model.implying:
        pairs = graph.pairs(companion)
        is_stored = graph.has(np.insert(pairs, 1, 2 * relation, axis=1))
        lacking[pairs[~is_stored, 0]] += 1
    return lacking


def _lacking_of(run: StoredRun, edge_type: int, entity: int) -> float:
    """The same for one entity, which may have only a text, and for heads too."""
    model, graph = run.calibrated(edge_type >> 1)
    if not graph.answerable[entity]:
        return 0.0
    cardinality = model.cardinality_models[edge_type & 1]
    implied = implied_answers(graph, entity, cardinality.implying, graph.answers_of(entity, edge_type))
    log_ratio = cardinality.log_ratio(graph, Queries.of(entity, edge_type))
    return _lacking(model, log_ratio)[0] + len(implied)


def _lacking(model: CalibratedStack, log_ratio: Floats) -> Floats:
    """A graph that seems complete is searched like any other, for its least unlikely facts."""
    share = max(model.missing.share, FALLBACK_SHARE)
    return np.exp(log_ratio.clip(max=_MOST_LOG_RATIO)) * (share / (1 - share))


def _named(run: StoredRun, allowed: Mask | None = None) -> Mask:
    """The allowed entities that are not RDF's blank nodes, about which no fact can be added from outside their file."""
    named = ~run.data.entities.blank
    return named if allowed is None else named & allowed


def _least_lacking(floor: float) -> float:
    """The answers that a query must seem to lack, if a fact needs the log-odds `floor` to be listed."""
    return max(scipy.special.expit(floor) / _SLACK, _HOPELESS)


def _blocks(run: StoredRun, relation: int, named: Mask) -> Iterator[_HeadBlock]:
    lacking = lacking_answers(run, relation)
    heads = np.flatnonzero(named & (lacking > 0))
    heads = heads[np.argsort(-lacking[heads], kind="stable")]
    heads = heads[: max(_FREE_QUERIES, np.count_nonzero(lacking >= _HOPELESS))].copy()
    lacking = lacking[heads]
    # No `yield`, which would keep every relation's array of all entities alive.
    starts = range(0, len(heads), _BLOCK)
    return (_HeadBlock(relation, heads[at : at + _BLOCK], lacking[at : at + _BLOCK]) for at in starts)


def _floor(found: np.ndarray, limits: Limits, relation: int | None = None) -> float:
    """The log-odds that a further fact needs."""
    floors = [scipy.special.logit(limits.min_probability)]
    if len(found) == limits.top:
        floors.append(found["log_odds"][-1])
    of_relation = found[found["relation"] == relation]
    if len(of_relation) == limits.per_relation:
        floors.append(of_relation["log_odds"][-1])
    return float(max(floors))


def _best(found: np.ndarray, limits: Limits) -> np.ndarray:
    """The facts that the limits leave, likeliest first."""
    found = found[np.lexsort((found["tail"], found["head"], found["relation"], -found["log_odds"]))]
    if limits.per_relation:
        order = np.argsort(found["relation"], kind="stable")
        relations = found["relation"][order]
        rank_in_relation = np.arange(len(order)) - relations.searchsorted(relations)
        found = found[np.sort(order[rank_in_relation < limits.per_relation])]
    return found[: limits.top]


def _search(
    relation: int, listed: Sequence[int], heads: Ints, among: Mask | None, floor: float, limits: Limits, run: StoredRun
) -> np.ndarray:
    """The facts of some heads that reach the `floor`, for a list of the `listed` relations."""
    ranker = Ranker.of(run, relation)
    allowed = _named(run, among)
    listing = ListFilter(run, relation, listed, allowed, limits.mirrors)
    most = min(limits.top or len(allowed), limits.per_relation or len(allowed))
    found = [np.empty(0, _FOUND)]
    for rated in ranker.rate_each(Queries.of(heads, ranker.edge_type)):
        tails, log_odds = _above(ranker, rated, listing, allowed, floor, most)
        facts = np.empty(len(tails), _FOUND)
        facts["log_odds"] = log_odds
        facts["relation"] = relation
        facts["head"] = rated.scored.query.entity
        facts["tail"] = tails
        found.append(facts)
    return np.concatenate(found)


def _above(
    ranker: Ranker, rated: RatedQuery, listing: ListFilter, allowed: Mask, floor: float, most: int
) -> tuple[Ints, Floats]:
    """Up to `most` of a query's answers that reach the `floor` and belong on the list, with their log-odds."""
    scored = rated.scored
    allowed = scored.select(allowed) & ranker.reached(scored.parts) & (scored.candidates.stands_for > 0)
    allowed = ranker.offered(scored, allowed)
    count = 4  # most queries have no more to list, and each answer costs a check
    while True:
        tails, log_odds = rated.likeliest(allowed, count)
        is_kept = log_odds >= floor
        is_last = len(tails) < count or not is_kept[-1]
        if is_kept.any():
            is_kept &= listing.admits(np.column_stack([np.full(len(tails), scored.query.entity), tails]))
        if is_last or is_kept.sum() >= most:
            return tails[is_kept][:most], log_odds[is_kept][:most]
        count *= 8


def _explained(found: np.ndarray, pool: Pool[StoredRun]) -> list[dict[str, Any]]:
    """The rows of the facts that were found, likeliest first. A relation is a job."""
    pairs = np.column_stack([found["head"], found["tail"]])
    relations = np.unique(found["relation"]).tolist()
    positions = {relation: np.flatnonzero(found["relation"] == relation) for relation in relations}
    jobs = [partial(_rows, relation, pairs[positions[relation]]) for relation in relations]
    rows: dict[int, dict[str, Any]] = {}
    with progress("explaining", len(found)) as bar:
        for relation, explained in zip(relations, pool.in_order(jobs), strict=True):
            rows.update(zip(positions[relation].tolist(), explained, strict=True))
            bar.update(len(explained))
    return sorted((rows[position] for position in range(len(found))), key=lambda row: -row["score"])


def _rows(relation: int, pairs: Ints, run: StoredRun) -> list[dict[str, Any]]:
    return prediction_rows(run, relation, Ranker.of(run, relation).explain_pairs(pairs))
