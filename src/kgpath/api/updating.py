"""`kgpath.update`."""

import inspect
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kgpath.answering.before_after import Reasoner, before_and_after
from kgpath.answering.confirming import confirmed
from kgpath.answering.decided import correction_after
from kgpath.api.failures import reasons
from kgpath.api.run import Run, is_temporary, stored_run
from kgpath.api.saving import copy_run
from kgpath.graph.dataset import Dataset
from kgpath.io.load import load
from kgpath.numerics.arrays import stable_hash
from kgpath.parallel import check_pool
from kgpath.storage.folder import RunFolder
from kgpath.storage.gains import GAINS_FILE, gains
from kgpath.storage.graph_change import GraphChange
from kgpath.storage.graph_index import open_data
from kgpath.storage.manifest import DataOrigin, Manifest
from kgpath.storage.next_graph import Changes, NextGraph, next_graph
from kgpath.storage.reviews import default_reviews
from kgpath.storage.stored_correction import CORRECTION_FILE
from kgpath.storage.stored_run import StoredRun
from kgpath.storage.stored_stack import StoredStack
from kgpath.storage.workspace import UPDATE, Workspace, check_destination, staged, tidy
from kgpath.support.arguments import argument
from kgpath.support.errors import FailedRelationsError, InputError
from kgpath.support.messages import collected_notices, notice

_READING = inspect.signature(load).parameters.keys() - {"data", "merge", "split_seed"}

_MOST_ASKED = 1000
"""The facts behind `confirmed`, and behind the metrics. They give a share with a standard error of at most 0.016."""

_ASKING_BUDGET = 30_000_000
"""The most of those facts times the graph's, since a larger graph's searches cost more. A round number."""

_FEWEST_ASKED = 300
_FEWEST_IF_UNSCORED = 100
"""Whatever the budget, for standard errors of 0.03 and 0.05. A run without metrics was made to be quick."""


def update(
    run: Run | str | Path,
    *,
    data: Any = None,
    add: Any = None,
    remove: Any = None,
    merge: Any = None,
    reviews: str | Path | None = None,
    out: str | Path | None = None,
    full: bool = False,
    overwrite: bool = False,
    trust: bool = False,
    workers: int = 1,
    cluster: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Bring a run up to date with its source and with the review page's decisions, and learn from what changed.

    Every fact keeps its side of the split. The run is replaced only once the new one is whole, and the same call
    resumes an update that was interrupted. A `Run` that is given goes on answering as before: open the folder again.

    Args:
        data: The graph as it is now, as for `load`. It is the run's source from then on. By default the source is
            read again.
        add: Facts to add, as for `Run.on`. They last, though the source lacks them. So too for `remove` and `merge`.
        reviews: The review page's file. By default it is the one beside the run, if there is one.
        out: A folder for the new run, which leaves the old one as it is.
        full: Whether to train from nothing, on the same split and with all decisions.
        overwrite: Whether the graph may lose most of its facts, and a run at `out` be replaced.
        trust: Whether a query or an endpoint that you have not given yourself may be used, and the run's own classes
            imported.
        options: Those of `load`, such as `columns`, in place of the ones that the run was read with.

    Returns:
        The `run`'s folder, whether it `changed`, and the `seconds`. The counts of its `facts`, of those `added` and
        `removed`, of `new_entities`, `new_relations` and `new_false` facts, of names that were `merged` or `parted`,
        and of new `decisions`. How many new facts the old run had `confirmed`, of those `asked`, which are a sample
        of the `askable`. The `metrics` before and after, or None. Why a full training is `due`, or "".
    """
    started = time.monotonic()
    old = _opened(run, trust, out)
    path = run.path if isinstance(run, Run) else Path(run).expanduser()
    destination = path if out is None else Path(out).expanduser()
    is_in_place = destination.resolve() == old.folder.path
    if not is_in_place:
        check_destination(destination, overwrite)
    check_pool(workers, cluster)
    if reviews is None and default_reviews(path).is_file():
        reviews = default_reviews(path)

    changes = Changes(data, add, remove, merge, Path(reviews) if reviews else None, _given(options))
    graph = next_graph(old, changes)
    change = GraphChange(old.trained_on, graph.data)
    if not overwrite:
        change.check_same_graph(graph.given, is_chosen=data is not None or old.trusted)
    report = {"run": str(destination), "changed": full or not change.is_empty, **change.counts()}
    report |= {"decisions": graph.decisions, "confirmed": 0, "asked": 0, "askable": 0, "metrics": None, "due": ""}
    if held_out := change.held_out(graph.given):
        notice(f"Of the facts that were added or accepted, the data holds {held_out:,} out, so those are no evidence.")
    if not report["changed"]:
        tidy(old.folder.path)
        if not is_in_place:
            copy_run(old, destination, overwrite)
        return report | {"due": _last_due(old), "seconds": time.monotonic() - started}

    old.require_trust("agent")
    old.require_trust("predictor")
    if is_in_place:
        check_destination(destination, overwrite=True)
        if isinstance(run, Run):
            stored_run(run).folder.hold()
    job = _job(old, graph.data, full)
    with staged(destination, job, overwrite, succeeds=old.folder if is_in_place else None) as workspace:
        if full or change.calls_for_learning:
            manifest, new = _learn(old, graph.data, workspace, report, full=full, workers=workers, cluster=cluster)
            with collected_notices():  # the old run's caveats are about to be out of date
                report |= confirmed(old, change.unforeseen(graph.listed), _most_asked(old))._asdict()
        else:
            manifest, new = _keep_models(old, graph.data, workspace.folder)
            report["due"] = _last_due(old)
        report["seconds"] = time.monotonic() - started
        _finish(old, graph._replace(data=new), manifest, report, workspace.folder)
    if new.is_large:
        open_data(RunFolder.open(destination)[0], old.config.reasoner, at_hand=replace(new))
    return report | {"seconds": time.monotonic() - started}


def _opened(run: Run | str | Path, trust: bool, out: str | Path | None) -> StoredRun:
    """The run as its folder has it now, which a `Run` that was opened earlier may not be."""
    if not isinstance(run, Run):
        return StoredRun(Path(run).expanduser(), trust)
    if stored_run(run).moved:
        raise InputError(f"Update the run itself, not run.on(...). Give its changes as {argument('add')} and the like.")
    if is_temporary(run) and out is None:
        raise InputError(f"This run is in a temporary folder. Save it first, or give {argument('out')}.")
    return StoredRun(run.path, trust or stored_run(run).trusted)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `load` that say anything."""
    if stray := options.keys() - _READING:
        raise TypeError(f"update() got an unexpected keyword argument {min(stray)!r}")
    is_unset = {
        name: value is None or (isinstance(value, bool | list | tuple) and not value) for name, value in options.items()
    }
    return {name: value for name, value in options.items() if not is_unset[name]}


def _last_due(run: StoredRun) -> str:
    updates = run.folder.read_updates()
    return updates[-1]["due"] if updates else ""


def _most_asked(run: StoredRun) -> int:
    fewest = _FEWEST_ASKED if "overall" in run.folder.read_metrics() else _FEWEST_IF_UNSCORED
    return min(max(_ASKING_BUDGET // len(run.trained_on.facts), fewest), _MOST_ASKED)


def _job(old: StoredRun, data: Dataset, full: bool) -> str:
    """What an interrupted update must share with this one to be resumed."""
    from kgpath.api.training import package_versions

    return f"{UPDATE}{stable_hash(sorted(old.folder.checksums.items()), data.fingerprint, full, package_versions()):x}"


def _learn(
    old: StoredRun, data: Dataset, workspace: Workspace, report: dict[str, Any], **how: Any
) -> tuple[Manifest, Dataset]:
    """Write the new models and their metrics. The `report` gains the comparison, and the verdict on a full training."""
    from kgpath.api.training_update import relearn

    started = time.monotonic()
    learned = relearn(old, data, workspace, **how)
    failed_before = {old.trained_on.relations[relation] for relation in old.failed}
    if failed := {name: why for name, why in learned.metrics.get("failed", {}).items() if name not in failed_before}:
        raise FailedRelationsError(f"{reasons(failed)}\nThe run in {old.folder.path} is left as it was.")
    folder = workspace.folder
    folder.write_metrics({"seconds": time.monotonic() - started, **learned.metrics})

    settings = old.config.reasoner
    stacks = StoredStack(folder, learned.manifest.members, settings)
    before = Reasoner(old.trained_on, old.stacks, old.model, old.relations, old.folder.read_metrics())
    after = Reasoner(
        settings.steer(learned.data), stacks, folder.read_model, learned.manifest.relations, learned.metrics
    )
    report |= {"metrics": before_and_after(before, after, old.config, _most_asked(old)), "due": learned.due}
    return learned.manifest, learned.data


def _keep_models(old: StoredRun, data: Dataset, folder: RunFolder) -> tuple[Manifest, Dataset]:
    """Copy the models and their metrics, for data that differs only in what nothing learns from."""
    models = [name for name in old.folder.checksums if not name.startswith(("data/", CORRECTION_FILE, GAINS_FILE))]
    folder.copy_files(old.folder, models)
    attributes = replace(data.entities.attributes, vectors=old.trained_on.entities.attributes.vectors)
    return old.manifest, replace(data, entities=replace(data.entities, trained_as=None, attributes=attributes))


def _finish(old: StoredRun, graph: NextGraph, manifest: Manifest, report: dict[str, Any], folder: RunFolder) -> None:
    """Write the rest of the new run, and last its manifest."""
    data = graph.data
    if correction := correction_after(old, data, graph.decided):
        folder.write_arrays(CORRECTION_FILE, correction.to_arrays())
    if len(gained := gains(old.folder, old.trained_on, data)):
        folder.write_arrays(GAINS_FILE, {"facts": gained})
    if data.is_large:
        data.release_graphs()  # writing the facts and their index needs that memory
    folder.write_data(data)
    entry = {"time": datetime.now(UTC).isoformat(timespec="seconds"), "data": data.name}
    entry |= {key: value for key, value in report.items() if key not in ("run", "changed")}
    folder.write_updates([*old.folder.read_updates(), entry])
    folder.write_manifest(manifest.model_copy(update={"data": DataOrigin.of(data)}))
