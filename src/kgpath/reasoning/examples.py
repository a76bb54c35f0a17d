"""Training rows for a ranker: each query's answer, and a weighted sample of its false candidates."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from kgpath.reasoning.evidence import Evidence, Gatherer, curves
from kgpath.reasoning.search import Query
from kgpath.support.arrays import Floats, Ints, Mask


class Examples(NamedTuple):
    """M rows in groups, one group a query, with the answer first.

    Attributes:
        features: `[M, weights]`, in the order of `Weights`.
        starts: Each group's first row.
        log_weight: The log of how many candidates each row stands for, `[M]`.
        refuted: Whether the data labels the row false, `[M]`.
    """

    features: csr_array
    starts: Ints
    log_weight: Floats
    refuted: Mask


class _Proposal:
    """Draws candidates from three pools: those that rules propose, past answers, and all entities."""

    SHARES = (0.7, 0.2, 0.1)

    def __init__(self, gather: Gatherer, draws: int, rng: np.random.Generator) -> None:
        self.gather, self.rng = gather, rng
        self.draws = [max(1, round(share * draws)) for share in self.SHARES]
        self.answers = gather.graph.pairs(gather.edge_type)[:, 1]
        self.entities = np.flatnonzero(gather.graph.degree)

    def draw(self, evidence: Evidence) -> tuple[Ints, Floats]:
        """Distinct candidates, and the log of 1 over each one's chance of being among them."""
        best = evidence.best
        promise = np.zeros(len(best) + 1)  # the last is for row -1, an entity that no rule proposes
        promise[:-1] = best[:, 0, 0] + best[:, 1, 0] + best[:, 2, 0] + 1e-3
        promise /= max(promise.sum(), 1e-9)
        drawn = [self.rng.choice(self.answers, self.draws[1]), self.rng.choice(self.entities, self.draws[2])]
        if len(evidence.candidates):
            drawn.append(evidence.candidates[promise[:-2].cumsum().searchsorted(self.rng.random(self.draws[0]))])
        entities = np.unique(np.concatenate(drawn))
        chances = (
            promise[self.gather.rows(evidence, entities)],
            self.gather.popularity.count[entities] / len(self.answers),
            np.array(1 / len(self.entities)),
        )
        missed = np.ones(len(entities))
        for chance, draws in zip(chances, self.draws, strict=True):
            missed *= (1 - chance) ** draws
        return entities, -np.log1p(-missed)


def collect_examples(
    gather: Gatherer, queries: list[Query], refuted: Ints, draws: int, rng: np.random.Generator
) -> Examples:
    """One group for each query, whose hidden answer is the one to find.

    `refuted` holds sorted (entity, false answer) pairs, `[N, 2]`, which always join their entity's groups.
    """
    graph, proposal = gather.graph, _Proposal(gather, draws, rng)
    row_of = np.full(graph.num_entities, -1)
    dense, entries, log_weights, labelled, starts, count = [], [], [], [], [], 0
    for query in queries:
        evidence = gather(query)
        given = refuted[slice(*refuted[:, 0].searchsorted([query.entity, query.entity + 1])), 1]
        drawn, log_weight = proposal.draw(evidence)
        taken = np.concatenate([graph.answers_of(query.entity, query.edge_type), given])
        row_of[taken] = 0
        fresh = row_of[drawn] < 0
        row_of[taken] = -1
        entities = np.concatenate([[query.hidden], given, drawn[fresh]])

        rows = gather.rows(evidence, entities)
        best = np.zeros((len(entities), *evidence.best.shape[1:]), np.float32)
        best[rows >= 0] = evidence.best[rows[rows >= 0]]
        dense.append(np.hstack([gather.popularity.features(query, entities), curves(best).reshape(len(entities), -1)]))

        row_of[entities] = count + np.arange(len(entities))
        kept = np.flatnonzero(row_of[evidence.reached.entity] >= 0)
        entries.append(
            (
                evidence.reached.chance[kept],
                row_of[evidence.reached.entity[kept]],
                evidence.reached.path[kept],
            )
        )
        row_of[entities] = -1

        log_weights.append(np.concatenate([np.zeros(1 + len(given)), log_weight[fresh]]))
        labelled.append(count + 1 + np.arange(len(given)))
        starts.append(count)
        count += len(entities)

    chance, row, path = map(np.concatenate, zip(*entries, strict=True))
    chances = csr_array((chance, (row.astype(np.int32), path.astype(np.int32))), shape=(count, len(gather.rules.paths)))
    features = hstack([csr_array(np.concatenate(dense)), chances.sign(), chances], format="csr")
    is_refuted = np.zeros(count, bool)
    is_refuted[np.concatenate(labelled)] = True
    return Examples(features, np.array(starts), np.concatenate(log_weights), is_refuted)
