"""What users stored with a released kgpath opens whole, and answers as it did."""

import json

import pytest
from frozen_runs import FROZEN, RECIPES, answers

import kgpath
from kgpath.api.run import stored_run
from kgpath.support.stored import FORMAT

STORED = sorted(path.parent for path in FROZEN.glob("*/*/run.json"))


def differences(stored, now, place=""):
    """Later releases may add keys, and nothing else."""
    if isinstance(stored, dict) and isinstance(now, dict):
        for key, value in stored.items():
            yield from differences(value, now.get(key, "missing"), f"{place}/{key}")
    elif isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        for position, pair in enumerate(zip(stored, now, strict=True)):
            yield from differences(*pair, f"{place}/{position}")
    elif now != (pytest.approx(stored, abs=1e-5) if isinstance(stored, float) else stored):
        yield place, stored, now


def test_every_kind_of_run_is_frozen():
    assert {path.name for path in STORED if path.parent.name == f"format-{FORMAT}"} == set(RECIPES)
    assert sum(path.parent.name == "format-1" for path in STORED) == 6


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_gives_its_stored_answers(path):
    stored = json.loads(path.with_suffix(".json").read_text())
    assert list(differences(stored, answers(kgpath.open_run(path)))) == []


def test_a_copy_of_an_old_run_answers_as_the_original(tmp_path):
    original = FROZEN / "format-1" / "tasks-deeppath-divine"
    kgpath.open_run(original).save(tmp_path / "copy")
    stored = json.loads(original.with_suffix(".json").read_text())
    assert list(differences(stored, answers(kgpath.open_run(tmp_path / "copy")))) == []


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_no_default_of_today_reaches_a_stored_run(path):
    """A new setting or constant of a member needs a migration that gives old runs the value they were trained under."""
    run = stored_run(kgpath.open_run(path))
    assert path.parent.name != "format-1" or {one.predictor for one in run.manifest.members} <= {"linear", "transe"}
    for member in run.manifest.members:
        assert member.build().settings.model_dump(mode="json") == member.settings


def test_the_manifest_has_the_reading_options():
    origin = stored_run(kgpath.open_run(FROZEN / "format-1" / "named-attnpath")).manifest.data
    assert origin.read_with == {"columns": "who,how,what", "names": "names.csv", "leave_out": ["wears"]}
