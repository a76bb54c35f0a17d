import re
import runpy
import shlex
from pathlib import Path

import pytest
from helpers import TINY, TINY_AGENTS, staff

from kgpath.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "settings_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run python scripts/settings_page.py"


def test_every_relative_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_commands_of_the_own_data_page_work(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    graph = staff(names=["alphazine"]).replace({"worksFor": "treats", "firm 0": "beta fever"})
    graph.to_csv("my_graph.csv", index=False)
    graph.replace({"person 1": "a new drug"}).to_csv("my_graph_v2.csv", index=False)
    Path("drugs.csv").write_text("head\nalphazine\n")
    Path("pairs.csv").write_text("head,tail\nalphazine,firm 1\n")
    small = [f"--set={key}={value}" for key, value in (TINY | TINY_AGENTS["attnpath"]).items()]
    commands = re.findall(r"^kgpath (.*)", (ROOT / "docs" / "own-data.md").read_text("utf-8"), re.MULTILINE)
    for command in commands:
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(command, comments=True) + small * command.startswith("train"))
        assert stopped.value.code == 0, command
    assert "alphazine -memberOf-> team 0 -teamOf-> beta fever" in capsys.readouterr().out
