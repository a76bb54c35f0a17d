"""Forecasts of `examples/orders.csv`, in which a bakery mostly orders from the mill that it asked for a quote."""

import gc
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kgpath
from kgpath import InputError
from kgpath.api.run import stored_run
from kgpath.cli import main
from kgpath.forecasting.scoring import checked_list
from kgpath.graph.decayed_counts import DecayedCounts
from kgpath.storage.stored_forecaster import read_forecaster

ORDERS = Path(__file__).parents[2] / "examples" / "orders.csv"
SMALL = {"forecast.examples": 1500, "forecast.max_queries": 4000, "forecast.validation_queries": 400}
FACT = ["head", "relation", "tail"]
LATE = "2025-12-15"


@pytest.fixture(scope="module")
def orders():
    return pd.read_csv(ORDERS, keep_default_na=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return kgpath.train(ORDERS, forecast=True, settings=SMALL, out=tmp_path_factory.mktemp("forecast") / "run")


def as_json(table):
    return json.loads(table.to_json(orient="records", double_precision=15))


def changed_from(orders, date):
    """Every fact from that date on has another tail, some have new names, and a week is added."""
    changed = orders.copy()
    later = changed.index[changed["time"] >= date]
    changed.loc[later, "tail"] = changed.loc[later, "tail"].to_numpy()[::-1]
    changed.loc[later[::3], "head"] = "A new bakery"
    changed.loc[later[::5], "relation"] = "aNewRelation"
    return changed.sample(frac=1, random_state=0)


def test_each_member_learns_and_the_stack_beats_recurrency(run):
    mrr = {row: metrics["mrr"] for row, metrics in run.metrics["overall"].items()}
    assert mrr["reasoner"] > mrr["recurrency"] + 0.03
    assert mrr["history"] > mrr["history_untrained"] + 0.03
    assert mrr["flow"] > mrr["flow_untrained"] + 0.2
    assert mrr["recurrency"] > mrr["popularity"] > mrr["chance"]
    new = {row: metrics["new_mrr"] for row, metrics in run.metrics["overall"].items()}
    assert new["reasoner"] > new["recurrency"] + 0.2


def test_scoring_it_again_gives_its_metrics(run):
    assert run.evaluate()["overall"] == run.metrics["overall"]


def test_the_filter_is_of_the_query_s_own_date(run, orders):
    """Popularity is ranked here as the protocol says, with loops."""
    turned = orders.rename(columns={"head": "tail", "tail": "head"}).assign(relation=orders["relation"] + "^-1")
    edges = pd.concat([orders, turned])
    entities = set(edges["head"])
    reciprocals = []
    for head, relation, tail, date in edges[edges["time"] >= run.forecasts_from][[*FACT, "time"]].to_numpy():
        of_relation = edges[edges["relation"] == relation]
        counts = of_relation[of_relation["time"] < date]["tail"].value_counts()
        true = of_relation[(of_relation["time"] == date) & (of_relation["head"] == head)]["tail"]
        rivals = np.array([counts.get(entity, 0) for entity in entities - set(true)])
        better = (rivals > counts.get(tail, 0)).sum()
        tied = (rivals == counts.get(tail, 0)).sum()
        reciprocals.append(np.mean(1 / np.arange(better + 1, better + tied + 2)))
    assert run.metrics["overall"]["popularity"]["mrr"] == pytest.approx(np.mean(reciprocals))


def test_it_lists_the_next_period_with_repeats_and_dated_walks(run, orders):
    table = run.forecast(top=30)
    assert set(table["at"]) == {"2026-01-05"}
    assert table["probability"].is_monotonic_decreasing
    last_seen = orders.groupby(FACT)["time"].max()
    for row in as_json(table):
        assert row["last_seen"] == last_seen.get((row["head"], row["relation"], row["tail"]))
        assert row["relation"] != "partOf"
        for walk in row["paths"] + row["walks"]:
            dates = [dates and dates["time"] for dates in walk.get("dates") or [None] * len(walk["edges"])]
            assert dates == [last_seen[tuple(edge)] or None for edge in walk["edges"]]
    assert table["last_seen"].notna().sum() > 10


def test_a_quote_foretells_a_first_order(run, orders):
    more = pd.DataFrame([("Yarm Bakery", "asksForQuote", "Ash Mill", "2026-01-05")], columns=orders.columns)
    assert run.forecast("Yarm Bakery", top=1)["tail"][0] != "Ash Mill"
    (first,) = as_json(run.forecast("Yarm Bakery", top=1, add=more))
    assert (first["relation"], first["tail"], first["at"]) == ("ordersFrom", "Ash Mill", "2026-01-12")
    assert first["paths"][0]["edges"] == [["Yarm Bakery", "asksForQuote", "Ash Mill"]]
    assert first["probability"] > 0.4


def test_probabilities_come_true_about_as_often_as_they_say(run, orders):
    stated = []
    happened = []
    for date, of_week in orders[orders["time"] >= run.forecasts_from].groupby("time"):
        table = run.forecast(at=date, top=25)
        stated += table["probability"].tolist()
        happened += pd.MultiIndex.from_frame(table[FACT]).isin(of_week[FACT].apply(tuple, axis=1)).tolist()
    # Five weeks validate and five test, so the difference has a standard error of about 0.06.
    assert np.mean(stated) == pytest.approx(np.mean(happened), abs=0.15)
    assert np.corrcoef(stated, happened)[0, 1] > 0.2


def test_no_fact_at_or_after_a_date_changes_a_run_s_forecast(run, orders):
    changed = changed_from(orders, LATE)
    expected = as_json(run.forecast(at=LATE))
    assert as_json(run.forecast(at=LATE, graph=changed)) == expected
    assert as_json(run.forecast(at=LATE, graph=orders[orders["time"] < LATE])) == expected
    assert as_json(run.forecast(at="2025-12-22", graph=changed)) != as_json(run.forecast(at="2025-12-22"))


def test_no_test_fact_changes_the_weights(run, orders):
    other = kgpath.train(changed_from(orders, run.forecasts_from), forecast=True, settings=SMALL, _is_scored=False)
    assert other.forecasts_from == run.forecasts_from
    assert as_json(other.forecast(at=run.forecasts_from)) == as_json(run.forecast(at=run.forecasts_from))


def test_a_date_that_the_run_learned_from_gets_weights_from_before_it(run, orders, tmp_path, monkeypatch):
    expected = as_json(run.forecast(at="2025-04-07"))
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    assert as_json(run.forecast(at="2025-04-07", graph=changed_from(orders, "2025-04-07"))) == expected


def test_of_facts_that_last_it_forecasts_the_starts():
    careers = pd.read_csv(ORDERS.with_name("careers.csv"))
    table = kgpath.forecast(careers, at=2015, top=200)
    holding = careers[~(careers["start"] >= 2015) & ~(careers["end"] < 2015)]
    assert len(table) == 200
    assert table.merge(holding, on=FACT).empty
    later = careers.assign(end=careers["end"].mask(careers["end"] >= 2015, 2016))[~(careers["start"] >= 2015)]
    assert as_json(kgpath.forecast(later, at=2015, top=200)) == as_json(table)


def test_an_update_keeps_the_weights_and_moves_on_a_period(run, orders, tmp_path):
    more = orders[orders["time"] == "2025-12-29"].assign(time="2026-01-05")
    kgpath.update(run, add=more, out=tmp_path / "next")
    updated = kgpath.open_run(tmp_path / "next")
    assert updated.forecasts_from == run.forecasts_from
    assert as_json(updated.forecast()) == as_json(run.forecast(add=more))
    assert updated.forecast()["at"][0] == "2026-01-12"


def test_a_false_fact_is_not_forecast(run, orders):
    table = run.forecast(top=60)
    never_seen = table[table["last_seen"].isna()][FACT][:1]
    false = kgpath.load(orders, negatives=never_seen)
    assert run.forecast(top=60, graph=false).merge(never_seen).empty


def test_a_list_can_be_limited(run):
    table = run.forecast(relation="ordersFrom", min_probability=0.3)
    everything = run.forecast(top=300)
    expected = everything[(everything["probability"] >= 0.3) & (everything["relation"] == "ordersFrom")]
    assert table[FACT].to_numpy().tolist() == expected[FACT].to_numpy().tolist()
    assert set(run.forecast("Usk Bakery", top=5)["head"]) == {"Usk Bakery"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": "2026"}, "is for one"),
        ({"at": "soon"}, "is no date"),
        ({"at": "2025-01-13"}, "needs facts from 3 earlier periods"),
        ({"avoid": "partOf"}, "cannot be steered"),
    ],
)
def test_what_cannot_be_forecast_is_refused(run, options, message):
    with pytest.raises(InputError, match=message):
        run.forecast(**options)


def test_what_a_forecast_would_pass_over_is_refused(sample):
    with pytest.raises(InputError, match="has no dates"):
        kgpath.forecast(sample)
    with pytest.raises(InputError, match="cannot use `agent"):
        kgpath.train(ORDERS, forecast=True, agent="minerva")


def test_the_command_prints_and_writes_it(run, tmp_path, capsys):
    for options in (["--at", LATE], ["--out", str(tmp_path / "next.csv")]):
        with pytest.raises(SystemExit, match="0"):
            main(["forecast", str(run.path), "--top", "3", *options])
    printed = capsys.readouterr().out
    first = run.forecast(at=LATE).iloc[0]
    assert f"{first['head']} -ordersFrom-> {first['tail']}" in printed
    assert "in the 7 days from 2025-12-15" in printed
    assert pd.read_csv(tmp_path / "next.csv")["at"].tolist() == ["2026-01-05"] * 3
    with pytest.raises(SystemExit):
        main(["report", str(run.path), "--facts", str(tmp_path / "next.csv"), "--out", str(tmp_path / "next.html")])
    assert "These are forecasts" in capsys.readouterr().err


def test_a_later_date_does_not_change_the_period(orders):
    early = orders[orders["time"] < "2025-03-03"]
    on_a_tuesday = pd.DataFrame([("Oban Bakery", "ordersFrom", "Ash Mill", "2025-03-11")], columns=orders.columns)
    table = kgpath.forecast(pd.concat([early, on_a_tuesday]), at="2025-03-03", top=5)
    assert as_json(table) == as_json(kgpath.forecast(early, top=5))


def test_quiet_days_and_busy_ones_get_their_own_probabilities():
    mondays = pd.date_range("2021-01-04", periods=200, freq="7D").strftime("%Y-%m-%d")
    rows = [(f"shop {shop}", "ordersFrom", "mill", day) for day in mondays for shop in range(3)]
    facts = pd.DataFrame([*rows, ("shop 0", "ordersFrom", "mill", "2021-01-05")], columns=[*FACT, "time"])
    run = kgpath.train(facts, forecast=True, config="instant", _is_scored=False)
    assert run.forecast(at="2024-10-29", top=1)["probability"][0] < 0.1
    assert run.forecast(at="2024-11-01", top=1)["probability"][0] < 0.1
    assert run.forecast(at="2024-11-04", top=1)["probability"][0] > 0.7


def test_a_short_list_begins_a_longer_one(run, orders):
    for head in orders["head"].unique()[:12]:
        assert as_json(run.forecast(head, top=1)) == as_json(run.forecast(head, top=4))[:1]


def test_a_relation_that_is_new_is_listed_with_a_warning(run, orders, caplog):
    weeks = ["2025-12-08", "2025-12-15", "2025-12-22", "2025-12-29"]
    pays = pd.DataFrame([("Oban Bakery", "pays", "Ash Mill", week) for week in weeks], columns=orders.columns)
    (first,) = as_json(run.forecast(relation="pays", top=1, add=pays))
    assert (first["head"], first["tail"]) == ("Oban Bakery", "Ash Mill")
    assert first["probability"] > 0.01
    assert "'pays' are rough" in caplog.text


def test_a_graph_of_ended_facts_is_forecast():
    stays = [(f"guest {year % 3}", "staysAt", f"inn {year % 3}", year, year + 1) for year in range(2000, 2020)]
    table = kgpath.forecast(pd.DataFrame(stays, columns=[*FACT, "start", "end"]), at=2020, top=1)
    assert table[FACT].to_numpy().tolist() == [["guest 1", "staysAt", "inn 1"]]


def test_a_graph_without_the_validation_period_is_scored(run, orders):
    recent = orders[(orders["time"] >= run.forecasts_from) | (orders["time"] == "")]
    overall = run.evaluate(graph=recent)["overall"]
    assert overall["reasoner"]["mrr"] > overall["chance"]["mrr"]


def test_a_mistyped_year_is_named(run, orders, tmp_path):
    mistyped = pd.DataFrame([("Oban Bakery", "ordersFrom", "Ash Mill", "2052-01-08")], columns=orders.columns)
    with pytest.raises(InputError, match="one is dated 2052-01-08"):
        run.forecast(add=mistyped)
    assert as_json(run.forecast(add=mistyped, at="2026-01-05")) == as_json(run.forecast())
    with pytest.raises(InputError, match="too long before"):
        run.forecast(at="2100-01-04")
    with pytest.raises(InputError, match=r"\.ttl"):
        kgpath.forecast(run, out=tmp_path / "next.ttl")


def test_a_period_s_graph_is_freed_without_the_garbage_collector(run):
    stored = stored_run(run)
    forecaster, history = read_forecaster(stored.folder, stored.config, stored.data)
    gc.collect()
    gc.disable()
    try:
        for tick in history.ticks[-6:].tolist():
            checked_list(forecaster, history, tick, np.arange(len(history.relations)), 3)
        assert sum(type(found) is DecayedCounts for found in gc.get_objects()) <= 1
    finally:
        gc.enable()
