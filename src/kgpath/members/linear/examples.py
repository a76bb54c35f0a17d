"""Training rows for a linear model: each query's answer, and a weighted sample of its false candidates."""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.queries import NOTHING, Query
from kgpath.graph.spans import Spans, find_span, size_of
from kgpath.members.linear.evidence import PLACES, TOP, EvidenceSearch
from kgpath.members.losses import Problem, softmax_loss
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.numerics.kernels import inlined, kernel

_SHARES = (0.7, 0.2, 0.1)
"""Of the negatives: those drawn from what rules propose, from past answers, and from all entities. Not tuned."""

_LEAST_PROMISE = 1e-3
"""Added to a proposed candidate's confidences, so that each can be drawn. Not tuned."""

_BARRED = -2
"""In place of a row, for a known answer."""


class Examples(NamedTuple):
    """M rows in groups, one group a query, with the answer first.

    Attributes:
        features: `[M, weights]`, in the order of `LinearModel.weights`.
        starts: Each group's first row.
        log_weight: The log of how many candidates each row stands for, `[M]`.
        refuted: Whether the data labels the row false, `[M]`.
    """

    features: "scipy.sparse.csr_array"
    starts: Ints
    log_weight: Floats
    refuted: Mask

    def ranking(self) -> Problem:
        """Each fact should outrank all other entities."""
        return Problem(self.features, softmax_loss(self.starts, self.log_weight), len(self.starts))

    def as_negatives(self, weight: float) -> "Examples":
        """The refuted rows as ordinary negatives, each of which stands for `weight` candidates."""
        log_weight = self.log_weight + np.log(weight) * self.refuted
        return self._replace(log_weight=log_weight, refuted=np.zeros_like(self.refuted))

    def labelled(self) -> tuple["scipy.sparse.csr_array", Mask]:
        """The features of the facts and of the labelled false pairs, `[N, weights]`, and which are facts, `[N]`."""
        labels = np.zeros(len(self.refuted), bool)
        labels[self.starts] = True
        rows = np.flatnonzero(labels | self.refuted)
        return self.features[rows], labels[rows]


class _Rows(NamedTuple):
    """The rows that have been gathered, and room for more.

    Attributes:
        row_of: By entity: its row in the group under way, or `_BARRED`, or else `NOTHING`, `[entities]`.
    """

    entity: Ints
    log_weight: Floats
    row_of: np.ndarray


class _Sources(NamedTuple):
    """What one edge type's negatives are drawn from, besides what rules propose.

    Attributes:
        answer_kind: The edge type that its answers have.
        facts: Its number of facts, whose answers are drawn `from_answers` times.
        missed_by_all: The chance that an entity escapes the draws from all entities.
    """

    answer_kind: int
    facts: int
    from_answers: int
    missed_by_all: float


def collect_examples(
    search: EvidenceSearch, queries: list[Query], refuted: Ints, draws: int, rng: np.random.Generator
) -> Examples:
    """One group for each query, whose hidden answer is the one to find.

    `refuted` holds sorted (entity, false answer) pairs, `[N, 2]`, which always join their entity's groups.
    """
    graph = search.graph
    from_proposed, from_answers, from_all = (max(1, round(share * draws)) for share in _SHARES)
    answers = graph.pairs(search.edge_type)[:, 1]
    missed_by_all = (1 - 1 / len(graph.connected)) ** from_all
    sources = _Sources(int(search.edge_type) ^ 1, len(answers), from_answers, missed_by_all)
    drawn = np.hstack(
        [rng.choice(answers, (len(queries), from_answers)), rng.choice(graph.connected, (len(queries), from_all))]
    )
    tickets = np.sort(rng.random((len(queries), from_proposed)))
    asking = np.array([query.entity for query in queries])
    first_false, last_false = (refuted[:, 0].searchsorted(asking, side) for side in ("left", "right"))
    room = len(queries) * (1 + from_proposed + drawn.shape[1]) + (last_false - first_false).sum()
    rows = _Rows(np.empty(room, np.int64), np.zeros(room), np.full(graph.num_entities, NOTHING, np.int32))
    is_refuted = np.zeros(room, bool)

    popularity = []
    entries = []
    starts = []
    count = 0
    for at, query in enumerate(queries):
        evidence = search(query)
        start = count
        false = refuted[first_false[at] : last_false[at], 1]
        count += 1 + len(false)
        rows.entity[start] = query.hidden
        rows.entity[start + 1 : count] = false
        is_refuted[start + 1 : count] = True
        known = graph.answers_of(query.entity, query.edge_type)
        rows.row_of[known] = _BARRED
        rows.row_of[rows.entity[start:count]] = np.arange(start, count)
        proposed = (evidence.candidates, evidence.confidence, evidence.row)
        count = _draw_negatives(graph.spans, proposed, tickets[at], drawn[at], sources, count, rows)

        entities = rows.entity[start:count]
        popularity.append(search.popularity.features(query, entities))
        terms = evidence.terms_of(entities)
        entries.append((terms.values, rows.row_of[terms.entity], terms.slot))
        rows.row_of[entities] = NOTHING
        rows.row_of[known] = NOTHING
        starts.append(start)

    by_popularity = np.concatenate(popularity)
    if "popularity" in search.settings.without:
        by_popularity[:] = 0
    values, term_rows, slots = map(np.concatenate, zip(*entries, strict=True))
    columns = 2 * slots[:, None] + np.arange(2, dtype=np.int32)
    shape = (count, 2 * (PLACES + len(search.rules.paths)))
    by_slot = scipy.sparse.csr_array((values.ravel(), (term_rows.repeat(2), columns.ravel())), shape=shape)
    features = scipy.sparse.hstack([scipy.sparse.csr_array(by_popularity), by_slot], format="csr")
    return Examples(features, np.array(starts), rows.log_weight[:count], is_refuted[:count])


@inlined
def _promise(confidence: np.ndarray, candidate: int) -> float:
    """How likely a proposed candidate is to be drawn, up to a factor: its best confidence of each kind."""
    return confidence[candidate, 0] + confidence[candidate, TOP] + confidence[candidate, 2 * TOP] + _LEAST_PROMISE


@inlined
def _add_row(entity: int, count: int, rows: _Rows) -> int:
    """Give the entity the row after the first `count`, unless it has one or is barred. Returns the new count."""
    if rows.row_of[entity] != NOTHING:
        return count
    rows.row_of[entity] = count
    rows.entity[count] = entity
    return count + 1


@kernel
def _draw_negatives(
    spans: Spans, proposed: tuple, tickets: Floats, drawn: Ints, sources: _Sources, first: int, rows: _Rows
) -> int:
    """Add rows from `first` on, and return their new number. Each is weighted by 1 over its chance of being drawn.

    They are for the `drawn` entities, and for a `proposed` one for each of the ascending `tickets` between 0 and 1.
    """
    candidates, confidence, place_of = proposed
    total = 0.0
    for candidate in range(len(candidates)):
        total += _promise(confidence, candidate)
    count = first
    used = 0
    passed = 0.0
    for candidate in range(len(candidates)):
        passed += _promise(confidence, candidate)
        while used < len(tickets) and tickets[used] * total < passed:
            count = _add_row(np.int64(candidates[candidate]), count, rows)
            used += 1
    for entity in drawn:
        count = _add_row(entity, count, rows)

    for row in range(first, count):
        entity = rows.entity[row]
        missed = sources.missed_by_all
        place = place_of[entity]
        if place < len(candidates) and candidates[place] == entity:
            missed *= (1 - _promise(confidence, place) / total) ** len(tickets)
        span = find_span(spans, entity, sources.answer_kind)
        if span != NOTHING:
            missed *= (1 - size_of(spans, span) / sources.facts) ** sources.from_answers
        rows.log_weight[row] = -np.log1p(-missed)
    return count
