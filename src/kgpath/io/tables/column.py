"""A column of names, held as its distinct values so that each is cleaned once."""

import datetime
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io.source import Entry
from kgpath.numerics.arrays import Ints, Mask

# No-break spaces come from web pages. Zero-width spaces, byte-order marks and NULs cannot be seen at all.
_INVISIBLE = {0xA0: " ", 0x2007: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None, 0: None}


def clean(name: str) -> str:
    """The name without spaces around it, in Unicode's composed form, and with any line break as a line feed."""
    if "\r" in name:
        name = name.replace("\r\n", "\n").replace("\r", "\n")
    if name.isascii() and "\0" not in name:
        return name.strip()
    # Half a surrogate pair, which JSON and Python allow, could not be stored.
    name = name.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", name.translate(_INVISIBLE).strip())


def _is_clean(names: pa.Array) -> bool:
    """Whether `clean` would surely change none, which spares millions of calls."""
    is_text = pa.types.is_string(names.type) or pa.types.is_large_string(names.type)
    return is_text and pc.match_substring_regex(names, "^[!-~]([ -~]*[!-~])?$").true_count == len(names)


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | np.ndarray)


def as_text(value: Any) -> str:
    """A typed cell as a person would write it; "" if it is missing or an object. A list's items are joined by "|"."""
    match value:
        case str():
            return str(value)
        case bytes():
            return value.decode(errors="backslashreplace")
        case list() | np.ndarray():
            return "|".join(as_text(item) for item in value if item is not None and not is_list(item))
        case None | tuple() | dict() | set():
            return ""
        case float() | np.floating():
            # One gap turns a column of whole numbers into floats.
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)


@dataclass(frozen=True)
class Column:
    """Row `i` holds `values[codes[i]]`, which is "" where the row has nothing.

    Attributes:
        labels: A display name for each value.
        types: A type for each value. With labels or types, a value can be listed more than once.
        tidied: How many values `clean` changed.
        has_id_space: Whether its values are known to be unique only within their type.
        is_typed_by_user: Whether the user chose its types, which then tell apart entities of one name.
    """

    values: list[str]
    codes: Ints
    labels: list[str] | None = None
    types: list[str] | None = None
    tidied: int = 0
    has_id_space: bool = False
    is_typed_by_user: bool = False

    @classmethod
    def constant(cls, value: str, size: int) -> "Column":
        return cls([value], np.zeros(size, np.int64))

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Column":
        """Encode an Arrow array or Python values."""
        if isinstance(cells, pa.ChunkedArray):
            # Encoding comes first, since a copy of the text would be far larger than one of its codes.
            cells = (cells if pa.types.is_nested(cells.type) else cells.dictionary_encode()).combine_chunks()
        if isinstance(cells, pa.Array):
            if not pa.types.is_nested(cells.type):
                encoded = cells.dictionary_encode()
                codes = encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
                is_plain = not cells.null_count and np.bincount(codes, minlength=len(encoded.dictionary)).all()
                if is_plain and _is_clean(encoded.dictionary):
                    return cls(encoded.dictionary.to_numpy(zero_copy_only=False).tolist(), codes)
                return cls.of([*encoded.dictionary.to_pylist(), None]).take(codes)
            cells = cells.to_pylist()
        raw = [cell if type(cell) is str else as_text(cell) for cell in cells]
        names = [clean(name) for name in raw]
        tidied = {before for before, after in zip(raw, names, strict=True) if after and after != before}
        return cls(*numbered(names), tidied=len(tidied))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes[row]]

    def tolist(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]

    def equals(self, *names: str) -> Mask:
        """Which rows hold one of `names`."""
        wanted = set(names)
        return np.array([value in wanted for value in self.values], dtype=bool)[self.codes]

    def where(self, holds: Callable[[str], object]) -> Mask:
        """Which rows have a value for which `holds` is true."""
        return np.array([bool(holds(value)) for value in self.values], dtype=bool)[self.codes]

    def take(self, rows: Ints | Mask) -> "Column":
        """Some rows, and only the values that they use."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        kept = np.flatnonzero(used).tolist()
        values = [self.values[code] for code in kept]
        labels = self.labels and [self.labels[code] for code in kept]
        types = self.types and [self.types[code] for code in kept]
        return replace(self, values=values, codes=(used.cumsum() - 1)[codes], labels=labels, types=types)

    def entries(self) -> Iterator[Entry]:
        """Each value with its label and type, if the column has any."""
        return self._all_entries() if self.labels or self.types else iter(())

    def _all_entries(self) -> Iterator[Entry]:
        blank = [""] * len(self.values)
        return zip(self.values, self.labels or blank, self.types or blank, strict=True)

    def followed_by(self, other: "Column") -> "Column":
        """The rows of both."""
        entries = [entry for column in (self, other) for entry in column._all_entries()]
        values, labels, types = ([entry[place] for entry in entries] for place in range(3))
        codes = np.concatenate([self.codes, other.codes + len(self.values)])
        column = Column.of(values).take(codes)
        if any(labels) or any(types):
            column = column.described(Column.of(labels).take(codes), Column.of(types).take(codes))
        return replace(column, has_id_space=self.has_id_space, is_typed_by_user=self.is_typed_by_user)

    def mapped(self, change: Callable[[str], str]) -> "Column":
        """With `change` applied to each value."""
        return Column.of(map(change, self.values)).take(self.codes)

    def described(self, labels: "Column | None", types: "Column | None") -> "Column":
        """The column with the display names and types that its rows give."""
        if labels is None and types is None:
            return self
        codes = self.codes
        for extra in (labels, types):
            if extra is not None:
                joint = codes * len(extra.values) + extra.codes
                _, first, codes = np.unique(joint, return_index=True, return_inverse=True)
        names = None if labels is None else labels.take(first).tolist()
        kinds = None if types is None else types.take(first).tolist()
        return Column(self.take(first).tolist(), codes, names, kinds, self.tidied)


def numbered(names: list[str]) -> tuple[list[str], Ints]:
    """The distinct names in the order in which they come, and each name's place among those."""
    codes = pa.array(names, pa.large_string()).dictionary_encode().indices.to_numpy().astype(np.int64)
    is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    return list(compress(names, is_first.tolist())), codes
