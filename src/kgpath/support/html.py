"""Results as HTML, for notebooks and reports. Names are always plain text: never markup, and never TeX.

Styles are inline and set no text colour, so that a fragment stands alone and suits a dark theme too.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from kgpath.support.messages import printable

PREDICTION_COLUMNS = [
    *("head", "relation", "tail", "score", "probability", "known", "held_out", "supported"),
    *("paths", "rules", "parts", "head_id", "tail_id"),
]
ATTENTION_COLUMNS = ["neighbor", "relations", "weight"]
HEADLINE = ("link_map", "fact_map", "tail_mrr", "tail_hits@10", "head_mrr", "success_rate")

_ROWS_SHOWN = 20
_REASONS_SHOWN = 5
_ACRONYMS = re.compile(r"\b(map|mrr|ece)\b")
_CELL = "padding:.25em .5em;vertical-align:top;white-space:normal;max-width:none;text-align:"


class Markup(str):
    """HTML that is safe as it stands. Any other string is escaped."""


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


def percent(share: float) -> str:
    """A share, with enough digits to tell a hub's neighbours apart."""
    if share <= 0:
        return "0%"
    return "<0.001%" if share < 1e-5 else f"{share:.{1 if share >= 0.01 else 2 if share >= 0.001 else 3}%}"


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


def metrics(rows: Mapping[str, Mapping[str, float]], names: Iterable[str]) -> Markup:
    """The named metrics of each method beside its controls."""
    shown = [name for name in names if any(name in row for row in rows.values())]
    if not shown:
        return tag("p", "There were no held-out facts to score.")
    lines = (
        [_ACRONYMS.sub(lambda word: word[0].upper(), name.replace("_", " ")), *(row.get(name) for row in rows.values())]
        for name in shown
    )
    return table(["", *(row.replace("_", " ") for row in rows)], lines)


def run(title: str, overall: Mapping[str, Mapping[str, float]]) -> Markup:
    return block(tag("b", title), metrics(overall, HEADLINE))


def fact(row: Mapping[str, Any]) -> Markup:
    return tag("span", tag("b", row["head"]), _arrow(row["relation"]), tag("b", row["tail"]))


def walk(path: Mapping[str, Any]) -> Markup:
    """A walk through its entities, with each arrow the way the fact points."""
    parts = [path["entities"][0]]
    for (_, relation, tail), reached in zip(path["edges"], path["entities"][1:], strict=True):
        parts += [_arrow(relation, forwards=tail == reached), reached]
    return tag("div", *parts)


def explanation(explained: Mapping[str, Any]) -> Markup:
    """The parts of a score, then the heaviest paths and rules."""
    parts = ", ".join(f"{name} {value:+.2f}" for name, value in explained["parts"].items())
    content = [
        tag("div", fact(explained), " (known; scored with its own edge hidden)" * explained["known"]),
        tag(
            "div", f"Probability {explained['probability']:.1%}. ", faint(f"Score {explained['score']:+.2f}: {parts}.")
        ),
    ]
    if not explained["supported"]:
        content.append(tag("div", "No path supports this answer."))
    for kind, describe in (("paths", walk), ("rules", lambda rule: rule["rule"])):
        shown, rest = explained[kind][:_REASONS_SHOWN], explained[kind][_REASONS_SHOWN:]
        rows = [[describe(reason), reason["weight"], reason["confidence"]] for reason in shown]
        if rest:
            rows.append([faint(f"{len(rest)} more"), sum(reason["weight"] for reason in rest), None])
        if rows:
            content.append(table([kind[:-1], "adds", "confidence"], rows))
    return block(*content)


def predictions(rows: Sequence[Mapping[str, Any]]) -> Markup:
    """Each fact with its probability and its best paths."""

    def entry(row: Mapping[str, Any]) -> Markup:
        rule = "".join(f"; rule: {rule['rule']}" for rule in row["rules"][:1])
        cited = [walk(path) for path in row["paths"][:2]] or [faint(f"no path supports this{rule}")]
        indent = "margin:.3em 0 0 .3em;padding-left:.7em;border-left:2px solid #2a78c288;font-size:92%"
        heading = tag("div", tag("b", percent(row["probability"])), " \u2002", fact(row), " (known)" * row["known"])
        return tag("div", heading, *(tag("div", reason, style=indent) for reason in cited), style="margin:.8em 0")

    return block(*map(entry, rows)) if rows else block("There is no new answer.")


def attention(rows: Sequence[Mapping[str, Any]]) -> Markup:
    if not rows:
        return block("There are no neighbours.")
    heaviest = max(row["weight"] for row in rows)
    lines = ([row["neighbor"], faint(", ".join(row["relations"])), bar(row["weight"], heaviest)] for row in rows)
    return block(table(ATTENTION_COLUMNS, lines))


class Table(pd.DataFrame):
    """A DataFrame whose names a notebook shows as they are.

    Predictions and attention have a look of their own, until the user adds or drops a column.
    """

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def _repr_html_(self) -> str | None:
        columns = [column for column in self.columns if column != "line"]
        for expected, look in ((PREDICTION_COLUMNS, predictions), (ATTENTION_COLUMNS, attention)):
            if columns == expected:
                rest = len(self) - _ROWS_SHOWN
                more = [faint(f"and {rest:,} more rows")] if rest > 0 else []
                return block(look(self.head(_ROWS_SHOWN).to_dict("records")), *more)
        plain = super()._repr_html_()
        return plain and block(Markup(plain))


def _arrow(relation: str, forwards: bool = True) -> Markup:
    """It is a box of its own, so that a line does not break between the shaft and the name."""
    return faint(" ", tag("span", f"—{relation}→" if forwards else f"←{relation}—", style="display:inline-block"), " ")


def _cell(value: Any) -> object:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else value
