"""Training rows for a linear model: each query's answer, and a weighted sample of its false candidates."""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.queries import Query
from kgpath.members.linear.evidence import PLACES, TOP, Evidence, EvidenceSearch
from kgpath.members.losses import Problem, logistic_loss, softmax_loss
from kgpath.numerics.arrays import Floats, Ints, Mask

_SHARES = (0.7, 0.2, 0.1)
"""Of the negatives: those drawn from what rules propose, from past answers, and from all entities. Not tuned."""

_LEAST_PROMISE = 1e-3
"""Added to a proposed candidate's confidences, so that each can be drawn. Not tuned."""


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

    def classification(self) -> Problem:
        """The facts should be told from the labelled false pairs."""
        labels = np.zeros(len(self.refuted), bool)
        labels[self.starts] = True
        rows = np.flatnonzero(labels | self.refuted)
        return Problem(self.features[rows], logistic_loss(labels[rows], offset=True), len(self.starts))


class _NegativeSampler:
    """Draws candidates from three sources: those that rules propose, past answers, and all entities."""

    def __init__(self, search: EvidenceSearch, draws: int, rng: np.random.Generator) -> None:
        self._graph = search.graph
        self._edge_type = search.edge_type
        self._rng = rng
        self._draws = [max(1, round(share * draws)) for share in _SHARES]
        self._answers = search.graph.pairs(search.edge_type)[:, 1]
        self._promise = np.zeros(search.graph.num_entities)

    def draw(self, evidence: Evidence) -> tuple[Ints, Floats]:
        """N distinct candidates, and the log of 1 over each one's chance of being among them, `[N]` each."""
        proposed = evidence.candidates
        connected = self._graph.connected
        by_path, by_feature, by_answer = evidence.confidence[:, ::TOP].T
        promise = (by_path + by_feature + by_answer).astype(np.float64) + _LEAST_PROMISE
        promise /= max(promise.sum(), 1e-9)
        from_proposed, from_answers, from_all = self._draws
        drawn = [
            self._answers[self._rng.integers(len(self._answers), size=from_answers)],
            connected[self._rng.integers(len(connected), size=from_all)],
        ]
        if len(proposed):
            drawn.append(proposed[promise[:-1].cumsum().searchsorted(self._rng.random(from_proposed))])
        entities = np.unique(np.concatenate(drawn))

        self._promise[proposed] = promise
        missed = (1 - self._promise[entities].clip(max=1)) ** from_proposed
        self._promise[proposed] = 0
        missed *= (1 - self._graph.times_an_answer(entities, self._edge_type) / len(self._answers)) ** from_answers
        missed *= (1 - 1 / len(connected)) ** from_all
        return entities, -np.log1p(-missed)


def collect_examples(
    search: EvidenceSearch, queries: list[Query], refuted: Ints, draws: int, rng: np.random.Generator
) -> Examples:
    """One group for each query, whose hidden answer is the one to find.

    `refuted` holds sorted (entity, false answer) pairs, `[N, 2]`, which always join their entity's groups.
    """
    graph = search.graph
    sampler = _NegativeSampler(search, draws, rng)
    row_of = np.full(graph.num_entities, -1, np.int32)
    popularity = []
    entries = []
    log_weights = []
    refuted_rows = []
    starts = []
    count = 0
    for query in queries:
        evidence = search(query)
        false = refuted[slice(*refuted[:, 0].searchsorted([query.entity, query.entity + 1])), 1]
        drawn, log_weight = sampler.draw(evidence)
        labelled = np.concatenate([graph.answers_of(query.entity, query.edge_type), false])
        row_of[labelled] = 0
        is_unlabelled = row_of[drawn] < 0
        row_of[labelled] = -1
        entities = np.concatenate([[query.hidden], false, drawn[is_unlabelled]])
        popularity.append(search.popularity.features(query, entities))

        row_of[entities] = count + np.arange(len(entities))
        terms = evidence.terms_of(entities)
        entries.append((terms.values, row_of[terms.entity], terms.slot))
        row_of[entities] = -1

        log_weights.append(np.concatenate([np.zeros(1 + len(false)), log_weight[is_unlabelled]]))
        refuted_rows.append(count + 1 + np.arange(len(false)))
        starts.append(count)
        count += len(entities)

    values, rows, slots = map(np.concatenate, zip(*entries, strict=True))
    columns = 2 * slots[:, None] + np.arange(2, dtype=np.int32)
    shape = (count, 2 * (PLACES + len(search.rules.paths)))
    by_slot = scipy.sparse.csr_array((values.ravel(), (rows.repeat(2), columns.ravel())), shape=shape)
    by_popularity = np.concatenate(popularity)
    if "popularity" in search.settings.without:
        by_popularity[:] = 0
    features = scipy.sparse.hstack([scipy.sparse.csr_array(by_popularity), by_slot], format="csr")
    is_refuted = np.zeros(count, bool)
    is_refuted[np.concatenate(refuted_rows)] = True
    return Examples(features, np.array(starts), np.concatenate(log_weights), is_refuted)
