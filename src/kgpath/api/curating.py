"""`kgpath.complete` and `kgpath.audit`: from a graph to a list in one call."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.answering.filtering import satisfying
from kgpath.api.backdated import load_at
from kgpath.api.default_preset import offer_training, preset_for
from kgpath.api.run import Run, open_run
from kgpath.api.training import train
from kgpath.graph.dataset import Dataset
from kgpath.io.load import load
from kgpath.io.reading import TEXT_OPTIONS
from kgpath.parallel.threads import thread_count
from kgpath.storage.default_folder import default_folder
from kgpath.storage.layout import is_run
from kgpath.storage.workspace import check_destination
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError
from kgpath.support.messages import collected_notices, notice

_READING = tuple(inspect.signature(load).parameters)[1:]  # all but the data
_TRAINING = ("config", "settings", "text_model", "seed", "device", "workers", "save")
_STEERING = ("avoid", "through", "follow")

_WORKERS = 4
"""The most that are started unasked."""

_FACTS_FOR_WORKERS = range(10_001, 1_000_000)
"""A graph of this size is trained by workers. They take seconds to start, and each holds a copy of the graph."""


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
    a preset that suits its size, and with `settings`, `seed`, `device` and `workers`. The run is saved in the folder
    `save`, by default a new one under `runs/`. A run's folder is opened with `trust`.
    With `at`, it is trained on what was known then, and is not saved.
    """
    rest = {name: value for name, value in options.items() if value is not None}
    trust = rest.pop("trust", False)
    if is_trained(source):
        for name in (*_READING, *_TRAINING):
            # For a run, these are further evidence.
            if name in rest and name not in ("text", "numbers", "merge", "constraints", *TEXT_OPTIONS):
                raise InputError(
                    f"This run is trained already. Leave out {argument(name)}, or give a graph to train on."
                )
        run = source if isinstance(source, Run) else open_run(source, trust=trust)
        return run, rest

    for name in ("among", "add", "remove"):
        if isinstance(rest.get(name), str | Path) and not Path(rest[name]).expanduser().exists():
            raise InputError(f"There is no file {rest[name]}. Check the path of {argument(name)}.")
    reading = _take(rest, _READING)
    rest |= {name: reading[name] for name in TEXT_OPTIONS if name in reading}
    if "at" in rest and "save" in rest:
        raise InputError(
            "The run of a graph as it was at a date is not kept, since it would pass for one of the present. "
            f"Leave out {argument('save')} or {argument('at')}."
        )
    if "save" in rest:
        check_destination(Path(rest["save"]).expanduser(), overwrite=False, option="save")
    data = load_at(source, rest.get("at"), reading)
    is_backdated = "at" in rest
    if rest.keys().isdisjoint(("add", "remove", "graph")):  # after which the date must apply again
        rest.pop("at", None)
    if "where" in rest and "add" not in rest:
        with collected_notices():
            satisfying(data, rest["where"])  # so that a slip in it costs no training
    training = _take(rest, (*_TRAINING, *_STEERING))
    if "config" not in training:
        training["config"] = preset_for(data, training)
        if not is_backdated:
            offer_training(data, training["config"], is_typed=isinstance(source, str | Path))
    if not is_backdated:
        training["out"] = Path(training.pop("save", None) or default_folder(data))
        notice(f"The run of {data.name} will be saved in {training['out']}: give that folder next time.")
    return _train_reasoner(data, listed(relation), cluster=rest.get("cluster"), **training), rest


def is_trained(source: Any) -> bool:
    """Whether it is a run or a run's folder, and not a graph."""
    return isinstance(source, Run) or (isinstance(source, str | Path) and is_run(Path(source).expanduser()))


def _take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of the `names` that were given. They are removed from `options`."""
    return {name: options.pop(name) for name in names if name in options}


def _train_reasoner(data: Dataset, relations: list[str], cluster: str | None, **options: Any) -> Run:
    if cluster is None and options["config"] != "instant" and len(data.facts) in _FACTS_FOR_WORKERS:
        options.setdefault("workers", min(thread_count(), _WORKERS))
    return train(data, relations or None, agent="none", cluster=cluster, _is_scored=False, **options)
