import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from helpers import TINY, TINY_AGENTS, staff

import kgpath
from kgpath.api import pretraining, training
from kgpath.cli import main
from kgpath.config.resolution import resolve
from kgpath.server.application import application
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import default_reviews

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


def blocks_of(page):
    """The language, the title and the text of each fenced block."""
    return re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', (ROOT / page).read_text("utf-8"), re.M | re.S)


def shown_but_not_printed(page, printed):
    """The lines of the page's output that differ in more than figures, and the verdicts that those decide."""

    def outline(text):
        return re.sub(r"[<\d.,%]*\d[%]?", "0", " ".join(text.split())).replace("contradicted", "unsupported")

    shown = [line for language, _, block in blocks_of(page) if language == "text" for line in block.splitlines()]
    assert shown
    return [line for line in shown if line != "..." and outline(line) not in outline(printed)]


def shrunk(chosen, **named):
    """Settings at tiny sizes, unless nothing is trained anyway."""
    if chosen.get("flow.epochs") == 0:
        return resolve(chosen, **named)
    return resolve(chosen | TINY | TINY_AGENTS[chosen.get("agent", "attnpath")] | SMALL_BUDGETS, **named)


def client_of(folder):
    app = application(kgpath.open_run(folder), Reviews(default_reviews(Path(folder))))
    return TestClient(app, base_url="http://127.0.0.1:8000")


def review(folder):
    """Do what the tutorial asks of its reader: accept two missing facts, and replace three doubtful ones."""
    with client_of(folder) as client:
        doubtful = client.get("/api/audit?top=3").json()
        accepted = client.get("/api/complete?top=2").json() + [row["instead"][0] for row in doubtful]
        for decision, rows in {"accepted": accepted, "rejected": doubtful}.items():
            for row in rows:
                fact = {role: row[role] for role in ("head", "relation", "tail")}
                client.post("/api/decisions", json=fact | {"decision": decision}).raise_for_status()


def run_command(command):
    arguments = shlex.split(command, comments=True)
    if arguments[0] == "serve":
        review(arguments[1])
        return
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == (2 if command.endswith("# refused") else 0), command


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Run a page's commands and Python examples in order, in a scratch folder, and return what they print."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setattr("kgpath.answering.duplicates.is_installed", lambda: False)  # as after `make demo`

    def run(page, full_size=False):
        for module in (pretraining, training):
            monkeypatch.setattr(module, "resolve", resolve if full_size else shrunk)
        variables = {}
        for language, title, block in blocks_of(page):
            if title:
                Path(title).write_text(block)
            elif language == "python":
                exec(block, variables)
            elif language == "sh":
                for command in re.findall(r"^kgpath (.*)", block, re.M):
                    run_command(command)
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("name", ["own-data", "missing-facts", "wrong-facts", "duplicates", "updating", "dates"])
def test_a_guide_prints_what_it_shows(follow, name):
    page = f"docs/{name}.md"
    assert shown_but_not_printed(page, follow(page, full_size=True)) == []


def test_the_tutorial_leads_to_a_clean_graph(follow):
    page = "docs/getting-started.md"
    printed = follow(page, full_size=True)
    assert shown_but_not_printed(page, printed) == []
    assert "5 added and 3 removed" in printed
    with client_of("runs/extracted") as client:
        clean = client.get("/api/decisions/graph.csv").text
    assert "Rosalind Pemberton,lives in,Belmouth" in clean
    for flaw in ("Belmouth,lives in", "TIMB", "is working at"):
        assert flaw not in clean


def test_the_readme_prints_what_it_shows(follow):
    (demo,) = re.findall(r"^demo:.*\n\t\$\(BIN\)/kgpath (.*)", (ROOT / "Makefile").read_text(), re.M)
    assert f"`kgpath {demo}`" in (ROOT / "README.md").read_text("utf-8")
    run_command(demo)
    printed = follow("README.md", full_size=True)
    assert shown_but_not_printed("README.md", printed) == []
    assert "Updated runs/extracted" in printed


def test_the_attributes_page_prints_what_it_shows(follow):
    page = "docs/attributes.md"
    assert shown_but_not_printed(page, follow(page)) == []


def test_the_training_page_prints_what_it_shows(follow):
    staff(25).query("relation != 'likes'").to_csv("examples/staff.csv", index=False)
    page = "docs/training.md"
    assert shown_but_not_printed(page, follow(page)) == []


def test_the_exploring_page_prints_what_it_shows(follow):
    page = "docs/exploring.md"
    assert shown_but_not_printed(page, follow(page)) == []


def test_the_serving_page_shows_a_real_answer(follow):
    kgpath.complete("examples/staff.csv", top=1)
    page = (ROOT / "docs/serving.md").read_text("utf-8")
    address, shown = re.search(r"curl '(.*)'\n```\n\n```json\n\[(.*), \"probability\"", page).groups()
    with client_of("runs/staff") as client:
        (answer,) = client.get(address).json()
    assert json.loads(shown + "}").items() <= answer.items()


def test_the_references_example_works(follow):
    follow("docs/reference.md")
    assert any(Path("runs").iterdir())
