"""How a run's next graph differs from the one that it has."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.ledger import Fact, ids_by_key
from kgpath.graph.names import Names
from kgpath.graph.timeline import END
from kgpath.io.dates.identity import IDENTITY, are_among
from kgpath.io.transfer import SAME_GRAPH, in_terms_of, trained_ids
from kgpath.io.updating.same_facts import CommonIds, is_among, translated
from kgpath.io.updating.sides import NEW, sides_in
from kgpath.numerics.arrays import Ints, distinct
from kgpath.storage.pair_tables import pair_tables
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError


class GraphChange:
    """From the `old` data to the `new`, which has its relation ids. Facts that merging has renamed are the same.

    Attributes:
        added: The facts that only the new one has, in its ids, `[N, 3]`.
        removed: Those that only the old one has, in its ids, `[N, 3]`. To end is not to be removed.
    """

    def __init__(self, old: Dataset, new: Dataset) -> None:
        self._old = old
        self._new = new
        self._common = CommonIds(old, new)
        self.added = self._common.only_new(old.facts, new.facts)
        self.removed = self._common.only_old(old.facts_ever.triples, new.facts_ever.triples)

    def counts(self) -> dict[str, Any]:
        """As `kgpath.update` reports them."""
        old = self._old
        new = self._new
        had_facts = np.isin(trained_ids(new.relations, old.relations), old.facts[:, 1])
        merged = [_count_joined(was, now) for was, now in self._names]
        parted = [_count_joined(now, was) for was, now in self._names]
        return {
            "facts": len(new.facts),
            "added": len(self.added),
            "removed": len(self.removed),
            "new_entities": int(np.sum(trained_ids(new.entities, old.entities) < 0)),
            "new_relations": int(np.sum((new.sizes(new.facts) > 0) & ~had_facts)),
            "new_false": len(self._common.only_new(old.refuted, new.refuted)),
            "merged": sum(merged),
            "parted": sum(parted),
            **self._date_counts(),
        }

    def _date_counts(self) -> dict[str, Any]:
        """For a dated graph: its present, the facts that have ended, and the occurrences that are new or corrected."""
        timeline = self._new.timeline
        if timeline is None:
            return {}
        before = in_terms_of(self._old.occurrences(), self._old, self._new)
        is_new = ~are_among(timeline.facts, before, (*IDENTITY, END))
        current = self._common.of_old(self._old.true_facts.without(self._old.not_current).triples)
        has_ended = is_among(self._common.of_new(self._new.ended.triples), current)
        return {"present": timeline.present_text, "ended": int(has_ended.sum()), "new_dates": int(is_new.sum())}

    def unforeseen(self, listed: list[Fact]) -> Ints:
        """The added facts that the run has never had, but for the `listed` ones, in the old ids or -1, `[N, 3]`."""
        new = self._new
        is_listed = is_among(self.added, ids_by_key(listed, new.entities, new.relations))
        facts = self.added[~is_listed & (sides_in(self._old, self.added, new) == NEW)]
        return distinct(translated(facts, new, self._old) + 1) - 1

    def held_out(self, facts: list[Fact]) -> int:
        """How many of some facts the new data's own split holds out, so that they are no evidence."""
        new = self._new
        hidden = [split for split in SPLITS if split not in new.visibility().predict.parts]
        triples = ids_by_key(facts, new.entities, new.relations)
        return sum(int(is_among(triples, new.parts[split].triples).sum()) for split in hidden)

    def check_same_graph(self, given: list[Fact], is_chosen: bool) -> None:
        """Refuse a graph that has lost most of its facts; and unless its source `is_chosen` by the user, a far larger.

        A run from elsewhere that has a few facts of one of the user's files must not take in all its others.

        Args:
            given: The facts that did not come from the source.
        """
        new = self._new
        before = len(self._old.facts_ever)
        kept = before - len(self.removed)
        if kept < SAME_GRAPH * before:
            raise InputError(
                f"The update would remove {len(self.removed):,} of the run's {before:,} facts, so {new.name} may be "
                f"cut short, or another graph. If that is as it should be, add {argument('overwrite', True)}."
            )
        gained = int(np.sum(~is_among(self.added, ids_by_key(given, new.entities, new.relations))))
        if gained > kept and not is_chosen:
            raise InputError(
                f"Most facts of {new.name} are new to the run: {gained:,}, beside {kept:,}. If it is the run's graph, "
                f"give it as {argument('data')}, or add {argument('trust', True)}."
            )

    @cached_property
    def calls_for_learning(self) -> bool:
        """Whether anything has changed that can be learned from."""
        return self._new.fingerprint != self._old.fingerprint

    @cached_property
    def is_empty(self) -> bool:
        """Whether the new data would be stored as the old is."""
        old = self._old
        new = self._new
        if not old.checksums and old.left_out is None:  # an earlier release kept neither, which is no change
            new = replace(new, checksums={}, left_out=None)
        return not self.calls_for_learning and _records(old) == _records(new)

    @property
    def _names(self) -> list[tuple[Names, Names]]:
        return [(self._old.entities, self._new.entities), (self._old.relations, self._new.relations)]


def _count_joined(apart: Names, joined: Names) -> int:
    """How many fewer the names are among the `joined` ones. Which of its keys a name goes by makes no difference."""
    if not joined.merged:
        return 0
    ids = joined.directed_ids(key for key in apart.keys if key not in apart.kept_keys) >> 1
    return int(np.sum(ids >= 0)) - len(np.unique(ids[ids >= 0]))


def _records(data: Dataset) -> list[object]:
    """All that a run stores of its data and does not learn from."""
    names = data.entities, data.relations
    described = [list(column or ()) for kind in names for column in (kind.shown, kind.types)]
    return [
        data.name,
        data.read_with,
        data.checksums,
        data.ledger,
        data.timeline and data.timeline.present_text,
        data.constraints,
        data.left_out,
        pair_tables(data),
        described,
        data.entities.attributes.strings,
    ]
