"""`kgpath.constraints`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.api.constraint_table import checked_out, constraints_of
from kgpath.api.run import Run
from kgpath.api.sources import graph_or_run
from kgpath.storage.outputs import check_output


def constraints(
    source: Any,
    *,
    relation: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """What a graph nearly always obeys or is declared to, with the facts that break it. Nothing is trained.

    Args:
        source: A run, with the `options` of `Run.on`; or a graph, with those of `load`.
        relation: One or several to cover. By default all.
        out: A .ttl file for the constraints as SHACL shapes, which `constraints=` reads; or a file for the table.
        overwrite: Replace `out` even if kgpath did not write it, or it was edited since.

    Returns:
        A row for each constraint: its `relation` and `kind`, the number of facts that it applies to (`support`), the
        share of those that obey it (`holds`), and the facts that do not (`violations`). As its kind needs, it has
        the `other` relation, the allowed `types`, or the `most` answers. `head_types` and `tail_types` limit the
        facts that it applies to. It may be `declared`, and its `sentence` says all that in words.
    """
    if path := checked_out(out):
        check_output(path, inputs=options.values())
    found = graph_or_run(source, options)
    if isinstance(found, Run):
        return found.constraints(relation=relation, out=out, overwrite=overwrite)
    return constraints_of(found, relation, out, overwrite)
