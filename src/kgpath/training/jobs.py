"""A relation as a job for another process or machine. Whole files travel both ways, so no disk is shared."""

import traceback
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.config.settings import Config
from kgpath.parallel.pool import Unpack
from kgpath.storage.relation_model import SHARED
from kgpath.storage.workspace import Workspace
from kgpath.support.errors import InputError, WorkerError, WriteError
from kgpath.support.messages import collected_notices
from kgpath.training.shared import STAGE_PREFIX
from kgpath.training.trainer import Trainer, policy_stage, relation_stage

_SHARED_FILES = ("data/", "embeddings/", "predictors/", f"policies/{SHARED}.")


class LearnedRelation(NamedTuple):
    """What a job added to its worker's workspace, and what it had to say."""

    files: dict[str, bytes]
    stages: dict[str, Any]
    notices: list[str]


def pack_trainer(trainer: Trainer) -> Unpack[Trainer]:
    """A worker is sent the settings, the data and the models that relations share, as a run stores them."""
    folder = trainer.folder
    folder.write_data(trainer.data)
    files = folder.read_files([name for name in folder.checksums if name.startswith(_SHARED_FILES)])
    stages = {
        name: stage
        for name, stage in trainer.workspace.done.items()
        if name == policy_stage(SHARED) or name.startswith(STAGE_PREFIX)
    }
    settings = trainer.config.model_dump(mode="json")
    options = {
        "shared": trainer.shared,
        "many": trainer.many,
        "relations": trainer.relations,
        "is_scored": trainer.is_scored,
        "members": trainer.stacks.members,
    }
    return partial(_unpack_trainer, settings, files, stages, options)


def _unpack_trainer(
    settings: dict[str, Any], files: dict[str, bytes], stages: dict[str, Any], options: dict[str, Any], home: Path
) -> Trainer:
    workspace = Workspace(home / "run", job="worker")
    workspace.adopt(files, stages)
    return Trainer(Config.model_validate(settings), workspace.folder.read_data(), workspace, **options)


def learn_relation(relation: int, senders_files: Collection[str], trainer: Trainer) -> LearnedRelation | Exception:
    """The job. It gives the relation's files, or else why it failed."""
    folder = trainer.folder
    try:
        with collected_notices() as notices:
            trainer.learn(relation)
        # Not only what is new: a job is run again where its first result was lost.
        names = [name for name in folder.checksums if Path(name).stem == str(relation)]
        # A plugin may ask for an embedding only once it is training, too late for the sender to make it.
        names += [name for name in folder.checksums if name.startswith("embeddings/") and name not in senders_files]
        files = folder.read_files(names)
    except Exception as error:
        return portable(error)
    stage = relation_stage(relation)
    return LearnedRelation(files, {stage: trainer.workspace.done[stage]}, notices)


def portable(error: Exception) -> Exception:
    """An error that pickles, which one of a plugin's classes may not. A fault keeps its traceback as a note."""
    if isinstance(error, WriteError):
        return WorkerError(f"On a worker: {error}")
    if isinstance(error, InputError):
        return error
    fault = RuntimeError(traceback.format_exception_only(error)[0].strip())
    fault.add_note("".join(traceback.format_exception(error)))
    return fault
