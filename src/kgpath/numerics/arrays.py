"""NumPy helpers for rows of ids."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]


def no_rows(columns: int) -> Ints:
    """An empty table of ids, `[0, columns]`."""
    return np.empty((0, columns), dtype=np.int64)


def row_keys(*tables: Ints) -> list[Ints]:
    """One integer a row, comparable across the tables and ordered as the rows are."""
    sizes = np.max([table.max(axis=0, initial=0) for table in tables], axis=0) + 1
    return [np.asarray(np.ravel_multi_index(tuple(table.T), sizes), dtype=np.int64) for table in tables]


def distinct(rows: Ints) -> Ints:
    """The distinct rows, sorted."""
    sizes = [column.max(initial=0) + 1 for column in rows.T]
    keys = np.ravel_multi_index(tuple(rows.T), sizes)
    keys.sort()
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    keys = keys[is_first]
    found = np.empty((len(keys), len(sizes)), np.int64)
    for column in reversed(range(len(sizes))):
        np.divmod(keys, sizes[column], out=(keys, found[:, column]))
    return found


def among(rows: Ints, others: Ints) -> Mask:
    """Which of `rows` are also in `others`."""
    keys, other_keys = row_keys(rows, others)
    other_keys = np.append(np.sort(other_keys), -1)
    return other_keys[np.searchsorted(other_keys[:-1], keys)] == keys


def without(rows: Ints, others: Ints) -> Ints:
    """The rows that are not in `others`."""
    return rows[~among(rows, others)]


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every position in the ranges `[starts, stops)`, and the range that each belongs to."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owner)) + (stops - sizes.cumsum())[owner], owner


def at_most(rows: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """A random `limit` of the rows, in their order; all of them if there are no more."""
    return rows if len(rows) <= limit else rows[np.sort(rng.choice(len(rows), limit, replace=False))]


def stable_hash(*parts: object) -> int:
    """63 bits that depend on the text of `parts` alone, for seeds and for splits."""
    return int.from_bytes(_digest("\0".join(map(str, parts)))) >> 1


def stable_hashes(seed: int, names: Iterable[str]) -> NDArray[np.uint64]:
    """`stable_hash(seed, name)` for many names."""
    prefix = f"{seed}\0"
    digests = [_digest(prefix + name) for name in names]
    return (np.frombuffer(b"".join(digests), ">u8") >> 1).astype(np.uint64)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()


def highest(scores: Floats, count: int) -> Ints:
    """The positions of the `count` highest scores, highest first. Tied ones keep their order."""
    if len(scores) <= count:
        return np.argsort(-scores, kind="stable")
    # NumPy's partitions crawl where most scores are tied, as those of unreached entities are. A sample gives a floor.
    floor = np.sort(scores[:: int(np.sqrt(len(scores) / count))])[-count]
    kept = np.concatenate([np.flatnonzero(scores > floor), np.flatnonzero(scores == floor)[:count]])
    return kept[np.argsort(-scores[kept], kind="stable")[:count]]


def evenly(items: np.ndarray, limit: int) -> np.ndarray:
    """An even sample of at most `limit` items."""
    return items if len(items) <= limit else items[np.arange(limit) * len(items) // limit]


def places(ascending: Ints, values: Ints) -> Ints:
    """Where `ascending` has any of the `values`."""
    positions = ascending.searchsorted(values)
    is_inside = positions < len(ascending)
    positions = positions[is_inside]
    return positions[ascending[positions] == values[is_inside]]
