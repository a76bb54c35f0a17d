"""From bytes in any usual encoding to UTF-8, and from that to lines."""

import codecs
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.data.readers import limits
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_SAMPLE = 4096
_REMEDY = "Save it as UTF-8 (in a spreadsheet: CSV UTF-8)."
# UTF-32 comes first, because its mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What other code pages look like in Windows-1252: runs of accents, or rare signs inside words.
_GARBLED = re.compile(r"[^\0-\x7f\xa0]{4}|[\x83\u0192\u0178\u02c6]|[A-Za-z][\u2039\u203a\u201a‡‰†„£³¹¿±¶¼¾][a-z]")


def utf8(origin: str, content: bytes) -> bytes:
    """The text as UTF-8, with no byte-order mark and with every line end a line feed."""
    if encoding := _wide_encoding(content[:_SAMPLE]):
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            raise InputError(f"{origin} starts as {encoding.upper()} but is damaged. {_REMEDY}") from None
    sample = content[:_SAMPLE]
    if len(re.findall(rb"[\0-\x08\x0e-\x19]", sample)) > 2 + len(sample) // 20:
        raise InputError(f"{origin} is not text, Parquet or xlsx. Export the facts as CSV or TSV.")
    content = content.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.startswith(b"```"):
        # Text copied from a chat or a README brings its code fence along.
        content = re.sub(rb"(?m)^```\w*$", b"", content)
    try:
        _whole(content).validate(full=True)
    except pa.ArrowInvalid:
        return _western(origin, content)
    return content


def split_lines(origin: str, text: bytes) -> pa.LargeStringArray:
    """The lines of `utf8`'s result, without their ends."""
    limits.ROWS.check(origin, text.count(b"\n"))
    lines = pc.split_pattern(_whole(text), "\n").values
    sizes = pc.binary_length(lines).to_numpy()
    limits.LINE_BYTES.check(f"Line {sizes.argmax() + 1:,} of {origin}", sizes.max())
    return lines


def _whole(text: bytes) -> pa.LargeStringArray:
    """An array of one string, which shares the text's memory."""
    offsets = np.array([0, len(text)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(1, pa.py_buffer(offsets), pa.py_buffer(text))


def _wide_encoding(sample: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if sample.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as zeros in every other byte.
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > 2 + len(sample) // 16 + 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _western(origin: str, content: bytes) -> bytes:
    """Read Windows-1252, which spreadsheets write, unless the text is plainly in something else."""
    escaped = content.decode(errors="surrogateescape")
    stray = re.search("[\udc80-\udcff]", escaped)
    assert stray is not None
    line = escaped.count("\n", 0, stray.start()) + 1
    text = content.decode("cp1252", errors="replace")
    if "\ufffd" in text or _GARBLED.search(text) or re.search("[\x80-\ud7ff]", escaped):
        raise InputError(f"Line {line:,} of {origin} is not UTF-8, and its encoding is unclear. {_REMEDY}")
    example = text.split("\n", line)[line - 1][:80]
    notice(f"{origin} is not UTF-8, so it is read as Windows-1252. Line {line:,} reads {example!r}.")
    return text.encode()
