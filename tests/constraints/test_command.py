"""`kgpath constraints` and `kgpath.constraints`."""

import json
from pathlib import Path

import pandas as pd
import pytest
import rdflib
from curated import table
from ruled import FAULTS, company

import kgpath
from kgpath.cli import main


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    company().to_csv("company.csv", index=False)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(arguments))
    return ended.value.code, *capsys.readouterr()


def test_the_list_starts_with_what_is_broken_and_nothing_is_trained(capsys):
    code, printed, _ = command(capsys, "constraints", "company.csv", "--relation", "bornin")
    assert code == 0
    assert printed.splitlines() == [
        "Nearly always",
        "  bornIn: each head has at most one tail.  (broken by 2 of 241 facts)",
        "      person 3 -bornIn-> city 3",
        "      person 3 -bornIn-> city 9",
        "",
        "Always",
        "  bornIn: the head of each fact is of type Person.  (241 facts)",
        "  bornIn: the tail of each fact is of type City.  (241 facts)",
    ]
    assert [path.name for path in Path().iterdir()] == ["company.csv"]


def test_json_has_the_rows_and_the_order_of_the_file_changes_none(capsys):
    rows = json.loads(command(capsys, "constraints", "company.csv", "--json")[1])
    broken = {(row["relation"], row["kind"]): row for row in rows if row["violations"]}
    assert broken.keys() == FAULTS.keys()
    row = broken["contains", "one_head"]
    assert (row["holds"], row["support"], row["head_types"], row["most"]) == (1 - 2 / 61, 61, ["Country"], 1)
    assert broken["employs", "inverse_of"]["other"] == "worksFor"
    company().sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    assert json.loads(command(capsys, "constraints", "shuffled.csv", "--json", "--sql", "FROM data")[1]) == rows


def test_an_edited_file_declares_what_is_left_in_it_and_is_not_overwritten(capsys):
    mined = kgpath.constraints("company.csv", out="shapes.ttl")
    text = Path("shapes.ttl").read_text()
    text = text.replace("sh:path :bornIn ;\n    sh:maxCount 1", "sh:path :bornIn ;\n    sh:maxCount 2")
    Path("shapes.ttl").write_text(text.replace("sh:disjoint :likes", "sh:deactivated true ; sh:disjoint :likes"))
    found = kgpath.constraints("company.csv", constraints="shapes.ttl")
    assert found["declared"].sum() == len(mined) - 1
    assert set(found.loc[~found["declared"], "kind"]) == {"one_tail", "disjoint_with"}
    assert found.loc[found["most"] == 2, "holds"].tolist() == [1]

    assert "changed after kgpath wrote it" in command(capsys, "constraints", "company.csv", "--out", "shapes.ttl")[2]
    both = ("--constraints", "shapes.ttl", "--out", "shapes.ttl", "--overwrite")
    assert "is also an input" in command(capsys, "constraints", "company.csv", *both)[2]


def test_the_datas_own_test_facts_are_not_mined(caplog):
    Path("split").mkdir()
    train = table([(f"p{number}", "bornIn", f"c{number % 5}") for number in range(50)])
    train.to_csv("split/train.csv", index=False)
    train.assign(tail="elsewhere").to_csv("split/test.csv", index=False)
    found = kgpath.constraints("split")
    assert found[["kind", "holds", "support"]].to_numpy().tolist() == [["one_tail", 1, 50]]
    assert "The 50 facts that the data holds out" in caplog.text
    assert "have no types" in caplog.text


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_the_table_can_be_written(suffix):
    found = kgpath.constraints("company.csv", out=f"found{suffix}")
    read = {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}.get(suffix)
    written = read(f"found{suffix}") if read else pd.read_json("found.jsonl", lines=True)
    assert written["sentence"].tolist() == found["sentence"].tolist()
    assert "person 0" in str(written["violations"][0])


def test_a_graph_without_constraints_gives_an_empty_list_and_a_valid_file(capsys):
    table([("a", "r", "b"), ("b", "r", "c")]).to_csv("tiny.csv", index=False)
    assert "No constraint holds" in command(capsys, "constraints", "tiny.csv")[1]
    assert json.loads(command(capsys, "constraints", "tiny.csv", "--json", "--out", "none.ttl")[1]) == []
    assert not len(rdflib.Graph().parse("none.ttl"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "shapes.owl"], "End its name in .ttl for SHACL shapes"),
        (["--out", "company.csv", "--overwrite"], "is also an input"),
        (["--relation", "bornOn"], "The closest are 'bornIn'"),
        (["--add", "company.csv"], "--add does not apply to a graph"),
        (["--constraints", "nothing.ttl"], "There is no file nothing.ttl"),
        (["--constraints", "company.csv"], "Constraints are SHACL or OWL"),
    ],
)
def test_bad_input_is_refused(capsys, arguments, message):
    code, _, said = command(capsys, "constraints", "company.csv", *arguments)
    assert code == 2
    assert message in said
