"""`kgpath.constraints`."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.api.constraint_table import checked_out, constraints_of
from kgpath.api.curating import is_trained, run_for
from kgpath.io.load import load
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError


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
    checked_out(out)
    if is_trained(source):
        run, evidence = run_for(source, None, options)
        return run.constraints(relation=relation, out=out, overwrite=overwrite, **evidence)
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if stray := given.keys() - inspect.signature(load).parameters.keys():
        raise InputError(f"{argument(min(stray))} does not apply to a graph. Leave it out, or give a run.")
    return constraints_of(load(source, **given), relation, out, overwrite)
