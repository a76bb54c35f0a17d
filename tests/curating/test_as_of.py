"""Questions about a graph with dates: as of a date, about history, and with dates in their answers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY

import kgpath
from kgpath.api.presenting import explained_facts
from kgpath.api.run import current_run
from kgpath.cli import main
from kgpath.io.export import records
from kgpath.support.messages import collected_notices

CAREERS = Path(__file__).parents[2] / "examples" / "careers.csv"
DATE = 2010


@pytest.fixture(scope="module")
def table():
    return pd.read_csv(CAREERS, dtype={"start": "Int64", "end": "Int64"}).query("head != 'Ivo'")


@pytest.fixture(scope="module")
def run():
    return kgpath.train(CAREERS, config="instant", _is_scored=False)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    path = tmp_path_factory.mktemp("shapes") / "shapes.ttl"
    path.write_text("<http://example.org/worksFor> a <http://www.w3.org/2002/07/owl#FunctionalProperty> .")
    return path


def with_another_future(table):
    """Later facts are replaced, with new entities and a new relation among them, and later ends are moved."""
    rng = np.random.default_rng(0)
    known = table[table["start"].fillna(0) <= DATE].copy()
    goes_on = known["start"].notna() & (known["end"].fillna(DATE + 1) > DATE)
    known.loc[goes_on, "end"] = rng.choice([2011, 2020, None], goes_on.sum())
    people = [*known["head"].unique(), "Aaron", "Abe"]
    later = [
        (rng.choice(people), relation, tail, 2011, None)
        for relation, tail in [("worksFor", "Aardvark"), ("admires", "Ana"), ("livesIn", "Oslo")] * 60
    ]
    return pd.concat([known, pd.DataFrame(later, columns=table.columns).astype(table.dtypes)])


def answers(run):
    tables = [
        run.predict("Mara", relation="all"),
        run.predict(tail="Cedar Bank", relation="worksFor", include_known=True),
        run.score([("Mara", "worksFor", "Alder Labs"), ("Ana", "worksFor", "Birch Freight")]),
        run.complete(top=5),
        run.audit(top=5),
        run.relate("Mara", "Alder Labs"),
        run.constraints(),
        run.duplicates(top=3, text_model="ngrams"),
        run.flow("Mara", relation="worksFor"),
    ]
    assert not any(table.empty for table in tables)
    return [*map(records, tables), run.explain("Mara", "Alder Labs", relation="worksFor").to_dict()]


def test_later_facts_change_no_answer_of_an_instant_run_or_of_a_graph(table):
    changed = with_another_future(table)
    first, second = (kgpath.train(facts, config="instant", _is_scored=False) for facts in (table, changed))
    assert answers(first.on(at=DATE)) == answers(second.on(at=DATE))
    assert records(first.complete(top=5)) != records(second.complete(top=5))
    assert records(kgpath.complete(changed, at=DATE, top=5)) == records(first.complete(at=DATE, top=5))
    assert records(kgpath.constraints(changed, at=DATE)) == records(first.constraints(at=DATE))


def test_a_trained_run_cites_nothing_later_and_its_embedding_has_no_say(table):
    run = kgpath.train(table, "worksFor", agent="none", without="flow", settings=TINY, _is_scored=False)
    stack, _ = current_run(run).reasoner(run.data.relations.ids["worksFor"])
    blend = stack.blend(2 * run.data.relations.ids["worksFor"])
    # As if it had earned a weight, which on so small a graph is a matter of luck.
    vars(blend).update(stored_mixing=blend.for_stored_facts().mixing.copy())
    blend.mixing[stack.parts.index("embedding")] = 1
    assert run.explain("Mara", "Cedar Bank").parts["embedding"]
    with collected_notices() as notices:
        then = run.on(at=DATE)
    assert "learned with later facts" in notices[0]
    assert not then.explain("Mara", "Cedar Bank").parts["embedding"]
    rows = records(then.predict("Mara", top=4))
    assert rows[0]["tail"] == "Alder Labs"
    steps = [dates for row in rows for path in row["paths"] for dates in path.get("dates", ()) if dates]
    assert steps
    assert max(int(dates["end"] or dates["start"]) for dates in steps) <= DATE


def test_the_date_applies_to_all_evidence_in_whatever_order_it_is_given(run):
    added = pd.DataFrame(
        [("Mara", "worksFor", "Alder Labs", 2012, 2014)], columns=["head", "relation", "tail", "start", "end"]
    )
    then = run.on(at=DATE).on(add=added)
    assert not then.explain("Mara", "Alder Labs", relation="worksFor").known
    assert then.explain("Mara", "Alder Labs", relation="worksFor", at=2013).known


def test_the_answer_and_the_dates_of_its_steps_follow_the_date(run):
    for at, employer, since in ((None, "Cedar Bank", "since 2014"), (DATE, "Alder Labs", "since 2004")):
        (row,) = records(run.predict("Mara", relation="worksFor", top=1, at=at))
        assert row["tail"] == employer
        assert [dates and dates["text"] for dates in row["walks"][0]["dates"]] == [since, None]
        assert since in run.explain("Mara", employer, relation="worksFor", at=at)._repr_html_()


def test_an_ended_fact_is_never_offered_or_cited_and_is_said_to_have_held(run):
    rows = records(run.predict("Ana", relation="all", top=200))
    assert ("worksFor", "Birch Freight") not in {(row["relation"], row["tail"]) for row in rows}
    related = records(run.relate("Ana", "Birch Freight", top=10))
    assert ("Ana", "worksFor") not in {(row["head"], row["relation"]) for row in related}
    assert len(related) > 1
    assert not any(dates["end"] for row in rows for walk in row["walks"] for dates in walk.get("dates", ()) if dates)
    with collected_notices() as notices:
        explanation = run.explain("Ana", "Birch Freight", relation="worksFor")
    held = {"text": "2002 to 2008", "time": None, "start": "2002", "end": "2008", "count": 1, "ended": True}
    assert explanation.dates == held
    assert "It held 2002 to 2008" in notices[-1]
    assert run.score([("Ana", "worksFor", "Birch Freight")])["dates"].tolist() == [held]


def test_an_audit_lists_jobs_that_overlapped_or_run_backwards_and_no_hand_over(run, shapes):
    def at_fault(**evidence):
        rows = records(run.audit(top=20, constraints=shapes, **evidence))
        return {(row["head"], row["tail"], row["fault"]): row for row in rows if row["verdict"] == "contradicted"}

    found = at_fault()
    overlapping = {("Theo", "Birch Freight", "one_tail"), ("Theo", "Dunlin Press", "one_tail")}
    assert found.keys() == {("Ivo", "Alder Labs", "ends_before_start"), *overlapping}
    (rival,) = found["Theo", "Birch Freight", "one_tail"]["overlaps"]
    assert (rival["tail"], rival["dates"]["text"]) == ("Dunlin Press", "2008 to 2016")
    # In 2008 Ana changes jobs. In 2010 Theo has two, and his team and his home tell which is wrong.
    assert {head for head, _, _ in at_fault(at=2008)} <= {"Ivo", "Theo"}
    assert ("Theo", "Birch Freight", "one_tail") in (then := at_fault(at=DATE))
    assert ("Theo", "Dunlin Press", "one_tail") not in then


def test_a_hand_over_casts_no_doubt_and_an_audits_file_is_explained_again(run, tmp_path):
    rows = records(run.audit(at=2008, top=200))
    assert {(row["tail"], row["verdict"]) for row in rows if row["head"] == "Ana"} == {
        (tail, "supported") for tail in ("Alder Labs", "Assay team", "Lisbon")
    }
    listed = run.audit(top=4)
    run.write(listed, tmp_path / "doubts.csv")
    again = explained_facts(run, tmp_path / "doubts.csv")
    assert again[["tail", "fault", "dates"]].equals(listed[["tail", "fault", "dates"]])


def test_an_audit_covers_a_relation_of_which_every_fact_has_ended(table):
    studies = [("Ana", "studiedAt", "Oslo", 2001, 1998), ("Bo", "studiedAt", "Oslo", 1998, 2001)]
    facts = pd.concat([table, pd.DataFrame(studies, columns=table.columns)])
    (row,) = records(kgpath.train(facts, config="instant", _is_scored=False).audit(top=1))
    assert (row["head"], row["relation"], row["fault"]) == ("Ana", "studiedAt", "ends_before_start")


def test_a_hand_over_breaks_no_declared_constraint(run, shapes):
    with collected_notices() as notices:
        assert run.explain("Ana", "Alder Labs", relation="worksFor", at=2008, constraints=shapes).known
    assert not any("breaks" in text for text in notices)


def test_a_graph_that_is_all_history_answers_for_its_own_time(table):
    history = table.assign(end=table["end"].fillna(2024))
    assert kgpath.complete(history, at=DATE, top=1)["tail"].tolist() == ["Alder Labs"]


def test_a_name_that_only_later_facts_have_is_said_to_be_that(run):
    with pytest.raises(kgpath.InputError, match="'Mara' has no fact by 2002"):
        run.predict("Mara", relation="worksFor", at=2002)


def test_the_command_takes_a_date_and_keeps_no_run_of_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        main(["complete", str(CAREERS), "--at=2010-06-30", "--top=1", "--json"])
    assert json.loads(capsys.readouterr().out)[0]["tail"] == "Alder Labs"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"at": 2010}, "have no dates"),
        ({"time": [3, 4]}, {"at": "2010-06"}, "counts time in steps"),
        ({"time": ["2010-06-01", "2010-06-02"]}, {"at": "last spring"}, "is no date"),
        ({"time": ["2010-06-01", "2010-06-02"]}, {"at": 1700}, "dates run from 2010-06-01 to 2010-06-02"),
        ({"time": [3, 4]}, {"at": 3, "save": "run"}, "is not kept"),
    ],
)
def test_a_date_that_does_not_fit_is_refused(columns, options, message):
    facts = pd.DataFrame({"head": ["a", "b"], "relation": "met", "tail": ["b", "c"], **columns})
    with pytest.raises(kgpath.InputError, match=message):
        kgpath.complete(facts, **options)
