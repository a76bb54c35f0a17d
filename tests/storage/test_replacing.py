"""What `overwrite` removes, and what it never does."""

from pathlib import Path

import pytest

import kgpath


class Killed(BaseException):
    pass


@pytest.fixture
def saved(sample_run, tmp_path):
    sample_run.save(tmp_path / "run")
    return tmp_path / "run"


def test_a_file_browsers_litter_is_no_obstacle(sample_run, saved):
    for name in ("desktop.ini", "._run.json", "data/Thumbs.db"):
        (saved / name).touch()
    sample_run.save(saved, overwrite=True)
    assert [path.name for path in saved.parent.iterdir()] == ["run"]


@pytest.mark.parametrize("make", [Path.mkdir, lambda path: path.symlink_to(path.parents[1])])
def test_a_users_empty_folder_or_link_is_kept(sample_run, saved, make):
    make(saved / "mine")
    with pytest.raises(kgpath.InputError, match="also holds mine"):
        sample_run.save(saved, overwrite=True)
    assert (saved / "mine").is_dir()


@pytest.mark.parametrize("renames", [1, 2])
def test_a_kill_during_the_swap_is_named_and_then_cleaned_up(sample_run, saved, monkeypatch, caplog, renames):
    sample_run.save(saved.with_name("run.replaced"))  # the user's own
    rename, done = Path.rename, []

    def dying(path, target):
        done.append(rename(path, target))
        if len(done) == renames:
            raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", dying)
        with pytest.raises(Killed):
            sample_run.save(saved, overwrite=True)
    with pytest.raises(kgpath.InputError) as refused:
        kgpath.open_run(saved).save(saved)
    assert "run.replaced-2" in str(refused.value) + caplog.text
    sample_run.save(saved, overwrite=True)
    assert sorted(path.name for path in saved.parent.iterdir()) == ["run", "run.replaced"]
