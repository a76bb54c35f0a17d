"""The names of a graph once some are merged, with all that was known of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.attributes import Attributes
from kgpath.graph.merged_names import MergedNames
from kgpath.graph.names import Names
from kgpath.graph.strings import in_order
from kgpath.io.merging.chains import in_order_of_keys, merge_targets
from kgpath.io.pairs.decided import Pairs
from kgpath.io.report import counted
from kgpath.numerics.arrays import Ints, Mask, distinct
from kgpath.support.errors import quoted, some_of
from kgpath.support.messages import notice


class Merging(NamedTuple):
    """What became of the N names of one kind.

    Attributes:
        names: Those after the merging.
        directed_ids: Each one's directed id among those, `[N]`.
        summary: What was merged, in words, or "" if nothing was.
    """

    names: Names
    directed_ids: Ints
    summary: str


class _Groups(NamedTuple):
    """N names that become M.

    Attributes:
        kept: The old id that each new one has its key from, `[M]`.
        others: The old ids that are merged away, in the order of their keys.
        new_ids: Of each old id, `[N]`.
    """

    kept: Ints
    others: Ints
    new_ids: Ints

    def first_with(self, has_value: Mask) -> Ints:
        """The old id that each new one takes a value from: the kept one's if it has any, else the next's, `[M]`."""
        donors = self.others[has_value[self.others]]
        lacking, first = np.unique(self.new_ids[donors], return_index=True)
        sources = self.kept.copy()
        sources[lacking] = np.where(has_value[sources[lacking]], sources[lacking], donors[first])
        return sources

    def values(self, column: Sequence[str]) -> dict[int, list[str]]:
        """For each new id that has several members, their distinct values, with the kept one's first."""
        found = defaultdict(list)
        for old, new in zip(self.others.tolist(), self.new_ids[self.others].tolist(), strict=True):
            found[new].append(column[old])
        return {new: [*filter(None, dict.fromkeys([column[self.kept[new]], *texts]))] for new, texts in found.items()}


def merged_names(
    names: Names, pairs: Pairs, origin: str, *, preferred: Sequence[int] = (), keeps_ids: bool = False
) -> Merging:
    """The names with each group of accepted pairs as one.

    Args:
        preferred: The ids that are kept before any other.
        keeps_ids: Whether the names that are merged away leave their ids `vacated`, so that no other shifts.
    """
    if not len(pairs):
        return Merging(names, 2 * np.arange(len(names)), "")
    targets = merge_targets(names, pairs, origin, np.isin(np.arange(len(names)), preferred))
    is_merged = targets[: len(names)] != 2 * np.arange(len(names))
    kept = np.flatnonzero(~is_merged | keeps_ids)
    places = np.full(len(targets), -1)
    places[kept] = np.arange(len(kept))
    # A group of names that the graph lacks gets a negative id.
    directed_ids = 2 * places[targets >> 1] + (targets & 1)
    others = in_order_of_keys(names, np.flatnonzero(is_merged))
    groups = _Groups(kept, others, directed_ids[: len(names)] >> 1)

    apart = directed_ids[np.concatenate([names.apart, pairs.ids[~pairs.is_accepted]])] >> 1
    apart = apart[(apart >= 0).all(1) & (apart[:, 0] != apart[:, 1])]
    merged = replace(
        _combined(names, groups) if len(others) else names,
        merged=_all_merged(names, groups.others, pairs.unknown, directed_ids),
        apart=distinct(np.sort(apart, axis=1)),
    )
    return Merging(merged, directed_ids[: len(names)], _summary(names, groups, targets))


def _all_merged(names: Names, others: Ints, unknown: Sequence[str], directed_ids: Ints) -> MergedNames:
    """Those that were merged before, the `others`, and the `unknown` names that are paired with one of the graph's."""
    earlier = names.merged
    keys = [*earlier.keys, *(names.keys[i] for i in others.tolist()), *unknown]
    labels = [*earlier.labels, *(names.labels[i] if names.labels else "" for i in others.tolist())]
    labels += [""] * len(unknown)
    of_earlier = directed_ids[earlier.into] ^ earlier.is_inverse
    directed = np.concatenate([of_earlier, directed_ids[others], directed_ids[len(names) :]])
    order = pc.sort_indices(pa.array(keys, pa.large_string())).to_numpy()
    return MergedNames(keys, labels, directed >> 1, directed & 1 == 1).take(order[directed[order] >= 0])


def _combined(names: Names, groups: _Groups) -> Names:
    """Each has its own display name or else another member's, and the types of all."""
    labels = None
    if names.labels is not None:
        labels = [names.labels[i] for i in groups.first_with(_is_filled(names.labels)).tolist()]
    types = None
    if names.types is not None:
        types = [names.types[i] for i in groups.kept.tolist()]
        for new, values in groups.values(names.types).items():
            types[new] = "|".join(sorted({kind for value in values for kind in value.split("|")}))
    trained_as = None if names.trained_as is None else names.trained_as[groups.first_with(names.trained_as >= 0)]
    keys = [names.keys[i] for i in groups.kept.tolist()]
    return Names(names.kind, keys, labels, types, trained_as, _combined_attributes(names, groups))


def _combined_attributes(names: Names, groups: _Groups) -> Attributes:
    """The texts and the strings of all members. A number or a given vector is the kept one's, or else another's."""
    old = names.attributes
    texts = None
    vectors = None if old.vectors is None else old.vectors[groups.first_with(np.asarray(old.has_vector))]
    if old.texts is not None:
        texts = [old.texts[i] for i in groups.kept.tolist()]
        for new, values in groups.values(old.texts).items():
            if vectors is not None and old.model and " ".join(values) != texts[new]:
                vectors[new] = 0  # which has it encoded again
            texts[new] = " ".join(values)
    numbers = {name: values[groups.first_with(~np.isnan(values))] for name, values in old.numbers.items()}
    _note_lost_numbers(names, groups, numbers)
    entities = pa.array(groups.new_ids[old.strings["entity"].to_numpy()])
    strings = old.strings.set_column(old.strings.schema.get_field_index("entity"), "entity", entities)
    return replace(old, texts=texts, vectors=vectors, numbers=numbers, strings=in_order(strings))


def _note_lost_numbers(names: Names, groups: _Groups, numbers: dict[str, np.ndarray]) -> None:
    lost = {}
    for name, values in names.attributes.numbers.items():
        differences = np.abs(values[groups.others] - numbers[name][groups.new_ids[groups.others]])
        if (differences > 0).any():
            lost[name] = groups.others[differences > 0]
    for name in sorted(lost)[:1]:
        entity = lost[name][0]
        notice(
            f"Merged entities disagree in {counted(sum(map(len, lost.values())), 'number')}, such as the {name!r} of "
            f"{quoted([names[entity]])} and {quoted([names[groups.kept[groups.new_ids[entity]]]])}. "
            "The value of the one that is kept counts."
        )


def _is_filled(column: Sequence[str]) -> Mask:
    return np.fromiter(map(bool, column), bool, len(column))


def _summary(names: Names, groups: _Groups, targets: Ints) -> str:
    """How many were merged, with the largest group, which is where a wrong pair does most harm."""
    if not len(groups.others):
        return ""
    new_ids = groups.new_ids[groups.others]
    sizes = np.bincount(new_ids)
    largest = new_ids[sizes[new_ids].argmax()]
    members = groups.others[new_ids == largest].tolist()

    def called(i: int) -> str:
        label = names.labels[i] if names.labels else ""
        return "the inverse of " * int(targets[i] & 1) + quoted([label or names.keys[i]])

    example = f"{some_of(members, called=called)} into {called(groups.kept[largest])}"
    if len(groups.others) == 1:
        return f"1 {names.kind}, {example}"
    plural = "entities" if names.kind == "entity" else "relations"
    return f"{len(groups.others):,} {plural} into {counted(int(np.count_nonzero(sizes)), 'other')}, such as {example}"
