import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from described import library
from helpers import TINY, TINY_AGENTS, staff
from ruled import company

import kgpath
from kgpath.api import pretraining, training
from kgpath.cli import main
from kgpath.config.resolution import resolve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SMALL_BUDGETS = {
    "reasoner.queries": 100,
    "reasoner.max_length": 3,
    "reasoner.max_paths": 40,
    "reasoner.candidates": 32,
    "reasoner.pooled_relations": 3,
    "reasoner.validation_facts": 20,
    "reasoner.gap_entities": 300,
    "scored_facts": 20,
    "text.width": 8,
    "text.model": "ngrams",
}


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "settings_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run python scripts/settings_page.py"


def test_every_relative_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a page's offline commands and Python examples in order, in a scratch folder and at tiny sizes."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")

    def shrunk(chosen, **named):
        return resolve(chosen | TINY | TINY_AGENTS[chosen.get("agent", "attnpath")] | SMALL_BUDGETS, **named)

    monkeypatch.setattr(pretraining, "resolve", shrunk)
    monkeypatch.setattr(training, "resolve", shrunk)

    def run(page, full_size=False):
        if full_size:
            monkeypatch.setattr(training, "resolve", resolve)
        variables = {"kgpath": kgpath}
        count = 0
        for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S):
            if module := re.match(r"# (\w+\.py)\n", block):
                Path(module[1]).write_text(block)
            elif language == "python":
                exec(block, variables)
            for command in re.findall(r"^kgpath (?!.*(?:nell-995|--cluster|serve ))(.*)", block, re.M):
                with pytest.raises(SystemExit) as stopped:
                    main(shlex.split(command, comments=True))
                assert stopped.value.code == 0, command
            count += 1
        return count

    return run


def test_the_own_data_page_works(follow, capsys):
    graph = staff(names=["alphazine"]).replace({"worksFor": "treats", "firm 0": "beta fever"})
    graph.to_csv("my_graph.csv", index=False)
    graph.replace({"person 1": "a new drug"}).to_csv("my_graph_v2.csv", index=False)
    Path("drugs.csv").write_text("head\nalphazine\n")
    Path("pairs.csv").write_text("head,tail\nalphazine,firm 1\n")
    follow("docs/own-data.md")
    assert "alphazine -memberOf-> team 0 -teamOf-> beta fever" in capsys.readouterr().out


def test_the_curating_page_works(follow, capsys):
    renamed = {"worksFor": "treats", "firm 0": "beta fever", "memberOf": "targets", "team 1": "GAM1"}
    staff(120, names=["alphazine"]).replace(renamed).drop(index=9).to_csv("my_graph.csv", index=False)
    Path("rejected.csv").write_text("person 1,treats,firm 2\n")
    Path("rejected_stored.csv").write_text("person 1,treats,firm 1\n")
    Path("additions.csv").write_text("betazine,targets,team 2\n")
    Path("diseases.csv").write_text("beta fever\nfirm 2\n")
    follow("docs/curating.md")
    assert "betazine -targets-> team 2 -teamOf-> firm 2" in capsys.readouterr().out


def test_the_attributes_page_works(follow, capsys):
    for name, table in zip(("books", "blurbs", "dates"), library(), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    Path("new_blurbs.csv").write_text("a new book,notes on the cello sonata\n")
    airports = ["LIS", "MAD", "PMI", "SVQ", "CDG", "FRA", "FCO"]
    routes = [f"{start},route,{end}" for start in airports for end in airports[1:] if start not in (end, "LIS")]
    Path("flights.csv").write_text("\n".join(["head,relation,tail", *routes, "LIS,route,MAD"]))
    Path("airports.csv").write_text("id,name,country,runways\nMAD,,ES,4\nPMI,Palma,ES,2\nSVQ,,ES,1\nCDG,,FR,4\n")
    follow("docs/attributes.md")
    printed = capsys.readouterr().out
    assert "a new book -keptOn-> shelf 1" in printed
    assert re.findall(r"%  LIS -route-> (\w+)", printed) == ["Palma"]


def test_the_experiments_page_works(follow, capsys):
    staff(25).query("relation != 'likes'").to_csv("my_graph.csv", index=False)
    follow("docs/experiments.md")
    assert "(2) runs/no-flow: 3 seeds; reasoner.without=['flow']" in capsys.readouterr().out


def test_the_exploring_page_works(follow):
    kgpath.train("sample", "worksFor", seed=1, out="runs/other")
    follow("docs/exploring.md")
    assert Path("runs/two/report.html").exists()


def shown_but_not_printed(page, printed):
    """The lines of the page's output that differ in more than figures, and the verdicts that those decide."""

    def outline(text):
        return re.sub(r"[<\d.,%]*\d[%]?", "0", " ".join(text.split())).replace("contradicted", "unsupported")

    blocks = re.findall(r"^```text\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    assert blocks
    return [line for line in "".join(blocks).splitlines() if line != "..." and outline(line) not in outline(printed)]


def test_the_curators_tutorial_prints_what_it_shows(follow, capsys):
    follow(page := "docs/tutorials/complete-and-audit.md", full_size=True)
    assert shown_but_not_printed(page, capsys.readouterr().out) == []


def test_the_constraints_page_prints_what_it_shows(follow, capsys):
    company().to_csv("company.csv", index=False)
    follow(page := "docs/constraints.md")
    assert shown_but_not_printed(page, capsys.readouterr().out) == []


@pytest.mark.parametrize("page", ["docs/tutorials/clean-an-extracted-graph.md", "docs/duplicates.md"])
def test_the_pages_on_duplicates_print_what_they_show(follow, capsys, page):
    follow(page, full_size=True)
    assert shown_but_not_printed(page, capsys.readouterr().out) == []


@pytest.mark.parametrize("page", ["docs/dates.md", "docs/forecasting.md"])
def test_the_pages_on_time_print_what_they_show(follow, capsys, page):
    follow(page, full_size=True)
    assert shown_but_not_printed(page, capsys.readouterr().out) == []


def test_the_attention_tutorial_works(follow, capsys):
    follow("docs/tutorials/explore-attention.md")
    assert "'flow_untrained': " in capsys.readouterr().out


def test_the_papers_tutorial_prints_the_tables_that_it_shows(follow, capsys):
    follow(page := "docs/tutorials/reproduce-and-extend.md")
    assert shown_but_not_printed(page, capsys.readouterr().out) == []


@pytest.mark.parametrize("page", ["README.md", "docs/reference.md"])
def test_the_examples_work(follow, page):
    assert follow(page)
    assert any(Path("runs").iterdir())
