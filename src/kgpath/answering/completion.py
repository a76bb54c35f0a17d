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

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.listing import Listing
from kgpath.answering.pools import Pool
from kgpath.answering.rows import prediction_rows
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.probability.calibrated import Calibrated, Rated
from kgpath.probability.contest import implied_answers
from kgpath.probability.missing_share import FALLBACK
from kgpath.storage.stored_run import StoredRun
from kgpath.support.messages import progress

_BLOCK = 128

_SLACK = 30
"""A query is asked if the answers that it seems to lack, times this, reach the least probability on the list."""

_FREE_QUERIES = 5000
"""That many are asked however little they promise, so that a small graph is searched in full."""

_HOPELESS = 1e-4
"""Lacking answers below which nothing is asked."""

_FOUND = np.dtype([("log_odds", "f8"), ("relation", "i8"), ("head", "i8"), ("tail", "i8")])


class Limits(NamedTuple):
    """How long a list may be, how long for one relation, how unlikely its last fact, and whether it has mirrors."""

    top: int | None
    per_relation: int | None = None
    min_probability: float = 0.0
    mirrors: bool = True


class _Block(NamedTuple):
    relation: int
    heads: Ints
    lacking: Floats


def likeliest_facts(
    run: StoredRun, relations: Sequence[int], limits: Limits, allowed: Mask | None, pool: Pool
) -> list[dict[str, Any]]:
    """Rows as `predict` gives them. Each tail is `allowed`, and some path or rule leads to it."""
    named = _named(run)
    queue = heapq.merge(*(_blocks(run, one, named) for one in relations), key=lambda block: -block.lacking[0])
    found, asked = np.empty(0, _FOUND), 0
    with progress("searching", _FREE_QUERIES) as bar:
        while blocks := list(islice(queue, pool.width)):
            if asked >= _FREE_QUERIES and blocks[0].lacking[0] < _least_lacking(_floor(found, limits)):
                break
            searches = []
            for relation, heads, lacking in blocks:
                floor = _floor(found, limits, relation)
                heads = heads if asked < _FREE_QUERIES else heads[lacking >= _least_lacking(floor)]
                searches.append(partial(_search, relation, relations, heads, allowed, floor, limits))
                asked += len(heads)
            found = _best(np.concatenate([found, *pool.results(searches)]), limits)
            if not bar.disable:
                least = _least_lacking(_floor(found, limits))
                bar.total = max(asked, sum(np.count_nonzero(lacking_answers(run, one) >= least) for one in relations))
                bar.update(asked - bar.n)
    return _explained(found, pool)


def facts_about(
    run: StoredRun, entity: int, asked: str, top: int, allowed: Mask | None, include_known: bool
) -> list[Answer]:
    """The likeliest tails or heads of one entity, over all of the run's relations."""
    best, named = list[Answer](), _named(run, allowed)
    lacking = {one: _lacking_of(run, 2 * one + (asked == "head"), entity) for one in run.answerable}
    for relation in sorted(lacking, key=lambda relation: -lacking[relation]):
        ranker = Ranker.of(run, relation)
        floor = best[-1].log_odds if len(best) == top else -np.inf
        has_known = include_known and len(ranker.graph.answers_of(entity, ranker.edge_type + (asked == "head")))
        if lacking[relation] >= _least_lacking(floor) or has_known:
            ask = ranker.tails if asked == "tail" else ranker.heads
            best = heapq.nlargest(
                top, best + ask(entity, top, named, include_known), key=lambda answer: answer.log_odds
            )
    return best


def lacking_answers(run: StoredRun, relation: int) -> Floats:
    """About how many tails each entity lacks at most, `[entities]`."""
    model, graph = run.calibrated(relation)
    lacking = _lacking(model, model.gaps[0].of_all(graph))
    for companion in model.implying:
        pairs = graph.pairs(companion)
        lacking[pairs[~graph.has(np.insert(pairs, 1, 2 * relation, axis=1)), 0]] += 1
    return lacking


def _lacking_of(run: StoredRun, edge_type: int, entity: int) -> float:
    """The same for one entity, which may have only a text, and for heads too."""
    model, graph = run.calibrated(edge_type >> 1)
    if not graph.answerable[entity]:
        return 0.0
    gaps = model.gaps[edge_type & 1]
    implied = implied_answers(graph, entity, gaps.implying, graph.answers_of(entity, edge_type))
    return _lacking(model, gaps.log_ratio(graph, Queries.of(entity, edge_type)))[0] + len(implied)


def _lacking(model: Calibrated, log_ratio: Floats) -> Floats:
    """A graph that seems complete is searched like any other, for its least unlikely facts."""
    share = max(model.missing.share, FALLBACK)
    return np.exp(log_ratio.clip(max=20)) * (share / (1 - share))


def _named(run: StoredRun, allowed: Mask | None = None) -> Mask:
    """The allowed entities that are not RDF's blank nodes, about which no fact can be added from outside their file."""
    return ~run.data.entities.blank & (allowed is None or allowed)


def _least_lacking(floor: float) -> float:
    return max(scipy.special.expit(floor) / _SLACK, _HOPELESS)


def _blocks(run: StoredRun, relation: int, named: Mask) -> Iterator[_Block]:
    lacking = lacking_answers(run, relation)
    heads = np.flatnonzero(named & (lacking > 0))
    heads = heads[np.argsort(-lacking[heads], kind="stable")]
    heads = heads[: max(_FREE_QUERIES, np.count_nonzero(lacking >= _HOPELESS))].copy()
    lacking = lacking[heads]
    return (_Block(relation, heads[at : at + _BLOCK], lacking[at : at + _BLOCK]) for at in range(0, len(heads), _BLOCK))


def _floor(found: np.ndarray, limits: Limits, relation: int | None = None) -> float:
    """The log-odds that a further fact needs."""
    floors = [scipy.special.logit(limits.min_probability)]
    for own, limit in ((found, limits.top), (found[found["relation"] == relation], limits.per_relation)):
        if len(own) == limit:
            floors.append(own["log_odds"][-1])
    return float(max(floors))


def _best(found: np.ndarray, limits: Limits) -> np.ndarray:
    found = found[np.lexsort((found["tail"], found["head"], found["relation"], -found["log_odds"]))]
    if limits.per_relation:
        order = np.argsort(found["relation"], kind="stable")
        place = np.arange(len(order)) - found["relation"][order].searchsorted(found["relation"][order])
        found = found[np.sort(order[place < limits.per_relation])]
    return found[: limits.top]


def _search(
    relation: int, listed: Sequence[int], heads: Ints, among: Mask | None, floor: float, limits: Limits, run: StoredRun
) -> np.ndarray:
    """The facts of some heads that reach the `floor`, for a list of the `listed` relations."""
    ranker, allowed = Ranker.of(run, relation), _named(run, among)
    listing = Listing(run, relation, listed, allowed, limits.mirrors)
    most, found = min(limits.top or len(allowed), limits.per_relation or len(allowed)), [np.empty(0, _FOUND)]
    for rated in ranker.rate_each(Queries.of(heads, ranker.edge_type)):
        tails, log_odds = _above(ranker, rated, listing, allowed, floor, most)
        found.append(own := np.empty(len(tails), _FOUND))
        own["log_odds"], own["tail"] = log_odds, tails
        own["relation"], own["head"] = relation, rated.scored.query.entity
    return np.concatenate(found)


def _above(
    ranker: Ranker, rated: Rated, listing: Listing, allowed: Mask, floor: float, most: int
) -> tuple[Ints, Floats]:
    """Up to `most` of a query's answers that reach the `floor` and belong on the list, with their log-odds."""
    scored, count = rated.scored, 4
    allowed = scored.select(allowed) & ranker.reached(scored.parts) & (scored.candidates.stands_for > 0)
    allowed = ranker.offered(scored, allowed)
    while True:
        tails, log_odds = rated.likeliest(allowed, count)
        is_kept = log_odds >= floor
        is_last = len(tails) < count or not is_kept[-1]
        if is_kept.any():
            is_kept &= listing.admits(np.column_stack([np.full(len(tails), scored.query.entity), tails]))
        if is_last or is_kept.sum() >= most:
            return tails[is_kept][:most], log_odds[is_kept][:most]
        count *= 8


def _explained(found: np.ndarray, pool: Pool) -> list[dict[str, Any]]:
    relations, pairs = np.unique(found["relation"]).tolist(), np.column_stack([found["head"], found["tail"]])
    positions = [np.flatnonzero(found["relation"] == relation) for relation in relations]
    jobs = [partial(_rows, relation, pairs[own]) for relation, own in zip(relations, positions, strict=True)]
    rows: dict[int, dict[str, Any]] = {}
    with progress("explaining", len(found)) as bar:
        for own, explained in zip(positions, pool.results(jobs), strict=True):
            rows |= zip(own.tolist(), explained, strict=True)
            bar.update(len(own))
    return sorted((rows[position] for position in range(len(found))), key=lambda row: -row["score"])


def _rows(relation: int, pairs: Ints, run: StoredRun) -> list[dict[str, Any]]:
    return prediction_rows(run, relation, Ranker.of(run, relation).explain_pairs(pairs))
