"""Where a run grows until it is whole, so that an interrupted one resumes and a finished one is never harmed."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kgpath.storage.folder import RunFolder
from kgpath.storage.layout import JOURNAL, MANIFEST, REPLACED, finish_swap, set_aside, sort_files
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import write_bytes, writing
from kgpath.support.messages import notice
from kgpath.support.stored import FORMAT

UPDATE = "update "
"""Begins the job of an update. Its work is short, and stale once the source has changed again, so none is guarded."""


def check_destination(out: Path, overwrite: bool, option: str = "out") -> None:
    """Refuse a destination that holds anything but a run that may be replaced. The `option` names it."""
    another = f"another {argument(option)}"
    with writing(out):
        finish_swap(out)
        run_files, foreign = sort_files(out)
        # Told by its files and not by its manifest, so that a damaged run can be replaced.
        is_run = any(file.endswith(".safetensors") for file in run_files)
        if out.is_file() or ((run_files or foreign) and not is_run):
            raise InputError(f"{out} exists and is not a run, so it will not be replaced. Choose {another}.")
        if is_run and not overwrite:
            for old in set_aside(out):
                notice(f"{old} is left from a run that was replaced. You may delete it.")
            remedy = f"Add {argument('overwrite', True)}" if option == "out" else "Give that in place of the graph"
            raise InputError(f"{out} already holds a finished run. {remedy}, or choose {another}.")
        if foreign:
            raise InputError(f"{out} also holds {foreign[0]}, which would be lost. Move it, or choose {another}.")
        if Path.cwd().is_relative_to(out.resolve()):
            raise InputError(f"A run cannot replace the working folder. Choose {another}, such as {out / 'run'}.")


def numbered(out: Path) -> Iterator[Path]:
    """`out`, `out-2`, `out-3` and so on."""
    return (out if number == 1 else out.with_name(f"{out.name}-{number}") for number in count(1))


def partial_of(out: Path) -> Path:
    """Where the run `out` grows."""
    return out.with_name(f"{out.name}.partial")


def unfinished_graph(out: Path) -> str | None:
    """The `graph` of the workspace in which the run `out` grows, if that can be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return _read_journal(partial_of(out) / JOURNAL)["graph"]
    return None


def _read_journal(path: Path) -> dict[str, Any]:
    """Its first line, with the files and stages of the later ones. A line that was cut short has no end."""
    first, *later = path.read_bytes().split(b"\n")
    journal = json.loads(first)
    for entry in map(json.loads, later[:-1]):
        journal["files"] |= entry["files"]
        journal["done"] |= entry["done"]
    return journal


class Workspace:
    """The folder `OUT.partial`, with a journal that gains a line for each stage that is done.

    Attributes:
        job: A fingerprint of the work, which only the same work may resume.
        graph: A fingerprint of the data as it was loaded, by which a default folder is found again.
        done: What each finished stage returned, by its name.
    """

    def __init__(self, path: Path, job: str, overwrite: bool = False, graph: str = "") -> None:
        self.graph = graph
        self.job = job
        self.folder = RunFolder(path, {})
        self.done: dict[str, Any] = {}
        if path.exists():
            self._resume(overwrite)
        path.mkdir(exist_ok=True)
        self._journalled = dict(self.folder.checksums)
        journal = {"format": FORMAT, "job": job, "graph": graph, "files": self._journalled, "done": self.done}
        write_bytes(path / JOURNAL, _line(journal))

    def checkpoint_path(self, name: str) -> Path:
        return self.folder.path / "checkpoints" / f"{name}.safetensors"

    def finish_stage(self, name: str, result: Any = None) -> None:
        self._record({name: result})
        shutil.rmtree(self.folder.path / "checkpoints", ignore_errors=True)

    def adopt(self, files: dict[str, bytes], stages: dict[str, Any]) -> None:
        """Take in stages that were done in another workspace, with their files."""
        self.folder.write_files(files)
        self._record(stages)

    def _record(self, stages: dict[str, Any]) -> None:
        """Append the stages, and the files that were written since the last ones."""
        files = dict(self.folder.checksums.items() - self._journalled.items())
        path = self.folder.path / JOURNAL
        with writing(path), path.open("ab") as journal:
            journal.write(_line({"files": files, "done": stages}))
            journal.flush()
            os.fsync(journal.fileno())
        self._journalled |= files
        self.done |= stages

    def _resume(self, overwrite: bool) -> None:
        path = self.folder.path
        run_files, foreign = sort_files(path)
        if foreign or (JOURNAL not in run_files and not all(file.endswith(".tmp") for file in run_files)):
            raise InputError(
                f"{path} is in the way, and is not an unfinished run. Move it, or choose another {argument('out')}."
            )
        others_work = False
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            journal = _read_journal(path / JOURNAL)
            folder = RunFolder(path, dict(journal["files"]))
            if journal["job"] == self.job and all(map(folder.intact, folder.checksums)):
                notice(f"Resuming the unfinished run in {path}.")
                self.done = dict(journal["done"])
                self.folder = folder
                return
            others_work = journal["job"] != self.job and bool(journal["done"]) and not journal["job"].startswith(UPDATE)
        if others_work and not overwrite:
            raise InputError(
                f"{path} holds unfinished work on other data, or with other settings or package versions. "
                f"Repeat its command to finish it, add {argument('overwrite', True)} to discard it, or choose another "
                f"{argument('out')}."
            )
        notice(f"{path} was begun with other data or settings, or is damaged, so training starts again.")
        shutil.rmtree(path)


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry, allow_nan=False).encode() + b"\n"


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """For a block in which no other process writes the run."""
    lock_path = out.with_name(f".{out.name}.lock")
    lock = FileLock(lock_path, timeout=0)
    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another process is writing {out}. Wait for it, or choose another {argument('out')}."
            ) from None
    try:
        yield
    finally:
        try:
            with suppress(OSError):
                lock_path.unlink()
        finally:
            lock.release()


@contextmanager
def staged(
    out: Path, job: str, overwrite: bool, graph: str = "", *, succeeds: RunFolder | None = None
) -> Iterator[Workspace]:
    """A workspace for the job with that fingerprint. It becomes `out` when the block ends without an error.

    Args:
        succeeds: The run at `out` from which the job goes on. It may be replaced, but no other that came since.
    """
    out = out.resolve()
    partial = partial_of(out)
    workspace = None
    with _locked(out):
        finish_swap(out)
        if succeeds and succeeds.is_replaced:
            raise InputError(f"Another process has just written {out}. Repeat the command, to go on from that run.")
        try:
            with writing(partial):
                workspace = Workspace(partial, job, overwrite, graph)
            if overwrite and not succeeds and (out / MANIFEST).exists():
                notice(f"Replacing {_described(out)}, once the new one is whole.")
            yield workspace
            check_destination(out, overwrite or bool(succeeds))
            with writing(out):
                _publish(partial, out)
        except InputError:
            # Keep what took time, and leave no litter where nothing did. Once the old run has made way, it is needed.
            has_work = workspace is None or workspace.done or (partial / "checkpoints").exists()
            if not has_work and (out.exists() or not set_aside(out)):
                shutil.rmtree(partial, ignore_errors=True)
            raise


def tidy(out: Path) -> None:
    """Remove what a process left in and beside a finished run, if it was killed as it replaced the one before."""
    out = out.resolve()
    if set_aside(out) or (out / JOURNAL).exists():
        with suppress(InputError), _locked(out):
            _clear_up(out)


def _described(run: Path) -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return f"the run of {json.loads((run / MANIFEST).read_bytes())['data']['name']} in {run}"
    return f"the damaged run in {run}"


def _publish(partial: Path, out: Path) -> None:
    """Two renames, so that at every moment the old run or the new one is whole on disk."""
    aside = None
    if out.exists():
        (out / REPLACED).touch()
        aside = next(path for path in numbered(out.with_name(f"{out.name}.replaced")) if not path.exists())
        out.rename(aside)
    try:
        partial.rename(out)
    except OSError:
        if partial.exists():  # or else a reader has come between the two, and finished the swap
            if aside:
                aside.rename(out)
            raise
    _clear_up(out)


def _clear_up(out: Path) -> None:
    """The run is in its place by now, so nothing that is left over makes it fail."""
    try:
        for old in set_aside(out):
            _remove(old)
        for litter in (out / JOURNAL, *out.rglob(".*.tmp")):
            litter.unlink(missing_ok=True)
    except OSError as error:
        notice(f"Cannot remove {error.filename or 'the run that was replaced'}: {error.strerror}. You may delete it.")


def _remove(old: Path) -> None:
    """Its mark goes last, so that a removal that is cut short is finished next time."""
    run_files, foreign = sort_files(old)
    if foreign:
        notice(f"{old} is a run that was replaced. It is kept, since it also holds {foreign[0]}.")
        return
    for name in set(run_files) - {REPLACED}:
        (old / name).unlink()
    for folder in filter(Path.is_dir, list(old.iterdir())):
        shutil.rmtree(folder)
    shutil.rmtree(old, ignore_errors=True)
