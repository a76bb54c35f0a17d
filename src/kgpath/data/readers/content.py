"""A file's bytes, decompressed and within the limits."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from kgpath.data.readers import limits
from kgpath.support.errors import InputError

_CHUNK = 2**20
_COMPRESSED = (".gz", ".bz2", ".xz")
_NOT_BY_LINE = (".json", ".ttl", ".trig", ".parquet", ".xlsx")
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}


def name_parts(path: Path) -> tuple[str, str]:
    """The stem and the suffix in lower case, without a suffix for compression."""
    name = Path(path.name.lower())
    if name.suffix in _COMPRESSED:
        name = Path(name.stem)
    return name.stem, name.suffix


@contextmanager
def reading(origin: object, kind: str) -> Iterator[None]:
    """Turn a library's complaint into advice. Parsers raise nearly anything on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {origin}: {error.strerror}. Check the path.") from error
        reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {origin} as {kind}: {reason}. It may be damaged or cut short: export it again."
        ) from error


def read_bytes(path: Path) -> bytes:
    """The whole file. Compression is recognised by content, since downloads are often misnamed."""
    with reading(path, "a compressed file"), path.open("rb") as file:
        limits.FILE_BYTES.check(path, path.stat().st_size)
        # A pipe has no size and cannot be read twice.
        content = file.read() if path.is_file() else b"".join(_chunks(path, file))
        for magic, opener in _OPENERS.items():
            if re.match(magic, content):
                # Measure first, so that a small file which unpacks to a huge one never fills the memory.
                for _ in _chunks(path, opener(io.BytesIO(content))):
                    pass
                return opener(io.BytesIO(content)).read()
        return content


def _chunks(path: Path, file: IO[bytes]) -> Iterator[bytes]:
    """The content of a stream whose size is unknown, up to the first limit that it breaks."""
    by_line = name_parts(path)[1] not in _NOT_BY_LINE
    size = lines = unbroken = 0
    while chunk := file.read(_CHUNK):
        size, lines = size + len(chunk), lines + chunk.count(b"\n")
        unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
        limits.FILE_BYTES.check(path, size)
        if by_line:
            limits.ROWS.check(path, lines)
            limits.LINE_BYTES.check(f"Line {lines + 1:,} of {path}", unbroken)
        yield chunk
