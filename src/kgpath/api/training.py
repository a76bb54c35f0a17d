"""`kgpath.pretrain` and `kgpath.train`."""

import platform
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgpath.answering import caveats
from kgpath.api.failures import check_finished
from kgpath.api.run import Run, stored_run
from kgpath.config.members import members_of
from kgpath.config.plugins import NO_AGENT, agent_class
from kgpath.config.resolution import chosen_settings, resolve
from kgpath.config.settings import Config
from kgpath.embeddings.cache import cache_path, cached_embedding
from kgpath.embeddings.settings import MODEL_NAMES
from kgpath.embeddings.text import encoded
from kgpath.graph.dataset import Dataset
from kgpath.graph.splits import MIN_FACTS
from kgpath.graph.steering import UNSTEERED
from kgpath.io.assemble import prepared_for
from kgpath.io.load import load
from kgpath.storage.folder import MANIFEST, RunFolder
from kgpath.storage.graph_index import open_data
from kgpath.storage.manifest import DataOrigin, Manifest
from kgpath.storage.workspace import check_destination, staged
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import FailedRelationsError, InputError
from kgpath.support.messages import notice
from kgpath.training.dispatch import RelationPool, learn_all, opened_pool
from kgpath.training.results import summarise
from kgpath.training.trainer import Trainer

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


def pretrain(
    data: Any = None,
    models: str | Sequence[str] = MODEL_NAMES[:3],
    *,
    seed: int | None = None,
    device: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Train and cache embeddings, and return each model's validation MRR, training time and file.

    `models` are among "transe", "transd", "conve", "transh", "transr" and "complex". The other arguments are `train`'s.
    """
    names = [name.lower() for name in ([models] if isinstance(models, str) else models)]
    for name in set(names) - set(MODEL_NAMES):
        raise InputError(f"Unknown model {name!r}. Choose among {', '.join(MODEL_NAMES)}.")
    resolved = _checked(resolve(chosen_settings(config, settings, seed=seed, device=device)))
    dataset = load(data)
    from kgpath.embeddings.training import validation_mrr

    rows = []
    for model in (model for model in MODEL_NAMES if model in names):
        embedding = cached_embedding(model, dataset, resolved.embedding_settings, resolved.device)
        path = cache_path(model, dataset, resolved.embedding_settings, resolved.device)
        rows.append((model, validation_mrr(embedding, dataset), embedding.seconds, str(path)))
    return pd.DataFrame(rows, columns=["model", "valid_tail_mrr", "seconds", "path"])


def train(
    data: Any,
    relation: str | Sequence[str] | None = None,
    *,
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
) -> Run:
    """Train an agent and the reasoner, and score them on the held-out facts.

    Args:
        data: A `Dataset`, or anything that `load` takes.
        relation: A name, several, or "all". Without one, all are learned, and no agent unless one is named.
        agent: "attnpath" (the default for a relation), "deeppath", "minerva", "none" or `module:Class`.
        reward: "default", "divine", "gail" or `module:Class`.
        predictor: Further members for the reasoner's stack, each a `Predictor` or a PyKEEN model as `module:Class`.
        without: Members or sources of evidence to leave out, as for the setting `reasoner.without`.
        avoid: Relations that no walk uses. The one that is learned may be among them.
        through: Entity types. A walk passes only entities that have one of them.
        follow: Relation paths, written as "a -> b^-1". A walk is along one of them.
        negatives: Facts that are known to be false, as for `load`. So too the entities' `text` and `numbers`.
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
    named = {"agent": agent, "reward": reward, "predictor": predictor, "without": without}
    named |= {
        "avoid": avoid,
        "through": through,
        "follow": follow,
        "text_model": None if text_model is None else str(text_model),
    }
    chosen = chosen_settings(config, settings, **named, seed=seed, device=device)
    if relation is None:
        relation, chosen = "all", {"agent": NO_AGENT} | chosen
    resolved = _checked(resolve(chosen))
    scratch = tempfile.TemporaryDirectory(prefix="kgpath-") if out is None else None
    destination = Path(scratch.name, "run") if scratch else Path(str(out)).expanduser()
    if not _reuse:
        check_destination(destination, overwrite)

    dataset = load(data, negatives=negatives, text=text, numbers=numbers)
    graph = dataset.links_fingerprint
    dataset = replace(dataset, steering=UNSTEERED)
    resolved.reasoner.steer(dataset)  # a wrong name costs no work
    if dataset.entities.trained_as is not None:  # the data of `run.on(graph)` is now a graph to train on
        dataset = replace(dataset, entities=replace(dataset.entities, trained_as=None))
    names = listed(relation)
    everything = names == ["all"]
    relations = _all_relations(dataset) if everything else _named_relations(dataset, names)
    if not everything:
        dataset = prepared_for(dataset, relations)
    blind = resolved.agent != NO_AGENT and not agent_class(resolved.agent).sees_target
    if shared := everything and blind and dataset.protocol == "standard":
        resolved = resolve(chosen, shared_on=dataset.training_graph)
    members = members_of(resolved, dataset.entities.attributes.kinds)
    if resolved.reasoner.enabled and not members:
        raise InputError("reasoner.without leaves the reasoner no member. Keep one, or set reasoner.enabled=false.")
    dataset = _with_vectors(dataset, resolved, "text.model" in chosen, any(one.name == "text" for one in members))

    manifest = Manifest(
        settings=resolved.model_dump(mode="json"),
        chosen_settings=sorted(chosen),
        data=DataOrigin(
            name=dataset.name,
            fingerprint=dataset.fingerprint,
            read_with=dataset.read_with,
            split_seed=dataset.seed,
            files=list(dataset.files),
        ),
        relations=relations,
        all_relations=everything,
        members=members,
        versions=_versions(),
    )
    if _reuse:
        if (destination / MANIFEST).is_file() and stored_run(
            run := Run(destination, trust=True)
        ).manifest.job == manifest.job:
            notice(f"{destination} is trained already.")
            check_finished([run])
            return run
        check_destination(destination, overwrite)
    if len(relations) == 1 and cluster is None:
        workers = min(workers, 1)  # a worker would gain nothing, and keep no checkpoint
    with opened_pool(workers, cluster) as pool, staged(destination, manifest.job, overwrite, graph) as workspace:
        trainer = Trainer(resolved, dataset, workspace, shared=shared, many=len(relations) > 1)
        metrics = _learn(trainer, relations, pool, can_resume=scratch is None)
        del trainer  # it holds graphs too
        if dataset.is_large:
            dataset.release_graphs()  # writing the facts and their index needs that memory
        workspace.folder.write_data(dataset)
        workspace.folder.write_metrics({"seconds": time.monotonic() - started, **metrics})
        workspace.folder.write_manifest(manifest)
    if dataset.is_large:
        open_data(RunFolder.open(destination)[0], resolved.reasoner, at_hand=replace(dataset))
    run = Run(destination, trust=True, _scratch=scratch)
    caveats.warn(stored_run(run), relations)
    check_finished([run])
    return run


def train_what_can_be(data: Dataset, **options: Any) -> Run:
    """The run that `train` finishes, even without some relations. The caller must look at `metrics["failed"]`."""
    try:
        return train(data, **options)
    except FailedRelationsError as error:
        return error.runs[0]


def _learn(trainer: Trainer, relations: list[int], pool: RelationPool | None, can_resume: bool) -> dict[str, Any]:
    """Train the relations, and return the run's metrics."""
    failed = learn_all(trainer, relations, pool, can_resume)
    results = {trainer.data.relations[one]: trainer.results(one) for one in relations}
    if not any(results.values()):
        notice(f"There are no {trainer.config.evaluate_on} facts to score this run on, so it has no metrics.")
    relation_mrr = trainer.evaluator.relation_mrr(map(trainer.workspace.folder.read_model, relations))
    return summarise(results, relation_mrr) | ({"failed": failed} if failed else {})


def _checked(config: Config) -> Config:
    if config.device == "cuda":
        from kgpath.numerics.torch_tools import choose_device

        choose_device(config.device)
    return config


def _with_vectors(data: Dataset, config: Config, model_is_chosen: bool, are_used: bool) -> Dataset:
    """Every text is encoded now, and by itself, so that the run can answer without the model."""
    attributes = data.entities.attributes
    if model_is_chosen and attributes.texts is None:
        notice(f"The entities have no text, so the text model is not used. Give some with {argument('text')}.")
    if are_used and attributes.texts and not any(attributes.texts[one] for one in data.training_graph.connected):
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
    for name in (name for name in names if name.casefold() in left_out and name not in data.relations.ids):
        raise InputError(
            f"{name!r} is left out of the data, so it cannot be learned. Drop it from {argument('leave_out')}. "
            f"To keep it out of the walks alone, give it as {argument('avoid')}."
        )
    return sorted({data.relations.find(name) for name in names})


def _all_relations(data: Dataset) -> list[int]:
    """Those that can be learned, and those whose test facts must count though they cannot."""
    relations = data.targets()
    if not relations:
        raise InputError(f"No relation of {data.name} has the {MIN_FACTS} facts needed to learn it. Add facts.")
    if data.protocol == "drawn" and (small := len(data.relations) - len(relations)):
        notice(f"Relations with fewer than {MIN_FACTS} facts serve as evidence only: there are {small}.")
    return np.union1d(relations, data.test[:, 1]).tolist()


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
