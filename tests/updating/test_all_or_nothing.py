"""An update that fails, is killed or meets another loses neither the run nor a decision."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from updated import MISSING, STORED, WRONG, decide, sides, snapshot, state

import kgpath
from kgpath.api import updating
from kgpath.storage import workspace
from kgpath.storage.folder import RunFolder

OPERATIONS = ("rename", "replace", "unlink", "rmdir", "mkdir", "utime", "fsync")


class Killed(BaseException):
    pass


def faulty(patch, at, fault, lasts):
    """Make the file operation of that number fail; and if it `lasts`, as after a kill, all later ones."""
    calls = itertools.count()
    reached = []

    def failing(real):
        def operation(*arguments, **named):
            number = next(calls)
            if number == at or (lasts and number > at):
                reached.append(number)
                raise fault
            return real(*arguments, **named)

        return operation

    for name in OPERATIONS:
        patch.setattr(os, name, failing(getattr(os, name)))
    return reached


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left")], ids=["kill", "full disk"])
def test_a_fault_at_any_file_operation_leaves_a_whole_run_and_the_next_update_ends_well(run, fault, monkeypatch):
    decide(STORED, "accepted")  # which calls for no learning, so that the many attempts are quick
    monkeypatch.setattr(updating, "correction_after", lambda *_: None)
    shutil.copytree("run", "old")
    outcomes = set()
    for at in itertools.count():
        shutil.rmtree("run")
        shutil.copytree("old", "run")
        with monkeypatch.context() as patch:
            staged = updating.staged
            reached = []

            def staged_with_faults(*arguments, at=at, reached=reached, staged=staged, **named):
                reached.append(faulty(patch, at, fault, lasts=isinstance(fault, Killed)))
                return staged(*arguments, **named)

            patch.setattr(updating, "staged", staged_with_faults)
            try:
                kgpath.update("run")
                has_failed = False
            except (Killed, OSError):
                has_failed = True
        if not reached[0]:
            break
        is_new = bool(RunFolder.open(Path("run"))[0].read_updates())
        outcomes.add((has_failed, is_new))
        assert kgpath.update("run")["decisions"] == (not is_new)
        assert len(RunFolder.open(Path("run"))[0].read_updates()) == 1
        assert not [path for path in Path().glob("run.*") if path.is_dir() and any(path.rglob("*.*"))]
    # An update that reports a full disk has left the old run, and one that reports none has left the new.
    assert outcomes == {(True, False), (isinstance(fault, Killed), True)}


def test_a_real_kill_between_the_two_renames_loses_nothing(run):
    decide(STORED, "accepted")
    script = (
        "import os, pathlib, signal, kgpath\n"
        "rename = pathlib.Path.rename\n"
        "pathlib.Path.rename = lambda *paths: (rename(*paths), os.kill(os.getpid(), signal.SIGTERM))\n"
        "kgpath.update('run')"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGTERM
    assert not Path("run").exists()
    assert not kgpath.update("run")["changed"]
    assert sorted(path.name for path in Path().iterdir()) == ["graph.csv", "run", "run.reviews.sqlite"]


def test_an_interrupted_update_resumes_or_gives_way_to_a_newer_one(run, monkeypatch, caplog):
    def interrupted(**changes):
        with monkeypatch.context() as patch:
            patch.setattr(updating, "before_and_after", lambda *_: sys.exit())
            with pytest.raises(SystemExit):
                kgpath.update("run", **changes)

    decide(WRONG, "rejected")
    kgpath.update("run", add=[MISSING], out="straight")
    before = snapshot("run")
    interrupted(remove=[STORED])
    interrupted(add=[MISSING])
    assert snapshot("run") == before
    assert "Resuming" not in caplog.text
    kgpath.update("run", add=[MISSING])
    assert "Resuming" in caplog.text
    assert kgpath.open_run("run").complete().equals(kgpath.open_run("straight").complete())


def test_an_unfinished_training_is_not_discarded(run):
    with pytest.raises(Killed), workspace.staged(Path("run"), "a training", overwrite=True) as training:  # noqa: PT012
        training.finish_stage("hours of work")
        raise Killed
    with pytest.raises(kgpath.InputError, match="holds unfinished work"):
        kgpath.update("run", add=[MISSING])


@pytest.mark.parametrize(("step", "message"), [("_job", "has just written"), ("_finish", "is writing")])
def test_of_two_updates_at_once_one_is_refused_and_none_is_lost(run, monkeypatch, step, message):
    real = getattr(updating, step)
    refusals = []

    def attempt(fact):
        try:
            kgpath.update("run", add=[fact])
        except kgpath.InputError as error:
            refusals.append((fact, str(error)))

    def with_another(*arguments):
        monkeypatch.setattr(updating, step, real)
        attempt(WRONG)
        return real(*arguments)

    monkeypatch.setattr(updating, step, with_another)
    attempt(MISSING)
    [(refused, reason)] = refusals
    assert message in reason
    assert {MISSING, WRONG} - sides().keys() == {refused}


def test_a_reader_between_the_two_renames_gets_the_new_run(run, monkeypatch):
    rename = Path.rename
    seen = []

    def rename_and_read(path, target):
        rename(path, target)
        if path.name == "run":
            seen.append(state(MISSING))

    monkeypatch.setattr(Path, "rename", rename_and_read)
    kgpath.update("run", add=[MISSING])
    assert seen == ["true"]


def test_a_run_that_is_held_answers_as_before_and_another_says_why_not(run):
    answers = kgpath.open_run("run").complete()
    unheld = kgpath.open_run("run")
    kgpath.update(run, add=[MISSING])
    assert run.complete().equals(answers)
    with pytest.raises(kgpath.InputError, match="replaced since it was opened"):
        unheld.save("copy")
