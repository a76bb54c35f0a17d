"""Millions of names as a few arrays, which can be mapped from a file and asked without being read whole."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.attributes import Attributes
from kgpath.graph.merged_names import MergedNames
from kgpath.graph.names import Names
from kgpath.support.stored import Arrays, nest_all, unnest_all

_SEARCHED = ("keys", "shown", "aliases")


class PackedTexts(Sequence[str]):
    """Text `i` is the UTF-8 from `ends[i]` to `ends[i + 1]`. `order` sorts them, if they are to be searched."""

    def __init__(self, utf8: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
        self._utf8 = utf8
        self._ends = ends
        self._order = order

    @staticmethod
    def pack(texts: Sequence[str], searched: bool) -> Arrays:
        """The arguments of `PackedTexts` for the texts."""
        column = pa.array(texts, pa.large_string())
        _, ends, utf8 = column.buffers()
        order = pc.sort_indices(column).to_numpy() if searched else np.empty(0)
        ends = np.frombuffer(ends, np.int64, len(column) + 1)
        return {"utf8": np.frombuffer(utf8, np.uint8, ends[-1]), "ends": ends, "order": order.astype(np.uint32)}

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        return self._utf8[self._ends[chosen] : self._ends[chosen + 1]].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        buffers = pa.py_buffer(self._ends), pa.py_buffer(self._utf8)
        return iter(pa.LargeStringArray.from_buffers(len(self), *buffers).to_pylist())

    def position(self, text: str) -> int | None:
        """Where the text is, or None."""
        at = bisect_left(self._order, text, key=self.__getitem__)
        return int(self._order[at]) if at < len(self) and self[self._order[at]] == text else None


class _Ids(Mapping[str, int]):
    """The id of each text of some columns, which is its position unless the column comes with ids."""

    def __init__(self, *columns: tuple[PackedTexts, np.ndarray | None]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> int:
        for column, ids in self._columns:
            position = column.position(name) if isinstance(name, str) else None
            if position is not None:
                return position if ids is None else int(ids[position])
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter({name: None for column, _ in self._columns for name in column})

    def __len__(self) -> int:
        return sum(1 for _ in self)


def pack_names(names: Names) -> Arrays:
    """The arrays that `unpack_names` reads, of entities."""
    columns = {"keys": names.keys, "labels": names.labels, "types": names.types, "texts": names.attributes.texts}
    if names.labels:
        columns["shown"] = names.shown
    merged = names.merged
    columns |= {"aliases": list(names.aliases), "merged_keys": merged.keys, "merged_labels": merged.labels}
    numbers = {
        "blank": names.blank,
        "alias_ids": np.fromiter(names.aliases.values(), np.int64),
        "merged_into": merged.into,
        "apart": names.apart,
    }
    packed = {name: PackedTexts.pack(texts, name in _SEARCHED) for name, texts in columns.items() if texts is not None}
    return nest_all(packed | {"numbers": numbers})


def unpack_names(kind: str, arrays: Arrays, attributes: Attributes) -> Names:
    """The `attributes` get their texts from the arrays."""
    groups = unnest_all(arrays)
    numbers = groups.pop("numbers")
    columns = {name: PackedTexts(**group) for name, group in groups.items()}
    if "texts" in columns:
        attributes = replace(attributes, texts=columns["texts"])
    into = numbers["merged_into"]
    merged = MergedNames(columns["merged_keys"], columns["merged_labels"], into, np.zeros(len(into), bool))
    names = Names(kind, columns["keys"], columns.get("labels"), columns.get("types"), attributes=attributes)
    names = replace(names, merged=merged, apart=numbers["apart"])
    aliases = (columns["aliases"], numbers["alias_ids"])
    ids = _Ids(*((columns[name], None) for name in ("keys", "shown") if name in columns), aliases)
    shown = columns.get("shown", names.keys)
    vars(names).update(blank=numbers["blank"], shown=shown, ids=ids, aliases=_Ids(aliases))
    return names
