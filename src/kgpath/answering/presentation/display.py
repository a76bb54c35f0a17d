"""A run's metrics and whole tables of answers, as notebooks and reports show them."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from kgpath.answering.presentation.explanation_html import audit_entry, prediction_entry
from kgpath.answering.presentation.html import Markup, bar, block, faint, table, tag
from kgpath.answering.presentation.plain_text import Row

PREDICTION_COLUMNS = [
    *("head", "relation", "tail", "score", "probability", "known", "held_out", "supported"),
    *("paths", "rules", "parts", "head_id", "tail_id", "walks", "mirror", "refuted", "attributes", "also"),
]
AUDIT_COLUMNS = [
    *("head", "relation", "tail", "probability", "verdict", "fault", "breaks", "instead"),
    *("score", "doubt", "head_id", "tail_id"),
]
ATTENTION_COLUMNS = ["neighbor", "relations", "weight"]
HEADLINE = (
    "link_map",
    "fact_map",
    "mrr",
    "new_mrr",
    "tail_mrr",
    "tail_hits@10",
    "head_mrr",
    "relation_mrr",
    "success_rate",
)

_ROWS_SHOWN = 20
"""In a notebook."""

_OPTIONAL_COLUMNS = ("line", "dates", "overlaps", "at", "last_seen")
"""A table keeps its look with them or without."""

_ACRONYMS = re.compile(r"\b(map|mrr|ece)\b")


def metrics(rows: Mapping[str, Mapping[str, float]], names: Iterable[str]) -> Markup:
    """The named metrics of each method beside its controls."""
    lines = []
    for name in names:
        if any(name in row for row in rows.values()):
            label = _ACRONYMS.sub(lambda word: word[0].upper(), name.replace("_", " "))
            lines.append([label, *(row.get(name) for row in rows.values())])
    if not lines:
        return tag("p", "There were no held-out facts to score.")
    return table(["", *(method.replace("_", " ") for method in rows)], lines)


def run(title: str, overall: Mapping[str, Mapping[str, float]]) -> Markup:
    return block(tag("b", title), metrics(overall, HEADLINE))


def predictions(rows: Sequence[Row]) -> Markup:
    return block(*map(prediction_entry, rows)) if rows else block("There is no new answer.")


def audit(rows: Sequence[Row]) -> Markup:
    return block(*map(audit_entry, rows)) if rows else block("No stored fact is in doubt.")


def attention(rows: Sequence[Row]) -> Markup:
    if not rows:
        return block("There are no neighbours.")
    heaviest = max(row["weight"] for row in rows)
    lines = ([row["neighbor"], faint(", ".join(row["relations"])), bar(row["weight"], heaviest)] for row in rows)
    return block(table(ATTENTION_COLUMNS, lines))


_LOOKS = {tuple(PREDICTION_COLUMNS): predictions, tuple(AUDIT_COLUMNS): audit, tuple(ATTENTION_COLUMNS): attention}


class AnswerTable(pd.DataFrame):
    """A DataFrame whose names a notebook shows as they are.

    Predictions, audits and attention have a look of their own, until the user adds or drops a column.
    """

    @property
    def _constructor(self) -> type["AnswerTable"]:
        return AnswerTable

    def _repr_html_(self) -> str | None:
        look = _LOOKS.get(tuple(column for column in self.columns if column not in _OPTIONAL_COLUMNS))
        if look is None:
            plain = super()._repr_html_()
            return plain and block(Markup(plain))
        content = [look(self.head(_ROWS_SHOWN).to_dict("records"))]
        if len(self) > _ROWS_SHOWN:
            content.append(tag("div", faint(f"and {len(self) - _ROWS_SHOWN:,} more rows")))
        if meaning := self.attrs.get("meaning"):
            content.append(tag("div", faint(meaning)))
        return block(*content)
