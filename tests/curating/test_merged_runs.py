"""A run whose graph has merged names: trained that way, told afterwards, or following its files."""

import json
from pathlib import Path

import pandas as pd
import pytest
from curated import LINEAR, table, triples
from helpers import staff, write_splits

import kgpath
from kgpath.api.run import current_run
from kgpath.cli import main
from kgpath.graph.packed_names import PackedTexts
from kgpath.support.errors import InputError

MISSING = ("person 39", "worksFor", "firm 3")
CLEAN = [fact for fact in triples(staff()) if fact != MISSING]
PAIRS = pd.DataFrame(
    [
        ("person 39", "P. 39", False, "accepted"),
        ("firm 3", "Firm Three", False, "accepted"),
        ("worksFor", "employs", True, "accepted"),
        ("person 1", "person 2", False, "rejected"),
    ],
    columns=["first", "second", "inverse", "verdict"],
)


def messy(head, relation, tail):
    if (head, relation) == ("person 39", "memberOf"):
        return "P. 39", relation, tail
    if relation == "likes" and tail == "firm 3":
        return head, relation, "Firm Three"
    return (tail, "employs", head) if relation == "worksFor" and head.endswith("5") else (head, relation, tail)


MESSY = [messy(*fact) for fact in CLEAN]


def facts_of(run):
    data = current_run(run).data
    return {(data.entities[h], data.relations[r], data.entities[t]) for h, r, t in data.facts.tolist()}


def trained(folder, relation=None, **options):
    table(MESSY).to_csv(folder / "graph.csv", index=False)
    return kgpath.train(folder / "graph.csv", relation, agent="none", **LINEAR, **options, out=folder / "run")


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    return kgpath.open_run(trained(tmp_path_factory.mktemp("merged"), merge=PAIRS).path)


@pytest.fixture(scope="module")
def unmerged(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("unmerged"))


@pytest.fixture(params=["trained", "told", "other graph", "merged graph"])
def run(request, merged, unmerged):
    if request.param == "merged graph":
        return unmerged.on(kgpath.load(table(MESSY), merge=PAIRS))
    if request.param == "other graph":
        return merged.on(table(MESSY))
    return merged if request.param == "trained" else unmerged.on(merge=PAIRS)


def test_merged_names_can_be_asked_about(run):
    assert facts_of(run) == set(CLEAN)
    assert "employs" not in run.relations
    assert triples(run.predict("P. 39", relation="worksFor", top=1)) == [MISSING]
    assert triples(run.predict(tail="P. 39", relation="employs", among=["Firm Three"])) == [MISSING]
    assert triples(run.score([("Firm Three", "employs", "P. 39")])) == [MISSING]
    assert run.explain("Firm Three", "P. 39", relation="employs").head == "person 39"
    assert triples(run.complete(relation="employs", top=1)) == [MISSING]
    assert len(run.data.entities.apart) == 1


def test_merged_names_can_be_given_as_evidence(run):
    added = run.on(add=[("Firm Three", "employs", "P. 39"), ("P. 39", "likes", "person 39")])
    assert facts_of(added) == {*CLEAN, MISSING}
    assert facts_of(added.on(remove=[("firm 3", "employs", "P. 39")])) == set(CLEAN)
    described = run.on(numbers=pd.DataFrame({"id": ["P. 39"], "age": [30]}), avoid="employs").data
    assert described.attributes.loc["person 39", "age"] == 30
    assert described.steering.avoid == (run.data.relations.find("worksFor"),)
    with pytest.raises(InputError, match="rejected when the graph was read"):
        run.on(merge=[("person 1", "person 3"), ("person 3", "person 2")])


def test_the_same_file_as_another_graph_scores_the_same(merged):
    assert merged.evaluate(graph=table(MESSY))["overall"] == merged.evaluate(graph=table(CLEAN))["overall"]
    assert facts_of(merged.on(merge=PAIRS)) == set(CLEAN)


def test_pairs_may_name_what_is_added(unmerged):
    data = unmerged.on(add=[("Bo", "likes", "team 1")], merge=[("Bo", "person 4")]).data
    assert data.entities.trained_as[data.entities.keys.index("Bo")] == unmerged.data.entities.find("person 4")


def test_what_the_run_learned_from_is_no_test_of_it(tmp_path, caplog):
    test = [("Bo", "worksFor", "firm 1"), MISSING]
    folder = write_splits(tmp_path / "graph", train=[*CLEAN, ("Bo", "memberOf", "team 1")], test=test)
    run = kgpath.train(folder, "worksFor", agent="none", **LINEAR).on(merge=[("person 1", "Bo")])
    assert not run.score([("person 1", "worksFor", "firm 1")])["known"][0]
    run.evaluate()
    assert "1 test facts of" in caplog.text


def test_a_relation_that_was_learned_is_kept_before_one_that_was_not(tmp_path):
    run = trained(tmp_path, "worksFor").on(merge=[{"first": "employs", "second": "worksFor", "inverse": True}])
    assert run.relations == ["worksFor"]
    assert ("person 5", "worksFor", "firm 1") in facts_of(run)


def test_a_run_follows_its_graph_and_its_pairs(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    PAIRS[:1].to_csv("pairs.csv", index=False)
    run = trained(Path(), merge="pairs.csv")
    PAIRS[1:].to_csv("pairs.csv", index=False)
    assert facts_of(run) == {messy(*fact) if fact[:2] == ("person 39", "memberOf") else fact for fact in CLEAN}
    assert "pairs.csv has changed" in caplog.text
    PAIRS.to_csv("pairs.csv", index=False)
    assert triples(run.predict(tail="P. 39", relation="employs", top=1)) == [MISSING]
    table([*MESSY, ("Firm Three", "employs", "P. 39")]).to_csv("graph.csv", index=False)
    assert facts_of(run) == {*CLEAN, MISSING}

    Path("pairs.csv").write_text("first,second,verdict\nfirm 3,Firm Three,perhaps\n")
    assert len(facts_of(run)) == len(CLEAN)
    assert "graph as it was" in caplog.text

    # Without the file, the pairs that the run was trained with stand.
    Path("pairs.csv").unlink()
    assert ("Firm Three", "employs", "person 39") in facts_of(run)


def test_the_command_line(unmerged, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PAIRS[:2].to_csv("entities.csv", index=False)
    PAIRS[2:].to_excel("relations.xlsx", index=False)
    merge = ["--merge=entities.csv", "--merge=relations.xlsx"]
    for command in (["predict", "--head=P. 39"], ["complete"]):
        with pytest.raises(SystemExit, match="0"):
            main([*command, str(unmerged.path), *merge, "--relation=worksFor", "--top=1", "--json"])
        assert triples(pd.DataFrame(json.loads(capsys.readouterr().out))) == [MISSING]
    with pytest.raises(SystemExit, match="2"):
        main(["complete", str(unmerged.path), *merge, "--out=entities.csv", "--overwrite"])
    assert "is also an input" in capsys.readouterr().err


def test_constraints_stay_with_a_run_and_follow_their_file(tmp_path):
    def declare(name, kind):
        (tmp_path / name).write_text(f"<urn:kgpath:employs> a <http://www.w3.org/2002/07/owl#{kind}Property> .")
        return tmp_path / name

    def kinds(run):
        return [(constraint.relation, constraint.kind) for constraint in current_run(run).data.constraints]

    run = kgpath.open_run(trained(tmp_path, "worksFor", constraints=declare("own.ttl", "InverseFunctional")).path)
    assert kinds(run) == kinds(run.on(table(MESSY))) == kinds(run.on(add=[MISSING])) == [("employs", "one_head")]
    assert kinds(run.on(merge=PAIRS)) == [("worksFor", "one_tail")]
    assert kinds(run.on(merge=PAIRS, constraints=declare("other.ttl", "Functional"))) == [("worksFor", "one_head")]
    declare("own.ttl", "Asymmetric")
    assert kinds(run) == [("employs", "asymmetric")]


def test_the_index_of_a_large_run_keeps_its_pairs(merged, monkeypatch):
    monkeypatch.setattr("kgpath.storage.folder.LARGE_BYTES", 0)
    run = kgpath.open_run(merged.path)
    assert isinstance(run.data.entities.keys, PackedTexts)
    assert triples(run.predict(tail="P. 39", relation="employs", top=1)) == [MISSING]
    further = run.on(merge=[("person 3", "P. 39")], add=[("P. 39", "likes", "team 0")])
    assert ("person 3", "likes", "team 0") in facts_of(further)
    assert len(further.data.entities.apart) == 1
    assert facts_of(run.on(table(MESSY))) == set(CLEAN)
