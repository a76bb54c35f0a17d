import csv
import subprocess
import sys
from pathlib import Path

import pytest
from sources import advised_source

from kgpath.io.assemble import assemble
from kgpath.support.errors import InputError

TABLE = Path(__file__).parents[2] / "fixtures" / "inputs" / "expected.tsv"
ROWS = list(csv.DictReader(TABLE.read_text(encoding="utf-8").splitlines(), delimiter="\t"))
MESSAGES = {
    "missing-tail.tsv": "line 3 has no tail.*--skip-bad-rows",
    "unknown-columns.csv": "'a', 2 'b', 3 'c', 4 'd'.*--columns",
    "empty.tsv": "holds no facts",
}


@pytest.fixture
def load(inputs):
    return lambda name, **options: assemble(name, advised_source(inputs / name, **options))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_row(row, load, named):
    if row["triples"] == "error":
        with pytest.raises(InputError, match=MESSAGES[row["path"]]):
            load(row["path"])
        return
    data = load(row["path"])
    counts = len(data.entities), len(data.relations), len(data.facts)
    assert counts == (int(row["entities"]), int(row["relations"]), int(row["triples"]))
    if counts == (7, 4, 8):
        assert named(data) == named(load("clean.tsv"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("padded.tsv", "2 duplicates"),
        ("with-inverses.tsv", "Inverses folded: 4"),
        ("leaky-split", "1 test fact is also in training, and is dropped from training"),
        ("excel-europe.csv", "Windows-1252"),
        ("reordered.csv", "Ignored: 'weight'"),
    ],
)
def test_notice(load, caplog, name, text):
    load(name)
    assert text in caplog.text


@pytest.mark.parametrize("name", ["clean.tsv", "names-are-text.tsv", "markup.tsv"])
def test_a_plain_file_is_read_literally_and_quietly(load, inputs, named, caplog, name):
    lines = (inputs / name).read_text(encoding="utf-8").splitlines()
    assert named(load(name)) == {tuple(line.split("\t")) for line in lines}
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "label", "kind"), [("kgx", "alphazine", "Drug"), ("typed-ids.csv", "alphazine", "drug")]
)
def test_names_and_types_can_be_typed(load, name, label, kind):
    entities = load(name).entities
    assert entities.of_type(kind) == [entities.find(label)]
    assert entities[entities.find(label)] == label


def test_rdf_labels_become_names(load):
    data = load("people.nt")
    assert "Ana R. Ruiz" in data.entities.shown
    assert sorted(data.relations.shown) == ["basedIn", "worksFor"]


def test_the_remedies_work(load):
    assert len(load("missing-tail.tsv", skip_bad_rows=True).facts) == 7
    assert len(load("unknown-columns.csv", columns="a,b,c").facts) == 8


def test_reading_a_file_imports_no_deep_learning_library(inputs):
    code = (
        "import sys; import kgpath; kgpath.load(sys.argv[1]); "
        "assert not {'torch', 'torch_geometric', 'pykeen'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, inputs / "clean.tsv"], check=True)
