"""The command that says what a graph obeys."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import kgpath
from kgpath.answering.presentation.plain_text import fact_text
from kgpath.cli import options as opt
from kgpath.cli.curating import Relations
from kgpath.cli.matching import UntrainedSource, source_and_options
from kgpath.cli.printing import print_json, print_line, records

_FACTS_SHOWN = 6
"""Of those that break one constraint: three conflicts of two."""


def constraints(
    source: UntrainedSource,
    relation: Relations = None,
    out: Annotated[
        Path | None, Option(help="Write .ttl for SHACL shapes; or .csv, .tsv, .xlsx, .json, .jsonl or .parquet.")
    ] = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
    *,
    evidence: opt.EvidenceOptions,
    reading: opt.ReadingOptions,
) -> None:
    """List what a graph nearly always obeys, with the facts that break it. Nothing is trained."""
    found, options = source_and_options(source, evidence, reading)
    table = kgpath.constraints(found, relation=relation, out=out, overwrite=overwrite, **options)
    if as_json:
        print_json(records(table))
    elif not out:
        print_constraints(records(table))


def print_constraints(rows: list[dict[str, Any]]) -> None:
    """A sentence for each, under a heading, with the first facts that break it."""
    if not rows:
        print_line("No constraint holds more surely than chance would make it.")
    for number, (heading, group) in enumerate(groupby(rows, key=_heading)):
        if number:
            print_line()
        print_line(heading)
        for row in group:
            violations = row["violations"]
            print_line(f"  {row['sentence']}  ({_counts(row)})")
            for fact in violations[:_FACTS_SHOWN]:
                print_line(f"      {fact_text(fact)}")
            if len(violations) > _FACTS_SHOWN:
                print_line(f"      and {len(violations) - _FACTS_SHOWN:,} more, which --json lists")


def _heading(row: dict[str, Any]) -> str:
    if row["kind"] == "ends_before_start":
        return "Impossible dates"
    if row["declared"]:
        return "Declared, and broken" if row["violations"] else "Declared, and obeyed"
    return "Nearly always" if row["violations"] else "Always"


def _counts(row: dict[str, Any]) -> str:
    facts = "1 fact" if row["support"] == 1 else f"{row['support']:,} facts"
    return f"broken by {len(row['violations']):,} of {facts}" if row["violations"] else facts


COMMANDS = (constraints,)
