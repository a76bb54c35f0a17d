"""From bytes to UTF-8, and from that to lines."""

import codecs
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from kgpath.data.readers import limits
from kgpath.support.arguments import argument
from kgpath.support.dialect import dialect
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_GARBLED = 0.3


def utf8(origin: str, content: bytes) -> bytes:
    """The text as UTF-8, with no byte-order mark and with every line end a line feed."""
    text = _recoded(origin, content).removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # Text that is copied from a chat or a README brings its code fence along.
    return re.sub(rb"(?m)^```\w*$", b"", text) if text.startswith(b"```") else text


def _recoded(origin: str, content: bytes) -> bytes:
    """Unicode is always read as such, so that one `encoding` can serve files of both kinds."""
    # Only wide text has zeros. Left to itself, the library takes a short table for Chinese in UTF-16.
    candidates = _WIDE if content[:4096].count(0) > 2 else _NARROW
    matches = from_bytes(content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    match = next((one for one in matches if one.bom or "utf_8" in one.could_be_from_charset), None)
    if (encoding := dialect().encoding) and (match is None or content.isascii()):
        try:
            return content.decode(encoding).encode()
        except UnicodeError as error:
            raise InputError(f"{origin} is not text in {encoding}: {error}. Check {argument('encoding')}.") from None
    if match is None and ((match := matches.best()) is None or match.chaos > _GARBLED):
        raise InputError(
            f"{origin} is not text in Unicode or Windows-1252, or it is damaged. "
            f"Name its encoding, as in {argument('encoding', 'cp1251')}, or save it as UTF-8."
        )
    if match.could_be_from_charset == ["cp1252"]:
        example = next(line for line in str(match).splitlines() if not line.isascii())[:80]
        notice(
            f"{origin} is not Unicode, so it is read as Windows-1252. One line reads {example!r}. If that is wrong, "
            f"give its {argument('encoding')}, such as cp1250, and if need be its {argument('separator')}."
        )
    return content if "utf_8" in match.could_be_from_charset else str(match).encode()


def split_lines(origin: str, text: bytes, before: int = 0) -> pa.LargeStringArray:
    """The lines of `utf8`'s result, without their ends. That many lines come `before` them in the file."""
    limits.ROWS.check(origin, text.count(b"\n"))
    whole = pa.LargeStringArray.from_buffers(1, pa.py_buffer(np.array([0, len(text)], np.int64)), pa.py_buffer(text))
    lines = pc.split_pattern(whole, "\n").values
    sizes = pc.binary_length(lines).to_numpy()
    limits.LINE_BYTES.check(f"Line {before + sizes.argmax() + 1:,} of {origin}", sizes.max())
    return lines
