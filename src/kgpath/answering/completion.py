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
from scipy.special import expit, logit

from kgpath.answering.answers import Answer, Ranker
from kgpath.answering.rows import prediction_rows
from kgpath.graph.queries import Queries
from kgpath.predictors.calibrated import Rated
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arrays import Floats, Ints, Mask
from kgpath.support.messages import progress
from kgpath.support.threads import side_by_side

_BLOCK, _BLOCKS_IN_A_ROUND = 128, 8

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


def likeliest_facts(run: StoredRun, relations: Sequence[int], limits: Limits, allowed: Mask) -> list[dict[str, Any]]:
    """Rows as `predict` gives them. Each tail is `allowed`, and some path or rule leads to it."""
    rankers, named = {relation: Ranker.of(run, relation) for relation in relations}, _named(run)
    queue = heapq.merge(*(_blocks(run, one, named) for one in relations), key=lambda block: -block.lacking[0])
    found, asked = np.empty(0, _FOUND), 0
    with progress("searching", _FREE_QUERIES) as bar:
        while blocks := list(islice(queue, _BLOCKS_IN_A_ROUND)):
            if asked >= _FREE_QUERIES and blocks[0].lacking[0] < _least_lacking(_floor(found, limits)):
                break
            searches = []
            for relation, heads, lacking in blocks:
                floor = _floor(found, limits, relation)
                heads = heads if asked < _FREE_QUERIES else heads[lacking >= _least_lacking(floor)]
                searches.append(partial(_search, rankers[relation], heads, allowed & named, floor, limits))
                asked += len(heads)
            found = _best(np.concatenate([found, *side_by_side(*searches)]), limits)
            if not bar.disable:
                least = _least_lacking(_floor(found, limits))
                bar.total = max(
                    asked, sum(np.count_nonzero(lacking_answers(run, 2 * one) >= least) for one in relations)
                )
                bar.update(asked - bar.n)
    return _explained(run, rankers, found)


def facts_about(run: StoredRun, entity: int, asked: str, top: int, allowed: Mask, include_known: bool) -> list[Answer]:
    """The likeliest tails or heads of one entity, over all of the run's relations."""
    best: list[Answer] = []
    lacking = {one: _lacking_of(run, 2 * one + (asked == "head"), entity) for one in run.answerable}
    for relation in sorted(lacking, key=lambda relation: -lacking[relation]):
        ranker, floor = Ranker.of(run, relation, asked), best[-1].log_odds if len(best) == top else -np.inf
        if lacking[relation] >= _least_lacking(floor) or (
            include_known and len(ranker.graph.answers_of(entity, ranker.edge_type))
        ):
            found = ranker.answers(entity, top, allowed & _named(run), include_known)
            best = heapq.nlargest(top, best + found, key=lambda answer: answer.log_odds)
    return best


def lacking_answers(run: StoredRun, edge_type: int) -> Floats:
    """About how many answers each entity lacks, `[entities]`. A run of format 1 takes each plausible one to lack 1."""
    relation, missing = edge_type >> 1, run.config.reasoner.missing_share
    model, graph = run.calibrated(relation)
    lacking = np.exp(run.gaps(relation)[edge_type & 1].of_all(graph).clip(max=20)) * (missing / (1 - missing))
    if model.probability is None:
        lacking[graph.pairs(edge_type)[:, 0]] = 1
        return (lacking >= _IMPLAUSIBLE).astype(np.float32)
    return lacking


def _lacking_of(run: StoredRun, edge_type: int, entity: int) -> float:
    """The same for one entity, which may have only a text."""
    graph = run.reasoner(edge_type >> 1)[1]
    if graph.degree[entity] or not graph.answerable[entity]:
        return lacking_answers(run, edge_type)[entity]
    missing, gaps = run.config.reasoner.missing_share, run.gaps(edge_type >> 1)[edge_type & 1]
    return np.exp(gaps.log_ratio(graph, Queries.of(entity, edge_type))[0]) * missing / (1 - missing)


def _named(run: StoredRun) -> Mask:
    """The entities that are not RDF's blank nodes, about which no fact can be added from outside their file."""
    return ~run.data.entities.blank


def _least_lacking(floor: float) -> float:
    return max(expit(floor) / _SLACK, _HOPELESS)


def _blocks(run: StoredRun, relation: int, named: Mask) -> Iterator[_Block]:
    lacking = lacking_answers(run, 2 * relation)
    heads = np.flatnonzero(named & (lacking > 0))
    heads = heads[np.argsort(-lacking[heads], kind="stable")]
    heads = heads[: max(_FREE_QUERIES, np.count_nonzero(lacking >= _HOPELESS))].copy()
    lacking = lacking[heads]
    return (_Block(relation, heads[at : at + _BLOCK], lacking[at : at + _BLOCK]) for at in range(0, len(heads), _BLOCK))


def _floor(found: np.ndarray, limits: Limits, relation: int | None = None) -> float:
    """The log-odds that a further fact needs."""
    floors = [logit(limits.min_probability)]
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


def _search(ranker: Ranker, heads: Ints, allowed: Mask, floor: float, limits: Limits) -> np.ndarray:
    most, found = min(limits.top or len(allowed), limits.per_relation or len(allowed)), [np.empty(0, _FOUND)]
    for rated in ranker.rate_each(Queries.of(heads, ranker.edge_type)):
        tails, log_odds = _above(ranker, rated, allowed, floor, most)
        found.append(own := np.empty(len(tails), _FOUND))
        own["log_odds"], own["tail"] = log_odds, tails
        own["relation"], own["head"] = ranker.edge_type >> 1, rated.scored.query.entity
    return np.concatenate(found)


def _above(ranker: Ranker, rated: Rated, allowed: Mask, floor: float, most: int) -> tuple[Ints, Floats]:
    """Up to `most` of a query's answers that reach the `floor`, with their log-odds."""
    allowed, count = allowed & ranker.reached(rated.scored) & (ranker.graph.degree > 0), 4
    while True:
        log_odds = rated.log_odds(tails := ranker.offered(rated.scored, allowed, min(count, most)))
        if len(tails) < count or log_odds[-1] < floor:
            return tails[log_odds >= floor], log_odds[log_odds >= floor]
        count *= 8


def _explained(run: StoredRun, rankers: dict[int, Ranker], found: np.ndarray) -> list[dict[str, Any]]:
    rows: dict[int, dict[str, Any]] = {}
    with progress("explaining", len(found)) as bar:
        for relation in np.unique(found["relation"]).tolist():
            own = np.flatnonzero(found["relation"] == relation)
            explanations = rankers[relation].explain_pairs(np.column_stack([found["head"][own], found["tail"][own]]))
            rows |= zip(own.tolist(), prediction_rows(run, relation, explanations), strict=True)
            bar.update(len(own))
    return sorted((rows[position] for position in range(len(found))), key=lambda row: -row["score"])
