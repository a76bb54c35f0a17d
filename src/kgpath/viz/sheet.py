"""A figure that is laid out like a page: in inches, from the top down, around measured text.

Names may be of any length, so each is folded to the room it has, and the figure grows to hold it.
"""

import base64
import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.text import Text

from kgpath.answering.presentation import html
from kgpath.support.messages import printable
from kgpath.viz.lettering import families_for, letters_set, measurable, missing_letters

INK = "#1c2430"
GREY = "#5d6877"
PALE = "#c5ccd6"
TINT = "#e8f0fa"
BLUE = "#2a78c2"
ORANGE = "#c96a12"
GREEN = "#25895d"
RED = "#c23b3b"
COLOURS = (BLUE, ORANGE, GREEN, "#8e56b8", RED, "#178f9e", "#8a6d3b", "#c2549b", "#6b7a1e", GREY)
_FAINT = "#eef1f5"

MARGIN = 0.2  # inches around the sheet
SIZE = 9.5  # points, for names
SMALL = 8.0  # points, for captions

_DPI = 110  # of a PNG
_SMALLEST = 0.7  # of its size, for a figure on a page
_LEADING = 1.3  # a line's height over its font's size
_PADDING = 0.08  # inches between an entity's name and the edge of its box
_LONGEST_TEXT = 400  # characters, after which a name is cut
_BREAKS = [re.compile(pattern) for pattern in (r"[^ ]* +|[^ ]+", r"[^_/:.]*[_/:.]+|[^_/:.]+", r".")]


class Picture(Figure):
    """A figure that a notebook shows without pyplot, which would keep every figure alive."""

    def draw(self, renderer: Any) -> None:
        with letters_set(self):
            super().draw(renderer)

    def _repr_svg_(self) -> str:
        return encoded(self, "svg").decode()

    def _repr_png_(self) -> bytes | None:
        """For viewers that show no SVG, such as an untrusted notebook."""
        return None if missing_letters(self) else encoded(self, "png")


class Label(NamedTuple):
    """Folded text, and its extent in inches."""

    lines: list[str]
    font: FontProperties
    width: float
    height: float


def encoded(figure: Figure, kind: str) -> bytes:
    """The content of a "png" or "svg" file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def image(figure: Figure, description: str) -> html.Markup:
    """An HTML image that holds the figure. Where it would be too small to read, it scrolls instead of shrinking."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(encoded(figure, 'svg')).decode()}"
    style = f"display:block;max-width:100%;min-width:{_SMALLEST * figure.get_figwidth():.1f}in"
    element = f'<img alt="{html.text(description)}" src="{source}" style="{style}">'
    return html.tag("div", html.Markup(element), style="overflow-x:auto;margin:.6em 0")


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


class Sheet:
    """Draws on a figure of a fixed width.

    Attributes:
        inner: Its width between the margins.
        y: How far down the sheet is filled. Callers move it on.
    """

    def __init__(self, width: float, title: str, note: str = "") -> None:
        self.width = width
        self.inner = width - 2 * MARGIN
        self.y = MARGIN
        self.figure = Picture(dpi=_DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self._renderer = RendererAgg(1, 1, _DPI)
        self._charts: list[tuple[Any, tuple[float, float, float, float]]] = []
        self.paragraph(title, size=11.5, bold=True)
        if note:
            self.paragraph(note, GREY, size=SMALL)
        self.y += 0.12

    def fold(self, text: str, room: float, size: float = SIZE, bold: bool = False) -> Label:
        """Break `text` into lines of at most `room` inches: at a space, else after a separator, else anywhere."""
        text = printable(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")
        font = FontProperties(family=families_for(text), size=size, weight="bold" if bold else "normal")

        def width(line: str) -> float:
            # Text is a little wider at some resolutions than at others.
            return 1.04 * self._renderer.get_text_width_height_descent(measurable(line.rstrip()), font, False)[0] / _DPI

        def pieces(whole: str, level: int) -> list[str]:
            if level == len(_BREAKS) or width(whole) <= room:
                return [whole]
            return [piece for part in _BREAKS[level].findall(whole) for piece in pieces(part, level + 1)]

        lines = [text]
        if width(text) > room:
            lines = [""]
            for piece in pieces(text, 0):
                if lines[-1] and width(lines[-1] + piece) > room:
                    lines.append("")
                lines[-1] += piece
        return Label(lines, font, max(map(width, lines)), len(lines) * size * _LEADING / 72)

    def write(self, label: Label, x: float, top: float, ink: str = INK, align: str = "left") -> float:
        """Set a label below `top`, and return where it ends."""
        pitch = label.height / len(label.lines)
        for number, line in enumerate(label.lines):
            baseline = top + (number + 0.76) * pitch
            self.axes.text(x, baseline, line.rstrip(), fontproperties=label.font, color=ink, ha=align, zorder=4)
        return top + label.height

    def caption(self, text: str, room: float, x: float, top: float, ink: str = GREY, align: str = "left") -> float:
        """Set small text below `top`, folded to `room`, and return where it ends."""
        return self.write(self.fold(text, room, SMALL), x, top, ink, align)

    def paragraph(self, text: str, ink: str = INK, *, size: float = SIZE, bold: bool = False) -> None:
        """Set text across the sheet, and move `y` on."""
        self.y = self.write(self.fold(text, self.inner, size, bold), MARGIN, self.y, ink) + 0.03

    def node(self, label: Label, x: float, top: float, fill: str = TINT) -> float:
        """An entity's box, centred on `x`. Returns where it ends."""
        corner = x - label.width / 2, top + _PADDING
        style = f"round,pad={_PADDING}"
        self.axes.add_patch(FancyBboxPatch(corner, label.width, label.height, style, fc=fill, ec="none", zorder=3))
        ink = INK if fill == TINT else "white"
        return self.write(label, x, top + _PADDING, ink, "center") + _PADDING

    def patch(self, x: float, top: float, width: float, height: float, fill: Any) -> None:
        self.axes.add_patch(Rectangle((x, top), width, height, fc=fill, ec="none", zorder=2))

    def bar(self, name: str, value: str, share: float, x: float, top: float, room: float, fill: str = BLUE) -> float:
        """A name and a value over a bar that fills `share` of `room`. Returns where it ends."""
        number = self.fold(value, room, SMALL + 0.5)
        self.write(number, x + room, top, GREY, "right")
        bottom = self.write(self.fold(name, room - number.width - 0.1, SMALL + 0.5), x, top) + 0.015
        self.patch(x, bottom, room, 0.05, _FAINT)
        self.patch(x, bottom, room * share, 0.05, fill)
        return bottom + 0.11

    def curve(self, start: tuple[float, float], end: tuple[float, float], *, across: bool, **style: Any) -> None:
        """A smooth line that leaves and arrives level if `across`, and otherwise upright."""
        x, y = np.mean([start, end], axis=0)
        handles = [(x, start[1]), (x, end[1])] if across else [(start[0], y), (end[0], y)]
        path = Path([start, *handles, end], [Path.MOVETO, *[Path.CURVE4] * 3])
        self.axes.add_patch(PathPatch(path, fill=False, zorder=1, **style))

    def chart(self, title: str, height: float, xlabel: str) -> Any:
        """Ordinary axes across the sheet."""
        self.paragraph(title)
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none")
        self._charts.append((axes, (0.75, self.y + 0.08, self.width - 1.1, height)))
        self.y += height + 0.62
        axes.set_xlabel(xlabel, size=SMALL + 0.5, color=GREY)
        axes.tick_params(labelsize=SMALL, color=PALE, labelcolor=GREY)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(PALE)
        axes.grid(color=_FAINT)
        axes.set_axisbelow(True)
        return axes

    def legend(self, entries: Sequence[tuple[str, dict[str, Any]]]) -> None:
        """A line in each style, with its name."""
        for name, style in entries:
            self.axes.plot([MARGIN, MARGIN + 0.3], [self.y + 0.08] * 2, **style)
            self.y = self.write(self.fold(name, self.inner - 0.4, SMALL + 0.5), MARGIN + 0.4, self.y) + 0.02
        self.y += 0.1

    def finish(self) -> Figure:
        """The figure, as tall as what has been drawn."""
        height = self.y + MARGIN / 2
        self.figure.set_size_inches(self.width, height)
        self.axes.set(xlim=(0, self.width), ylim=(height, 0))
        for axes, (x, top, wide, tall) in self._charts:
            axes.set_position((x / self.width, 1 - (top + tall) / height, wide / self.width, tall / height))
        for text in self.axes.findobj(Text):
            text.set(parse_math=False, usetex=False)
        return self.figure
