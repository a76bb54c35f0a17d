import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from helpers import TINY, TINY_AGENTS, results, run_files, staff

import kgpath
from kgpath import InputError
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.storage.default_folder import default_folder
from kgpath.storage.folder import _checksum
from kgpath.storage.workspace import Workspace
from kgpath.support import files

FIXTURES = Path(__file__).parents[1] / "fixtures"
SETTINGS = TINY | TINY_AGENTS["minerva"] | {"rewards.hidden": 8, "rewards.warm_up": 2, "train.updates": 3}


def train(out, **options):
    return kgpath.train(
        staff(), ["worksFor", "likes"], agent="minerva", reward="divine", settings=SETTINGS, out=out, **options
    )


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return train(tmp_path_factory.mktemp("storage") / "run")


def fail_at_write(monkeypatch, number, error):
    """Checkpoint after every update, and fail when the `number`th file is about to be complete."""
    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    calls, fsync = [], files.os.fsync

    def failing(descriptor):
        calls.append(descriptor)
        if len(calls) == number:
            raise error
        fsync(descriptor)

    monkeypatch.setattr(files.os, "fsync", failing)


@pytest.mark.parametrize("number", range(1, 30, 2))
def test_training_interrupted_at_any_write_resumes_to_the_same_run(whole, tmp_path, monkeypatch, number):
    fail_at_write(monkeypatch, number, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "run")
    with pytest.raises(InputError, match="unfinished"):
        kgpath.open_run(tmp_path / "run")
    resumed = train(tmp_path / "run", seed=0)
    assert (run_files(resumed), results(resumed)) == (run_files(whole), results(whole))
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_killed_process_resumes(whole, tmp_path, caplog):
    script = f"""
import os, signal, sys, kgpath
from kgpath.numerics.checkpoint import Checkpoint
sys.path.append({str(FIXTURES.parent)!r})
from helpers import staff
Checkpoint.INTERVAL_SECONDS, save, calls = 0, Checkpoint.save_if_due, []
def save_then_die(self, **progress):
    save(self, **progress)
    calls.append(1)
    if len(calls) == 5:
        os.kill(os.getpid(), signal.SIGKILL)
Checkpoint.save_if_due = save_then_die
kgpath.train(staff(), ["worksFor", "likes"], agent="minerva", reward="divine", settings={SETTINGS!r}, out="run")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert run_files(train(tmp_path / "run")) == run_files(whole)
    assert "Resuming from a checkpoint" in caplog.text


@pytest.mark.parametrize("number", [1, 4, 22])
def test_a_full_disk_gives_a_message_and_harms_no_finished_run(whole, tmp_path, monkeypatch, number):
    whole.save(tmp_path / "run")
    fail_at_write(monkeypatch, number, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(InputError, match="Cannot write.*No space left"):
        train(tmp_path / "run", overwrite=True)
    assert not list(tmp_path.rglob("*.tmp"))
    assert (
        results(kgpath.open_run(tmp_path / "run")) == results(train(tmp_path / "run", overwrite=True)) == results(whole)
    )


def test_any_damaged_file_of_an_unfinished_run_is_made_again(whole, tmp_path, monkeypatch):
    fail_at_write(monkeypatch, 20, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "run")
    stored = [path.relative_to(tmp_path / "run.partial") for path in (tmp_path / "run.partial").rglob("*.*")]
    assert {name.parts[0] for name in stored} >= {"journal.json", "predictors", "embeddings", "policies"}
    for number, name in enumerate(stored):
        file = shutil.copytree(tmp_path / "run.partial", tmp_path / f"{number}.partial") / name
        file.write_bytes(file.read_bytes()[:-20])
        assert run_files(train(tmp_path / str(number))) == run_files(whole)


def test_a_stage_adds_a_line_to_the_journal_and_a_torn_one_is_dropped(tmp_path):
    workspace = Workspace(tmp_path / "run", "job")
    journal = tmp_path / "run" / "journal.json"
    sizes = []
    for number in range(4):
        workspace.folder.write_arrays(f"relations/{number}.safetensors", {})
        workspace.finish_stage(f"relation {number}")
        sizes.append(journal.stat().st_size)
    assert sizes[3] - sizes[2] == sizes[1] - sizes[0]
    journal.write_bytes(journal.read_bytes()[:-5])
    Workspace(tmp_path / "run", "job").finish_stage("other")
    assert list(Workspace(tmp_path / "run", "job").done) == ["relation 0", "relation 1", "relation 2", "other"]


def test_any_truncated_or_missing_file_of_a_run_is_named(whole, tmp_path):
    folder = shutil.copytree(whole.path, tmp_path / "run")
    stored = list(folder.rglob("*.*"))
    assert {file.suffix for file in stored} == {".json", ".safetensors", ".parquet"}
    for file in stored:
        content = file.read_bytes()
        for damage in (lambda: file.write_bytes(content[: len(content) // 2]), file.unlink):  # noqa: B023
            damage()
            with pytest.raises(InputError, match=file.name):
                kgpath.open_run(folder)
        file.write_bytes(content)


def test_other_settings_neither_resume_nor_destroy_an_unfinished_run(whole, tmp_path, monkeypatch):
    fail_at_write(monkeypatch, 12, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        kgpath.train(
            staff(),
            ["worksFor", "likes"],
            agent="minerva",
            settings=TINY | TINY_AGENTS["minerva"],
            out=tmp_path / "run",
        )
    begun = sorted((tmp_path / "run.partial").rglob("*"))
    with pytest.raises(InputError, match="is unfinished"):
        kgpath.open_run(tmp_path / "run.partial")
    with pytest.raises(InputError, match="holds unfinished work"):
        train(tmp_path / "run")
    assert sorted((tmp_path / "run.partial").rglob("*")) == begun
    assert run_files(train(tmp_path / "run", overwrite=True)) == run_files(whole)


def test_a_run_is_self_contained_and_can_be_moved(whole, tmp_path, monkeypatch):
    whole.save(tmp_path / "copy")
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "empty"))
    moved = kgpath.open_run((tmp_path / "copy").rename(tmp_path / "moved"))
    assert moved.evaluate()["overall"] == whole.metrics["overall"]
    assert moved.predict("person 1", relation="likes").equals(whole.predict("person 1", relation="likes"))
    assert not (tmp_path / "empty").exists()
    manifest = json.loads((moved.path / "run.json").read_text())
    assert (manifest["format"], manifest["data"]["fingerprint"]) == (3, moved.data.fingerprint)
    assert {"torch", "kgpath"} < set(manifest["versions"])


def edited(run, folder, change):
    """A copy of the run with another manifest, whose checksum is right."""
    file = shutil.copytree(run.path, folder) / "run.json"
    manifest = json.loads(file.read_text())
    del manifest["checksum"]
    change(manifest)
    file.write_text(json.dumps(manifest | {"checksum": _checksum(manifest)}))
    return folder


def test_an_edited_manifest_is_refused(whole, tmp_path):
    file = shutil.copytree(whole.path, tmp_path / "run") / "run.json"
    file.write_text(file.read_text().replace('"step_budget": 300', '"step_budget": 3'))
    with pytest.raises(InputError, match="run.json is missing or damaged"):
        kgpath.open_run(file.parent)


def test_a_run_from_a_gpu_opens_on_a_cpu(whole, tmp_path):
    folder = edited(whole, tmp_path / "run", lambda manifest: manifest["settings"].update(device="cuda"))
    assert kgpath.open_run(folder).evaluate()["overall"].keys() == whole.metrics["overall"].keys()


def test_a_later_format_asks_for_an_upgrade(whole, tmp_path):
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        kgpath.open_run(edited(whole, tmp_path / "run", lambda manifest: manifest.update(format=99)))


def test_a_later_setting_asks_for_an_upgrade(whole, tmp_path):
    with pytest.raises(InputError, match="settings that only kgpath .* knows. Upgrade"):
        kgpath.open_run(edited(whole, tmp_path / "run", lambda manifest: manifest["settings"]["walk"].update(new=1)))


def test_saving_gives_a_temporary_run_its_home(tmp_path):
    run = kgpath.train(staff(), "worksFor", agent="none", settings=TINY)
    for name in ("first", "second"):
        run.save(tmp_path / name)
        assert run.metrics["run"] == str(run.path) == str(tmp_path / "first")


def test_a_run_on_another_graph_is_not_saved_as_if_it_held_that_graph(whole, tmp_path):
    with pytest.raises(InputError, match="Save the run itself"):
        whole.on(staff(50)).save(tmp_path / "moved")


def test_default_folders_keep_relations_of_any_script_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = kgpath.load(staff())
    assert [default_folder(data, [name]).name for name in ("治療", "лечит", "../x:Y")] == ["治療", "лечит", "x-y"]


def test_a_module_that_a_run_names_is_imported_only_with_consent(whole, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("stranger.py").write_text("from kgpath.agents.minerva import Minerva\n")
    folder = edited(whole, tmp_path / "run", lambda manifest: manifest["settings"].update(agent="stranger:Minerva"))
    assert len(kgpath.open_run(folder).predict("person 1", relation="likes")) == 10
    with pytest.raises(InputError, match="trust=True"):
        kgpath.open_run(folder).evaluate()
    assert "stranger" not in sys.modules
    assert kgpath.open_run(folder, trust=True).evaluate()["overall"] == whole.metrics["overall"]


def test_nothing_is_overwritten_unasked(whole, tmp_path):
    with pytest.raises(InputError, match="overwrite=True"):
        train(whole.path)
    for folder in ("thesis", "other.partial"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "draft.txt").write_text("mine")
        with pytest.raises(InputError, match="another `out=`"):
            train(tmp_path / folder.removesuffix(".partial"), overwrite=True)
        assert (tmp_path / folder / "draft.txt").read_text() == "mine"


def test_overwriting_spares_the_users_files_and_replaces_a_damaged_run(whole, tmp_path):
    folder = shutil.copytree(whole.path, tmp_path / "run")
    (folder / "data" / "mine.csv").write_text("precious")
    with pytest.raises(InputError, match="also holds data/mine.csv"):
        train(folder, overwrite=True)
    shutil.rmtree(folder / "data")
    assert run_files(train(folder, overwrite=True)) == run_files(whole)


def test_two_trainings_cannot_share_a_folder(tmp_path):
    with FileLock(tmp_path / ".run.lock"), pytest.raises(InputError, match="Another process"):
        train(tmp_path / "run")


def test_awkward_names_survive_training_saving_and_opening(tmp_path):
    sources = ("names-are-text.tsv", "markup.tsv", "excel-europe.csv")
    names = [name for source in sources for name in kgpath.load(FIXTURES / "inputs" / source).entities.keys]
    staff(names=names).to_csv(tmp_path / "graph.csv", index=False)
    kgpath.train(tmp_path / "graph.csv", "worksFor", settings=TINY | TINY_AGENTS["attnpath"], out=tmp_path / "run")
    run = kgpath.open_run(tmp_path / "run")
    assert len(names) == 25
    for number, name in enumerate(names):
        best = run.predict(name, include_known=True).iloc[0]
        assert (best["head"], best["tail"], best["paths"][0]["edges"][0][0]) == (name, f"firm {number % 4}", name)
