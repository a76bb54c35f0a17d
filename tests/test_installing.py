"""kgpath as a user installs it: outside the checkout, with its presets and tables inside the package."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import TINY, TINY_AGENTS, staff

import kgpath
from kgpath.config.resolution import chosen_settings, resolve

ROOT = Path(__file__).parents[1]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True, **options)


def install(package, site):
    python("-m", "pip", "install", *OFFLINE, "--no-compile", "--target", site, package)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_install_from_git_has_every_committed_file(tmp_path):
    install(f"git+{ROOT.as_uri()}", tmp_path)
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "src/kgpath", "conf"]
    committed = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    assert len(committed) > 200
    assert [name for name in committed if not (tmp_path / "kgpath" / name.removeprefix("src/kgpath/")).is_file()] == []


def test_an_installed_copy_trains_with_a_named_preset_and_answers_offline(tmp_path):
    python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    install(wheel, tmp_path / "site")

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert Path(python("-c", "import kgpath; print(kgpath.__file__)", **outside)).is_relative_to(tmp_path)
    settings = TINY | TINY_AGENTS["minerva"] | {"reasoner.enabled": False, "policy.entity_size": 4}
    small = [f"--set={key}={value}" for key, value in settings.items()]
    printed = python("-m", "kgpath", "train", "--relation=worksFor", "--config=minerva", *small, "--json", **outside)
    run = kgpath.open_run(tmp_path / json.loads(printed)["run"])
    assert (run.settings["agent"], run.settings["walk"]) == (
        "minerva",
        resolve(chosen_settings("minerva", {})).walk.model_dump(),
    )
    assert len(run.history()) == settings["train.updates"]
    for asset in ("server/page/main.js", "viz/templates/run.html"):
        assert (tmp_path / "site" / "kgpath" / asset).is_file()
    assert "not run" in python("-m", "kgpath", "reproduce", "overall", "--no-train", **outside)
    staff(people=16).drop(index=9).to_csv(tmp_path / "team.csv", index=False)
    best = json.loads(python("-m", "kgpath", "complete", "team.csv", "--top=1", "--json", **outside))[0]
    assert (best["head"], best["relation"], best["tail"]) == ("person 0", "worksFor", "firm 0")
