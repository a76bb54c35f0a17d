"""How well a run foresaw the facts that its graph has gained since."""

from typing import NamedTuple

import numpy as np

from kgpath.answering.answers import Ranker
from kgpath.graph.queries import group_pairs
from kgpath.numerics.arrays import Ints, at_most
from kgpath.storage.stored_run import StoredRun

FIRST = 10
"""The answers that `predict` lists unless told otherwise."""

_MOST_RELATIONS = 250
"""The most whose facts are asked, since each has to estimate its probabilities first. A round number."""


class Confirmed(NamedTuple):
    """Counts of new facts.

    Attributes:
        confirmed: Of the `asked` ones, those whose tail `predict` had among the `FIRST` answers for their head.
        asked: A random sample of the `askable` ones, or all of those.
        askable: Those whose entities had facts, and whose relation the run answers for.
    """

    confirmed: int
    asked: int
    askable: int


def confirmed(run: StoredRun, facts: Ints, most: int) -> Confirmed:
    """For facts `[N, 3]` that the run's graph lacks, in its ids or -1. Up to `most` are asked, at a search each."""
    facts = facts[(facts >= 0).all(1)]
    relations = [relation for relation in np.unique(facts[:, 1]).tolist() if run.has_reasoner(relation)]
    facts = facts[np.isin(facts[:, 1], relations)]
    if not len(facts):
        return Confirmed(0, 0, 0)
    _, graph = run.reasoner(relations[0])
    askable = facts[(graph.degree[facts[:, ::2]] > 0).all(1)]
    asked = sampled(askable, most)
    count = sum(
        _count_first(run, relation, asked[asked[:, 1] == relation, ::2]) for relation in np.unique(asked[:, 1]).tolist()
    )
    return Confirmed(count, len(asked), len(askable))


def sampled(facts: Ints, most: int) -> Ints:
    """Up to that many of the facts `[N, 3]` at random, always the same; fewer if they have very many relations."""
    rng = np.random.default_rng(0)
    facts = at_most(facts, most, rng)
    return facts if len(np.unique(facts[:, 1])) <= _MOST_RELATIONS else at_most(facts, _MOST_RELATIONS, rng)


def _count_first(run: StoredRun, relation: int, pairs: Ints) -> int:
    """How many of the (head, tail) pairs `[N, 2]` are among their heads' `FIRST` answers."""
    ranker = Ranker.of(run, relation)
    queries, positions = group_pairs(ranker.graph, ranker.edge_type, pairs)
    count = 0
    for rated, rows in zip(ranker.rate_each(queries), positions, strict=True):
        first = ranker.likeliest(rated, np.ones(len(rated.scored.entities), bool), FIRST)
        count += int(np.isin(pairs[rows, 1], [answer.entity for answer in first]).sum())
    return count
