"""`sql`: what a query can read, and what it cannot reach."""

import json
import subprocess
import sys

import pandas as pd
import pytest

import kgpath
from kgpath.io import limits
from kgpath.io.reading import Reading
from kgpath.io.transfer import read_like

TABLE = "who,how,whom,score\n007,r,7,0.9\nNA,s,a; b,0.1\n"
QUERY = "SELECT who AS head, how AS relation, whom AS tail FROM data WHERE score::DOUBLE > 0.5"


@pytest.mark.parametrize(
    ("content", "name", "query", "facts"),
    [
        (TABLE, "graph.csv", QUERY, {("007", "r", "7")}),
        ("My title\n\n" + TABLE.replace(",", "\t"), "graph.txt", QUERY, {("007", "r", "7")}),
        (
            TABLE,
            "graph.csv",
            "SELECT who AS head, split(whom, ';') AS tail FROM data WHERE how = 's';",
            {("NA", "linksTo", "a"), ("NA", "linksTo", "b")},
        ),
        (
            "a,b\nc,d\n",
            "g.csv",
            "SELECT column2 head, column1 tail FROM data",
            {("b", "linksTo", "a"), ("d", "linksTo", "c")},
        ),
        (
            json.dumps([{"who": {"id": 7}, "likes": [{"id": "x"}]}]),
            "graph.json",
            "SELECT who.id AS head, 'likes' AS relation, unnest(likes::JSON[])->>'id' AS tail FROM data",
            {("7", "likes", "x")},
        ),
        ("<e:a> <e:r> <e:b> , <e:c> .", "graph.ttl", "FROM data WHERE tail = 'e:c'", {("e:a", "e:r", "e:c")}),
    ],
)
def test_queries(read, content, name, query, facts):
    assert read(content, name, sql=query) == facts


def test_a_folders_files_are_tables(write, tmp_path):
    write("pid,name,firm\n1,Ana,9\n", "people.csv")
    write("fid,title\n9,Kite\n", "firms.csv")
    query = "SELECT pid head, name head_name, 'at' relation, title tail FROM people JOIN firms ON firm = fid"
    assert kgpath.preview(tmp_path, sql=query)["facts"] == [{"head": "Ana", "relation": "at", "tail": "Kite"}]


def test_a_query_over_data_keeps_a_folders_split(write, tmp_path):
    write(TABLE, "train.csv")
    write(TABLE.replace("007", "8"), "test.csv")
    data = kgpath.load(tmp_path, sql=QUERY)
    assert (data.protocol, len(data.train), len(data.test)) == ("standard", 1, 1)


def test_another_graph_is_read_with_the_stored_query_if_it_fits(write):
    old = kgpath.load(write(TABLE), sql=QUERY)
    assert len(read_like(write(TABLE + "x,r,y,1\n", "new.csv"), old, Reading()).facts) == 2
    assert len(read_like(write("a,r,b\n", "plain.csv"), old, Reading()).facts) == 1
    with pytest.raises(kgpath.InputError, match="That is the run's query"):
        read_like(write(TABLE + "x,r,y,high\n", "new.csv"), old, Reading())


@pytest.mark.parametrize(
    "query",
    [
        "FROM read_csv('{other}')",
        "FROM '{other}'",
        "SELECT content AS head, 'x' AS tail FROM read_text('{other}')",
        "SELECT file AS head, 'x' AS tail FROM glob('*')",
        "FROM read_csv('.tmp/other.csv')",
        "FROM read_csv(':memory:')",
        "COPY data TO '{new}'",
        "ATTACH '{new}'",
        "INSTALL httpfs",
        "LOAD httpfs",
        "SET enable_external_access = true",
        "SET enable_external_access = true; FROM '{other}'",
        "FROM frame",
        "FROM tables",
    ],
)
def test_a_query_reaches_nothing_but_its_tables(write, tmp_path, monkeypatch, query):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"head": ["secret"], "tail": ["x"]})
    others = [write(frame.to_csv(index=False), name) for name in ("other.csv", ".tmp/other.csv", ":memory:")]
    with pytest.raises(kgpath.InputError, match=r"query over .* (failed|must be one SELECT)") as refusal:
        kgpath.load(write(TABLE), sql=query.format(other=others[0], new=tmp_path / "new"))
    assert "secret" not in str(refusal.value)
    assert not (tmp_path / "new").exists()


def test_the_sandbox_is_locked_and_loads_no_extension(read):
    names = (
        "'enable_external_access', 'autoinstall_known_extensions', 'autoload_known_extensions', 'lock_configuration'"
    )
    settings = read(TABLE, sql=f"SELECT name head, value tail FROM duckdb_settings() WHERE name IN ({names})")
    assert {name for name, _, value in settings if value == "true"} == {"lock_configuration"}
    assert len(settings) == 4


def test_a_failed_query_lists_the_columns(read):
    with pytest.raises(kgpath.InputError, match=r"whose.*data \(who, how, whom, score\)"):
        read(TABLE, sql="SELECT who AS head, whose AS tail FROM data")


@pytest.mark.parametrize(
    ("limit", "most", "query"),
    [
        (limits.ROWS, 1000, "SELECT range head, 1 tail FROM range(1000000000000)"),
        (limits.FILE_BYTES, 10**6, "SELECT repeat('a', 100) head, 1 tail FROM range(100000)"),
        (limits.LINE_BYTES, 1000, "SELECT repeat('a', 2000) head, 1 tail"),
        (
            limits.QUERY_BYTES,
            10**7,
            "SELECT DISTINCT range head, 1 tail FROM range(99999999)",
        ),
        (limits.QUERY_SECONDS, 0.2, "SELECT sum(hash(range)) head, 1 tail FROM range(1000000000000)"),
    ],
)
def test_limits(read, monkeypatch, limit, most, query):
    monkeypatch.setattr(limit, "most", most)
    with pytest.raises(kgpath.InputError, match=f"over the limit of {most:,}"):
        read(TABLE, sql=query)


def test_a_result_far_over_the_limit_is_refused_without_being_computed(read, monkeypatch):
    monkeypatch.setattr(limits.FILE_BYTES, "most", 10**8)
    head = "CASE WHEN range < 90000 THEN repeat('a', 1000) ELSE error('computed') END"
    with pytest.raises(kgpath.InputError, match="over the limit of 100,000,000"):
        read(TABLE, sql=f"SELECT {head} head, 1 tail FROM range(1000000)")


def test_a_plain_file_needs_no_duckdb(inputs):
    code = "import sys, kgpath; kgpath.load(sys.argv[1]); assert not {'duckdb', 'requests'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, inputs / "clean.tsv"], check=True)
