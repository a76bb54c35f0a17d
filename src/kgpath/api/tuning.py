"""`kgpath.tune`: a search for settings, by Optuna, on validation facts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml

from kgpath.api.failures import reasons
from kgpath.api.training import train_what_can_be
from kgpath.api.training_jobs import TrainingJob, training_cluster
from kgpath.config.plugins import NO_AGENT
from kgpath.config.resolution import chosen_settings, flattened, resolve
from kgpath.config.search_space import SearchRange, search_space
from kgpath.graph.dataset import Dataset
from kgpath.io.load import load
from kgpath.numerics.arrays import stable_hash
from kgpath.parallel import check_workers
from kgpath.parallel.pool import Pool
from kgpath.storage.outputs import check_output
from kgpath.support.arguments import argument, listed
from kgpath.support.cache import checksum, recall, remember
from kgpath.support.errors import FailedRelationsError, InputError
from kgpath.support.files import write_bytes, writing
from kgpath.support.messages import collected_notices, notice
from kgpath.support.stored import FORMAT, check_format

if TYPE_CHECKING:
    import optuna

_HEADING = "# Written by kgpath tune"

_RANDOM_TRIALS = 6
"""Those that are drawn at random before TPE takes over. It is below Optuna's 10, for short searches, and not tuned."""


def tune(
    data: Any,
    relation: str | Sequence[str] | None = None,
    *,
    trials: int = 20,
    out: str | Path,
    agent: str | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int = 1,
    cluster: str | None = None,
) -> pd.DataFrame:
    """Write the best settings so far to the YAML file `out`, for `config`. Return every trial, best first.

    The reasoner is tuned, or the `agent` if one is named. The first trial has the settings as they are, and those
    given in `settings` stay fixed. Trials are kept beside `out`, so the same call resumes, and more `trials` go on.
    On a `cluster`, as many trials run at once as it has workers. The other arguments are `train`'s.
    """
    path = Path(out).expanduser()
    dataset = load(data)
    _check(path, trials, [*dataset.files, config])
    chosen = {"agent": NO_AGENT} | chosen_settings(config, settings, agent=agent, seed=seed, device=device)
    row = "reasoner" if chosen["agent"] == NO_AGENT else "agent"
    metric = "link_map" if row == "agent" or dataset.protocol == "tasks" else "mrr"
    fixed = chosen | {"evaluate_on": "valid"}
    if row == "agent":
        fixed["reasoner.enabled"] = False
    base = resolve(fixed)
    current = flattened(base.model_dump())
    space = {key: span for key, span in search_space(base).items() if key not in flattened(settings or {})}
    if not space:
        raise InputError("Every setting that could be tuned is fixed. Leave one free.")
    job = repr((dataset.fingerprint, sorted(listed(relation)), base.model_dump(exclude={"device"}), list(space)))

    with _pool(dataset, workers, cluster) as pool:
        study = _study(path.with_name(f"{path.name}.trials"), stable_hash(job))
        while len(_finished(study)) < trials:
            done = _finished(study)
            start, stop = _round(study, pool.size if pool else 1)
            drawn = _drawn(done[:start], min(stop, trials), space, current, base.seed)[len(done) :]
            jobs = [TrainingJob({"relation": relation, "settings": fixed | trial.params}) for trial in drawn]
            results = _metrics_of(jobs, pool, dataset, workers)
            for trial, metrics in zip(drawn, results, strict=True):
                _check_scored(metrics, row, trial.number + 1, dataset)
                value = metrics["overall"][row][metric]
                _record(study, trial, metric, value)
                notice(f"Trial {trial.number + 1} of {trials}: {metric} {value:.4f}, best {study.best_value:.4f}.")
                _write(path, study, chosen)
    _write(path, study, chosen)
    lines = [{"trial": at + 1, metric: trial.value, **trial.params} for at, trial in enumerate(_finished(study))]
    return pd.DataFrame(lines).sort_values(metric, ascending=False, kind="stable", ignore_index=True)


def _pool(data: Dataset, workers: int, cluster: str | None) -> AbstractContextManager[Pool[Dataset] | None]:
    """Without a cluster there is none: trials run one at a time, and `workers` share each one's relations."""
    check_workers(workers, cluster)
    return training_cluster(cluster, data) if cluster else nullcontext()


def _metrics_of(jobs: list[Any], pool: Pool[Dataset] | None, data: Dataset, workers: int) -> Iterator[dict[str, Any]]:
    """Those of each trial, in order."""
    if pool:
        yield from pool.in_order(jobs)
        return
    for job in jobs:
        with collected_notices():
            run = train_what_can_be(data, **job.arguments, workers=workers)
        yield run.metrics


def _check_scored(metrics: dict[str, Any], row: str, trial: int, data: Dataset) -> None:
    if failed := metrics.get("failed"):
        raise FailedRelationsError(
            f"{reasons(failed)}\nSo trial {trial} has no score. Mend the cause and repeat the command, "
            f"or choose other relations with {argument('relation')} and another {argument('out')}."
        )
    if row not in metrics["overall"]:
        raise InputError(f"{data.name} has no validation facts of these relations to tune on. Add facts.")


def _check(path: Path, trials: int, inputs: list[Any]) -> None:
    if trials < 1:
        raise InputError(f"Cannot run {trials} trials. Ask for 1 or more.")
    if path.suffix.lower() not in (".yaml", ".yml") or path.is_dir():
        raise InputError(f"Cannot write settings to {path}. Give the name of a file that ends in .yaml.")
    check_output(path, inputs)
    if path.exists() and not path.read_bytes().startswith(_HEADING.encode()):
        raise InputError(f"{path} was not written by tune, and would be lost. Choose another {argument('out')}.")
    if path.exists() and recall("tuned", path) not in ("", checksum(path)):
        raise InputError(f"{path} was changed after tune wrote it, and would be lost. Rename it, and tune goes on.")


def _study(journal: Path, job: int) -> "optuna.Study":
    try:
        import optuna
        from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
    except ImportError:
        raise InputError("Tuning needs Optuna. Install kgpath with its `tune` extra.") from None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with writing(journal):
        journal.parent.mkdir(parents=True, exist_ok=True)
        storage = optuna.storages.JournalStorage(JournalFileBackend(str(journal), JournalFileOpenLock(str(journal))))
        study = optuna.create_study(study_name="kgpath", storage=storage, direction="maximize", load_if_exists=True)
    if not _finished(study):
        study.set_user_attr("made", {"format": FORMAT, "job": job})
    check_format(study.user_attrs["made"]["format"], journal)
    if study.user_attrs["made"]["job"] != job:
        raise InputError(
            f"{journal} holds trials on other data or settings. Choose another {argument('out')}, or delete it."
        )
    return study


def _round(study: "optuna.Study", workers: int) -> tuple[int, int]:
    """The range of trials that are drawn together. One that was begun is finished first, with any number of workers."""
    done = len(_finished(study))
    start, stop = study.user_attrs.get("round", (0, 0))
    if start <= done < stop:
        return start, stop
    study.set_user_attr("round", (done, done + workers))
    return done, done + workers


def _drawn(
    earlier: list["optuna.trial.FrozenTrial"],
    stop: int,
    space: dict[str, SearchRange],
    current: dict[str, Any],
    seed: int,
) -> list["optuna.trial.FrozenTrial"]:
    """The `earlier` trials, and new ones up to `stop`.

    They are drawn in a study of their own, each seeded by its number, so that no interruption leaves a trace in them.
    """
    import optuna

    study = optuna.create_study(direction="maximize")
    study.add_trials(earlier)
    if not earlier:
        study.enqueue_trial({key: current[key] for key in space})
    for number in range(len(earlier), stop):
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, seed=stable_hash(seed, number) % 2**32
        )
        trial = study.ask()
        for key, span in space.items():
            span.draw(trial, key, current[key])
    return study.trials


def _record(study: "optuna.Study", trial: "optuna.trial.FrozenTrial", metric: str, value: float) -> None:
    """In one write, so that the journal holds only finished trials."""
    from optuna import create_trial

    study.add_trial(
        create_trial(params=trial.params, distributions=trial.distributions, value=value, user_attrs={"metric": metric})
    )


def _finished(study: "optuna.Study") -> list["optuna.trial.FrozenTrial"]:
    return [trial for trial in study.get_trials(deepcopy=False) if trial.value is not None]


def _write(path: Path, study: "optuna.Study", chosen: dict[str, Any]) -> None:
    best = study.best_trial
    trials = _finished(study)
    heading = (
        f"{_HEADING}, format {FORMAT}.\n# The best of {len(trials)} trials has validation {best.user_attrs['metric']} "
        f"{best.value:.4f}. The settings that it started from have {trials[0].value:.4f}.\n"
    )
    # The seed, the device and whether there is an agent are for the command that uses the file to say.
    kept = {
        key: value
        for key, value in chosen.items()
        if key not in ("seed", "device", "evaluate_on") and (key, value) != ("agent", NO_AGENT)
    }
    write_bytes(path, (heading + yaml.safe_dump(kept | best.params, allow_unicode=True)).encode())
    remember("tuned", path, checksum(path))
