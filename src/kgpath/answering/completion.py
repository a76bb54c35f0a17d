"""The likeliest missing facts of a whole graph.

Queries are asked from the most promising down, in rounds, until a long run of them has added next to nothing to the
list, or none is left whose answers could get on it. Of very many relations the largest are searched first, and the next
ones only while that still pays.
"""

import heapq
from collections.abc import Container, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from kgpath.answering.answers import Ranker, RatedAnswer
from kgpath.answering.listing import ListFilter
from kgpath.answering.promise import HOPELESS, best_first, lacking_answers, promising_queries, relations_near
from kgpath.answering.rows import prediction_rows
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.parallel.pool import Job, Pool
from kgpath.probability.logistic import expit, logit
from kgpath.probability.rated_query import RatedQuery
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument, check_top
from kgpath.support.errors import InputError
from kgpath.support.messages import notice, progress
from kgpath.support.watching import offer_draft

_LISTED = 100
"""Facts on a list that nothing else limits."""

# Budgets of work, in round numbers.
_BLOCK = 64  # the queries of one job
_RELATIONS_AT_ONCE = 1000
_FIRST_ROUND = 8
_ROUNDS_OF_PATIENCE = 4  # the floor is raised after each
_FACTS_FOR_A_QUERY = 25  # a larger graph gets more patience than the setting
_ASKED_OF_A_RELATION = 64  # where a list limits each relation's facts: that many,
_ASKED_FOR_A_FACT = 16  # and that many more for each
_ASKED_FOR_A_DRAFT = 24  # while the queries are still being rated,
_ASKED_OF_EACH_FOR_A_DRAFT = 12  # and at most that many of one relation

_NEXT_TO_NOTHING = 0.005
"""The share of a full list's summed probabilities that is not worth searching on for."""

_SLACK = 30
"""A query is asked only if the answers that it seems to lack, times this, reach the least probability on the list.
A round number, not tuned."""

_FOUND = np.dtype([("log_odds", "f8"), ("relation", "i8"), ("head", "i8"), ("tail", "i8")])


class Limits(NamedTuple):
    """How long a list may be, how long for one relation, how unlikely its last fact, and whether it has mirrors.

    `queries` is the most that are asked, for a quick look.
    """

    top: int | None
    per_relation: int | None = None
    min_probability: float = 0.0
    mirrors: bool = True
    queries: int | None = None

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


def likeliest_facts(
    run: StoredRun, relations: Sequence[int], limits: Limits, allowed: Mask | None, pool: Pool[StoredRun]
) -> list[dict[str, Any]]:
    """Rows as `predict` gives them. Each tail is `allowed`, and some path or rule leads to it."""
    return _explained(_found(run, relations, limits, allowed, pool), pool)


def listed_facts(run: StoredRun, relations: Sequence[int], limits: Limits, pool: Pool[StoredRun]) -> Ints:
    """The same list as ids alone, `[N, 3]`, which spares explaining it."""
    found = _found(run, relations, limits, None, pool)
    return np.column_stack([found["head"], found["relation"], found["tail"]])


def _found(
    run: StoredRun, relations: Sequence[int], limits: Limits, allowed: Mask | None, pool: Pool[StoredRun]
) -> np.ndarray:
    """Rows of `_FOUND`, likeliest first."""
    sizes = run.reasoner(relations[0])[1].type_counts.edges[::2]
    largest_first = sorted(relations, key=lambda relation: -sizes[relation])
    search = _Search(run, frozenset(relations), limits, allowed, pool)
    for start in range(0, len(relations), _RELATIONS_AT_ONCE):
        searched = largest_first[start : start + _RELATIONS_AT_ONCE]
        left = largest_first[start + _RELATIONS_AT_ONCE :]
        worth_before = search.worth
        search.ask(searched, patience=max(run.config.patience, sizes[searched].sum() // _FACTS_FOR_A_QUERY))
        if left and search.has_settled_since(worth_before):
            notice(
                f"The {len(left):,} smallest relations were not searched, since the next larger ones added next to "
                f"nothing. Name any with {argument('relation')}."
            )
            break
    return search.found


class _Search:
    """A list of the `listed` relations, as it grows.

    Attributes:
        found: Its facts, likeliest first.
    """

    def __init__(
        self, run: StoredRun, listed: Container[int], limits: Limits, allowed: Mask | None, pool: Pool[StoredRun]
    ) -> None:
        self._run = run
        self._listed = listed
        self._limits = limits
        self._allowed = allowed
        self._pool = pool
        self._guard = Guard.of(run.data, run.data.graph) if run.data.constraints else None
        self._glimpsed = np.empty(0, _FOUND)  # for drafts alone
        self.found = np.empty(0, _FOUND)

    @property
    def worth(self) -> float:
        """How many of its facts are expected to be true."""
        return float(expit(self.found["log_odds"]).sum())

    def has_settled_since(self, worth_before: float) -> bool:
        """Whether a full list has gained next to nothing; or one that ends at a probability, nothing at all."""
        if len(self.found) == self._limits.top:
            return self.worth - worth_before <= _NEXT_TO_NOTHING * self.worth
        return self._limits.min_probability > 0 and self.worth == worth_before

    def ask(self, relations: Sequence[int], patience: int) -> None:
        """Search some relations, until the list has settled over `patience` queries, or the later half of all."""
        queue = self._queue(relations)[: self._limits.queries]
        # After each round, the queries so far and the list's worth.
        asked = [0]
        worths = [self.worth]
        with progress("searching", 2 * patience) as bar:
            while len(queue):
                window = max(patience, asked[-1] // 2)
                window_start = np.searchsorted(asked, asked[-1] - window, "right") - 1
                if window_start >= 0 and self.has_settled_since(worths[window_start]):
                    break
                # Until the floor has risen, a query lists hundreds of answers. So the first rounds are short.
                size = min(max(asked[-1], _FIRST_ROUND), -(-window // _ROUNDS_OF_PATIENCE))
                queries, queue = np.split(queue, [size])
                self._ask_round(queries, bar)
                asked.append(asked[-1] + len(queries))
                worths.append(self.worth)
                floor = _floor(self.found, self._limits)
                queue = queue[queue["ceiling"] >= floor]
                if asked[-1] >= patience:
                    queue = queue[queue["lacking"] >= _least_lacking(floor)]
                bar.total = max(bar.total, asked[-1] + min(window, len(queue)))

    def _ask_round(self, queries: np.ndarray, bar: tqdm) -> None:
        blocks = _blocks(queries)
        jobs = [self._job(relation, heads, self._limits) for relation, heads in blocks]
        found = [self.found]
        for (_, heads), facts in zip(blocks, self._pool.in_order(jobs), strict=True):
            found.append(facts)
            bar.update(len(heads))
            offer_draft(partial(self._draft, found))
        self.found = _best(np.concatenate(found), self._limits, self._guard)

    def _queue(self, relations: Sequence[int]) -> np.ndarray:
        """The relations' queries, the most promising first."""
        named = _named(self._run)
        per_relation = self._limits.per_relation
        most = None
        if per_relation and len(relations) > 1:
            most = _ASKED_OF_A_RELATION + _ASKED_FOR_A_FACT * per_relation
        queues = []
        unasked = []
        with progress("relations", len(relations)) as bar:
            for relation in relations:
                queues.append(promising_queries(self._run, relation, named, self._allowed)[:most])
                unasked.append(queues[-1][:_ASKED_OF_EACH_FOR_A_DRAFT])
                bar.update()
                offer_draft(partial(self._early_draft, unasked))
        return best_first(np.concatenate(queues))

    def _job(self, relation: int, heads: Ints, limits: Limits) -> Job[StoredRun, np.ndarray]:
        floor = _floor(self.found, self._limits, relation)
        return partial(_search, relation, self._listed, heads, self._allowed, floor, limits)

    def _draft(self, found: list[np.ndarray]) -> list[dict[str, Any]]:
        """The rows of the best facts among those `found` and those that earlier drafts glimpsed."""
        facts = np.concatenate([*found, self._glimpsed])
        _, first = np.unique(facts[["relation", "head", "tail"]], return_index=True)
        return _explained(_best(facts[first], self._limits, self._guard), self._pool)

    def _early_draft(self, unasked: list[np.ndarray]) -> list[dict[str, Any]]:
        """With the best answer to each of the most promising queries, which leave `unasked`."""
        queries, rest = np.split(best_first(np.concatenate(unasked)), [_ASKED_FOR_A_DRAFT])
        unasked[:] = [rest]
        jobs = [self._job(relation, heads, self._limits._replace(top=1)) for relation, heads in _blocks(queries)]
        self._glimpsed = np.concatenate([self._glimpsed, *self._pool.in_order(jobs)])
        return self._draft([self.found])


def _blocks(queries: np.ndarray) -> list[tuple[int, Ints]]:
    """The queries of each job, as a relation and some of its heads."""
    blocks = []
    for relation in np.unique(queries["relation"]).tolist():
        heads = queries["head"][queries["relation"] == relation].astype(np.int64)
        blocks += [(relation, block) for block in np.split(heads, range(_BLOCK, len(heads), _BLOCK))]
    return blocks


def facts_about(
    run: StoredRun, entity: int, asked: str, top: int, allowed: Mask | None, include_known: bool
) -> list[RatedAnswer]:
    """The likeliest tails or heads of one entity, over all of the run's relations."""
    best: list[RatedAnswer] = []
    named = _named(run, allowed)
    direction = int(asked == "head")  # an inverse's edge type is the odd one
    relations = relations_near(run, [entity])
    lacking = {relation: lacking_answers(run, 2 * relation + direction, entity) for relation in relations}
    for relation in sorted(lacking, key=lambda relation: -lacking[relation]):
        ranker = Ranker.of(run, relation)
        floor = best[-1].log_odds if len(best) == top else -np.inf
        has_known = include_known and len(ranker.graph.answers_of(entity, ranker.edge_type + direction))
        if lacking[relation] >= _least_lacking(floor) or has_known:
            ask = ranker.tails if asked == "tail" else ranker.heads
            answers = ask(entity, top, named, include_known)
            best = heapq.nlargest(top, best + answers, key=lambda answer: answer.log_odds)
    return best


def _named(run: StoredRun, allowed: Mask | None = None) -> Mask:
    """The allowed entities that are not RDF's blank nodes, about which no fact can be added from outside their file."""
    named = ~run.data.entities.blank
    return named if allowed is None else named & allowed


def _least_lacking(floor: float) -> float:
    """The answers that a query must seem to lack, if a fact needs the log-odds `floor` to be listed."""
    return max(expit(floor) / _SLACK, HOPELESS)


def _floor(found: np.ndarray, limits: Limits, relation: int | None = None) -> float:
    """The log-odds that a further fact needs."""
    floors = [logit(limits.min_probability)]
    if len(found) == limits.top:
        floors.append(found["log_odds"][-1])
    of_relation = found[found["relation"] == relation]
    if len(of_relation) == limits.per_relation:
        floors.append(of_relation["log_odds"][-1])
    return float(max(floors))


def _best(found: np.ndarray, limits: Limits, guard: Guard | None) -> np.ndarray:
    """The facts that the limits leave, likeliest first. Of those that break a constraint together, the likelier."""
    found = found[np.lexsort((found["tail"], found["head"], found["relation"], -found["log_odds"]))]
    if guard:
        found = found[guard.admitted(np.column_stack([found["head"], found["relation"], found["tail"]]))]
    if limits.per_relation:
        order = np.argsort(found["relation"], kind="stable")
        relations = found["relation"][order]
        rank_in_relation = np.arange(len(order)) - relations.searchsorted(relations)
        found = found[np.sort(order[rank_in_relation < limits.per_relation])]
    return found[: limits.top]


def _search(
    relation: int, listed: Container[int], heads: Ints, among: Mask | None, floor: float, limits: Limits, run: StoredRun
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
    allowed = scored.select(allowed) & ranker.supported(scored.parts) & (scored.candidates.stands_for > 0)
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
