"""Results on a terminal. Names are always plain text: never markup, and never control characters."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from kgpath.answering.explanation_text import (
    attributes_text,
    best_walks,
    fact_text,
    marks,
    reasons_by_kind,
    unsupported_text,
    walk_text,
)
from kgpath.answering.html import percent
from kgpath.support.messages import printable

if TYPE_CHECKING:
    import pandas as pd

HEADLINE = {
    "link_map": "link MAP",
    "link_map_clean": "clean",
    "fact_map": "fact MAP",
    "mrr": "MRR",
    "tail_mrr": "tail MRR",
    "tail_hits@10": "hits@10",
    "head_mrr": "head MRR",
    "relation_mrr": "relation MRR",
    "success_rate": "success",
}
_DATE_ROLES = ("time", "start", "end")
_RELATIONS_LISTED = 25
_UNLIMITED_WIDTH = 10_000


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1, allow_nan=False))


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    from kgpath.io import export  # only now, since `--help` needs no pandas

    return export.records(table)


def print_line(text: str = "") -> None:
    print(printable(text))


def print_heading(text: str) -> None:
    print("\n" + printable(text))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers align right. On a terminal long text folds, and is never cut."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, header in enumerate(headers):
        numeric = not any(isinstance(row[position], str) for row in rows)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)


def print_preview(preview: Mapping[str, Any]) -> None:
    print_line(", ".join(f"{preview[name]:,} {name}" for name in ("entities", "relations", "triples")))
    if preview["roles"]:
        print_line()
        rows = preview["roles"].items()
        print_table(
            ["role", "column"], ((role + " (not used yet)" * (role in _DATE_ROLES), name) for role, name in rows)
        )
    print_heading("First facts")
    for fact in preview["facts"]:
        print_line(f"  {fact_text(fact)}")
    if preview["ignored"]:
        print_heading(f"Ignored columns: {', '.join(preview['ignored'])}")
    if preview["dropped"]:
        print_heading("Dropped: " + "; ".join(f"{reason} {count:,}" for reason, count in preview["dropped"].items()))
    if preview["options"]:
        print_heading(f"To read it this way again: {preview['options']}")


def print_metrics(metrics: dict[str, Any]) -> None:
    """The overall rows, after a line for each relation if there are a few."""
    overall, relations = metrics["overall"], metrics["relations"]
    if not overall:
        return
    if 1 < len(relations) <= _RELATIONS_LISTED:
        print_line("Link MAP by relation")
        lines = ([name, *(rows.get(row, {}).get("link_map") for row in overall)] for name, rows in relations.items())
        print_table(["relation", *overall], lines)
        print_line()
    shown = [name for name in HEADLINE if any(name in row for row in overall.values())]
    if all(row.get("link_map") == row.get("link_map_clean") for row in overall.values()):
        shown = [name for name in shown if name != "link_map_clean"]
    print_line(
        f"{next(iter(relations)) if len(relations) == 1 else f'{len(relations)} relations'} of {metrics['data']}"
    )
    print_table(
        ["", *(HEADLINE[name] for name in shown)],
        ([row, *map(values.get, shown)] for row, values in overall.items()),
    )
    if failed := metrics.get("failed"):
        print_line(f"These failed, so they give no answers and count at chance: {', '.join(failed)}.")
    if "accuracy" in (reasoner := overall.get("reasoner", {})):
        print_line(
            f"On labelled pairs, accuracy is {reasoner['accuracy']:.3f} and calibration error {reasoner['ece']:.3f}."
        )


def print_paths(paths: "pd.DataFrame") -> None:
    """A table for each relation."""
    for relation, own in paths.groupby("relation", sort=False):
        print_heading(f"Paths for {relation}")
        rows = (
            (
                row["path"],
                row["frequency"] or None,
                row["confidence"],
                row["support"],
                ", ".join(row["found_by"]),
            )
            for row in records(own)
        )
        print_table(["path", "walks", "confidence", "support", "found by"], rows)
    if paths.empty:
        print_line("No path was found that joins the training pairs.")


def print_predictions(predictions: "pd.DataFrame") -> None:
    """Each fact with the best reason for it."""
    for row in records(predictions):
        _print_fact(row, marks(row))
        for text in [*map(walk_text, best_walks(row)[:2])] or [unsupported_text(row)]:
            print_line(f"          {text}")
        for text in attributes_text(row)[:2]:
            print_line(f"          {text}")
    if predictions.empty:
        print_line("There is no new answer.")


def print_audit(doubtful: "pd.DataFrame") -> None:
    """Each fact with the first that is believed instead, and the best reason for that."""
    for row in records(doubtful):
        _print_fact(row, [row["verdict"]])
        for rival in row["instead"][:1]:
            print_line(
                f"          instead: {rival['tail']} ({', '.join([percent(rival['probability']), *marks(rival)])})"
            )
            print_line(f"          {next(map(walk_text, best_walks(rival)), unsupported_text(rival))}")
    if doubtful.empty:
        print_line("There is no stored fact to judge.")


def _print_fact(row: Mapping[str, Any], notes: Sequence[str]) -> None:
    print_line(f"{percent(row['probability']):>6}  {fact_text(row)}" + "".join(f"  ({note})" for note in notes))


def print_explanation(explanation: dict[str, Any], top: int) -> None:
    """The parts of a score, then the heaviest paths and rules."""
    print_line(fact_text(explanation) + "  (known; scored with its own edge hidden)" * explanation["known"])
    print_line(f"probability {percent(explanation['probability'])}, score {explanation['score']:+.2f} (log-odds)")
    print_line()
    print_table(["part", "adds"], explanation["parts"].items())
    if not explanation["supported"]:
        print_heading("No path supports this answer.")
    for heading, reasons in reasons_by_kind(explanation).items():
        text = walk_text if heading == "path" else itemgetter("rule")
        if reasons:
            rows = [
                [text(one), one["weight"], one["confidence"] or None, one["support"] or None] for one in reasons[:top]
            ]
            if rest := reasons[top:]:
                rows.append([f"{len(rest)} more", sum(one["weight"] for one in rest), None, None])
            print_line()
            print_table([heading, "adds", "confidence", "support"], rows)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))
