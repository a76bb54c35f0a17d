"""The runs behind the tables. Each is trained once, and leaves a small result file that all tables share."""

import json
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, cast

from kgpath.api.run import Run, open_run, stored_run
from kgpath.api.training import train
from kgpath.config.resolution import assignments, resolve, setting
from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.settings import ModelName
from kgpath.io.load import load
from kgpath.papers.methods import BASELINES, METHODS, papers_settings_of
from kgpath.storage.folder import write_json
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT, check_format

_RELATIONS_KEPT = 25
"""A result file lists its relations only if they are this few: the papers' 12 and 20 tasks, but no whole graph's."""

_BY_RELATION = (
    *("link_map", "link_map_clean", "released_link_map", "fact_map", "released_fact_map"),
    *("success_rate", "new_paths"),
)


class Experiment(NamedTuple):
    """One method on all the relations of one data set."""

    data: str
    method: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.data}.{self.method}.seed{self.seed}"


@dataclass
class ExperimentFolder:
    """A folder with `runs/` and `results/`.

    Attributes:
        settings: The user's, which apply on top of every method's.
        train: Whether what is missing may be trained.
        papers_settings: Whether the agents have their papers' settings in place of kgpath's defaults.
    """

    folder: Path
    settings: Mapping[str, Any]
    train: bool
    device: str | None = None
    workers: int = 1
    cluster: str | None = None
    papers_settings: bool = False

    def __post_init__(self) -> None:
        self.data = lru_cache(maxsize=1)(load)
        self._commit = _commit()

    def result(self, experiment: Experiment) -> dict[str, Any] | None:
        """Its metrics and their origin, or None if it has not been run and may not be."""
        path = self._result_path(experiment)
        if not path.exists():
            if experiment.method not in BASELINES:
                self.run(experiment)
            elif self.train:
                self._record(experiment, self._baseline(experiment), self._commit)
        if not path.exists():
            return None
        try:
            result = json.loads(path.read_bytes())
            check_format(result["format"], path)
            settings = result["settings"]
            maker = result["version"]
        except (OSError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it, and repeat the command to make it again.") from None
        if settings != json.loads(json.dumps(self.chosen(experiment))):
            raise _other_settings(path)
        if maker != version("kgpath"):
            notice(
                f"{path} is from kgpath {maker}, whose defaults may differ. "
                f"For fresh runs, choose another {argument('out')}."
            )
        return result

    def run(self, experiment: Experiment) -> Run | None:
        """Its whole run, or None if there is none and none may be trained."""
        path = self.folder / "runs" / experiment.name
        chosen = self.chosen(experiment)
        if path.exists():
            run = open_run(path)
            wanted = resolve(chosen).model_dump(mode="json")
            keys = {*stored_run(run).manifest.chosen_settings, *chosen} - {"device"}
            if keys - chosen.keys() or any(setting(run.settings, key) != setting(wanted, key) for key in keys):
                raise _other_settings(path)
            if not self._result_path(experiment).exists():
                self._record(experiment, run.metrics, commit=None)  # a run does not know its commit
            return run
        if not self.train:
            return None
        if self._result_path(experiment).exists():
            self.result(experiment)  # its settings must be these
        notice(f"Training {experiment.name}.")
        data = self.data(experiment.data)
        run = train(
            data, "all", settings=chosen, device=self.device, out=path, workers=self.workers, cluster=self.cluster
        )
        self._record(experiment, run.metrics, self._commit)
        return run

    def chosen(self, experiment: Experiment) -> dict[str, Any]:
        """Its settings. The agents of all seeds share one set of embeddings."""
        data, method, seed = experiment
        shared = {} if method in BASELINES else {"embeddings.seed": 0}
        of_method = papers_settings_of(method, data) if self.papers_settings else METHODS[method]
        return of_method | shared | {"seed": seed} | dict(self.settings)

    def _result_path(self, experiment: Experiment) -> Path:
        return self.folder / "results" / f"{experiment.name}.json"

    def _record(self, experiment: Experiment, metrics: dict[str, Any], commit: str | None) -> None:
        chosen = self.chosen(experiment)
        if experiment.method in BASELINES:
            command = ["reproduce", "attnpath-2", "--seed", str(experiment.seed), *assignments(self.settings)]
        else:
            command = ["train", "--relation", "all", *assignments(chosen)]
        relations = metrics["relations"] if len(metrics["relations"]) <= _RELATIONS_KEPT else {}
        result = {
            "format": FORMAT,
            "command": shlex.join(["kgpath", *command, "--data", experiment.data]),
            "version": version("kgpath"),
            "commit": commit,
            "settings": chosen,
            "failed": metrics.get("failed", {}),
            "overall": _rounded(metrics["overall"]),
            "relations": {name: _rounded(rows, _BY_RELATION) for name, rows in relations.items()},
        }
        write_json(self._result_path(experiment), result)

    def _baseline(self, experiment: Experiment) -> dict[str, Any]:
        from kgpath.papers.baselines import baseline_metrics

        config = resolve(self.chosen(experiment))
        data = self.data(experiment.data)
        model = cast(ModelName, experiment.method)
        embedding = cached_embedding(model, data, config.embedding_settings, self.device or config.device)
        return baseline_metrics(embedding, data, config.evaluate_on)


def _other_settings(path: Path) -> InputError:
    return InputError(f"{path} was made with other settings. Repeat those, or choose another {argument('out')}.")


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
            git = partial(subprocess.check_output, cwd=root, text=True)
            commit = git(["git", "rev-parse", "--short", "HEAD"]).strip()
            is_edited = git(["git", "status", "--porcelain", "src"])
            return f"{commit}-dirty" if is_edited else commit
    return None
