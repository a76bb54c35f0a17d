"""`kgpath.compare`: the metrics of runs side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgpath.api.run import Run, open_run, stored_run
from kgpath.config.resolution import flattened
from kgpath.storage.layout import is_run
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

COLUMNS = ["run", "row", "metric", "mean", "std", "seeds", "settings"]


def compare(*runs: Run | str | Path | Sequence[Run | str | Path]) -> pd.DataFrame:
    """A line for each metric of each row of results. Runs that differ only in their seed share a line.

    `std` is their sample standard deviation, and `settings` has those in which the lines differ. A folder that
    holds runs, as `train` writes for several seeds, stands for all of them.
    """
    opened = opened_runs(runs)
    if not opened:
        raise InputError("There is nothing to compare. Give at least one run.")
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in opened:
        groups[repr((_scored_on(run), _settings(run)))].append(run)
    if len({_scored_on(run) for run in opened}) > 1:
        notice("These runs were scored on different facts, so their figures do not compare directly.")
    all_settings = [_settings(group[0]) for group in groups.values()]
    return pd.DataFrame([line for group in groups.values() for line in _lines(group, all_settings)], columns=COLUMNS)


def opened_runs(runs: Any) -> list[Run]:
    """Each run once."""
    return list({run.path.resolve(): run for run in _each(runs)}.values())


def _each(runs: Any) -> Iterator[Run]:
    for given in runs:
        if isinstance(given, Run):
            yield given
        elif isinstance(given, str | Path):
            folder = Path(given).expanduser()
            inside = [] if is_run(folder) else sorted(file.parent for file in folder.glob("*/run.json"))
            yield from map(open_run, inside or [folder])
        else:
            yield from _each(given)


def _scored_on(run: Run) -> tuple:
    return stored_run(run).manifest.data.fingerprint, tuple(run.relations), run.settings["evaluate_on"]


def _settings(run: Run) -> dict[str, Any]:
    return {key: value for key, value in flattened(run.settings).items() if key not in ("seed", "device")}


def _name(group: list[Run]) -> str:
    """The folder of a run for each seed, or else the runs' own."""
    parents = {run.path.parent for run in group}
    if len(group) > 1 and len(parents) == 1 and group[0].path.name.startswith("seed-"):
        return str(parents.pop())
    return ", ".join(str(run.path) for run in group)


def _lines(group: list[Run], all_settings: list[dict[str, Any]]) -> Iterator[tuple]:
    """Those of runs that differ only in their seed, with the `COLUMNS`."""
    name = _name(group)
    by_seed = {run.settings["seed"]: run.metrics["overall"] for run in group}
    differing = {
        key: value
        for key, value in _settings(group[0]).items()
        if any(other.get(key, value) != value for other in all_settings)
    }
    for row, metrics in group[0].metrics["overall"].items():
        for metric in metrics:
            values = [rows[row][metric] for rows in by_seed.values() if metric in rows.get(row, ())]
            spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
            yield name, row, metric, float(np.mean(values)), spread, len(values), differing
