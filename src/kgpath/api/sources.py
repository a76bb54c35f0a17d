"""The source of a command that trains nothing: a run or a graph."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.api import saving
from kgpath.api.backdated import load_at
from kgpath.api.curating import is_trained, run_for
from kgpath.api.run import Run
from kgpath.graph.dataset import Dataset
from kgpath.io.dates.splitting import Purpose
from kgpath.io.load import load
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError


def graph_or_run(source: Any, options: Mapping[str, Any], purpose: Purpose = "answers") -> Dataset | Run:
    """A run with the `options` of `Run.on`, or a graph that is read with those of `load`, and perhaps `at` a date.

    The `purpose` is as a `Timing` has it.
    """
    if is_trained(source):
        run, evidence = run_for(source, None, options)
        return run.on(**evidence)
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    at = given.pop("at", None)
    if stray := given.keys() - inspect.signature(load).parameters.keys():
        raise InputError(f"{argument(min(stray))} does not apply to a graph. Leave it out, or give a run.")
    return load_at(source, at, given | {"purpose": purpose})


def write_result(source: Dataset | Run, table: pd.DataFrame, path: Path, overwrite: bool) -> None:
    """Write a table that was made of the `source`, but never over that or its data."""
    if isinstance(source, Run):
        source.write(table, path, overwrite=overwrite)
    else:
        saving.write_table_of(source, table, path, overwrite)
