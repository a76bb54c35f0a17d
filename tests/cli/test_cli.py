import csv
import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numba
import pandas as pd
import pytest
from helpers import REASONER_ROWS, TINY, TINY_AGENTS, staff

from kgpath.cli import main
from kgpath.numerics.linking import NEWEST_CHECKED

INPUTS = Path(__file__).parents[1] / "fixtures" / "inputs"
SETTINGS = [f"--set={key}={value}" for key, value in TINY.items()]
NAMES = ["[red]x[/red]", "=1+1", "bell\x07\x1b[31m"]


@pytest.fixture
def kgpath(capsys, tmp_path, monkeypatch):
    """Run a command in a scratch folder. Return its JSON if it has any, else its output."""
    monkeypatch.chdir(tmp_path)
    staff(names=NAMES).to_csv("staff.csv", index=False)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, run.err = capsys.readouterr()
        assert stopped.value.code == status, run.err
        return json.loads(out) if "--json" in arguments and not status else out

    return run


@pytest.fixture
def trained(kgpath):
    kgpath("train", "--data=staff.csv", "--relation=worksFor", "--agent=none", *SETTINGS)
    return "runs/worksfor"


def test_help_imports_nothing_heavy():
    code = "import sys, kgpath.cli; print(sorted({'torch', 'numpy', 'pandas', 'numba', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


ASKING = """
import contextlib, sys
from kgpath.cli import main
for command, *arguments in (["predict", "--head=Ada Brook"], ["complete", "--top=1"], ["audit", "--top=1"]):
    with contextlib.suppress(SystemExit):
        main([command, sys.argv[1], *arguments])
print("torch" in sys.modules)
"""


def test_answering_needs_no_torch(sample_run):
    printed = subprocess.check_output([sys.executable, "-c", ASKING, sample_run.path], text=True)
    assert "Ada Brook -worksFor->" in printed
    assert printed.endswith("False\n")


PREDICTING = """
import contextlib, sys
from kgpath.cli import main
with contextlib.suppress(SystemExit):
    main(["predict", sys.argv[1], "--head=Ada Brook"])
print(*sys.modules)
"""


def test_predict_imports_nothing_that_it_can_do_without(sample_run):
    command = [sys.executable, "-c", PREDICTING, sample_run.path]
    subprocess.run(command, capture_output=True, check=True)  # compiling a kernel would import all of Numba
    printed = subprocess.check_output(command, text=True)
    assert "Ada Brook -worksFor->" in printed
    slow = {"scipy.special", "scipy.linalg", "scipy.sparse", "sklearn", "duckdb", "rich", "kgpath.answering.auditing"}
    if numba.version_info.short <= NEWEST_CHECKED:
        slow.add("numba.np.linalg")  # one of the registries that only its compiler needs
    assert slow.isdisjoint(printed.split())


def test_stats(kgpath, monkeypatch):
    stats = kgpath("stats", "--json")
    assert "built-in sample" in kgpath.err
    assert stats["triples"] == sum(row["triples"] for row in stats["per_relation"].values())
    assert all(0 <= row[key] <= 1 for row in stats["per_relation"].values() for key in ("msr", "mrr"))
    monkeypatch.setenv("KGPATH_DATA", "staff.csv")
    assert "staff.csv: 52 entities, 4 relations, 128 triples" in kgpath("stats")


def test_every_input_gives_its_expected_counts(kgpath):
    with (INPUTS / "expected.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            refused = row["triples"] == "error"
            stats = kgpath("stats", "--data", INPUTS / row["path"], "--json", status=2 * refused)
            counts = ("entities", "relations", "triples")
            assert stats == "" if refused else [str(stats[key]) for key in counts] == [row[key] for key in counts]


def test_pretrain_then_train_then_evaluate(kgpath, tmp_path, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "cache"))
    assert list(kgpath("pretrain", "--data=staff.csv", *SETTINGS, "--json")["models"]) == ["transe", "transd", "conve"]
    agent = [f"--set={key}={value}" for key, value in TINY_AGENTS["attnpath"].items()]
    metrics = kgpath("train", "--data=staff.csv", "--relation=works_for", *SETTINGS, *agent, "--out=run", "--json")
    assert re.findall(r"Pretraining (\w+)", kgpath.err) == ["complex"]
    assert {"data", "run", "seconds", "overall", "relations"} <= set(metrics)
    assert list(metrics["relations"]["worksFor"]) == ["agent", "untrained", *REASONER_ROWS, "popularity", "chance"]
    assert kgpath("evaluate", "run", "--json")["overall"] == metrics["overall"]
    assert "untrained" in kgpath("evaluate", "run")
    assert "memberOf -> teamOf" in kgpath("paths", "run")
    assert "\tworksFor(X,Y) <= memberOf(X,A), teamOf(A,Y)\n" in kgpath("paths", "run", "--format=anyburl")


def test_training_again_takes_a_new_folder(kgpath, trained):
    assert "runs/worksfor-2" in kgpath("train", "--data=staff.csv", "--relation=worksFor", "--agent=none", *SETTINGS)


def test_predict_score_and_explain_agree(kgpath, trained):
    best = kgpath("predict", trained, "--head=person 9", "--include-known", "--json")[0]
    assert [["person 9", "memberOf", "team 1"], ["team 1", "teamOf", "firm 1"]] in [
        path["edges"] for path in best["paths"]
    ]
    Path("pairs.csv").write_text("Head;Tail\nperson 9;firm 1\nperson 99;firm 1\n")
    (scored,) = kgpath("score", trained, "pairs.csv", "--json")
    assert "Line 3 is skipped" in kgpath.err
    explained = kgpath("explain", trained, "person 9", "firm 1", "--json")
    for key in ("head", "tail", "score"):
        assert best[key] == scored[key] == explained[key]
    assert [scored["probability"], explained["probability"]] == pytest.approx([best["probability"]] * 2, rel=1e-12)
    assert "probability <0.001%" in kgpath("explain", trained, "firm 2", "team 1")


def test_names_stay_text_on_the_terminal_and_in_files(kgpath, trained):
    ask = ("predict", trained, "--tail=firm 3", "--top=50")
    for printed in (
        kgpath(*ask),
        "".join(kgpath("explain", trained, name, f"firm {i}") for i, name in enumerate(NAMES)),
    ):
        assert "[red]x[/red]" in printed
        assert "\\x1b[31m" in printed
        assert "\x1b" not in printed
    for suffix in ("csv", "json", "parquet"):
        kgpath(*ask, f"--out=answers.{suffix}")
    assert set(NAMES) <= set(pd.read_parquet("answers.parquet")["head"])
    assert set(NAMES) <= {row["head"] for row in json.loads(Path("answers.json").read_text())}
    assert not pd.read_csv("answers.csv")["head"].str.startswith("=").any()


def test_display_names_and_types_are_shown_and_accepted(kgpath):
    Path("names.csv").write_text("id,name,type\nperson 9,Ines Marsh,Person\nfirm 1,Alder Labs,Firm\nfirm 2,Kite,Firm\n")
    kgpath("train", "--data=staff.csv", "--names=names.csv", "--relation=worksFor", "--agent=none", *SETTINGS)
    answers = kgpath("predict", "runs/worksfor", "--head=ines marsh", "--type=firm", "--include-known", "--json")
    assert [(row["head"], row["tail"], row["tail_id"]) for row in answers] == [
        ("Ines Marsh", "Alder Labs", "firm 1"),
        ("Ines Marsh", "Kite", "firm 2"),
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stats --data nell", "nell-995"),
        ("stats --data wn18rr", "KGPATH_OFFLINE"),
        ("pretrain --data staff.csv --model rotate", "Choose among transe"),
        ("train --data staff.csv --relation worksFro", "closest are 'worksFor'"),
        ("train --data staff.csv --relation teamOf --set reasoner.enabled=false", "needs 16 training facts"),
        ("train --data staff.csv --relation worksFor --set train.updates=0", "train.updates cannot be 0"),
        ("train --data staff.csv --relation worksFor --set train.updates", "KEY=VALUE"),
        ("train --data staff.csv --relation worksFor --config nope", "The presets are attnpath-force"),
        ("train --data staff.csv --relation worksFor --device tpu", "'auto', 'cpu' or 'cuda'"),
        ("train --data staff.csv --relation worksFor --out staff.csv", "is not a run"),
        ("evaluate nowhere", "is not a run"),
        ("predict nowhere --out answers.doc", ".csv"),
        ("paths run --format cypher --out run/run.json", "is not a run"),
        ("score nowhere staff.csv --out staff.csv", "also an input"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_nothing(kgpath, tmp_path, monkeypatch, command, message):
    monkeypatch.delenv("KGPATH_DATA_DIR", raising=False)
    assert kgpath(*command.split(), status=2) == ""
    assert message in kgpath.err
    assert kgpath.err.count("Error:") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["staff.csv"]


def test_the_version_is_printed(kgpath):
    assert kgpath("--version") == f"kgpath {version('kgpath')}\n"


def test_another_graph_is_read_with_the_runs_columns_where_they_fit(kgpath):
    staff().set_axis(["who", "how", "what"], axis=1).assign(note="x").iloc[:, ::-1].to_csv("odd.csv", index=False)
    kgpath("train", "--data=odd.csv", "--columns=who,how,what", "--relation=worksFor", "--config=quick", "--out=run")
    ask = ["predict", "run", "--head=person 5", "--include-known", "--json"]
    assert kgpath(*ask) == kgpath(*ask, "--graph=odd.csv")
    assert "the run's columns" in kgpath.err
    assert kgpath(*ask, "--graph=staff.csv")[0]["tail"] == "firm 1"


@pytest.mark.parametrize(
    ("text", "remedy"),
    [("a,b,c,d\ne,f,g,h\n", "as --graph-columns HEAD"), ("head,relation,tail\na,b,c\nd,e,\n", "Correct it.")],
)
def test_a_bad_other_graph_gets_a_remedy_that_the_command_has(kgpath, trained, text, remedy):
    Path("bad.csv").write_text(text)
    kgpath("predict", trained, "--graph=bad.csv", status=2)
    assert remedy in kgpath.err


def test_columns_without_queries_are_refused(kgpath, trained):
    kgpath("predict", trained, "--graph=staff.csv", "--columns=1,2,3", status=2)
    assert "--graph-columns" in kgpath.err


def test_an_exports_apostrophe_is_no_part_of_a_name_when_it_is_read_as_data(kgpath, trained):
    kgpath("predict", trained, "--head", "=1+1", "--out=found.csv")
    assert "'=1+1" in Path("found.csv").read_text("utf-8")
    assert kgpath("preview", "--data=found.csv", "--json")["facts"][0]["head"] == "=1+1"
