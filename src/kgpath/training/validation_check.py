"""Whether a run that has been updated still ranks validation facts as well as it did when it was trained."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgpath.evaluation.protocol import HeldOut
from kgpath.graph.candidates import CandidateScores
from kgpath.graph.dataset import Dataset
from kgpath.graph.queries import Queries
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.stacking.stack import Stack
from kgpath.storage.stored_stack import StoredStack

_FACTS = 300
"""The most that are ranked. A budget, not tuned."""

_LEAST_FALL = 0.01
"""A smaller fall of the MRR is not worth a training. A round number."""

_STANDARD_ERRORS = 2
"""Nor is one that chance could have given. The customary number."""


class ValidationRanks(NamedTuple):
    """A sample of N validation facts. It is drawn by their names, so a changed graph gives mostly the same ones.

    Attributes:
        tickets: A hash of each fact's names, `[N]`.
        reciprocal: The mean of the reciprocal ranks of its tail and of its head, `[N]`.
    """

    tickets: Ints
    reciprocal: Floats

    @classmethod
    def of(cls, stacks: StoredStack, data: Dataset, relations: Sequence[int]) -> "ValidationRanks":
        """By the reasoner of those relations. A fact of an entity that has no other would only add noise."""
        facts = data.valid[np.isin(data.valid[:, 1], relations)]
        facts = facts[data.training_graph.degree[facts[:, ::2]].all(1)]
        entity_keys = data.entities.keys
        names = (
            (entity_keys[head], data.relations.keys[relation], entity_keys[tail]) for head, relation, tail in facts
        )
        tickets = np.array([stable_hash(*fact) for fact in names], np.int64)
        sample = np.argsort(tickets)[:_FACTS]

        reciprocal = np.full(len(facts), np.nan)
        for relation in np.unique(facts[sample, 1]).tolist():
            model = stacks.folder.read_model(relation)
            held_out = HeldOut.of(data, relation, "valid").lone_last
            if stacks.serves(model, held_out.graph):
                stack = stacks.adapted(model)
                rows = sample[facts[sample, 1] == relation]
                pairs = facts[rows][:, ::2]
                of_tails = list(_reciprocal_ranks(stack, held_out, pairs))
                of_heads = list(_reciprocal_ranks(stack, held_out.backwards, pairs[:, ::-1]))
                reciprocal[rows] = np.mean([of_tails, of_heads], axis=0)
        is_ranked = ~np.isnan(reciprocal)
        return cls(tickets[is_ranked], reciprocal[is_ranked])

    @property
    def mrr(self) -> float:
        return float(self.reciprocal.mean())

    def is_clearly_below(self, earlier: "ValidationRanks") -> bool:
        """Whether its MRR is. A fact that both have adds to the standard error only as far as its ranks differ."""
        if min(len(self.tickets), len(earlier.tickets)) < 2:
            return False
        _, fact = np.unique(np.append(self.tickets, earlier.tickets), return_inverse=True)
        deviations = [(ranks.reciprocal - ranks.mrr) / len(ranks.tickets) for ranks in (self, earlier)]
        standard_error = np.linalg.norm(np.bincount(fact, np.append(deviations[0], -deviations[1])))
        return earlier.mrr - self.mrr > max(_LEAST_FALL, _STANDARD_ERRORS * float(standard_error))


def _reciprocal_ranks(stack: Stack, held_out: HeldOut, pairs: Ints) -> Iterator[float]:
    """That of each (entity, answer) pair of `[N, 2]` in turn."""
    queries = Queries.of(pairs[:, 0].copy(), held_out.edge_type)
    for (entity, answer), scored in zip(pairs, stack.score_each(held_out.graph, queries), strict=True):
        ranking = CandidateScores(scored.entities, scored.log_odds(), scored.log_odds)
        true = np.unique(held_out.known[held_out.known[:, 0] == entity, 1])
        yield held_out.ranks(ranking, np.array([answer]), true).reciprocal().item()
