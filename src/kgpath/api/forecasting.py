"""`kgpath.forecast`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.answering.completion import Limits
from kgpath.api.forecast_table import forecast_table
from kgpath.api.outputs import check_file, check_table
from kgpath.api.run import Run
from kgpath.api.sources import graph_or_run, write_result
from kgpath.io.report import counted
from kgpath.support.arguments import listed
from kgpath.support.messages import notice


def forecast(
    source: Any,
    *,
    at: Any = None,
    head: str | None = None,
    relation: str | Sequence[str] | None = None,
    top: int | None = None,
    min_probability: float | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """`Run.forecast` for a run, or for a graph with dates, from whose earlier facts it first learns.

    Args:
        source: A run, with the `options` of `Run.on`; or a graph, with those of `load`.
        out: A file for the table.
        overwrite: Replace `out` even if kgpath did not write it, or it was edited since.
    """
    limits = Limits.checked(top, None, min_probability, True)
    path = None if out is None else Path(out).expanduser()
    if path:
        check_table(path, [source, *options.values()], of_facts=False)  # RDF or Cypher would state them as facts
        check_file(path, None, overwrite)
    found = graph_or_run(source, options, purpose="forecast")
    if isinstance(found, Run):
        table = found.forecast(head, at=at, relation=relation, top=top, min_probability=min_probability)
    else:
        table = forecast_table(found, at, head, listed(relation), limits)
    if path:
        write_result(found, table, path, overwrite)
        notice(f"Wrote {counted(len(table), 'forecast')} to {out}.")
    return table
