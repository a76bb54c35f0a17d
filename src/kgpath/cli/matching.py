"""The command that finds what a graph has under two names."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kgpath
from kgpath.answering.presentation.plain_text import percent
from kgpath.cli import options as opt
from kgpath.cli.output import OutputOptions
from kgpath.cli.printing import print_heading, print_line, records

if TYPE_CHECKING:
    import pandas as pd

_PAIRS_SHOWN = 100

_REASONS_SHOWN = 3
"""For a pair, and as many against it. The files and the JSON have all."""

UntrainedSource = Annotated[str, Argument(metavar="RUN_OR_GRAPH", help="A run; or a graph, as for --data.")]


def duplicates(
    source: UntrainedSource,
    of: Annotated[str, Option(metavar="entities|relations", help="What to compare.")] = "entities",
    top: Annotated[int | None, Option(min=1, help="Pairs to list. Default: all that are likelier than not.")] = None,
    min_probability: Annotated[float | None, Option(min=0, max=1, help="List no pair that is less likely.")] = None,
    reviews: Annotated[
        Path | None,
        Option(metavar="FILE", help="Decisions to learn from: the review page's, or pairs with a verdict column."),
    ] = None,
    text_model: opt.TextModel = None,
    out: Annotated[
        Path | None, Option(help="Write what --merge reads: .csv, .tsv, .xlsx, .json, .jsonl, .parquet, .nt or .ttl.")
    ] = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
    *,
    evidence: opt.EvidenceOptions,
    reading: opt.ReadingOptions,
) -> None:
    """List the entities, or the relations, that are probably one, with reasons. Nothing is trained."""
    found, options = source_and_options(source, evidence, reading)
    table = kgpath.duplicates(
        found,
        of=of,
        top=top,
        min_probability=min_probability,
        reviews=reviews,
        text_model=text_model,
        out=out,
        overwrite=overwrite,
        **options,
    )
    OutputOptions(out, overwrite, as_json).present(table, partial(print_duplicates, most=top or _PAIRS_SHOWN))


def source_and_options(
    source: str, evidence: opt.EvidenceOptions, reading: opt.ReadingOptions
) -> tuple[Any, dict[str, Any]]:
    """As the Python call takes them. A run is opened here, since `--graph` is read as the run's own graph was."""
    from kgpath.api.curating import is_trained

    options = reading.arguments() | evidence.changes()
    if not is_trained(source):
        return source, options | {"graph": evidence.graph, "graph_columns": evidence.graph_columns}
    run = kgpath.open_run(source, trust=evidence.trust)
    return run, options | {"graph": evidence.other_graph(run)}


def print_duplicates(pairs: "pd.DataFrame", most: int) -> None:
    """The first pairs, each with its strongest reasons."""
    rows = records(pairs)
    if not rows:
        print_line("No pair is likely enough to list.")
        print_heading(pairs.attrs["meaning"])  # which may tell of less likely ones
    for row in rows[:most]:
        second = f"{row['second']}^-1" if row.get("inverse") else row["second"]
        print_line(f"{percent(row['probability']):>7}  {row['first']} = {second}")
        for side in ("for", "against"):
            if row[side]:
                print_line(f"           {side}: {'; '.join(row[side][:_REASONS_SHOWN])}")
    if len(rows) > most:
        print_line(f"and {len(rows) - most:,} more, which --out writes and --top shows")


COMMANDS = (duplicates,)
