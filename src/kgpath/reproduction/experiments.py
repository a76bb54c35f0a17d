"""The runs behind the tables. Each is trained once, and leaves a small result file that all tables share."""

import json
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.data.dataset import Dataset
from kgpath.data.load import load
from kgpath.embeddings.cache import cached_embedding
from kgpath.reproduction.methods import BASELINES, METHODS
from kgpath.runs.config import resolve
from kgpath.runs.folder import write_json
from kgpath.runs.pipeline import train
from kgpath.runs.run import Run, open_run
from kgpath.support.errors import InputError
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT, check_format

_RELATIONS_KEPT = 25
_BY_RELATION = ("link_map", "link_map_clean", "fact_map", "success_rate", "new_paths")


class Experiment(NamedTuple):
    """One method on all the relations of one data set."""

    data: str
    method: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.data}.{self.method}.seed{self.seed}"


@dataclass
class Laboratory:
    """A folder with `runs/` and `results/`.

    Attributes:
        settings: The user's, which apply on top of every method's.
        train: Whether what is missing may be trained.
    """

    folder: Path
    settings: Mapping[str, Any]
    train: bool
    device: str | None = None
    workers: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        self.data = lru_cache(maxsize=1)(load)

    def result(self, experiment: Experiment) -> dict[str, Any] | None:
        """Its metrics and their origin, or None if it has not been run and may not be."""
        path = self.folder / "results" / f"{experiment.name}.json"
        if not path.exists():
            if not self.train:
                return None
            write_json(path, self._measure(experiment))
        try:
            result = json.loads(path.read_bytes())
            check_format(result["format"], path)
            settings = result["settings"]
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it, and repeat the command to make it again.") from None
        if settings != json.loads(json.dumps(self.chosen(experiment))):
            raise InputError(f"{path} was made with other settings. Repeat those, or choose another --out.")
        return result

    def run(self, experiment: Experiment) -> Run | None:
        """Its whole run, or None if there is none and none may be trained."""
        path, chosen = self.folder / "runs" / experiment.name, self.chosen(experiment)
        if path.exists():
            run, wanted = open_run(path), resolve(chosen).model_dump(mode="json")
            if any(_lookup(run.settings, key) != _lookup(wanted, key) for key in chosen):
                raise InputError(f"{path} was made with other settings. Repeat those, or choose another --out.")
            return run
        if not self.train:
            return None
        notice(f"Training {experiment.name}.")
        data = self.data(experiment.data)
        return train(
            data, "all", settings=chosen, device=self.device, out=path, workers=self.workers, cluster=self.cluster
        )

    def chosen(self, experiment: Experiment) -> dict[str, Any]:
        """Its settings. The agents of all seeds share one set of embeddings."""
        shared = {} if experiment.method in BASELINES else {"embeddings.seed": 0}
        return METHODS[experiment.method] | shared | {"seed": experiment.seed} | dict(self.settings)

    def _measure(self, experiment: Experiment) -> dict[str, Any]:
        chosen = self.chosen(experiment)
        if experiment.method in BASELINES:
            command = ["pretrain", "--model", experiment.method]
            metrics = self._baseline(experiment.method, self.data(experiment.data), chosen)
        else:
            command, run = ["train", "--relation", "all"], self.run(experiment)
            assert run is not None
            metrics = run.metrics
        assignments = [word for key, value in chosen.items() for word in ("--set", f"{key}={_as_text(value)}")]
        relations = metrics["relations"] if len(metrics["relations"]) <= _RELATIONS_KEPT else {}
        return {
            "format": FORMAT,
            "command": shlex.join(["kgpath", *command, "--data", experiment.data, *assignments]),
            "version": version("kgpath"),
            "commit": _commit(),
            "settings": chosen,
            "failed": metrics.get("failed", {}),
            "overall": _rounded(metrics["overall"]),
            "relations": {name: _rounded(rows, _BY_RELATION) for name, rows in relations.items()},
        }

    def _baseline(self, model: Any, data: Dataset, chosen: dict[str, Any]) -> dict[str, Any]:
        from kgpath.reproduction.baselines import baseline_metrics

        config = resolve(chosen)
        embedding = cached_embedding(model, data, config.embedding_settings, self.device or config.device)
        return baseline_metrics(embedding, data, config.evaluate_on)


def _lookup(settings: dict[str, Any], key: str) -> Any:
    section, dot, name = key.partition(".")
    return settings[section].get(name) if dot else settings[key]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _rounded(rows: dict[str, dict[str, float]], names: tuple[str, ...] | None = None) -> dict[str, dict[str, float]]:
    return {
        row: {name: round(value, 4) for name, value in metrics.items() if names is None or name in names}
        for row, metrics in rows.items()
    }


def _commit() -> str | None:
    """That of kgpath's own checkout, if it runs from one."""
    root = Path(__file__).parents[3]
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=root, text=True).strip()
    return None
