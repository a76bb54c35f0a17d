"""Letters of any script in a figure.

An SVG keeps its text as text, so the reader's browser sets it with the reader's fonts. Any other format is drawn here,
with whichever installed fonts have the letters.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, findfont, findSystemFonts, fontManager, get_font
from matplotlib.text import Text

from kgpath.support.messages import notice

_OWN_FONT = "DejaVu Sans"
"""It comes with matplotlib. Few fonts are wider, so a browser's stand-in fits the room that was measured."""

_WIDE_LETTER = "\N{EM DASH}"
"""As wide as a Chinese character."""


@contextmanager
def letters_set(figure: Figure) -> Iterator[None]:
    """For the block in which a figure is drawn. One notice takes the place of matplotlib's warning for each letter."""
    if not isinstance(figure.canvas, FigureCanvasSVG) and (letters := missing_letters(figure)):
        notice(
            f"No installed font has the letters {letters[:5]}, so they are drawn as boxes. "
            "Save the figure as .svg, or install a font that has them, such as one of Noto's."
        )
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def missing_letters(figure: Figure) -> str:
    """Those of its letters that no installed font has."""
    letters = dict.fromkeys("".join(text.get_text() for text in figure.findobj(Text)))
    return "".join(letter for letter in letters if letter.isprintable() and _family_with(letter) is None)


def families_for(text: str) -> list[str]:
    """The fonts that set a text, in the order in which they are tried. The last is for browsers."""
    found = (family for letter in text if (family := _family_with(letter)))
    return list(dict.fromkeys([_OWN_FONT, *found, "sans-serif"]))


def measurable(text: str) -> str:
    """The text with a wide letter in place of each that no installed font has."""
    return "".join(letter if _family_with(letter) else _WIDE_LETTER for letter in text)


@cache
def _family_with(letter: str) -> str | None:
    if get_font(findfont(_OWN_FONT)).get_char_index(ord(letter)):
        return _OWN_FONT
    for path in _installed_fonts():
        with suppress(OSError, RuntimeError):  # a file that is no font
            font = get_font(path)
            if font.scalable and font.get_char_index(ord(letter)):  # coloured emoji are bitmaps, and do not scale
                return _registered(path)
    return None


@cache
def _installed_fonts() -> list[str]:
    """Sans-serif ones first. matplotlib's own list is no use, since it lacks what was installed after its first run."""
    paths = [path for path in findSystemFonts() if "lastresort" not in path.lower()]  # that one has only boxes
    return sorted(paths, key=lambda path: ("sans" not in path.lower(), "bold" in path.lower(), path))


@cache
def _registered(path: str) -> str:
    """The font's family. The file stands in for its bold too, or matplotlib would warn where there is none."""
    family = get_font(path).family_name
    for weight in (400, 700):
        fontManager.ttflist.append(FontEntry(fname=path, name=family, weight=weight, size="scalable"))
    return family
