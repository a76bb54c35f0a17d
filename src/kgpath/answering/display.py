"""A run's metrics and tables as HTML, for notebooks and reports."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from kgpath.answering.explanation_html import fact, walk
from kgpath.answering.explanation_text import attributes_text, best_walks, marks, unsupported_text
from kgpath.answering.html import Markup, bar, block, faint, percent, table, tag, text

PREDICTION_COLUMNS = [
    *("head", "relation", "tail", "score", "probability", "known", "held_out", "supported"),
    *("paths", "rules", "parts", "head_id", "tail_id", "walks", "mirror", "refuted", "attributes", "also"),
]
AUDIT_COLUMNS = [
    "head",
    "relation",
    "tail",
    "probability",
    "verdict",
    "instead",
    "score",
    "doubt",
    "head_id",
    "tail_id",
]
ATTENTION_COLUMNS = ["neighbor", "relations", "weight"]
HEADLINE = ("link_map", "fact_map", "mrr", "tail_mrr", "tail_hits@10", "head_mrr", "relation_mrr", "success_rate")

_ROWS_SHOWN = 20
_ACRONYMS = re.compile(r"\b(map|mrr|ece)\b")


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


def predictions(rows: Sequence[Mapping[str, Any]]) -> Markup:
    """Each fact with its probability and its best paths."""

    def entry(row: Mapping[str, Any]) -> Markup:
        cited = [walk(path) for path in best_walks(row)[:2]] or [faint(unsupported_text(row))]
        return _entry(row, marks(row), [*cited, *map(text, attributes_text(row)[:2])])

    return block(*map(entry, rows)) if rows else block("There is no new answer.")


def audit(rows: Sequence[Mapping[str, Any]]) -> Markup:
    """Each doubtful fact, with the first that is believed instead and its best path."""

    def entry(row: Mapping[str, Any]) -> Markup:
        rivals = [
            tag(
                "div",
                faint("instead "),
                percent(rival["probability"]),
                " ",
                fact(rival),
                *map(walk, best_walks(rival)[:1]),
            )
            for rival in row["instead"][:1]
        ]
        return _entry(row, [row["verdict"]], rivals)

    return block(*map(entry, rows)) if rows else block("No stored fact is in doubt.")


def _entry(row: Mapping[str, Any], notes: Sequence[str], lines: Sequence[Markup]) -> Markup:
    indent = "margin:.3em 0 0 .3em;padding-left:.7em;border-left:2px solid #2a78c288;font-size:92%"
    heading = tag("div", tag("b", percent(row["probability"])), " \u2002", fact(row), *(f" ({note})" for note in notes))
    return tag("div", heading, *(tag("div", line, style=indent) for line in lines), style="margin:.8em 0")


def attention(rows: Sequence[Mapping[str, Any]]) -> Markup:
    if not rows:
        return block("There are no neighbours.")
    heaviest = max(row["weight"] for row in rows)
    lines = ([row["neighbor"], faint(", ".join(row["relations"])), bar(row["weight"], heaviest)] for row in rows)
    return block(table(ATTENTION_COLUMNS, lines))


class Table(pd.DataFrame):
    """A DataFrame whose names a notebook shows as they are.

    Predictions, audits and attention have a look of their own, until the user adds or drops a column.
    """

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def _repr_html_(self) -> str | None:
        columns = [column for column in self.columns if column != "line"]
        for expected, look in (
            (PREDICTION_COLUMNS, predictions),
            (AUDIT_COLUMNS, audit),
            (ATTENTION_COLUMNS, attention),
        ):
            if columns == expected:
                rest = len(self) - _ROWS_SHOWN
                notes = [f"and {rest:,} more rows" * (rest > 0), self.attrs.get("meaning")]
                more = [tag("div", faint(note)) for note in notes if note]
                return block(look(self.head(_ROWS_SHOWN).to_dict("records")), *more)
        plain = super()._repr_html_()
        return plain and block(Markup(plain))
