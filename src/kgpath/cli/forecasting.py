"""The command that lists what will happen next."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import kgpath
from kgpath.answering.presentation.plain_text import best_walks, fact_text, percent, walk_text
from kgpath.cli import options as opt
from kgpath.cli.curating import Relations
from kgpath.cli.matching import source_and_options
from kgpath.cli.output import OutputOptions
from kgpath.cli.printing import print_line, records

if TYPE_CHECKING:
    import pandas as pd

_WALKS_SHOWN = 2


def forecast(
    source: Annotated[str, Argument(metavar="RUN_OR_GRAPH", help="A run; or a graph with dates, as for --data.")],
    head: Annotated[str | None, Option(help="List only the facts of this head.")] = None,
    relation: Relations = None,
    top: Annotated[int | None, Option(min=1, help="Facts to list. Default: 100, or all of --min-probability.")] = None,
    min_probability: Annotated[float | None, Option(min=0, max=1, help="List no fact that is less likely.")] = None,
    *,
    evidence: opt.EvidenceOptions,
    reading: opt.ReadingOptions,
    output: OutputOptions,
) -> None:
    """List the likeliest facts of the next period, or of the period --at, from the facts before it."""
    found, options = source_and_options(source, evidence, reading)
    table = kgpath.forecast(
        found,
        head=head,
        relation=relation,
        top=top,
        min_probability=min_probability,
        out=output.out,
        overwrite=output.overwrite,
        **options,
    )
    output.present(table, _print_forecasts)


def _print_forecasts(forecasts: "pd.DataFrame") -> None:
    """Each fact with its own past, and the best other walks."""
    rows = records(forecasts)
    for row in rows:
        past = row["dates"]["text"] if row["dates"] else "never before"
        print_line(f"{percent(row['probability']):>7}  {fact_text(row | {'dates': None})}  ({past})")
        fact = [[row["head"], row["relation"], row["tail"]]]
        for walk in [walk for walk in best_walks(row) if walk["edges"] != fact][:_WALKS_SHOWN]:
            print_line(f"          {walk_text(walk)}")
    if not rows:
        print_line("No fact is likely enough to list.")


COMMANDS = (forecast,)
