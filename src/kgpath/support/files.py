"""Where kgpath keeps things, and how it writes them without leaving half a file."""

import errno
import hashlib
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from kgpath.support.errors import InputError, WriteError

Stamp = tuple[int, ...]

_READING_REMEDIES: dict[int | None, str] = {
    **dict.fromkeys((errno.EACCES, errno.EPERM), "Check its permissions."),
    **dict.fromkeys((errno.EMFILE, errno.ENFILE), "Close some files, or raise the limit of `ulimit -n`."),
}


class UnreadableError(InputError):
    """This machine cannot read a file, which says nothing against the file."""


class TooLargeError(UnreadableError):
    """A file does not fit into memory."""


def cache_dir() -> Path:
    """`$KGPATH_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("KGPATH_CACHE") or platformdirs.user_cache_dir("kgpath")).expanduser()


def is_offline() -> bool:
    """Whether `$KGPATH_OFFLINE` forbids downloads."""
    return os.environ.get("KGPATH_OFFLINE", "") not in ("", "0")


def stamp(path: Path) -> Stamp:
    """What changes whenever a file is written or replaced. It is empty for all but a regular file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else ()


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn the machine's refusal to read a file into advice. That the file is missing is for the caller to word."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        raise
    except (MemoryError, OSError) as error:
        if isinstance(error, MemoryError) or error.errno == errno.ENOMEM:
            raise TooLargeError(
                f"{path} is too large for the memory that is left. "
                "Free some, raise the limit of `ulimit -v`, or use a machine with more."
            ) from error
        remedy = _READING_REMEDIES.get(error.errno, "Check its disk, or copy it to a local one.")
        raise UnreadableError(f"Cannot read {path}: {error.strerror or error}. {remedy}") from error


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
