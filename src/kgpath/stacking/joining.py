"""The members' proposals for a query, joined into one that has all their parts."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from kgpath.graph.candidates import NO_ENTITIES, CandidatePool, PartsOf, Proposal
from kgpath.graph.queries import Queries
from kgpath.members.interface import Predictor, check_shape
from kgpath.numerics.arrays import Floats, Ints, Mask
from kgpath.support.errors import InputError

_TYPICAL_OF = 128
"""The entities whose median is a typical one's score. Not tuned. The scores of stored runs depend on it."""

Proposals = dict[str, Proposal]
"""One query's, by the member's name."""


class PartLayout:
    """Where each member's parts lie among the P parts of a stack.

    Attributes:
        parts: Their names. A member without `parts` has one, under its own name.
        rows_of: By the member's name.
    """

    def __init__(self, members: Mapping[str, Predictor]) -> None:
        self.parts: tuple[str, ...] = ()
        self.rows_of: dict[str, slice] = {}
        for name, member in members.items():
            start = len(self.parts)
            self.parts += tuple(member.parts or [name])
            self.rows_of[name] = slice(start, len(self.parts))
        if len({*self.parts, "baseline"}) <= len(self.parts):
            raise InputError(f"The predictors' parts must have different names, and are {self.parts}. Rename one.")
        self._needs_edges = self.mask([name for name, member in members.items() if not member.reads_attributes])

    def mask(self, names: Collection[str]) -> Mask:
        """Which parts belong to those members, `[P]`."""
        mask = np.zeros(len(self.parts), bool)
        for name in names:
            mask[self.rows_of[name]] = True
        return mask

    def join(self, pool: CandidatePool, proposals: Proposals) -> Proposal:
        """All that they propose. The parts of a member without a proposal are 0."""

        def parts_of(entities: Ints) -> Floats:
            parts = np.zeros((len(self.parts), len(entities)), np.float32)
            for name, proposal in proposals.items():
                _copy_checked(name, proposal.parts_of(entities), parts[self.rows_of[name]])
            return parts

        if pool.graph.entities.attributes.vectors is None:
            return Proposal(proposed_by(proposals), parts_of)
        return Proposal(proposed_by(proposals), self._typical_if_cold_start(pool, parts_of))

    def _typical_if_cold_start(self, pool: CandidatePool, parts_of: PartsOf) -> PartsOf:
        """An entity that has only a text gets a typical entity's parts from the members that read no attributes.

        To have no edge says nothing of an entity. Where a split has made it so, it would give held-out facts away.
        """
        graph = pool.graph

        def filled_parts_of(entities: Ints) -> Floats:
            parts = parts_of(entities)
            cold_start = np.flatnonzero(graph.degree[entities] == 0)
            if len(cold_start):
                sample = graph.connected[:: 1 + len(graph.connected) // _TYPICAL_OF]
                typical = parts[:, sample] if pool.is_every(entities) else parts_of(sample)
                parts[np.ix_(self._needs_edges, cold_start)] = np.median(
                    typical[self._needs_edges], axis=1, keepdims=True
                )
            return parts

        return filled_parts_of


def ask_each(members: Mapping[str, Predictor], pool: CandidatePool, queries: Queries) -> Iterator[Proposals]:
    """The members' proposals for each query in turn."""
    by_member = {name: member.propose_each(pool, queries) for name, member in members.items()}
    for _ in range(len(queries)):
        yield {name: next(proposals) for name, proposals in by_member.items()}


def proposed_by(proposals: Proposals, but: Collection[str] = ()) -> Ints:
    """The entities that the members propose, with repeats, `but` for some members'."""
    proposed = [proposal.entities for name, proposal in proposals.items() if name not in but]
    return np.concatenate([NO_ENTITIES, *proposed])


def _copy_checked(name: str, parts: Floats, out: Floats) -> None:
    check_shape(name, np.asarray(parts), out.shape)
    out[:] = parts
    if not np.isfinite(out.sum()):
        raise InputError(
            f"The predictor {name} gave scores that are not finite, or too large to add up. "
            "Give a low score such as -1000 instead."
        )
