"""Where kgpath keeps things, and how it writes them without leaving half a file."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import platformdirs

from kgpath.support.context import holding
from kgpath.support.errors import WriteError

_inputs: ContextVar[list[Path] | None] = ContextVar("inputs", default=None)


def cache_dir() -> Path:
    """`$KGPATH_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("KGPATH_CACHE") or platformdirs.user_cache_dir("kgpath")).expanduser()


def is_offline() -> bool:
    return os.environ.get("KGPATH_OFFLINE", "") not in ("", "0")


def note_input(path: Path) -> None:
    if (inputs := _inputs.get()) is not None:
        inputs.append(path.resolve())


def noted_inputs() -> AbstractContextManager[list[Path]]:
    """The files that a block reads, so that no result is later written over them."""
    return holding(_inputs, [])


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a refusal by the file system into advice."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        remedy = "set KGPATH_CACHE to another folder" if path.is_relative_to(cache_dir()) else "choose another place"
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. Check the free space and the permissions, or {remedy}."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` if the block succeeds, and is removed if not."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    """Write a whole file or nothing."""
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def sha256(path: Path) -> str:
    """The file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
