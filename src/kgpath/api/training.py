"""`kgpath.train`."""

import platform
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.answering import caveats
from kgpath.api.failures import check_finished
from kgpath.api.run import Run, stored_run
from kgpath.config.members import can_follow, members_of
from kgpath.config.plugins import NO_AGENT, agent_class
from kgpath.config.resolution import chosen_settings, resolve
from kgpath.config.settings import Config
from kgpath.embeddings.text import encoded
from kgpath.graph.dataset import Dataset
from kgpath.graph.steering import UNSTEERED
from kgpath.io.assemble import prepared_for
from kgpath.io.load import load
from kgpath.parallel import check_pool
from kgpath.storage.folder import RunFolder
from kgpath.storage.graph_index import open_data
from kgpath.storage.layout import MANIFEST
from kgpath.storage.manifest import DataOrigin, Manifest
from kgpath.storage.workspace import Workspace, check_destination, staged
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import FailedRelationsError, InputError
from kgpath.support.messages import notice, progress
from kgpath.training.dispatch import learn_all
from kgpath.training.forecasting import forecast_results, learn_to_forecast
from kgpath.training.results import summarise
from kgpath.training.trainer import Trainer, fitted_alone

_PACKAGES = (
    "kgpath",
    "torch",
    "torch-geometric",
    "torch-scatter",
    "pykeen",
    "numpy",
    "numba",
    "scipy",
    "scikit-learn",
)

_ENOUGH_SCORED = 30
"""With fewer held-out facts, the standard error of an MRR is about 0.1 or more."""


class _Plan(NamedTuple):
    """What is to be trained, once all input is checked.

    Attributes:
        shares_policy: Whether one policy serves all relations.
        links_fingerprint: That of the graph as it was loaded, by which its unfinished run is found again.
    """

    config: Config
    data: Dataset
    manifest: Manifest
    shares_policy: bool
    links_fingerprint: str


def train(
    data: Any,
    relation: str | Sequence[str] | None = None,
    *,
    forecast: bool = False,
    agent: str | None = None,
    reward: str | None = None,
    predictor: str | Sequence[str] | None = None,
    without: str | Sequence[str] | None = None,
    avoid: str | Sequence[str] | None = None,
    through: str | Sequence[str] | None = None,
    follow: str | Sequence[str] | None = None,
    negatives: Any = None,
    text: Any = None,
    numbers: Any = None,
    merge: Any = None,
    constraints: str | Path | None = None,
    text_model: str | Path | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    workers: int = 1,
    cluster: str | None = None,
    _reuse: bool = False,
    _is_scored: bool = True,
) -> Run:
    """Train an agent and the reasoner, and score them on the held-out facts.

    Args:
        data: A `Dataset`, or anything that `load` takes.
        relation: A name, several, or "all". Without one, all are learned, and no agent unless one is named.
        forecast: Split dated facts by time, learn to forecast, and score the forecasts. The default `config` is then
            "forecast", whose reasoner for other questions is the instant one.
        agent: "attnpath" (the default for a relation), "deeppath", "minerva", "none" or `module:Class`.
        reward: "default", "divine", "gail" or `module:Class`.
        predictor: Further members for the reasoner's stack, each a `Predictor` or a PyKEEN model as `module:Class`.
        without: Members or sources of evidence to leave out, as for the setting `reasoner.without`.
        avoid: Relations that no walk uses. The one that is learned may be among them.
        through: Entity types. A walk passes only entities that have one of them.
        follow: Relation paths, written as "a -> b^-1". A walk is along one of them.
        negatives: Facts that are known to be false, as for `load`. So too the entities' `text` and `numbers`.
        merge: Pairs of entities, or of relations, that are one, as for `load`. So too the declared `constraints`.
        text_model: What encodes the texts: a sentence-transformers model's name or folder, or "ngrams".
        device: "auto" (the default), "cpu" or "cuda".
        config: A preset's name, or a YAML file.
        settings: Single settings by dotted key, such as `{"train.updates": 50}`.
        out: The run's folder. The same call resumes it if it is interrupted. Without one, the run lives in
            a temporary folder until `Run.save`.
        overwrite: Whether a finished run at `out` may be replaced.
        workers: How many local processes share the relations.
        cluster: The address of a Dask scheduler whose workers share them instead.

    Raises:
        RuntimeError: If some relations fail. The same call tries only those again. If they fail again, or there is
            no `out` to resume, the run is finished without them, and the error's `runs` holds it.
    """
    started = time.monotonic()
    forecast = forecast or (isinstance(data, Dataset) and data.is_split_by_time)
    chosen = chosen_settings(
        config or ("forecast" if forecast else None),
        settings,
        agent=agent,
        reward=reward,
        predictor=predictor,
        without=without,
        avoid=avoid,
        through=through,
        follow=follow,
        text_model=None if text_model is None else str(text_model),
        seed=seed,
        device=device,
    )
    if relation is None or forecast:
        chosen = {"agent": NO_AGENT} | chosen
    relation = "all" if relation is None else relation
    resolved = resolve(chosen)
    if forecast:
        _check_forecast(resolved)
    check_device(resolved)
    scratch = tempfile.TemporaryDirectory(prefix="kgpath-") if out is None else None
    destination = Path(scratch.name, "run") if scratch else Path(str(out)).expanduser()
    if not _reuse:
        check_destination(destination, overwrite)
    check_pool(workers, cluster)

    dataset = load(
        data, negatives=negatives, text=text, numbers=numbers, merge=merge, constraints=constraints, forecast=forecast
    )
    plan = _plan(dataset, listed(relation), chosen, resolved)
    if _reuse:
        if finished := _finished_run(destination, plan):
            notice(f"{destination} is trained already.")
            check_finished([finished])
            return finished
        check_destination(destination, overwrite)

    with staged(destination, plan.manifest.job, overwrite, plan.links_fingerprint) as workspace:
        metrics = _learn(plan, workspace, workers, cluster, can_resume=scratch is None, is_scored=_is_scored)
        if plan.data.is_large:
            plan.data.release_graphs()  # writing the facts and their index needs that memory
        workspace.folder.write_data(plan.data)
        workspace.folder.write_metrics({"seconds": time.monotonic() - started, **metrics})
        workspace.folder.write_manifest(plan.manifest)
    if plan.data.is_large:
        open_data(RunFolder.open(destination)[0], plan.config.reasoner, at_hand=replace(plan.data))
    run = Run(destination, trust=True, _scratch=scratch)
    caveats.warn(stored_run(run), plan.manifest.relations)
    check_finished([run])
    return run


def train_what_can_be(data: Dataset, **options: Any) -> Run:
    """The run that `train` finishes, even without some relations. The caller must look at `metrics["failed"]`."""
    try:
        return train(data, **options)
    except FailedRelationsError as error:
        return error.runs[0]


def check_device(config: Config) -> None:
    """Refuse a GPU that this machine lacks."""
    if config.device == "cuda":
        from kgpath.numerics.torch_tools import choose_device

        choose_device(config.device)


def _check_forecast(config: Config) -> None:
    """Refuse what a forecast would pass over."""
    unused = {"agent": config.agent != NO_AGENT, "predictor": config.predictor}
    unused |= {name: getattr(config.reasoner, name) for name in ("avoid", "through", "follow")}
    for name, is_given in unused.items():
        if is_given:
            raise InputError(
                f"A forecast cannot use {argument(name)}. Leave out that, or {argument('forecast', True)}."
            )


def _plan(data: Dataset, names: list[str], chosen: dict[str, Any], config: Config) -> _Plan:
    """For the relations of those `names`. `config` is what the settings that the user has `chosen` resolve to."""
    links_fingerprint = data.links_fingerprint
    data = replace(data, steering=UNSTEERED)
    config.reasoner.steer(data)  # a wrong name costs no work
    if data.entities.trained_as is not None:  # the data of `run.on(graph)` is now a graph to train on
        data = replace(data, entities=replace(data.entities, trained_as=None))

    learns_all = names == ["all"]
    if learns_all:
        relations = data.targets()
    else:
        relations = _named_relations(data, names)
        data = prepared_for(data, relations)

    _check_thin(config, data, relations)
    is_policy_shared = shares_policy(config, data, learns_all)
    if is_policy_shared:
        config = resolve(chosen, shared_on=data.training_graph)

    members = members_of(config, data.entities.attributes.kinds)
    if config.reasoner.enabled and config.reasoner.follow and not can_follow(members):
        raise InputError(
            f"{argument('follow')} needs the linear member, which these settings leave out. "
            f"Choose a preset that has it, such as {argument('config', 'quick')}."
        )
    if config.reasoner.enabled and not members:
        raise InputError("reasoner.without leaves the reasoner no member. Keep one, or set reasoner.enabled=false.")
    uses_text = any(member.name == "text" for member in members)
    data = with_vectors(data, config, model_is_chosen="text.model" in chosen, are_used=uses_text)

    manifest = Manifest(
        settings=config.model_dump(mode="json"),
        chosen_settings=sorted(chosen),
        data=DataOrigin.of(data),
        relations=relations,
        all_relations=learns_all,
        members=members,
        versions=package_versions(),
    )
    return _Plan(config, data, manifest, is_policy_shared, links_fingerprint)


def shares_policy(config: Config, data: Dataset, learns_all: bool) -> bool:
    """Whether one policy serves all relations."""
    walks_blind = config.agent != NO_AGENT and not agent_class(config.agent).sees_target
    return learns_all and walks_blind and data.protocol == "standard"


def _finished_run(folder: Path, plan: _Plan) -> Run | None:
    """The run in the folder, if it has the same data and settings."""
    if not (folder / MANIFEST).is_file():
        return None
    run = Run(folder, trust=True)
    is_same = stored_run(run).manifest.job == plan.manifest.job and run.data.constraints == plan.data.constraints
    return run if is_same else None


def _learn(
    plan: _Plan, workspace: Workspace, workers: int, cluster: str | None, *, can_resume: bool, is_scored: bool
) -> dict[str, Any]:
    """Train the relations, and return the run's metrics: those that `failed`, and if it `is_scored` its results."""
    relations = plan.manifest.relations
    fitted = fitted_alone(plan.config, plan.data, relations)
    many = len(relations) > 1
    trainer = Trainer(
        plan.config,
        plan.data,
        workspace,
        shared=plan.shares_policy,
        many=many,
        relations=relations,
        is_scored=is_scored,
    )
    failed = learn_all(trainer, fitted, workers=workers, cluster=cluster, can_resume=can_resume)
    if plan.data.is_split_by_time:
        learn_to_forecast(plan.config, plan.data, workspace)
    metrics = scored(trainer, relations) if is_scored else {}
    if failed:
        metrics["failed"] = failed
    return metrics


def scored(trainer: Trainer, relations: list[int]) -> dict[str, Any]:
    """The results of the relations, which are learned."""
    if trainer.data.is_split_by_time:
        return forecast_results(trainer.config, trainer.data, trainer.folder, relations)
    results = {}
    with progress("scoring", len(relations)) as bar:
        for relation in relations:
            results[trainer.data.relations[relation]] = trainer.results(relation)
            bar.update()
    split = trainer.config.evaluate_on
    count = sum(rows["chance"].queries for rows in results.values() if rows)
    if not any(results.values()):
        notice(f"There are no {split} facts to score this run on, so it has no metrics.")
    elif count < _ENOUGH_SCORED:
        notice(f"The metrics are rough, since the number of {split} facts is only {count}.")
    relation_mrr = trainer.evaluator.relation_mrr(map(trainer.folder.read_model, relations))
    return summarise(results, relation_mrr)


def with_vectors(data: Dataset, config: Config, model_is_chosen: bool, are_used: bool) -> Dataset:
    """Every text is encoded now, and by itself, so that the run can answer without the model."""
    attributes = data.entities.attributes
    if model_is_chosen and attributes.texts is None:
        notice(f"The entities have no text, so the text model is not used. Give some with {argument('text')}.")
    if are_used and attributes.texts and not any(attributes.texts[at] for at in data.training_graph.connected):
        raise InputError(
            f"No entity that has a text has a fact. Name them as the graph does, such as {data.entities.keys[0]!r}."
        )
    if are_used:
        attributes = encoded(data.entities.to_encode, config.text.model, config.device)
    elif attributes.vectors is not None:
        attributes = replace(attributes, vectors=None, model="")
    return replace(data, entities=replace(data.entities, attributes=attributes))


def _named_relations(data: Dataset, names: list[str]) -> list[int]:
    if not names:
        raise InputError('No relation was given. Name one, or say "all".')
    left_out = {name.casefold() for name in data.read_with.get("leave_out", ())}
    for name in names:
        if name.casefold() in left_out and name not in data.relations.ids:
            raise InputError(
                f"{name!r} is left out of the data, so it cannot be learned. Drop it from {argument('leave_out')}. "
                f"To keep it out of the walks alone, give it as {argument('avoid')}."
            )
    return sorted({data.relations.find_directed(name) >> 1 for name in names})


def _check_thin(config: Config, data: Dataset, relations: list[int]) -> None:
    """Say which relations get no agent, and refuse a run that would then hold nothing."""
    thin = len(relations) - len(fitted_alone(config, data, relations))
    if config.agent == NO_AGENT or not thin:
        return
    needed = f"An agent needs {config.own_fit} training facts of a relation (the setting own_fit)"
    if thin == len(relations) and not config.reasoner.enabled:
        raise InputError(f"{needed}. Add facts, or set reasoner.enabled=true: the reasoner needs only one.")
    if data.protocol != "standard":
        notice(f"{needed}, so {thin:,} of the {len(relations):,} get none.")


def package_versions() -> dict[str, str]:
    """Those of Python and of the packages that a result may depend on."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
