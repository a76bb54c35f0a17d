"""Files as other tools export them."""

import csv
import json
from pathlib import Path

import pytest

import kgpath
from kgpath.cli import main

EXPORTS = Path(__file__).parents[2] / "fixtures" / "inputs" / "exports"
ROWS = list(csv.DictReader((EXPORTS / "expected.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"))
# These are ambiguous. Each has its message, and the options that then read it.
REFUSED = {
    "assertions.csv": ("--columns 3,2,4", {"columns": "3,2,4"}),
    "sparse-head-tail-relation.txt": ("--columns 1,3,2", {"columns": "1,3,2"}),
    "one-bad-iri.ttl": ("line 7 .*--skip-bad-rows", {"skip_bad_rows": True}),
}


def shown(data, rows=None):
    rows = data.facts if rows is None else rows
    return {(data.entities[h], data.relations[r], data.entities[t]) for h, r, t in rows.tolist()}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_counts(row):
    message, options = REFUSED.get(row["path"], (None, {}))
    if message:
        with pytest.raises(kgpath.InputError, match=message):
            kgpath.load(EXPORTS / row["path"])
    data = kgpath.load(EXPORTS / row["path"], **options)
    expected = (
        [7, 3, 8] if row["triples"] == "error" else [int(row[key]) for key in ("entities", "relations", "triples")]
    )
    assert [len(data.entities), len(data.relations), len(data.facts)] == expected


@pytest.mark.parametrize(
    "name",
    [
        *("neo4j-browser.csv", "apoc-all.csv", "gremlin", "pandas-numbered-header.csv"),
        *("table.md", "kgtk-labels.tsv", "dglke", "node-link.json", "people.graphml", "kgx.tar.gz"),
    ],
)
def test_names(name):
    assert "Mira Tolvan" in kgpath.load(EXPORTS / name).entities.shown


@pytest.mark.parametrize(("name", "kind"), [("apoc-all.csv", "Person"), ("gremlin", "person")])
def test_types(name, kind):
    entities = kgpath.load(EXPORTS / name).entities
    assert entities.types[entities.find("Mira Tolvan")] == kind


@pytest.mark.parametrize("name", ["neo4j-header-file", "neo4j-browser.csv", "dglke", "people.rdf", "people.graphml"])
def test_relations(name):
    assert "worksfor" in [one.lower().replace("_", "") for one in kgpath.load(EXPORTS / name).relations.shown]


def test_id_maps_name_entities_and_relations():
    data = kgpath.load(EXPORTS / "pykeen-saved")
    assert (data.entities[data.entities.ids["0"]], data.relations[data.relations.ids["0"]]) == ("zorvatin", "inhibits")


@pytest.mark.parametrize(("name", "false"), [("signed-labels", 3), ("neo4j-typed-property.csv", 1)])
def test_false_rows_become_negatives(name, false):
    data = kgpath.load(EXPORTS / name)
    labelled = [rows[rows[:, 3] == 0, :3] for rows in data.labelled.values()]
    refuted = set().union(*(shown(data, rows) for rows in (data.refuted, *labelled)))
    assert len(refuted) == false
    assert not refuted & shown(data)


@pytest.mark.parametrize("name", ["scored-facts.tsv", "dated"])
def test_ignored_fields_get_a_notice(name, caplog):
    kgpath.load(EXPORTS / name)
    assert "scores or dates after them are ignored" in caplog.text


def test_every_unused_data_file_of_a_folder_is_named(folder, caplog):
    files = {"train.txt": "a r b", "test.txt": "b r a", "graph_triples.txt": "c r d", "notes.csv": "x y z"}
    kgpath.load(folder(files | {"README.txt": "about"}))
    assert ": 'graph_triples.txt', 'notes.csv'." in caplog.text


def test_an_encoding_can_be_given():
    assert "Jiří Květoň" in kgpath.load(EXPORTS / "czech-cp1250.csv", encoding="cp1250").entities.keys


def test_the_command_line_takes_an_encoding_and_a_separator(write, capsys):
    path = write("Анна:знает:Борис, младший\n".encode("cp1251"))
    for options, code in ((["--encoding", "cp1251", "--separator", ":"], 0), ([], 2)):
        with pytest.raises(SystemExit) as stopped:
            main(["stats", "--data", str(path), "--json", *options])
        assert stopped.value.code == code
    assert list(json.loads(capsys.readouterr().out)["per_relation"]) == ["знает"]


def test_iris_of_any_scheme_are_kept(read):
    text = "<file:///data/a> <tag:x.org,2020:r> <biolink:Gene> .\n<near> <#r> <far> .\n"
    assert read(text, "graph.ttl") == {("file:///data/a", "tag:x.org,2020:r", "biolink:Gene"), ("near", "#r", "far")}
