"""How far a graph has moved from the one that each of a run's models was fitted to."""

from dataclasses import dataclass, field, replace

import numpy as np

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import Facts
from kgpath.members.change import Change
from kgpath.numerics.arrays import Floats, Ints, Mask, among
from kgpath.storage.folder import RunFolder
from kgpath.support.stored import nest, unnest
from kgpath.training.validation_check import ValidationRanks

_FILE = "predictors/drift.safetensors"

_STALE = 0.25
"""A model is fitted anew once this share of its facts has come or gone. A round number, not tuned."""

REFRESH = 0.1
"""Paths are counted again, and the network trains on, once this share has. A round number, not tuned."""

_FEW_FACTS = 10_000
"""With fewer training facts it takes seconds, so every update does it. A round number."""


class Difference:
    """What the `new` data has that may be learned from and the `old` had not, and the other way round.

    The relations of both have the same ids. Entities are matched by their keys.

    Attributes:
        old_ids: The id that each new entity had, or -1, `[entities]`.
        added: The new training facts.
    """

    def __init__(self, old: Dataset, new: Dataset) -> None:
        if list(new.relations.keys[: len(old.relations)]) != list(old.relations.keys):
            raise ValueError("The relations must keep the ids that they had in the run.")
        self._old = old
        self._new = new
        by_key = dict(zip(new.entities.keys, range(len(new.entities)), strict=True))
        new_ids = np.array([by_key.get(key, -1) for key in old.entities.keys], np.int64)
        self.old_ids = np.full(len(new.entities), -1)
        self.old_ids[new_ids[new_ids >= 0]] = np.flatnonzero(new_ids >= 0)
        # An entity that is gone gets an id beyond the new ones, so that its facts count as removed.
        self._new_ids = np.where(new_ids < 0, len(new.entities) + np.arange(len(new_ids)), new_ids)
        self._changes = {part: self._came_and_went(part) for part in ("train", "valid", "refuted")}
        self.added, self._removed = self._changes["train"]

    @property
    def holds_out_learned_facts(self) -> bool:
        """Whether the old models have seen a fact that is now held out from them."""
        test = self._new.parts["test"]
        held_out = self._new.joined("valid", "test")
        return bool(held_out.among(self._before("train")).any() or test.among(self._before("valid")).any())

    @property
    def share(self) -> float:
        """The training facts that came or went, as a share of all."""
        return (len(self.added) + len(self._removed)) / (len(self._new.train) + len(self._removed))

    @property
    def is_of_few_facts(self) -> bool:
        return len(self._new.train) < _FEW_FACTS

    def shares(self, *parts: str) -> Floats:
        """The same for each relation's facts in those parts, `[relations]`."""
        changed = np.zeros(len(self._new.relations))
        total = np.zeros(len(changed))
        for part in parts:
            came, went = self._changes[part]
            changed += self._new.sizes(came.triples, went.triples)
            total += self._new.sizes(self._new.parts[part].triples, went.triples)
        return changed / total.clip(1)

    def shares_beside(self, relations: Mask) -> Floats:
        """The share of each relation's facts on whose pair a fact of those `relations` came or went, `[relations]`."""
        changed = Facts.joined(self.added, self._removed)
        pairs = changed.pairs[relations[changed.relation]]
        train = self._new.train
        is_beside = among(train[:, ::2], np.concatenate([pairs, pairs[:, ::-1]]))
        return self._new.sizes(train[is_beside]) / self._new.sizes(train).clip(1)

    def _before(self, part: str) -> Facts:
        return self._old.parts[part].renumbered(entity_ids=self._new_ids)

    def _came_and_went(self, part: str) -> tuple[Facts, Facts]:
        before = self._before(part)
        now = self._new.parts[part]
        return now.without(before), before.without(now)


@dataclass(frozen=True, eq=False)
class Drift:
    """The shares of facts that came or went, added up over a run's updates.

    Attributes:
        by_relation: Since each relation's own fit, `[relations]`.
        backlog: Since paths were last counted.
        shared: Since the fit of the weights that relations share.
        total: Since the last full training.
        as_trained: How that training ranked its validation facts, once an update has measured it.
    """

    by_relation: Floats = field(default_factory=lambda: np.zeros(0))
    backlog: float = 0.0
    shared: float = 0.0
    total: float = 0.0
    as_trained: ValidationRanks | None = None

    @classmethod
    def read(cls, folder: RunFolder) -> "Drift":
        """A run that was never updated has none."""
        if _FILE not in folder.checksums:
            return cls()
        arrays = folder.read_arrays(_FILE)
        as_trained = ValidationRanks(**unnest("as_trained", arrays))
        backlog, shared, total = arrays["shares"].tolist()
        return cls(arrays["by_relation"], backlog, shared, total, as_trained)

    def write(self, folder: RunFolder) -> None:
        assert self.as_trained is not None
        arrays = {"by_relation": self.by_relation, "shares": np.array([self.backlog, self.shared, self.total])}
        folder.write_arrays(_FILE, arrays | nest("as_trained", self.as_trained._asdict()))

    def after(self, difference: Difference) -> "Drift":
        """With one more change. A relation's rules read other relations, so it drifts at least as the graph does."""
        own = difference.shares("train", "valid", "refuted")
        # Such as a new relation that mirrors it, of which its rules know nothing.
        beside = difference.shares_beside(own >= _STALE)
        share = difference.share
        by_relation = np.maximum(own, beside).clip(share)
        by_relation[: len(self.by_relation)] += self.by_relation
        return Drift(by_relation, self.backlog + share, self.shared + share, self.total + share, self.as_trained)

    def change(self, difference: Difference, must_refit: bool) -> Change:
        """What the members are told. With `must_refit`, all weights are stale."""
        return Change(
            old_ids=difference.old_ids,
            added=difference.added.triples,
            share=difference.share,
            by_relation=difference.shares("train"),
            backlog=self.backlog,
            is_refresh=self.backlog >= REFRESH or (self.backlog > 0 and difference.is_of_few_facts),
            is_stale=(self.by_relation >= _STALE) | must_refit,
            is_all_stale=self.shared >= _STALE or must_refit,
        )

    def settled(self, change: Change, refitted: Ints) -> "Drift":
        """Once all that the `change` calls for is done, and those further relations are fitted anew."""
        by_relation = np.where(change.is_stale, 0.0, self.by_relation)
        by_relation[refitted] = 0
        return replace(
            self,
            by_relation=by_relation,
            backlog=0.0 if change.is_refresh else self.backlog,
            shared=0.0 if change.is_all_stale else self.shared,
        )
