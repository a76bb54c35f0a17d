"""Building blocks of HTML, for notebooks and reports. Names are always plain text: never markup, and never TeX.

Styles are inline and set no text colour, so that a fragment stands alone and suits a dark theme too.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from kgpath.answering.presentation.plain_text import percent
from kgpath.support.messages import printable

_CELL = "padding:.25em .5em;vertical-align:top;white-space:normal;max-width:none;text-align:"


class Markup(str):
    """HTML that is safe as it stands. Any other string is escaped."""

    def __html__(self) -> str:
        """Tells Jinja the same."""
        return self


class Share(float):
    """A number that a table shows as a whole percentage."""


def text(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(escape(printable(str(value))))


def tag(name: str, *content: object, **attributes: str) -> Markup:
    """An element. A trailing underscore is dropped from an attribute, as in `class_`."""
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{opening}>{''.join(map(text, content))}</{name}>")


def block(*content: object) -> Markup:
    """A fragment that MathJax passes over, and in which long names fold."""
    return tag("div", *content, class_="mathjax_ignore tex2jax_ignore", style="overflow-wrap:anywhere")


def faint(*content: object) -> Markup:
    return tag("span", *content, style="opacity:.7")


def bar(share: float, full: float = 1.0) -> Markup:
    """A percentage over a bar, which is full at `full`."""
    filled = tag("div", style=f"height:4px;background:#2a78c2;width:{share / (full or 1):.1%}")
    track = tag("div", filled, style="background:#8883")
    return tag("div", percent(share), track, style="min-width:4.5em;white-space:nowrap")


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> Markup:
    """Numbers align right and never fold."""
    rows = list(rows)
    numeric = [not any(isinstance(row[column], str) for row in rows) for column in range(len(headers))]
    styles = [_CELL + ("right;overflow-wrap:normal" if number else "left") for number in numeric]

    def line(kind: str, cells: Sequence[Any]) -> Markup:
        return tag("tr", *(tag(kind, _cell(cell), style=style) for cell, style in zip(cells, styles, strict=True)))

    body = tag("tbody", *(line("td", row) for row in rows))
    layout = "border-collapse:collapse;table-layout:auto;margin:.4em 0"
    return tag("table", tag("thead", line("th", headers)), body, style=layout)


def _cell(value: Any) -> object:
    if isinstance(value, Share):
        return f"{value:.0%}"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else value
