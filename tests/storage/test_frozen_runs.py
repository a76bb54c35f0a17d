"""What users stored with a released kgpath opens whole, and answers as it did, but for results that were wrong."""

import copy
import json
from collections import Counter

import pytest
from frozen_runs import FROZEN, RECIPES, answers, facts

import kgpath
from kgpath.api.run import stored_run
from kgpath.support.stored import FORMAT

STORED = sorted(path.parent for path in FROZEN.glob("*/*/run.json"))
CURRENT = [path for path in STORED if path.parent.name == f"format-{FORMAT}"]
EARLIER = [path for path in STORED if path not in CURRENT]
BY_NAME = {"ids": lambda path: f"{path.parent.name}-{path.name}"}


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


def uncorrected(said, run):
    """The answers that format 3 did not correct.

    It corrected every probability, and so which facts lead across queries; the network's ties; and the graph on which
    a split of kgpath's own is scored.
    """
    said = copy.deepcopy(said)
    said["settings"]["reasoner"].pop("missing_share", None)
    said.pop("evaluate elsewhere", None)
    scored = said.pop("evaluate")
    if run.data.protocol != "drawn":
        changed = ("flow", "flow_untrained", "reasoner") if "flow" in scored else ()
        said["evaluate"] = {row: {**scored[row], "ece": None} for row in scored if row not in changed}
    for asked in (said[name] for name in ("worksFor", "livesIn") if name in said):
        for question in ("heads", "missing", "score", "parts"):
            asked.pop(question, None)
        for question in asked.keys() & {"tails", "elsewhere", "typed"}:
            asked[question] = [[row[key] for key in ("tail", "known", "paths", "rules")] for row in asked[question]]
    return said


def test_every_kind_of_run_is_frozen():
    assert {path.name for path in CURRENT} == set(RECIPES)
    assert Counter(path.parent.name for path in EARLIER) == {"format-1": 6, "format-2": 8}


@pytest.mark.parametrize("path", CURRENT, **BY_NAME)
def test_a_stored_run_gives_its_stored_answers(path):
    stored = json.loads(path.with_suffix(".json").read_text())
    assert list(differences(stored, answers(kgpath.open_run(path)))) == []


@pytest.mark.parametrize("path", EARLIER, **BY_NAME)
def test_an_earlier_run_keeps_its_models_and_its_rankings(path):
    stored, run = json.loads(path.with_suffix(".json").read_text()), kgpath.open_run(path)
    now = answers(run)
    assert list(differences(uncorrected(stored, run), uncorrected(now, run))) == []
    assert now["settings"]["reasoner"]["missing_share"] is None
    if "flow" in stored["evaluate"] and run.data.protocol != "drawn":
        for row in ("flow", "reasoner"):
            assert now["evaluate"][row]["mrr"] == pytest.approx(stored["evaluate"][row]["mrr"], abs=0.03)
    for row in (row for name in ("worksFor", "livesIn") for row in stored.get(name, {}).get("missing", ())):
        parts = run.explain(row["head_id"], row["tail_id"], relation=row["relation"]).parts
        for part in row["parts"].keys() - {"baseline", "flow", "signature"}:
            assert parts[part] == pytest.approx(row["parts"][part], abs=1e-4)


@pytest.mark.parametrize("path", EARLIER, **BY_NAME)
def test_an_earlier_run_keeps_its_facts_its_names_and_its_metrics(path):
    run = kgpath.open_run(path)
    entities = run.data.entities
    relations = run.data.relations
    stored = {(entities.keys[h], relations.keys[r], entities.keys[t]) for h, r, t in run.data.facts.tolist()}
    assert stored == {fact for fact in facts() if fact[1] not in run.data.read_with.get("leave_out", ())}
    if "names" in run.data.read_with:
        assert entities.keys[entities.find("Zoë 2")] == "p2"
    assert run.metrics["overall"] == json.loads((path / "metrics.json").read_text())["overall"]


def test_a_copy_of_an_old_run_answers_as_the_original(tmp_path):
    original = kgpath.open_run(FROZEN / "format-1" / "tasks-deeppath-divine")
    original.save(tmp_path / "copy")
    assert list(differences(answers(original), answers(kgpath.open_run(tmp_path / "copy")))) == []


@pytest.mark.parametrize("path", STORED, **BY_NAME)
def test_no_default_of_today_reaches_a_stored_run(path):
    """A new setting or constant of a member needs a migration that gives old runs the value they were trained under."""
    run = stored_run(kgpath.open_run(path))
    assert path.parent.name != "format-1" or {one.predictor for one in run.manifest.members} <= {"linear", "transe"}
    for member in run.manifest.members:
        assert member.build().settings.model_dump(mode="json") == member.settings


def test_the_manifest_has_the_reading_options():
    origin = stored_run(kgpath.open_run(FROZEN / "format-1" / "named-attnpath")).manifest.data
    assert origin.read_with == {"columns": "who,how,what", "names": "names.csv", "leave_out": ["wears"]}
