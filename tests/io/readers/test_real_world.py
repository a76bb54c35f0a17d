"""Exports of real shapes. Each gives its right reading, or a message whose remedy gives it."""

import csv
import datetime
import json
import math
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import kgpath
from kgpath.cli import main

INPUTS = Path(__file__).parents[2] / "fixtures" / "inputs"


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


FILES = [
    (folder / (row.get("file") or row["path"]), row)
    for folder in (INPUTS, INPUTS / "exports", INPUTS / "real-world")
    for row in rows_of(folder / "expected.tsv")
]
# These are ambiguous, so the first remedy of their message must read them.
REFUSED = {
    *("missing-tail.tsv", "assertions.csv", "sparse-head-tail-relation.txt", "one-bad-iri.ttl", "czech-cp1250.csv"),
    *("phenotype.hpoa", "lightrag.graphml", "wide-table.csv", "class-column.csv", "unnamed-flag.tsv"),
    "one-name-two-types.csv",
}
WITHOUT_OPTION = {"empty.tsv": "holds no facts", "unknown-columns.csv": "--columns", "owl-xml.owl": "OWL/XML.*Turtle"}


@pytest.fixture
def preview(capsys):
    """A function from flags to the command's JSON, or else to its message."""

    def preview(*flags):
        with pytest.raises(SystemExit) as stopped:
            main(["preview", "--json", *map(str, flags)])
        printed = capsys.readouterr()
        return printed.err.splitlines()[-1] if stopped.value.code else json.loads(printed.out)

    return preview


def remedies(message):
    """Each as its flags, and the number of facts that the message promises."""
    found = re.findall(r", (--[a-z].*?) reads (?:(\d+) facts?|it)", message)
    return [(shlex.split(flags), int(count or 0)) for flags, count in found]


def written_facts(path):
    """By display name, and by id."""
    table = pd.read_parquet(path)
    shown = [table.get(f"{role}_name", table[role]).replace("", None).fillna(table[role]) for role in table.columns[:3]]
    return {"|".join(fact) for fact in zip(*shown, strict=True)}


@pytest.mark.parametrize(("path", "row"), FILES, ids=lambda value: value.name if isinstance(value, Path) else "")
def test_file(preview, tmp_path, path, row):
    flags = ["--data", path, "--out", tmp_path / "facts.parquet"]
    shown = preview(*flags)
    if path.name in WITHOUT_OPTION:
        assert re.search(WITHOUT_OPTION[path.name], shown)
        return
    assert isinstance(shown, str) == (path.name in REFUSED), shown
    if path.name in REFUSED:
        advised = remedies(shown)
        for options, promised in advised:
            assert preview("--data", path, *options)["triples"] == promised
        shown = preview(*flags, *advised[0][0])
    if row["triples"] != "error":
        assert [str(shown[key]) for key in ("entities", "relations", "triples")] == list(row.values())[1:4]
    facts = written_facts(tmp_path / "facts.parquet")
    assert not row.get("must hold") or row["must hold"] in facts
    assert row.get("must not hold") not in facts
    assert preview(*flags, *shlex.split(shown["options"]))["facts"] == shown["facts"]
    assert written_facts(tmp_path / "facts.parquet") == facts


def as_number(text):
    if "-" not in text:
        return math.nan if text == "none" else float(text)
    day = datetime.date.fromisoformat(f"{text}-01"[:10])
    start = day.replace(month=1, day=1)
    return day.year + (day - start) / (start.replace(year=day.year + 1) - start)


CHAIN = pd.DataFrame([(f"e{i}", "r", f"e{i + 1}") for i in range(4)], columns=["head", "relation", "tail"])


def numbers_file(write, name, cells, separator=","):
    table = pd.DataFrame({"id": [f"e{i}" for i in range(len(cells))], name: cells})
    return write(table.to_csv(index=False, sep=separator), "numbers.csv")


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("row", rows_of(INPUTS / "real-world" / "numbers.tsv"), ids=lambda row: row["cells"][:24])
def test_column(write, row, separator):
    path = numbers_file(write, row["attribute"], row["cells"].split(" ; "), separator)
    if row["right reading"] == "a message":
        with pytest.raises(kgpath.InputError, match=r"more than one way|no one format|5'11"):
            kgpath.load(CHAIN, numbers=path)
        return
    values = kgpath.load(CHAIN, numbers=path).attributes[row["attribute"]].sort_index()
    assert list(values) == pytest.approx(list(map(as_number, row["right reading"].split(" ; "))), nan_ok=True, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "cells", "readings"),
    [
        ("price", ["1.200", "980"], [[1.2, 980], [1200, 980]]),
        ("born", ["01/02/2001", "1990"], [["2001-02-01", "1990"], ["2001-01-02", "1990"]]),
        ("born", ["17.04.25", "31.01.66"], [["1925-04-17", "1966-01-31"], ["2025-04-17", "2066-01-31"]]),
    ],
)
def test_each_remedy_for_a_column_in_doubt_gives_its_values(write, name, cells, readings):
    path = numbers_file(write, name, cells)
    with pytest.raises(kgpath.InputError) as refusal:
        kgpath.load(CHAIN, numbers=path)
    advised = remedies(str(refusal.value))
    for ((_, rule), _), expected in zip(advised, readings, strict=False):
        values = kgpath.load(CHAIN, numbers=path, read_as=rule).attributes[name].sort_index().dropna()
        assert list(values) == pytest.approx([as_number(str(value)) for value in expected], abs=1e-6)
    assert len(advised) >= len(readings)


def test_of_several_values_none_is_chosen_unasked(write, caplog):
    path = write("e0,height,1\ne0,height,4\ne1,height,2\ne1,height,2\n")
    with pytest.raises(kgpath.InputError, match="several values of 'height' .*'e0'.*height=greatest"):
        kgpath.load(CHAIN, numbers=path)
    for choice, value in (("least", 1), ("greatest", 4), ("mean", 2.5)):
        heights = kgpath.load(CHAIN, numbers=path, read_as=f"*={choice}").attributes["height"]
        assert heights.dropna().to_dict() == {"e0": value, "e1": 2}
    found = kgpath.load(write("<e:a> <e:r> <e:b> ; <e:h> 1, 4 . <e:b> <e:h> 1.200 .", "graph.ttl"))
    assert found.attributes["e:h"].dropna().to_dict() == {"e:b": 1.2}
    assert "e:h=least" in caplog.text


def test_a_nodes_column_in_doubt_is_left_out_and_does_not_stop_the_graph(write, caplog):
    names = write("id,name,price\ne0,A,1.200\ne1,B,980\n")
    assert "price" not in kgpath.load(CHAIN, names=names).attributes
    assert "price=1.234,5" in caplog.text
    assert kgpath.load(CHAIN, names=names, read_as="price=1.234,5").attributes["price"]["e0"] == 1200
