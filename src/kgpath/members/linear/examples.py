"""Training rows for a linear model: each query's answer, and a weighted sample of its false candidates."""

from typing import NamedTuple

import numpy as np
import scipy

from kgpath.graph.queries import Query
from kgpath.members.linear.evidence import PLACES, TOP, Evidence, EvidenceSearch
from kgpath.members.losses import Problem, logistic_loss, softmax_loss
from kgpath.numerics.arrays import Floats, Ints, Mask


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

    def as_rivals(self, weight: float) -> "Examples":
        """The refuted rows as ordinary rivals, each of which stands for `weight` candidates."""
        log_weight = self.log_weight + np.log(weight) * self.refuted
        return self._replace(log_weight=log_weight, refuted=np.zeros_like(self.refuted))

    def classification(self) -> Problem:
        """The facts should be told from the labelled false pairs."""
        labels = np.zeros(len(self.refuted), bool)
        labels[self.starts] = True
        rows = np.flatnonzero(labels | self.refuted)
        return Problem(self.features[rows], logistic_loss(labels[rows], offset=True), len(self.starts))


class _Sampler:
    """Draws candidates from three pools: those that rules propose, past answers, and all entities."""

    SHARES = (0.7, 0.2, 0.1)

    def __init__(self, search: EvidenceSearch, draws: int, rng: np.random.Generator) -> None:
        self.graph, self.edge_type, self.rng = search.graph, search.edge_type, rng
        self.draws = [max(1, round(share * draws)) for share in self.SHARES]
        self.pools = self.answers, self.entities = self.graph.pairs(self.edge_type)[:, 1], self.graph.connected
        self._promise = np.zeros(search.graph.num_entities)

    def draw(self, evidence: Evidence) -> tuple[Ints, Floats]:
        """Distinct candidates, and the log of 1 over each one's chance of being among them."""
        proposed, (paths, features, answers) = evidence.candidates, evidence.confidence[:, ::TOP].T
        promise = (paths + features + answers).astype(np.float64) + 1e-3
        promise /= max(promise.sum(), 1e-9)
        drawn = [
            pool[self.rng.integers(len(pool), size=count)]
            for pool, count in zip(self.pools, self.draws[1:], strict=True)
        ]
        if len(proposed):
            drawn.append(proposed[promise[:-1].cumsum().searchsorted(self.rng.random(self.draws[0]))])
        entities = np.unique(np.concatenate(drawn))
        self._promise[proposed] = promise
        chances = (
            self._promise[entities].clip(max=1),
            self.graph.times_an_answer(entities, self.edge_type) / len(self.answers),
            np.array(1 / len(self.entities)),
        )
        self._promise[proposed] = 0
        missed = np.ones(len(entities))
        for chance, draws in zip(chances, self.draws, strict=True):
            missed *= (1 - chance) ** draws
        return entities, -np.log1p(-missed)


def collect_examples(
    search: EvidenceSearch, queries: list[Query], refuted: Ints, draws: int, rng: np.random.Generator
) -> Examples:
    """One group for each query, whose hidden answer is the one to find.

    `refuted` holds sorted (entity, false answer) pairs, `[N, 2]`, which always join their entity's groups.
    """
    graph, sampler = search.graph, _Sampler(search, draws, rng)
    row_of = np.full(graph.num_entities, -1, np.int32)
    popularity, entries, log_weights, labelled, starts, count = [], [], [], [], [], 0
    for query in queries:
        evidence = search(query)
        given = refuted[slice(*refuted[:, 0].searchsorted([query.entity, query.entity + 1])), 1]
        drawn, log_weight = sampler.draw(evidence)
        taken = np.concatenate([graph.answers_of(query.entity, query.edge_type), given])
        row_of[taken] = 0
        fresh = row_of[drawn] < 0
        row_of[taken] = -1
        entities = np.concatenate([[query.hidden], given, drawn[fresh]])
        popularity.append(search.popularity.features(query, entities))

        row_of[entities] = count + np.arange(len(entities))
        terms = evidence.terms_of(entities)
        entries.append((terms.values, row_of[terms.entity], terms.slot))
        row_of[entities] = -1

        log_weights.append(np.concatenate([np.zeros(1 + len(given)), log_weight[fresh]]))
        labelled.append(count + 1 + np.arange(len(given)))
        starts.append(count)
        count += len(entities)

    values, row, slot = map(np.concatenate, zip(*entries, strict=True))
    columns, width = 2 * slot[:, None] + np.arange(2, dtype=np.int32), 2 * (PLACES + len(search.rules.paths))
    slots = scipy.sparse.csr_array((values.ravel(), (row.repeat(2), columns.ravel())), shape=(count, width))
    dense = np.concatenate(popularity) * np.float32("popularity" not in search.settings.without)
    is_refuted = np.zeros(count, bool)
    is_refuted[np.concatenate(labelled)] = True
    features = scipy.sparse.hstack([scipy.sparse.csr_array(dense), slots], format="csr")
    return Examples(features, np.array(starts), np.concatenate(log_weights), is_refuted)
