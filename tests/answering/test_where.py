"""Selecting answers by their attributes."""

import datetime
import shutil

import numpy as np
import pandas as pd
import pytest
from curated import LINEAR, table
from helpers import staff, write_splits
from hypothesis import given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.answering import filtering
from kgpath.answering.filtering import Untrusted, satisfying

NODES = """id,name,type,country,zip,runways,founded,description,is open
firm 0,Norte,Firm|Port,ES,01234,3,1989-12-31,Makes nails,true
firm 1,Sur,Firm,ES,28001,1,1990-01-01,Makes rope,false
firm 2,Sur,Firm,NA,,2,1990-07-02,,true
firm 3,O'Neil,Port,,,,1991-01-01,,
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """It has outlived its files."""
    folder = tmp_path_factory.mktemp("where")
    (source := folder / "source").mkdir()
    facts = staff()
    is_missing = (facts["relation"] == "worksFor") & facts["head"].isin([f"person {i}" for i in range(32, 40)])
    facts[~is_missing].to_csv(source / "facts.csv", index=False)
    (source / "nodes.csv").write_text(NODES)
    data = kgpath.load(source / "facts.csv", names=source / "nodes.csv")
    kgpath.train(data, agent="none", out=folder / "run", text_model="ngrams", **LINEAR)
    shutil.rmtree(source)
    return kgpath.open_run(folder / "run")


def keys(data, where):
    return {data.entities.keys[entity] for entity in np.flatnonzero(satisfying(data, where))}


@pytest.mark.parametrize(
    ("where", "firms"),
    [
        ("country = 'ES' AND runways >= 2", "0"),
        ("WHERE Country IN ('NA', 'FR') -- Namibia", "2"),
        ("country != 'ES'", "2"),
        ("id LIKE 'firm%' AND (country != 'ES' OR country IS NULL)", "23"),
        ("zip = '01234'", "0"),
        ('"is open"', "02"),
        ("name = 'Sur'", "12"),
        ("name.lower() = 'o''neil'", "3"),
        ("text ILIKE '%NAILS%'", "0"),
        ("founded < '1990-01-01'", "0"),
        ("founded = '1990-07-02'", "2"),
        ("founded < 1990", "0"),
        ("founded = 1990", "12"),
        ("1990 < founded", "3"),
        ("founded <= '1990'", "012"),
        ("founded BETWEEN 1989 AND 1990", "012"),
        ("founded NOT IN (1989, 1991)", "12"),
        ("founded + INTERVAL 1 DAY = '1990-01-01' AND founded < current_date", "0"),
        ("type = 'Port'", "03"),
        ("type = 'Port' AND type = 'Firm'", "0"),
        ("type != 'Port'", "12"),
        ("type NOT LIKE 'P%'", "12"),
        ("NOT type IN ('Firm')", "3"),
        ("\"teamOf^-1\" = 'team 5'", "1"),
    ],
)
def test_conditions(run, where, firms):
    assert keys(run.data, where) == {f"firm {number}" for number in firms}


def test_a_relation_is_a_column_of_its_tails(run):
    assert keys(run.data, "teamOf = 'Sur'") == {"team 1", "team 5", "team 2", "team 6"}
    assert keys(run.data, "teamOf_id = 'firm 1'") == {"team 1", "team 5"}
    assert keys(run.on(add=[("team 0", "teamOf", "firm 3")]).data, "teamOf = 'Norte' AND teamOf LIKE 'O%'") == {
        "team 0"
    }
    assert keys(run.on(avoid="teamOf").data, "teamOf = 'Norte'") == {"team 0", "team 4"}


def test_merged_names_still_serve(run):
    merged = run.on(merge=pd.DataFrame({"first": ["firm 0", "worksFor"], "second": ["firm 3", "likes"]})).data
    assert keys(merged, "id = 'firm 3' AND name = 'Norte' AND name LIKE 'O%'") == {"firm 0"}
    assert keys(merged, "likes = 'Norte'") == keys(merged, "worksFor = 'Norte'") > {"person 3", "person 4"}


def test_it_sees_no_test_fact(tmp_path):
    train = [("a", "in", "x"), ("b", "in", "y"), ("c", "near", "a")]
    data = kgpath.load(write_splits(tmp_path, train=train, valid=[("a", "near", "b")], test=[("c", "in", "x")]))
    assert keys(data, "\"in\" = 'x'") == {"a"}


def test_rdf_literals_of_several_values_and_dates_before_christ(tmp_path):
    (tmp_path / "g.ttl").write_text(
        '@prefix e: <urn:e/> . e:rome e:near e:ostia ; e:nick "Urbs", "Caput" ; e:founded "-0753-04-21" .\n'
        'e:ostia e:near e:rome ; e:nick "Port" ; e:founded "-0620-01-01" .'
    )
    data = kgpath.load(tmp_path / "g.ttl")
    assert keys(data, "nick = 'Urbs' AND nick = 'Caput' AND founded < -700 AND month(founded) = 4") == {"urn:e/rome"}
    assert keys(data, "nick != 'Urbs' AND \"urn:e/near\" IS NOT NULL") == {"urn:e/ostia"}
    assert data.attributes.loc["urn:e/rome", "nick"] == "Caput|Urbs"


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.dates(datetime.date(1000, 1, 1), datetime.date(2999, 12, 31)), min_size=3, max_size=3))
def test_a_date_is_the_day_that_was_written(days):
    names = pd.DataFrame({"id": list("abc"), "born": list(map(str, days)), "name": list(map(str, days))})
    data = kgpath.load(table([("a", "r", "b"), ("b", "r", "c")]), names=names)
    assert keys(data, "born::VARCHAR = name") == set("abc")


def test_further_attributes_take_the_place_of_an_entitys_own(run):
    further = pd.DataFrame({"id": ["firm 0", "firm 3"], "runways": [0, 9], "country": ["PT", "ES"]})
    assert keys(run.on(numbers=further).data, "country = 'ES'") == {"firm 1", "firm 3"}


def test_it_filters_before_top_and_changes_no_probability(run):
    where = "country = 'ES'"
    spanish = ["firm 0", "firm 1"]

    def same(limited, whole, top, end="tail_id", kept=spanish):
        expected = whole[whole[end].isin(kept)][:top]
        assert len(limited) == top
        assert not whole[end][:top].isin(kept).all()
        assert limited["probability"].tolist() == pytest.approx(expected["probability"].tolist())
        assert limited[end].isin(kept).all()

    asked = {"head": "person 34", "relation": "worksFor"}
    same(run.predict(**asked, top=2, where=where), run.predict(**asked, top=60), 2)
    same(run.complete(top=4, where=where), run.complete(top=60), 4)
    same(run.audit(top=6, relation="likes", where=where), run.audit(top=40, relation="likes"), 6)
    asked = {"tail": "firm 2", "relation": "worksFor"}
    team = [f"person {i}" for i in range(5, 40, 8)]
    same(run.predict(**asked, top=1, where="memberOf = 'team 5'"), run.predict(**asked, top=60), 1, "head_id", team)
    queries = pd.DataFrame({"head": ["person 34", "person 35"]})
    answers = run.predict(queries=queries, relation="worksFor", where=where, type="Port")
    assert answers["tail_id"].tolist() == ["firm 0", "firm 0"]
    scored = run.score([("person 34", "firm 2"), ("person 34", "firm 1")], relation="worksFor", where=where)
    assert scored["line"].tolist() == [2]


def test_what_is_left_out_is_said(run, caplog):
    assert run.complete(where="country = 'es'").empty
    assert "No entity satisfies `where=`, so nothing is listed. 'country' has values such as 'ES'" in caplog.text
    assert "have no 'country': 49 of 52. To keep them, add OR country IS NULL" in caplog.text
    assert run.audit(where="founded > 2000").empty
    assert "'founded' goes from 1989-12-31 to 1991-01-01" in caplog.text
    assert run.score([("person 1", "firm 2")], relation="likes", where="runways > 5").empty
    assert run.predict(relation="all", where="country = 'NA'", type="Port").empty
    assert "No entity passes `type=` and `where=` at once" in caplog.text


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (
            "contry = 'ES'",
            "'contry', which is no attribute or relation. It can use founded, runways, country, \"is open\"",
        ),
        ('country = "ES"', "put it in plain single quotes: 'ES'"),
        ("country = \N{LEFT SINGLE QUOTATION MARK}ES\N{RIGHT SINGLE QUOTATION MARK}", "plain single quotes: 'ES'"),
        ("'country' = 'ES'", "names no attribute"),
        ("is open", "in double quotes"),
        ("country = 'ES", "no valid SQL"),
        (" ", "is empty"),
        (["runways > 1"], "takes one text"),
        ("founded < 1990-01-01", "in quotes with '1990-12-31'"),
        ("founded < 19900101", "holds dates"),
        ("founded - founded > 80", "whether it counts years or days"),
        ("zip > 5", r"TRY_CAST\(zip AS DOUBLE\)"),
        ("runways = 'many'", "holds numbers"),
        ("runways > avg(runways)", "aggregate"),
        ("runways > 1; SELECT 1", "one condition"),
        ("runways > 1 LIMIT 1", "one condition"),
        ("runways > 1 UNION SELECT 1", "one condition"),
        ("name IN (SELECT content FROM read_text('nodes.csv'))", "one condition"),
        ("name = read_text('nodes.csv')", "failed"),
        ("name = '\ud800'", "failed"),
        ("runways" + " + 1" * 900 + " > 1", "too deeply|no valid SQL|failed"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_slip_gets_its_remedy(run, where, message):
    with pytest.raises(kgpath.InputError, match=message):
        run.predict("person 34", relation="worksFor", where=where)


def test_a_slip_costs_no_training(tmp_path):
    with pytest.raises(kgpath.InputError, match="It can use id, name, likes"):
        kgpath.complete(staff(), where="country = 'ES'", save=tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def test_a_visitors_condition_is_ended_at_its_limits(run, monkeypatch):
    monkeypatch.setattr(filtering, "_VISITORS_SECONDS", 60)
    assert keys(run.data, Untrusted("runways > 2")) == {"firm 0"}
    monkeypatch.setattr(filtering, "_VISITORS_BYTES", 300 << 20)
    with pytest.raises(kgpath.InputError, match="more memory than a server allows"):
        satisfying(run.data, Untrusted("md5(repeat(id, 4000000)) = name"))
    monkeypatch.setattr(filtering, "_VISITORS_SECONDS", 1)
    with pytest.raises(kgpath.InputError, match="takes over 1 seconds"):
        satisfying(run.data, Untrusted("sleep_ms(length(id) * 100) IS NULL"))
