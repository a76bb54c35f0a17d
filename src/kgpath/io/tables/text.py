"""From bytes to UTF-8, and from that to lines."""

import re

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io import limits
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

SAMPLE_BYTES = 1 << 16
"""The start of a text that shows how it is written. Some hundred lines of ordinary length fit into it."""

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp850", "cp932", "cp949"),
    *("gb18030", "mac-roman", "koi8-r", "iso8859-2"),
)
_PRIOR = {"Windows-1252": 3, "Windows-1254": 2}
"""Of 100 lists of Western names, chardet takes 37 for Windows-1250, but none with over 2.6 times the confidence.
Five Central European texts had 5.7 times or more, and a Turkish one 2.6."""

_NOT_WESTERN = re.compile(rb"[\x81-\x90\x98-\x9f\xa1-\xbf]")
"""Windows-1252 has its common letters, quotes and dashes elsewhere. Pieces of UTF-8 and Mac's letters are here."""


def utf8(origin: object, content: bytes, given: str | None) -> bytes:
    """The text as UTF-8, with no byte-order mark and with every line end a line feed.

    Unicode is always read as such, so that one `given` encoding can serve files of both kinds.
    """
    detected = _detected(content)
    encoding = detected if detected.startswith("utf") else given or detected
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise InputError(
            f"{origin} is not text in {encoding}, or it is damaged: {error}. Check its {argument('encoding')}."
        ) from None
    if not given and not detected.startswith(("ascii", "utf")):
        _confirm(origin, text, content.decode("cp1252", errors="replace"), detected)
    if encoding not in ("ascii", "utf-8"):  # a large file is held once less
        content = text.encode()
    content = content.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # Text that is copied from a chat or a README brings its code fence along.
    return re.sub(rb"(?m)^```\w*$", b"", content) if content.startswith(b"```") else content


def _detected(content: bytes) -> str:
    searched = 4096 if content.isascii() else len(content)  # in ASCII, only the zeros of wide text are left to find
    guesses = chardet.detect_all(content, ignore_threshold=True, max_bytes=searched, include_encodings=_ENCODINGS)
    prior = {} if len(guesses) == 1 or _NOT_WESTERN.search(content) else _PRIOR
    best = max(guesses, key=lambda guess: guess["confidence"] * prior.get(guess["encoding"] or "", 1))
    return (best["encoding"] or "utf-8").lower()


def _confirm(origin: object, text: str, western: str, encoding: str) -> None:
    """Windows-1252 is the default. Any other code page is a guess, which the user must confirm."""
    for line, western_line in zip(text.split("\n"), western.split("\n"), strict=False):
        if line != western_line:
            remedies = [
                Remedy(f"If a line should read {line.strip()[:80]!r}", {"encoding": encoding}),
                Remedy(f"If a line should read {western_line.strip()[:80]!r}", {"encoding": "cp1252"}),
            ]
            raise RefusalError(f"{origin} is not Unicode.", remedies, f"Name its {argument('encoding')}.")
    example = next((line for line in text.split("\n") if not line.isascii()), "").strip()[:80]
    notice(f"{origin} is not Unicode, so it is read as Windows-1252. One line reads {example!r}.")


def as_array(text: bytes) -> pa.LargeStringArray:
    """`utf8`'s result as one Arrow string, without a copy."""
    offsets = pa.py_buffer(np.array([0, len(text)], np.int64))
    return pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(text))


def numbered_lines(origin: object, text: bytes) -> dict[int, str]:
    """The lines of `utf8`'s result that are not blank, by their numbers from 1."""
    count_lines(origin, text)
    lines = pc.split_pattern(as_array(text), "\n").values.to_pylist()
    return {number: line for number, line in enumerate(lines, 1) if line.strip()}


def count_lines(origin: object, text: bytes) -> int:
    """The number of lines, if it and their lengths are within the limits."""
    start = 0
    while len(text) - start > limits.LINE_BYTES.most:
        end = text.rfind(b"\n", start, start + limits.LINE_BYTES.most + 1)
        if end < 0:
            line = text.count(b"\n", 0, start) + 1
            limits.LINE_BYTES.refuse(f"Line {line:,} of {origin}")
        start = end + 1
    count = text.count(b"\n")
    limits.ROWS.check(origin, count)
    return count if text.endswith(b"\n") else count + 1
