"""`kgpath attention` and `kgpath report`."""

import json
import shlex
import subprocess
import sys

import pytest
from helpers import TINY, staff
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import kgpath
from kgpath import viz
from kgpath.viz.command import training_command


def test_attention_as_json_has_every_neighbour(command, run, names):
    rows = json.loads(command("attention", run.path, names.city, "--relation", names.works, "--json").out)
    assert rows == run.attention(names.city, relation=names.works).to_dict("records")
    assert len(rows) > 20


def test_attention_as_a_table(command, run, names):
    shown = command("attention", run.path, names.person, "--relation", names.works).out
    assert all(name in shown for name in (names.city, names.firm, names.friend))
    count = len(run.attention(names.city, relation=names.works))
    assert (
        f"and {count - 3} more" in command("attention", run.path, names.city, "--relation", names.works, "--top", 3).out
    )


def test_attention_side_by_side(command, run, divine_run, names):
    shown = command("attention", run.path, names.person, "--relation", names.works, "--relation", names.lives).out
    assert shown.startswith(f"(1) {names.works}\n(2) {names.lives}\n")
    rows = json.loads(command("attention", run.path, names.person, "--beside", divine_run.path, "--json").out)
    labels = {row["query"] for row in rows}
    assert len(labels) == 3
    for label in labels:
        assert sum(row["weight"] for row in rows if row["query"] == label) == pytest.approx(1, abs=1e-5)


def test_attention_of_an_agent_without_it_is_bad_input(command, minerva_run, names):
    result = command("attention", minerva_run.path, names.person)
    assert (result.status, result.out) == (2, "")
    assert "--agent attnpath" in result.err


def test_the_report_is_whole_and_loads_nothing(command, run, names, read_html):
    path = json.loads(command("report", run.path, "--json").out)["report"]
    assert path == str(run.path / "report.html")
    page = read_html((run.path / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "iframe", "object", "embed"}
    sources = [value for _, given in page.elements for key, value in given.items() if key in ("src", "href")]
    assert len(sources) >= 6
    assert all(source.startswith(("data:", "#")) for source in sources)
    assert "url(" not in page.text

    best = run.predict(relation=names.works, top=1).iloc[0]
    expected = [f"{best['head']} —{names.works}→ {best['tail']}", run.paths(relation=names.lives, top=1)["path"][0]]
    expected += [f"{row['link_map']:.3f}" for row in run.metrics["overall"].values()]
    for text in (*expected, "untrained", "chance", "What the agent attends to", training_command(run)):
        assert text in page.text
    assert kgpath.open_run(run.path).metrics == run.metrics


@pytest.mark.parametrize(
    ("fixture", "said"),
    [
        ("divine_run", "no reasoner"),
        ("minerva_run", "has no attention"),
        ("agentless_run", "What the flow network attends to"),
    ],
)
def test_the_report_says_what_a_run_lacks(request, fixture, said, tmp_path, read_html):
    page = read_html(viz.write_report(request.getfixturevalue(fixture), tmp_path / "a.html").read_text("utf-8"))
    assert said in page.text
    assert any("Critic" in given.get("alt", "") for _, given in page.elements) == (fixture == "divine_run")


def test_the_report_never_replaces_a_file_of_the_run(command, run):
    result = command("report", run.path, "--out", run.path / "run.json")
    assert result.status == 2
    assert "ends in .html" in result.err


def test_the_reports_command_reproduces_the_run(command, divine_run, tmp_path):
    program, *arguments = shlex.split(training_command(divine_run))
    assert (program, command(*arguments, "--out", tmp_path / "again").status) == ("kgpath", 0)
    again = kgpath.open_run(tmp_path / "again")
    assert (again.settings, again.metrics["overall"]) == (divine_run.settings, divine_run.metrics["overall"])


def test_history_goes_to_tensorboard(command, run, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = tmp_path / "logs"
    viz.write_tensorboard(run, logs)
    assert sorted(path.parent.parent for path in tmp_path.rglob("events.*")) == [logs, logs]
    assert command("report", run.path, "--relation", names.lives, "--tensorboard", logs).status == 0
    events = EventAccumulator(str(next(logs.glob("*-up")))).Reload().Scalars("success_total")
    history = run.history(relation=names.lives)
    assert [event.step for event in events] == history["update"].tolist()
    assert [event.value for event in events] == pytest.approx(history["success_total"].tolist())


def test_without_tensorboard_the_extra_is_named(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    with pytest.raises(kgpath.InputError, match=r"\[tensorboard\]"):
        viz.write_tensorboard(run, tmp_path)


def test_the_commands_import_nothing_heavy_until_they_run():
    code = "import sys, kgpath.cli; print(sorted({'matplotlib', 'pandas', 'torch', 'ipywidgets'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_recipe_reads_the_data_as_the_run_did(command, tmp_path):
    staff()[["tail", "head", "relation"]].set_axis(list("abc"), axis=1).to_csv(tmp_path / "g.csv", index=False)
    data = kgpath.load(tmp_path / "g.csv", columns=list("bca"), leave_out="likes", skip_bad_rows=True)
    run = kgpath.train(data, "worksFor", agent="none", settings=TINY)
    assert command(*shlex.split(training_command(run))[1:], "--out", tmp_path / "again").status == 0
    assert kgpath.open_run(tmp_path / "again").data.fingerprint == data.fingerprint


def test_a_run_on_another_graph_has_no_report(run, graph_file):
    with pytest.raises(kgpath.InputError, match="Give the run itself"):
        viz.write_report(run.on(graph_file))
