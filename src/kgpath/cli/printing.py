"""Results on a terminal. Names are always plain text: never markup, and never control characters."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kgpath.answering.presentation.plain_text import (
    attributes_text,
    best_walks,
    breaches_text,
    dates_text,
    fact_text,
    has_ended,
    marks,
    percent,
    reasons_by_kind,
    remedy_text,
    unsupported_text,
    verdict_text,
    walk_text,
)
from kgpath.answering.presentation.why import why_text
from kgpath.support.messages import printable

if TYPE_CHECKING:
    import pandas as pd

_HEADLINE = {
    "link_map": "link MAP",
    "link_map_clean": "clean",
    "fact_map": "fact MAP",
    "mrr": "MRR",
    "new_mrr": "MRR of new facts",
    "tail_mrr": "tail MRR",
    "tail_hits@10": "hits@10",
    "head_mrr": "head MRR",
    "relation_mrr": "relation MRR",
    "success_rate": "success",
}

_RELATIONS_LISTED = 25
"""A run of more relations prints only its overall rows."""

_UNLIMITED_WIDTH = 10_000
"""So that redirected output is never folded."""

_INDENT = " " * 10  # of a reason, under its fact


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1, allow_nan=False))


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """The table's rows, with values that JSON can hold."""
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


def print_legend(labels: Iterable[str]) -> list[str]:
    """Number the labels, and return the numbers as headers. A label may be long, or look like markup."""
    headers = []
    for number, label in enumerate(labels, 1):
        headers.append(f"({number})")
        print_line(f"({number}) {label}")
    print_line()
    return headers


def print_stats(name: str, counts: Mapping[str, int], rows: list[dict[str, Any]]) -> None:
    print_line(f"{name}: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items()))
    lines = ((row | {"learnable": "yes" if row["learnable"] else "no"}).values() for row in rows)
    of_dates = [column for column in ("dated", "ended", "first", "last") if column in rows[0]]
    print_table(["relation", "triples", "MSR", "MRR", "connected", "learnable", *of_dates], map(list, lines))


def print_preview(preview: Mapping[str, Any]) -> None:
    print_line(", ".join(f"{preview[name]:,} {name}" for name in ("entities", "relations", "triples")))
    if "dates" in preview:
        print_line(_dates_line(preview["dates"]))
    if preview["roles"]:
        print_line()
        print_table(["role", "column"], preview["roles"].items())
    print_heading("First facts")
    for fact in preview["facts"]:
        print_line(f"  {fact_text(fact)}")
    if preview["ignored"]:
        print_heading(f"Ignored columns: {', '.join(preview['ignored'])}")
    if preview["dropped"]:
        print_heading("Dropped: " + "; ".join(f"{reason} {count:,}" for reason, count in preview["dropped"].items()))
    if preview["options"]:
        print_heading(f"To read it this way again: {preview['options']}")


def _dates_line(dates: Mapping[str, Any]) -> str:
    """What `summary_of_dates` gives, as a sentence."""
    return (
        f"{dates['dated']:,} facts are dated, in {dates['occurrences']:,} rows from {dates['first']} to "
        f"{dates['last']}. {dates['ended']:,} have ended by {dates['present']}. Period: {dates['period']}."
    )


def print_metrics(metrics: dict[str, Any]) -> None:
    """The overall rows, after a line for each relation if there are a few."""
    overall = metrics["overall"]
    relations = metrics["relations"]
    if not overall:
        return
    if 1 < len(relations) <= _RELATIONS_LISTED:
        metric, title = ("mrr", "MRR") if "recurrency" in overall else ("link_map", "Link MAP")
        print_line(f"{title} by relation")
        lines = ([name, *(rows.get(row, {}).get(metric) for row in overall)] for name, rows in relations.items())
        print_table(["relation", *overall], lines)
        print_line()
    shown = [name for name in _HEADLINE if any(name in row for row in overall.values())]
    if all(row.get("link_map") == row.get("link_map_clean") for row in overall.values()):
        shown = [name for name in shown if name != "link_map_clean"]
    learned = next(iter(relations)) if len(relations) == 1 else f"{len(relations)} relations"
    print_line(f"{learned} of {metrics['data']}")
    print_table(
        ["", *(_HEADLINE[name] for name in shown)],
        ([row, *map(values.get, shown)] for row, values in overall.items()),
    )
    sampled = {row: values["sampled_facts"] for row, values in overall.items() if "sampled_facts" in values}
    if sampled:
        print_line(f"Scored on a sample of {max(sampled.values()):,} facts, and so less exact: {', '.join(sampled)}.")
    if failed := metrics.get("failed"):
        print_line(f"These failed, so they give no answers and count at chance: {', '.join(failed)}.")
    reasoner = overall.get("reasoner", {})
    if "accuracy" in reasoner:
        print_line(
            f"On labelled pairs, accuracy is {reasoner['accuracy']:.3f} and calibration error {reasoner['ece']:.3f}."
        )


def print_comparison(table: "pd.DataFrame") -> None:
    """The headline metrics of `compare`, with a column for each run."""
    labels = {}
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for line in records(table):
        seeds = "1 seed" if line["seeds"] == 1 else f"{line['seeds']} seeds"
        differing = "".join(f"; {key}={value}" for key, value in line["settings"].items())
        labels[line["run"]] = f"{line['run']}: {seeds}{differing}"
        if line["metric"] in _HEADLINE and line["metric"] != "link_map_clean":
            spread = "" if line["std"] is None else f" +/- {line['std']:.3f}"
            cells[line["row"], _HEADLINE[line["metric"]]][line["run"]] = f"{line['mean']:.3f}{spread}"
    headers = print_legend(labels.values())
    rows = ([row, metric, *map(by_run.get, labels)] for (row, metric), by_run in cells.items())
    print_table(["", "", *headers], rows)


def print_paths(paths: "pd.DataFrame") -> None:
    """A table for each relation."""
    for relation, of_relation in paths.groupby("relation", sort=False):
        print_heading(f"Paths for {relation}")
        rows = (
            (row["path"], row["frequency"] or None, row["confidence"], row["support"], ", ".join(row["found_by"]))
            for row in records(of_relation)
        )
        print_table(["path", "walks", "confidence", "support", "found by"], rows)
    if paths.empty:
        print_line("No path was found that joins the training pairs.")


def print_predictions(predictions: "pd.DataFrame") -> None:
    """Each fact with the best reason for it."""
    for row in records(predictions):
        _print_fact(row, marks(row))
        walks = [walk_text(walk) for walk in best_walks(row)[:2]] or [unsupported_text(row)]
        for text in [*walks, *attributes_text(row)[:2]]:
            print_line(_INDENT + text)
    if predictions.empty:
        print_line("There is no new answer.")


def print_audit(doubtful: "pd.DataFrame") -> None:
    """Each fact with its fault; and its likeliest repair with the best reason for that, or else the remedy."""
    for row in records(doubtful):
        _print_fact(row, [verdict_text(row)])
        for text in [*breaches_text(row), *_repair_lines(row)]:
            print_line(_INDENT + text)
    if doubtful.empty:
        print_line("There is no stored fact to judge.")


def _repair_lines(row: Mapping[str, Any]) -> list[str]:
    if not row["instead"]:
        return [remedy_text(row)] if remedy_text(row) else []
    repair = row["instead"][0]
    notes = ", ".join([percent(repair["probability"]), *marks(repair)])
    walks = best_walks(repair)
    return [f"instead: {fact_text(repair)} ({notes})", walk_text(walks[0]) if walks else unsupported_text(repair)]


def print_scores(table: "pd.DataFrame") -> None:
    shown = ["head", "relation", "tail", "score", "probability"]
    rows = (
        [*map(row.get, shown), (", ".join(marks(row)) + dates_text(row.get("dates"))).strip()] for row in records(table)
    )
    print_table([*shown, ""], rows)


def print_attention(headers: list[str], rows: list[list], top: int | None) -> None:
    """The `top` rows of attention weights."""
    if not rows:
        print_line("It has no neighbours that can be attended to.")
        return
    shown = rows[:top]
    # Three decimals would show a hub's weights as zeros.
    print_table(headers, ([f"{cell:.5f}" if isinstance(cell, float) else cell for cell in row] for row in shown))
    if len(shown) < len(rows):
        print_line(f"and {len(rows) - len(shown):,} more; see them with --top or --json")


def _print_fact(row: Mapping[str, Any], notes: Sequence[str]) -> None:
    probability = "" if row["probability"] is None else percent(row["probability"])
    print_line(f"{probability:>6}  {fact_text(row)}" + "".join(f"  ({note})" for note in notes))


def print_explanation(explanation: dict[str, Any], top: int) -> None:
    """The parts of a score, then the heaviest paths and rules."""
    note = "  (known; judged as if it were missing)" if explanation["known"] else ""
    print_line(fact_text(explanation) + note + "  (has ended)" * has_ended(explanation))
    print_line(why_text(explanation))
    print_line(f"probability {percent(explanation['probability'])}, score {explanation['score']:+.2f} (log-odds)")
    print_line()
    print_table(["part", "adds"], ((part, adds) for part, adds in explanation["parts"].items() if adds))
    for heading, reasons in reasons_by_kind(explanation).items():
        if reasons:
            _print_reasons(heading, reasons, top)


def _print_reasons(heading: str, reasons: Sequence[Mapping[str, Any]], top: int) -> None:
    rows = []
    for reason in reasons[:top]:
        text = walk_text(reason) if heading == "path" else reason["rule"]
        rows.append([text, reason["weight"], reason["confidence"] or None, reason["support"] or None])
    if rest := reasons[top:]:
        rows.append([f"{len(rest)} more", sum(reason["weight"] for reason in rest), None, None])
    print_line()
    print_table([heading, "adds", "confidence", "support"], rows)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return printable(str(value))
