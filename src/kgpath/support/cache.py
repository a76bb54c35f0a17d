"""Files in the user's cache, each of which is made once; and its notes about files elsewhere."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from kgpath.support.files import TooLargeError, cache_dir, sha256, stamp, write_bytes, writing

Content = TypeVar("Content")

_HASHED_AT_ONCE = 1 << 20
"""Bytes. SHA-256 takes a millisecond or two for them, which is less than writing a note."""


def cached(path: Path, read: Callable[[Path], Content], write: Callable[[Path], None]) -> Content:
    """Read `path`, after writing it if it is missing or damaged. A second process that wants it waits for the first."""
    with _unless_damaged():
        return read(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            with _unless_damaged():
                return read(path)
            write(path)
            return read(path)


@contextmanager
def _unless_damaged() -> Iterator[None]:
    """A file that is too large for this machine would be no smaller if it were made again."""
    try:
        yield
    except (ValueError, KeyError) as error:
        if isinstance(error, TooLargeError):
            raise


def checksum(path: Path) -> str:
    """A file's SHA-256. That of a large file is remembered for as long as its stamp stays the same."""
    current_stamp = stamp(path)
    size = current_stamp[0] if current_stamp else 0
    if size <= _HASHED_AT_ONCE:
        return sha256(path)
    remembered_stamp, _, digest = recall("checksums", path).rpartition(" ")
    if remembered_stamp != str(current_stamp):
        digest = sha256(path)
        remember("checksums", path, f"{current_stamp} {digest}")
    return digest


def remember(kind: str, file: Path, note: str) -> None:
    """Keep one note of each `kind` about a file outside the cache, if the cache can be written."""
    with suppress(OSError):
        write_bytes(_note_path(kind, file), note.encode())


def recall(kind: str, file: Path) -> str:
    """What `remember` kept, or ""."""
    try:
        return _note_path(kind, file).read_text("utf-8", "replace")
    except OSError:
        return ""


def _note_path(kind: str, file: Path) -> Path:
    return cache_dir() / kind / hashlib.sha256(bytes(file.resolve())).hexdigest()
