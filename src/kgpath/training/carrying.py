"""Doing a run's stages from an earlier run's models. Whatever is left undone is then learned as in any training."""

from dataclasses import replace

from kgpath.config.plugins import NO_AGENT
from kgpath.members.change import Change
from kgpath.members.interface import PerRelation
from kgpath.members.linear.reasoner import LinearReasoner
from kgpath.stacking.stack import STACK
from kgpath.storage.relation_model import RelationModel
from kgpath.storage.stored_run import StoredRun
from kgpath.storage.stored_stack import CALIBRATION_FILE, POOLED_FILE
from kgpath.support.messages import progress
from kgpath.training.drift import REFRESH
from kgpath.training.shared import STAGE_PREFIX, Earlier, train_shared
from kgpath.training.trainer import Trainer, relation_stage

_KEPT_STAGE = "kept relations"


def carry_shared(old: StoredRun, trainer: Trainer, change: Change) -> None:
    """Fit the members from the old ones, and keep the pooled weights and probabilities unless they are stale."""
    if not trainer.stacks.members:
        return
    workspace = trainer.workspace
    if not change.is_all_stale and STAGE_PREFIX + STACK not in workspace.done:
        workspace.adopt(old.folder.read_files([POOLED_FILE, CALIBRATION_FILE]), {STAGE_PREFIX + STACK: None})
    earlier = Earlier(old.stacks.unweighted().members, change)
    train_shared(trainer.config, trainer.data, workspace, trainer.stacks, earlier)


def carry_relations(old: StoredRun, trainer: Trainer, relations: list[int], change: Change) -> list[int]:
    """Keep the weights and probabilities of those `relations` that are not stale. Return which."""
    workspace = trainer.workspace
    if not _can_keep_relations(trainer):
        return []
    if _KEPT_STAGE in workspace.done:
        return workspace.done[_KEPT_STAGE]
    fresh = [relation for relation in relations if not change.is_stale[relation]]
    kept = []
    with progress("counting", len(fresh)) as bar:
        for relation in fresh:
            model = old.folder.read_model(relation)
            if model.reasoner and model.calibration:
                is_recounted = change.is_refresh or change.by_relation[relation] >= REFRESH
                trainer.folder.write_model(_recounted(model, trainer) if is_recounted else model)
                kept.append(relation)
            bar.update()
    workspace.adopt({}, {_KEPT_STAGE: kept} | dict.fromkeys(map(relation_stage, kept)))
    return kept


def _can_keep_relations(trainer: Trainer) -> bool:
    """A policy is built on its graph and its embeddings, and a user's model of a relation may hold entities' ids."""
    members = trainer.stacks.unweighted().members
    adapted = {name for name, member in members.items() if isinstance(member, PerRelation)}
    return trainer.config.agent == NO_AGENT and adapted <= {"linear"}


def _recounted(model: RelationModel, trainer: Trainer) -> RelationModel:
    stack = trainer.stacks.adapted(model)
    linear = stack.members.get("linear")
    if isinstance(linear, LinearReasoner):
        stack.members["linear"] = linear.recounted(trainer.data.evidence(model.relation, "train"))
    return replace(model, reasoner=stack.to_arrays())
