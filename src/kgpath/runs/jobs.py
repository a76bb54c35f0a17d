"""A relation as a job for another process or machine. Whole files travel both ways, so no disk is shared."""

import tempfile
import threading
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.runs.config import Config
from kgpath.runs.learning import Learner, policy_stage, relation_stage
from kgpath.runs.models import SHARED
from kgpath.runs.workspace import Workspace
from kgpath.support.errors import InputError, WorkerError, WriteError
from kgpath.support.messages import collected_notices
from kgpath.support.threads import one_at_a_time

# A Dask worker may have several threads, and torch has one random state for all of them.
_ONE_JOB = threading.Lock()


class Kit(NamedTuple):
    """What a worker is sent once: the data, the embeddings and any shared policy, as a run stores them."""

    version: str
    settings: dict[str, Any]
    shared: bool
    many: bool
    files: dict[str, bytes]
    stages: dict[str, Any]

    @classmethod
    def of(cls, learner: Learner) -> "Kit":
        folder, done = learner.folder, learner.workspace.done
        folder.write_data(learner.data)
        common = [name for name in folder.checksums if name.startswith(("data/", "embeddings/", f"policies/{SHARED}."))]
        stages = {name: result for name, result in done.items() if name == policy_stage(SHARED)}
        settings = learner.config.model_dump(mode="json")
        return cls(version("kgpath"), settings, learner.shared, learner.many, folder.read_files(common), stages)


class Outcome(NamedTuple):
    """What a job added to its workspace and had to say; or, with a `failure`, why it added nothing."""

    relation: int
    files: dict[str, bytes]
    stages: dict[str, Any]
    notices: list[str]
    failure: Exception | None = None

    @classmethod
    def failed(cls, relation: int, error: Exception) -> "Outcome":
        """The error is reduced to its text, since a plugin's own class may not survive the journey."""
        if isinstance(error, WriteError):
            error = WorkerError(f"On a worker: {error}")
        elif not isinstance(error, InputError):
            plain: Exception = RuntimeError(traceback.format_exception_only(error)[0].strip())
            plain.add_note("".join(traceback.format_exception(error)))
            error = plain
        return cls(relation, {}, {}, [], error)


class Station:
    """A worker's own workspace, unpacked from a kit when the first job comes, in a temporary folder under `home`."""

    def __init__(self, kit: Kit, home: str | None = None) -> None:
        self._kit, self._scratch = kit, tempfile.TemporaryDirectory(prefix="kgpath-", dir=home)
        self._learner: Learner | None = None

    def work(self, relation: int) -> Outcome:
        with _ONE_JOB, one_at_a_time(), collected_notices() as notices:
            try:
                learner = self._learner = self._learner or self._unpack()
                learner.learn(relation)
                folder, done = learner.folder, learner.workspace.done
                # Not only what is new: a job is run again where its first outcome was lost.
                own = [name for name in folder.checksums if Path(name).stem == str(relation)]
                files = folder.read_files(own + [name for name in folder.checksums if self._is_new_embedding(name)])
            except Exception as error:
                return Outcome.failed(relation, error)
            return Outcome(relation, files, {relation_stage(relation): done[relation_stage(relation)]}, notices)

    def close(self) -> None:
        self._scratch.cleanup()

    def _is_new_embedding(self, name: str) -> bool:
        """A plugin may ask for one only once it is training, too late for the kit."""
        return name.startswith("embeddings/") and name not in self._kit.files

    def _unpack(self) -> Learner:
        kit = self._kit
        if kit.version != (installed := version("kgpath")):
            raise WorkerError(f"A worker has kgpath {installed}. Install {kit.version} on every machine.")
        workspace = Workspace(Path(tempfile.mkdtemp(dir=self._scratch.name), "run"), job="worker")
        workspace.adopt(kit.files, kit.stages)
        data = workspace.folder.read_data()
        kit.files.update(dict.fromkeys(kit.files, b""))  # they are on disk now
        return Learner(Config.model_validate(kit.settings), data, workspace, shared=kit.shared, many=kit.many)
