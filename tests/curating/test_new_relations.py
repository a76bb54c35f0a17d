"""Further evidence may bring relations that a run was not trained on."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import TINY, staff

import kgpath
from kgpath import InputError

FROZEN = Path(__file__).parents[1] / "fixtures" / "runs"
PAID_BY = [(f"person {i}", "paidBy", f"firm {i % 4}") for i in range(12)]
NEWCOMER = ("newcomer", "paidBy", "firm 2")


def with_facts(facts):
    return pd.concat([staff(), pd.DataFrame(facts, columns=["head", "relation", "tail"])])


@pytest.fixture(scope="module", params=["instant", "with other members"])
def run(request):
    if request.param == "instant":
        return kgpath.train(staff(), config="instant")
    return kgpath.train(staff(), settings=TINY)


@pytest.mark.parametrize("option", ["add", "graph"])
def test_a_new_relation_is_evidence_and_can_be_asked_about(run, option, caplog):
    facts = [*PAID_BY, NEWCOMER]
    moved = run.on(add=facts) if option == "add" else run.on(with_facts(facts))
    assert "These relations are new to the run: 'paidBy'." in caplog.text
    assert moved.relations == [*run.relations, "paidBy"]
    assert "paidBy" in set(moved.flow("newcomer", relation="worksFor")["relation"])
    assert len(moved.predict("newcomer", relation="worksFor")) == 10
    assert moved.predict("person 21", relation="paidBy")["tail"][0] == "firm 1"
    assert moved.explain("person 20", "firm 0", relation="paidBy").to_dict()["supported"]
    assert len(moved.audit(relation="paidBy")) == len(facts)
    assert set(moved.complete(relation="paidBy")["relation"]) == {"paidBy"}
    assert "worksFor" in set(moved.paths(relation="paidBy")["path"])
    assert "paidBy" in set(moved.relate("person 0", "firm 0")["relation"])


def test_a_graph_of_other_relations_altogether_is_answered_and_scored(run):
    other = staff().assign(relation=lambda facts: "other " + facts["relation"])
    moved = run.on(other)
    assert moved.complete(top=20)["relation"].str.startswith("other").all()
    rows = moved.evaluate()["relations"]["other worksFor"]
    assert rows["reasoner"]["mrr"] > 0.5 > rows["popularity"]["mrr"]


def test_a_run_of_one_relation_still_needs_no_name():
    moved = kgpath.train(staff(), "worksFor", config="instant").on(add=PAID_BY)
    assert set(moved.predict("person 20")["relation"]) == {"worksFor"}
    assert set(moved.predict("person 20", relation="paidBy")["relation"]) == {"paidBy"}


def test_a_new_relation_is_avoided_by_its_name_in_a_further_graph(run):
    steered = run.on(add=PAID_BY, avoid="paidBy")
    moved = steered.on(with_facts([*PAID_BY, ("person 1", "admires", "firm 2")]))
    walked = set(moved.flow("person 1", relation="worksFor")["relation"])
    assert "admires" in walked
    assert "paidBy" not in walked
    assert not steered.on(staff()).data.steering.restricts


def test_a_likely_slip_is_pointed_out(run, caplog):
    run.on(add=[("person 1", "worksFro", "firm 2")])
    assert "'worksFro' is much like 'worksFor'" in caplog.text


def test_a_relation_that_was_left_out_stays_out(tmp_path):
    file = tmp_path / "staff.csv"
    staff().to_csv(file, index=False)
    run = kgpath.train(kgpath.load(file, leave_out=["LIKES"]), config="instant")
    for name in ("likes", "Likes", "ex:likes"):
        with pytest.raises(InputError, match="Unknown relation"):
            run.on(add=[("person 1", name, "firm 2")])
    assert run.on(with_facts(PAID_BY)).relations == [*run.relations, "paidBy"]

    with_facts(PAID_BY).to_csv(file, index=False)
    assert set(run.audit(top=1000)["relation"]) == {*run.relations, "paidBy"}


@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_a_run_of_an_earlier_format_takes_no_new_relation(format):
    run = kgpath.open_run(FROZEN / format / "negatives-no-agent")
    first, second = run.data.entities.keys[:2]
    with pytest.raises(InputError, match="Unknown relation 'paidBy'"):
        run.on(add=[(first, "paidBy", second)])
    with pytest.raises(InputError, match="shares no relation"):
        run.on("nations")
