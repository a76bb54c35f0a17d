import datetime
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest
from sources import read_graph

from kgpath.support.errors import InputError

HEADER = ["head", "relation", "tail"]
FRAME = pd.DataFrame({"tail": ["NA", "007"], "more": [[1], []], "Relation": "r", "head": [7, 8]})
FACTS = {("7", "r", "NA"), ("8", "r", "007")}
TURTLE = """@prefix e: <http://e.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
e:ana a e:Person ; rdfs:label "Anne"@fr, "Ana"@en ; e:age 30 ; e:nick "A" .
e:ana e:owns [ e:in e:lyon ] .
e:ben e:owns [ e:in e:nice ] .
"""


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


@pytest.mark.parametrize("frame", [FRAME, FRAME.astype({"tail": "category", "head": float})])
def test_frames_and_parquet(read, named, frame):
    assert named(read_graph(frame)) == named(read_graph(frame.set_index("head"))) == FACTS
    assert read(frame.to_parquet(row_group_size=1), "misnamed.csv") == FACTS


@pytest.mark.parametrize("name", ["graph.jsonl", "graph.json", "graph.txt"])
@pytest.mark.parametrize("layout", [{"lines": True}, {"indent": 2}, {}])
def test_json(read, name, layout):
    assert read(FRAME.to_json(orient="records", **layout), name) == FACTS


def test_json_numbers_stay_as_written(read):
    assert read('["head", "relation", "tail"]\n[7, "r", 7.0]\n', "graph.jsonl") == {("7", "r", "7.0")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"h": "a", "r": "r", "t": "b"}\n\n{"h": ', "line 3 is not a JSON object"),
        ('{"h": "a", "r": "r", "t": [{"id": "b"}]}', "row 1 has no tail"),
        ('[\n{"h": "a",\n "r": "r",\n}]', "line [34] column"),
        ('{\n"edges": []\n}', "1 'edges'.*--sql"),
    ],
)
def test_bad_json(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "graph.json")


@pytest.mark.parametrize("columns", [None, ["drug", "effect", "disease"]])
def test_three_columns_of_a_frame_are_in_order(named, columns):
    assert named(read_graph(pd.DataFrame([["a", "r", "b"]], columns=columns))) == {("a", "r", "b")}


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_missing_value_is_not_a_name(missing, dtype):
    with pytest.raises(InputError, match="row 2 has no tail"):
        read_graph(pd.DataFrame([["a", "r", "b"], ["a", "r", missing]], dtype=dtype))


def test_a_workbook_is_read_as_it_is_shown(workbook, named):
    rows = [["Title"], [], [None, *HEADER], [None, 7, "r", datetime.date(2024, 2, 1)], [None, 7, "r", 1.5]]
    path = workbook(notes=[["Read me", "first", "please"]], facts=rows)
    book = openpyxl.load_workbook(path)
    book["facts"]["B4"].number_format = "000"
    book.save(path)
    assert named(read_graph(path)) == {("007", "r", "2024-02-01"), ("7", "r", "1.5")}


def test_bad_workbooks(workbook):
    with pytest.raises(InputError, match="row 2 has no tail"):
        read_graph(workbook(facts=[HEADER, ["a", "r", "#N/A"]]))
    with pytest.raises(InputError, match=r"Several sheets.*'one', 'two'"):
        read_graph(workbook(one=[HEADER, ["a", "r", "b"]], two=[HEADER, ["c", "r", "d"]]))


def test_an_archive_is_read_and_writes_nothing_outside(tmp_path, named, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with zipfile.ZipFile(tmp_path / "graph.zip", "w") as archive:
        archive.writestr("export/graph.csv", "a,r,b")
        archive.writestr("../edges.csv", "c,r,d")
        archive.writestr("__MACOSX/export/._graph.csv", "x")
    assert named(read_graph(tmp_path / "graph.zip")) == {("a", "r", "b")}
    assert list(scratch.iterdir()) == []


def test_truncated_binary_files(read, workbook):
    for name, content in (("g.xlsx", workbook(a=[HEADER]).read_bytes()), ("g.parquet", FRAME.to_parquet())):
        with pytest.raises(InputError, match="cut short"):
            read(content[:-30], name)


def test_turtle(write):
    source = read_graph(write(TURTLE, "graph.ttl"))
    assert len(source.facts) == 5
    assert source.entities.of_type("Person") == [source.entities.shown.index("Ana")]
    assert {(given.name, given.kind) for given in source.properties} == {("age", "number"), ("nick", "string")}


def test_anonymous_nodes_get_the_same_names_in_any_order(read):
    prefixes, *statements = TURTLE.splitlines(keepends=True)
    assert read(TURTLE, "graph.ttl") == read(prefixes + "".join(statements[::-1]), "graph.ttl")


def test_bad_rdf(read):
    content = "<e:a> <e:r> <e:b> .\n<e:a> <e:r> .\n<e:b> <e:r> <e:c> .\n"
    for name in ("graph.nt", "graph.ttl"):
        with pytest.raises(InputError, match="line 2 is not valid"):
            read(content, name)
    assert len(read(content, "graph.nt", skip_bad_rows=True)) == 2


def test_rdf_without_its_library(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoxigraph", None)
    with pytest.raises(InputError, match="`rdf` extra"):
        read(TURTLE, "graph.ttl")
