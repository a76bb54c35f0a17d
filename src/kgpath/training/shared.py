"""The stage that all relations share: each member of the stack, and then the pooled weights and probabilities."""

import gc
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgpath.config.members import Member
from kgpath.config.settings import Config
from kgpath.graph.dataset import Dataset
from kgpath.graph.queries import Queries
from kgpath.members.change import Change
from kgpath.members.interface import Predictor
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import stable_hash
from kgpath.probability.calibrated import PooledCalibration
from kgpath.stacking.stack import STACK, Stack
from kgpath.storage.stored_stack import CALIBRATION_FILE, POOLED_FILE, StoredStack
from kgpath.storage.workspace import Workspace
from kgpath.support.errors import InputError
from kgpath.support.stored import Arrays

STAGE_PREFIX = "predictor "


class Earlier(NamedTuple):
    """The members of the run that is being updated, by name, and how its graph has changed."""

    members: Mapping[str, Predictor]
    change: Change


def train_shared(
    config: Config, dataset: Dataset, workspace: Workspace, stored: StoredStack, earlier: Earlier | None = None
) -> None:
    """Fit and store whatever the workspace lacks."""
    data = TrainingData.of(dataset, config.embedding_settings, config.seed, config.device, own_fit=config.own_fit)
    # The user's own come first, so that a fault in one costs no wait.
    for member in sorted(stored.members, key=lambda member: member.name not in config.predictors):
        if member.file and STAGE_PREFIX + member.name not in workspace.done:
            predictor = member.build()
            resumable = replace(data, checkpoint=workspace.checkpoint_path(member.name))
            if earlier is None:
                predictor.fit(resumable)
            else:
                predictor.fit_from(earlier.members[member.name], resumable, earlier.change)
            arrays = predictor.to_arrays()
            if member.name in config.predictors:
                _check(member, arrays, config, data)
            workspace.folder.write_arrays(member.file, arrays)
            workspace.finish_stage(STAGE_PREFIX + member.name)
    if STAGE_PREFIX + STACK not in workspace.done:
        stack = stored.unweighted()
        stack.fit(data)
        workspace.folder.write_arrays(POOLED_FILE, stack.to_arrays())
        tasks = data.sample_tasks(config.reasoner.pooled_relations)
        pooled = PooledCalibration.fit(stack, data.graph, tasks, stable_hash(data.seed, "calibration"))
        workspace.folder.write_arrays(CALIBRATION_FILE, pooled.to_arrays())
        workspace.finish_stage(STAGE_PREFIX + STACK)
    if dataset.is_large:
        del data
        gc.collect()  # its graphs take gigabytes, and the relations are about to build their own


def _check(member: Member, arrays: Arrays, config: Config, data: TrainingData) -> None:
    """Refuse a predictor that could not answer from its stored arrays."""
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
            raise InputError(
                f"{member.predictor} cannot store {name!r}. `to_arrays` must give NumPy arrays of numbers."
            )
    loaded = member.build()
    loaded.load_arrays(arrays)
    head, relation, _ = data.facts[:2].T
    try:
        Stack(config.reasoner, {member.name: loaded}).score_parts(data.graph, Queries.of(head, 2 * relation))
    except AttributeError as error:
        if error.obj is not loaded:
            raise
        raise InputError(
            f"{member.predictor} lacks `{error.name}` once it is stored and loaded. Keep what `fit` learns in "
            "attributes that are NumPy arrays, or define `to_arrays` and `load_arrays`."
        ) from error
