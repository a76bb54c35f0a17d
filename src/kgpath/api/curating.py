"""`kgpath.complete` and `kgpath.audit`: from a graph to a list in one call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.api.run import Run, open_run
from kgpath.api.training import train
from kgpath.io.load import load
from kgpath.parallel.threads import thread_count
from kgpath.storage.default_folder import default_folder
from kgpath.storage.folder import is_run
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_READING = ("columns", "names", "negatives", "skip_bad_rows", "leave_out", "split_seed", "encoding", "separator")
_QUERIES = ("sql", "sparql", "read_as")
_TRAINING = ("config", "settings", "text_model", "seed", "device", "workers", "save")
_STEERING = ("avoid", "through", "follow")

_WORKERS, _FEWEST_FOR_WORKERS, _MOST_FOR_WORKERS = 4, 10_000, 1_000_000
"""Workers take seconds to start, and each holds a copy of the graph."""


def complete(source: Any, *, relation: str | Sequence[str] | None = None, **options: Any) -> pd.DataFrame:
    """`Run.complete` for a run, or for a graph, which is trained on first. See `run_for` for its options."""
    run, options = run_for(source, relation, options)
    return run.complete(relation=relation, **options)


def audit(source: Any, *, relation: str | Sequence[str] | None = None, **options: Any) -> pd.DataFrame:
    """`Run.audit` for a run, or for a graph, which is trained on first. See `run_for` for its options."""
    run, options = run_for(source, relation, options)
    return run.audit(relation=relation, **options)


def run_for(
    source: Any, relation: str | Sequence[str] | None, options: Mapping[str, Any]
) -> tuple[Run, dict[str, Any]]:
    """The run that `source` is or gives, and the options that are left for asking it.

    A graph is anything that `load` takes, with `load`'s options. It is trained on with `config`, by default
    "quick", and with `settings`, `seed`, `device` and `workers`. The run is saved in the folder `save`, by default a
    new one under `runs/`. A run's folder is opened with `trust`.
    """
    rest = {name: value for name, value in options.items() if value is not None}

    def taken(*names: str) -> dict[str, Any]:
        return {name: rest.pop(name) for name in names if name in rest}

    is_trained = isinstance(source, Run) or (isinstance(source, str | Path) and is_run(Path(source).expanduser()))
    # Text and numbers are read with a graph, or else are further evidence for a run.
    reading = taken(*_READING, *_QUERIES, *(() if is_trained else ("text", "numbers")))
    training, trust = taken(*_TRAINING), rest.pop("trust", False)
    if is_trained:
        if unused := [*reading, *training]:
            raise InputError(
                f"This run is trained already. Leave out {argument(unused[0])}, or give a graph to train on."
            )
        return source if isinstance(source, Run) else open_run(source, trust=trust), rest

    for option in rest.keys() & {"among", "add", "remove"}:
        if isinstance(rest[option], str | Path) and not Path(rest[option]).expanduser().exists():
            raise InputError(f"There is no file {rest[option]}. Check the path of {argument(option)}.")
    data = load(source, **reading)
    out = Path(training.pop("save", None) or default_folder(data))
    notice(f"Training on {data.name}. The run will be saved in {out}: give that folder next time.")
    training.setdefault("config", "quick")
    if "cluster" in rest:
        training["cluster"] = rest["cluster"]
    elif _FEWEST_FOR_WORKERS < len(data.facts) < _MOST_FOR_WORKERS:
        training.setdefault("workers", min(thread_count(), _WORKERS))
    return train(data, listed(relation) or None, agent="none", **training, **taken(*_STEERING), out=out), rest
