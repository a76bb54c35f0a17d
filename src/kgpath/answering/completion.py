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
from kgpath.answering.pools import Pool
from kgpath.answering.rows import prediction_rows
from kgpath.graph.queries import Queries
from kgpath.predictors.calibrated import Rated
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arrays import Floats, Ints, Mask
from kgpath.support.messages import progress

_BLOCK = 128

_SLACK = 30
"""A query is asked if the answers that it seems to lack, times this, reach the least probability on the list."""

_FREE_QUERIES = 5000
"""That many are asked however little they promise, so that a small graph is searched in full."""

_HOPELESS, _IMPLAUSIBLE = 1e-4, 0.01
"""Lacking answers below which nothing is asked; and the same for runs of format 1."""

_FOUND = np.dtype([("log_odds", "f8"), ("relation", "i8"), ("head", "i8"), ("tail", "i8")])


class Limits(NamedTuple):
    """How long a list may be, how long for one relation, and how unlikely its last fact."""

    top: int | None
    per_relation: int | None = None
    min_probability: float = 0.0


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
                searches.append(partial(_search, relation, heads, allowed, floor, limits))
                asked += len(heads)
            found = _best(np.concatenate([found, *pool.results(searches)]), limits)
            if not bar.disable:
                least = _least_lacking(_floor(found, limits))
                bar.total = max(
                    asked, sum(np.count_nonzero(lacking_answers(run, 2 * one) >= least) for one in relations)
                )
                bar.update(asked - bar.n)
    return _explained(found, pool)


def facts_about(
    run: StoredRun, entity: int, asked: str, top: int, allowed: Mask | None, include_known: bool
) -> list[Answer]:
    """The likeliest tails or heads of one entity, over all of the run's relations."""
    best, named = list[Answer](), _named(run, allowed)
    lacking = {one: _lacking_of(run, 2 * one + (asked == "head"), entity) for one in run.answerable}
    for relation in sorted(lacking, key=lambda relation: -lacking[relation]):
        ranker, floor = Ranker.of(run, relation, asked), best[-1].log_odds if len(best) == top else -np.inf
        if lacking[relation] >= _least_lacking(floor) or (
            include_known and len(ranker.graph.answers_of(entity, ranker.edge_type))
        ):
            found = ranker.answers(entity, top, named, include_known)
            best = heapq.nlargest(top, best + found, key=lambda answer: answer.log_odds)
    return best


def lacking_answers(run: StoredRun, edge_type: int) -> Floats:
    """About how many answers each entity lacks, `[entities]`. A run of format 1 takes each plausible one to lack 1."""
    relation, missing = edge_type >> 1, run.config.reasoner.missing_share
    model, graph = run.calibrated(relation)
    lacking = np.exp(run.gaps(relation)[edge_type & 1].of_all(graph).clip(max=20)) * (missing / (1 - missing))
    if model.probability is None:
        lacking[graph.heads_of(edge_type)] = 1
        return (lacking >= _IMPLAUSIBLE).astype(np.float32)
    return lacking


def _lacking_of(run: StoredRun, edge_type: int, entity: int) -> float:
    """The same for one entity, which may have only a text."""
    graph = run.reasoner(edge_type >> 1)[1]
    if run.probability(edge_type >> 1) is None or not graph.answerable[entity]:
        return lacking_answers(run, edge_type)[entity]
    missing, gaps = run.config.reasoner.missing_share, run.gaps(edge_type >> 1)[edge_type & 1]
    return np.exp(gaps.log_ratio(graph, Queries.of(entity, edge_type))[0].clip(max=20)) * missing / (1 - missing)


def _named(run: StoredRun, allowed: Mask | None = None) -> Mask:
    """The allowed entities that are not RDF's blank nodes, about which no fact can be added from outside their file."""
    return ~run.data.entities.blank & (allowed is None or allowed)


def _least_lacking(floor: float) -> float:
    return max(scipy.special.expit(floor) / _SLACK, _HOPELESS)


def _blocks(run: StoredRun, relation: int, named: Mask) -> Iterator[_Block]:
    lacking = lacking_answers(run, 2 * relation)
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


def _search(relation: int, heads: Ints, among: Mask | None, floor: float, limits: Limits, run: StoredRun) -> np.ndarray:
    ranker, allowed = Ranker.of(run, relation), _named(run, among)
    most, found = min(limits.top or len(allowed), limits.per_relation or len(allowed)), [np.empty(0, _FOUND)]
    for rated in ranker.rate_each(Queries.of(heads, ranker.edge_type)):
        tails, log_odds = _above(ranker, rated, allowed, floor, most)
        found.append(own := np.empty(len(tails), _FOUND))
        own["log_odds"], own["tail"] = log_odds, tails
        own["relation"], own["head"] = relation, rated.scored.query.entity
    return np.concatenate(found)


def _above(ranker: Ranker, rated: Rated, allowed: Mask, floor: float, most: int) -> tuple[Ints, Floats]:
    """Up to `most` of a query's answers that reach the `floor`, with their log-odds."""
    scored, count = rated.scored, 4
    allowed = scored.select(allowed) & ranker.reached(scored.parts) & (scored.candidates.stands_for > 0)
    while True:
        log_odds = rated.log_odds(tails := ranker.offered(scored, allowed, min(count, most)))
        if len(tails) < count or log_odds[-1] < floor:
            return tails[log_odds >= floor], log_odds[log_odds >= floor]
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
