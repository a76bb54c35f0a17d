"""The learning in `kgpath update`: the models of a changed graph, from those of the run that it had."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kgpath.api.training import package_versions, scored, shares_policy, with_vectors
from kgpath.config.members import Member, carried_members, members_of
from kgpath.config.plugins import NO_AGENT
from kgpath.graph.dataset import Dataset
from kgpath.graph.steering import UNSTEERED
from kgpath.storage.manifest import DataOrigin, Manifest
from kgpath.storage.stored_run import StoredRun
from kgpath.storage.workspace import Workspace
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice
from kgpath.training.carrying import carry_relations, carry_shared
from kgpath.training.dispatch import learn_all
from kgpath.training.drift import Difference, Drift
from kgpath.training.forecasting import carry_forecaster, learn_to_forecast
from kgpath.training.trainer import Trainer, fitted_alone
from kgpath.training.validation_check import ValidationRanks

_MOST_CHANGE = 0.5
"""If a larger share of the facts has changed, the graph is more new than old: a simple majority."""


class Relearned(NamedTuple):
    """What the new run stores beside its models.

    Attributes:
        metrics: As `train` gives them. They have results only if the old run had.
        due: Why a full training is due, as a sentence, or "" if none is.
    """

    manifest: Manifest
    data: Dataset
    metrics: dict[str, Any]
    due: str


def relearn(
    old: StoredRun,
    data: Dataset,
    workspace: Workspace,
    *,
    full: bool = False,
    workers: int = 1,
    cluster: str | None = None,
) -> Relearned:
    """Write into the workspace, stage by stage, the models that the `old` run's settings give for the `data`.

    Args:
        data: Its relations have the ids that they had in the old run, and new ones follow them.
        full: Whether to train from nothing.
    """
    config = old.config
    difference = Difference(old.trained_on, data)
    relations = _relations(old, data)
    full = full or _needs_full_training(difference)
    members = _members(old, data, full)
    data = _prepared(old, data, members)

    trainer = Trainer(
        config,
        data,
        workspace,
        shared=shares_policy(config, data, old.manifest.all_relations),
        many=len(relations) > 1,
        relations=relations,
        is_scored="overall" in old.folder.read_metrics(),
        members=members,
    )
    fitted = fitted_alone(config, data, relations)
    due = ""
    drift = None if full else _carry(old, trainer, fitted, difference)
    failed = learn_all(trainer, fitted, workers=workers, cluster=cluster, can_resume=True)
    if drift is not None:
        drift.write(workspace.folder)
        due = _why_due(drift, ValidationRanks.of(trainer.stacks, trainer.data, relations))

    if data.is_split_by_time:
        learn_to_forecast(config, data, workspace)
    metrics = scored(trainer, relations) if trainer.is_scored else {}
    if failed:
        metrics["failed"] = failed
    changed = {
        "data": DataOrigin.of(data),
        "relations": relations,
        "members": members,
        "versions": package_versions(),
    }
    return Relearned(old.manifest.model_copy(update=changed), data, metrics, due)


def _members(old: StoredRun, data: Dataset, full: bool) -> list[Member]:
    """Those of the new run. Only a full training adds any."""
    kinds = data.entities.attributes.kinds
    if full:
        members = members_of(old.config, kinds)
    else:
        members = carried_members(old.manifest.members, kinds)
        had = {member.name for member in members_of(old.config, old.trained_on.entities.attributes.kinds)}
        for member in members_of(old.config, kinds):
            if member.name not in had:
                notice(
                    f"The run has no member for the entities' {member.name}. To gain one, add {argument('full', True)}."
                )
    if old.manifest.members and not members:
        raise InputError("The graph has lost the attributes that the run's reasoner reads. Train a new run on it.")
    return members


def _prepared(old: StoredRun, data: Dataset, members: list[Member]) -> Dataset:
    """As a graph to train on, with its texts encoded by the run's own model."""
    data = replace(data, steering=UNSTEERED, entities=replace(data.entities, trained_as=None))
    model = old.trained_on.entities.attributes.model or old.config.text.model
    text = old.config.text.model_copy(update={"model": model})
    uses_text = any(member.name == "text" for member in members)
    return with_vectors(data, old.config.model_copy(update={"text": text}), model_is_chosen=False, are_used=uses_text)


def _relations(old: StoredRun, data: Dataset) -> list[int]:
    """Those that the new run learns: all, or else the old run's, under whatever they were merged into."""
    if old.manifest.all_relations:
        return data.targets()
    vacated = data.relations.vacated
    relations = sorted({vacated.get(relation, 2 * relation) >> 1 for relation in old.manifest.relations})
    sizes = data.sizes(data.facts if data.protocol == "drawn" else data.train)
    lost = quoted(data.relations[relation] for relation in relations if not sizes[relation])
    if not sizes[relations].any():
        raise InputError(f"The run learns {lost}, of which no fact is left. Keep some, or train a new run.")
    if lost:
        notice(f"No fact is left of {lost}, so the run no longer answers for that.")
    return [relation for relation in relations if sizes[relation]]


def _needs_full_training(difference: Difference) -> bool:
    if difference.holds_out_learned_facts:
        notice("The run has learned from facts that are now held out, so it is trained from nothing.")
        return True
    if difference.share > _MOST_CHANGE:
        notice(f"{difference.share:.0%} of the facts have changed, so the run is trained from nothing.")
        return True
    return False


def _carry(old: StoredRun, trainer: Trainer, fitted: list[int], difference: Difference) -> Drift:
    """Do the stages that the old models can serve. Return the drift that is left once the others are done too."""
    drift = Drift.read(old.folder)
    if drift.as_trained is None:
        drift = replace(drift, as_trained=ValidationRanks.of(old.stacks, old.trained_on, old.manifest.relations))
    drift = drift.after(difference)
    # Runs of formats 1 and 2 have neither weights for thin relations nor probabilities.
    must_refit = not old.stacks.has_thin_weights
    must_refit |= len(trainer.stacks.members) != len(old.manifest.members)
    must_refit |= trainer.data.entities.attributes.numbers.keys() != old.trained_on.entities.attributes.numbers.keys()
    change = drift.change(difference, must_refit)
    if trainer.config.agent != NO_AGENT:
        notice("The run's agent is trained from nothing, which takes as long as it did before.")
    carry_shared(old, trainer, change)
    carry_forecaster(old.folder, trainer.workspace)
    kept = carry_relations(old, trainer, fitted, change)
    return drift.settled(change, refitted=np.setdiff1d(fitted, kept).astype(np.int64))


def _why_due(drift: Drift, now: ValidationRanks) -> str:
    if drift.as_trained is not None and now.is_clearly_below(drift.as_trained):
        return (
            f"The MRR on validation facts has fallen from {drift.as_trained.mrr:.3f} to {now.mrr:.3f} "
            "since the last full training."
        )
    if drift.total > _MOST_CHANGE:
        return f"The changes since the last full training add up to {drift.total:.0%} of the facts."
    return ""
