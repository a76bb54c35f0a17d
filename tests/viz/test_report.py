"""What the report leads with, what it warns of, and where it goes."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import kgpath
from kgpath import viz
from kgpath.answering.presentation.plain_text import percent
from kgpath.answering.presentation.why import why_text
from kgpath.support.messages import collected_notices
from kgpath.viz.reliability import reliability_text
from kgpath.viz.report import scope

ORDERS = Path(__file__).parents[2] / "examples" / "orders.csv"


@pytest.fixture(scope="module")
def firms(tmp_path_factory):
    """An instant run. Person 0 lacks an employer, person 1 has a wrong one, and `worksFor` is last by alphabet."""
    facts = [(f"team {team}", "teamOf", f"firm {team // 2}") for team in range(24)]
    facts += [(f"person {person}", "memberOf", f"team {person % 24}") for person in range(120)]
    facts += [(f"person {person}", "worksFor", f"firm {person % 24 // 2}") for person in range(2, 120)]
    facts += [("person 1", "worksFor", "firm 7")]
    facts += [(f"person {person}", f"about {person % 12}", f"topic {person * 7 % 11}") for person in range(24)]
    folder = tmp_path_factory.mktemp("firms")
    pd.DataFrame(facts, columns=["head", "relation", "tail"]).to_csv(folder / "firms.csv", index=False)
    return kgpath.train(folder / "firms.csv", config="instant", out=folder / "run")


@pytest.fixture(scope="module")
def text_of(read_html):
    return lambda path: " ".join(read_html(Path(path).read_text("utf-8")).text.split())


@pytest.fixture(scope="module")
def report(firms, text_of):
    return text_of(viz.write_report(firms))


def test_it_leads_with_the_best_find_the_worst_fault_and_the_trust(firms, report):
    best = firms.complete(top=1).iloc[0]
    reasoner = firms.metrics["overall"]["reasoner"]
    summary = (
        f"Best find: person 0 —worksFor→ firm 0, at {percent(best['probability'])}. "
        "Worst fault: person 1 —worksFor→ firm 7. "
        f"Trust: of {len(firms.data.test)} facts that were hidden as a test, {reasoner['tail_hits@1']:.0%} came first"
    )
    sentence = why_text(firms.explain("person 0", "firm 0", relation="worksFor").to_dict())
    in_order = [summary, sentence, "(contradicted: wrong tail)", reliability_text(firms.metrics), "Single relations"]
    places = [report.index(text) for text in in_order]
    assert places == sorted(places)
    assert "Choose others with --relation. worksFor" in report


def test_it_lists_no_hopeless_prediction(report):
    predicted = report[report.index("Facts that are likely") : report.index("Stored facts that may")]
    predicted += report[report.index("Single relations") :]
    shares = re.findall(r"([\d.]+)% \w+ \d+ —", predicted)
    assert shares
    assert min(map(float, shares)) >= 1


def test_it_explains_its_terms(report):
    for term in ("Contradicted", "Held out", "Confidence", "Support", "Attention", "MRR", "MAP", "ECE", "Reasoner"):
        assert re.search(f"{term}: \\w", report)


def test_it_has_the_warnings_that_the_terminal_gave_before(agentless_run, names, text_of, tmp_path, monkeypatch):
    monkeypatch.setattr("kgpath.probability.calibrated.CalibratedStack.is_unchecked", True)
    predicted = agentless_run.predict(names.person, top=2)
    with collected_notices() as notices:
        agentless_run.audit(top=1)
    assert len(notices) == 2
    whole = text_of(viz.write_report(agentless_run, tmp_path / "run.html"))
    assert all(text in whole for text in notices)
    assert notices[0] in text_of(viz.write_report(agentless_run, tmp_path / "facts.html", facts=predicted))


def test_a_report_of_a_part_leaves_the_whole_one(firms, report, command, text_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written = {
        "report-person-0-worksfor.html": ["--head", "person 0", "--relation", "worksFor", "--top", 2],
        "report-person-0-firm-0.html": ["--head", "person 0", "--tail", "firm 0", "--relation", "all"],
        "report-teamof.html": ["--relation", "teamOf"],
    }
    for name, options in written.items():
        assert command("report", firms.path, *options).out.strip() == name
    assert "person 0 —worksFor→ firm 0" in text_of("report-person-0-worksfor.html")
    assert text_of(firms.path / "report.html") == report


def test_a_large_run_is_looked_at_in_part_unless_all_is_asked_for(firms, command, text_of, tmp_path, monkeypatch):
    unscored = shutil.copytree(firms.path, tmp_path / "run")
    monkeypatch.setattr("kgpath.storage.folder.RunFolder.read_metrics", lambda _: {"seconds": 1.0})
    for name, budget in {"_SMALL_GRAPH": 100, "_AUDITED": 119, "_SCORED": 12, "_QUERIES": 20, "_IN_DETAIL": 1}.items():
        monkeypatch.setattr(scope, name, budget)
    quick = text_of(viz.write_report(unscored))
    assert "at most 20 questions were asked" in quick
    assert "only 119 of its 287 facts: those of worksFor." in quick
    assert "so 1 of its relations were scored" in quick
    assert quick.count("Paths that go with it") == 1

    assert command("report", unscored, "--relation", "all").status == 0
    whole = text_of(unscored / "report.html")
    assert "The graph is large" not in whole
    assert whole.count("Paths that go with it") == len(firms.relations)


def test_a_run_that_forecasts_leads_with_that(text_of, tmp_path):
    run = kgpath.train(ORDERS, forecast=True, settings={"forecast.epochs": 0}, out=tmp_path / "run")
    forecasts = run.forecast(top=30)
    best = forecasts.iloc[0]
    fact = f"{best['head']} —{best['relation']}→ {best['tail']}"
    whole = text_of(viz.write_report(run))
    assert whole.index(f"Likeliest for {best['at']}: {fact}, at {percent(best['probability'])}.") < whole.index("Best")
    tested = (run.data.timeline.start >= run.data.timeline.test_from).sum()
    assert f"This checks the forecasts, and not the other lists. {tested} of the latest facts" in whole
    assert "The forecasts from 10% up" in whole
    assert " --forecast " in whole
    part = text_of(viz.write_report(run, tmp_path / "part.html", facts=forecasts))
    assert f"{percent(best['probability'])} {fact}{why_text(best.to_dict())}" in part
    assert "The best evidence for it is that it has happened before (" in part


def test_a_run_from_before_the_control_popularity_stands_beside_chance(text_of, tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "fixtures/runs/format-1/negatives-no-agent", tmp_path / "run")
    assert "Going by chance alone gives" in text_of(viz.write_report(old))
