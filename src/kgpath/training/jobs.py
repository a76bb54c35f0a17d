"""A relation as a job for another process or machine. Whole files travel both ways, so no disk is shared."""

import tempfile
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.config.settings import Config
from kgpath.parallel.jobs import one_job
from kgpath.storage.relation_model import SHARED
from kgpath.storage.workspace import Workspace
from kgpath.support.arguments import as_flags
from kgpath.support.errors import InputError, WorkerError, WriteError
from kgpath.training.shared import STAGE_PREFIX
from kgpath.training.trainer import Trainer, policy_stage, relation_stage


class WorkerInputs(NamedTuple):
    """What a worker is sent once: the data and the models that relations share, as a run stores them."""

    version: str
    settings: dict[str, Any]
    shared: bool
    many: bool
    as_flags: bool
    files: dict[str, bytes]
    stages: dict[str, Any]

    @classmethod
    def of(cls, trainer: Trainer) -> "WorkerInputs":
        folder, done = trainer.folder, trainer.workspace.done
        folder.write_data(trainer.data)
        places = ("data/", "embeddings/", "predictors/", f"policies/{SHARED}.")
        common = [name for name in folder.checksums if name.startswith(places)]
        stages = {name: done[name] for name in done if name == policy_stage(SHARED) or name.startswith(STAGE_PREFIX)}
        settings = trainer.config.model_dump(mode="json")
        return cls(
            version("kgpath"), settings, trainer.shared, trainer.many, as_flags.get(), folder.read_files(common), stages
        )


class JobResult(NamedTuple):
    """What a job added to its workspace and had to say; or, with a `failure`, why it added nothing."""

    relation: int
    files: dict[str, bytes]
    stages: dict[str, Any]
    notices: list[str]
    failure: Exception | None = None

    @classmethod
    def failed(cls, relation: int, error: Exception) -> "JobResult":
        """The error is reduced to its text, since a plugin's own class may not survive the journey."""
        if isinstance(error, WriteError):
            error = WorkerError(f"On a worker: {error}")
        elif not isinstance(error, InputError):
            plain: Exception = RuntimeError(traceback.format_exception_only(error)[0].strip())
            plain.add_note("".join(traceback.format_exception(error)))
            error = plain
        return cls(relation, {}, {}, [], error)


class Worker:
    """A worker's own workspace, in a temporary folder under `home`. It is filled when the first job comes."""

    def __init__(self, inputs: WorkerInputs, home: str | None = None) -> None:
        self._inputs, self._scratch = inputs, tempfile.TemporaryDirectory(prefix="kgpath-", dir=home)
        self._trainer: Trainer | None = None

    def work(self, relation: int) -> JobResult:
        try:
            with one_job(self._inputs.version, self._inputs.as_flags) as notices:
                trainer = self._trainer = self._trainer or self._unpack()
                trainer.learn(relation)
                folder, done = trainer.folder, trainer.workspace.done
                # Not only what is new: a job is run again where its first result was lost.
                own = [name for name in folder.checksums if Path(name).stem == str(relation)]
                files = folder.read_files(own + [name for name in folder.checksums if self._is_new_embedding(name)])
        except Exception as error:
            return JobResult.failed(relation, error)
        return JobResult(relation, files, {relation_stage(relation): done[relation_stage(relation)]}, notices)

    def close(self) -> None:
        self._scratch.cleanup()

    def _is_new_embedding(self, name: str) -> bool:
        """A plugin may ask for one only once it is training, too late for the inputs."""
        return name.startswith("embeddings/") and name not in self._inputs.files

    def _unpack(self) -> Trainer:
        inputs = self._inputs
        workspace = Workspace(Path(tempfile.mkdtemp(dir=self._scratch.name), "run"), job="worker")
        workspace.adopt(inputs.files, inputs.stages)
        data = workspace.folder.read_data()
        inputs.files.update(dict.fromkeys(inputs.files, b""))  # they are on disk now
        return Trainer(Config.model_validate(inputs.settings), data, workspace, shared=inputs.shared, many=inputs.many)
