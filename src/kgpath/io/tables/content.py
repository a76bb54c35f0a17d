"""A file's bytes, decompressed and within the limits."""

import bz2
import gzip
import io
import lzma
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from kgpath.io import limits
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes
from kgpath.support.messages import collected_notices, notice

_CHUNK = 2**20
"""Bytes that are unpacked between two checks of the limits."""

_COMPRESSED = (".gz", ".bz2", ".xz")
_NOT_BY_LINE = re.compile(r"\.(json|jsonld|cyjs|ttl|trig|rdf|owl|graphml|srj|srx|parquet|xlsx|tar|tgz)")
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}


def stem_of(path: Path) -> str:
    """Of `Edges.CSV.gz`, "edges"."""
    return _plain_name(path).stem


def suffix_of(path: Path) -> str:
    """Of `Edges.CSV.gz`, ".csv"."""
    return _plain_name(path).suffix


def _plain_name(path: Path) -> Path:
    name = Path(path.name.lower())
    return Path(name.stem) if name.suffix in _COMPRESSED else name


@contextmanager
def parsing(origin: object, kind: str) -> Iterator[None]:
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


def read_bytes(path: Path, reading: Reading) -> bytes:
    """The whole file. Compression is recognised by content, since downloads are often misnamed."""
    reading.note_input(path)
    with parsing(path, "a compressed file"), path.open("rb") as file:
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


def is_archive(path: Path) -> bool:
    return suffix_of(path) in (".zip", ".tar", ".tgz") and path.is_file()


@contextmanager
def unpacked(path: Path, reading: Reading) -> Iterator[Path]:
    """The archive's only file or folder, or else all of it, in a temporary place that messages do not name."""
    import fsspec

    with tempfile.TemporaryDirectory(prefix="kgpath-") as scratch:
        inside = Path(scratch)
        with parsing(path, "an archive"):
            kind = "zip" if path.suffix.lower() == ".zip" else "tar"
            archive = fsspec.filesystem(kind, fo=io.BytesIO(read_bytes(path, reading)), skip_instance_cache=True)
            members = archive.find("", detail=True)
            limits.FILE_BYTES.check(path, sum(member["size"] for member in members.values()))
            for name in members:
                # Hidden files are no data, and a name that starts with dots or a drive could lead out of the folder.
                if not re.search(r"(^|[/\\])(\.|__MACOSX)|:", name.removeprefix("./")):
                    write_bytes(inside / name.lstrip("/\\"), archive.cat_file(name))
        while inside.is_dir() and len(list(inside.iterdir())) == 1:
            inside = next(inside.iterdir())
        if is_archive(inside):
            raise InputError(f"{path} holds another archive. Unpack it first.")
        try:
            with collected_notices() as notices:
                yield inside
        except RefusalError as error:
            raise RefusalError(error.cause.replace(scratch, str(path)), error.remedies, error.otherwise) from None
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(path))) from None
        finally:
            for text in notices:
                notice(text.replace(scratch, str(path)))


def _chunks(path: Path, file: IO[bytes]) -> Iterator[bytes]:
    """The content of a stream whose size is unknown, up to the first limit that it breaks."""
    by_line = not _NOT_BY_LINE.fullmatch(suffix_of(path))
    size = lines = unbroken = 0
    while chunk := file.read(_CHUNK):
        size += len(chunk)
        lines += chunk.count(b"\n")
        unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
        limits.FILE_BYTES.check(path, size)
        if by_line:
            limits.ROWS.check(path, lines)
            limits.LINE_BYTES.check(f"Line {lines + 1:,} of {path}", unbroken)
        yield chunk
