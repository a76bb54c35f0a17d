"""What kgpath writes, it reads back exactly."""

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.answering.export import exporting, handover
from kgpath.io.cypher import merge_statement
from kgpath.io.export import write_table
from kgpath.io.tables.column import clean

PIECES = [
    *"ab7 ,;|\t\n\r\"'`\\=+-@#<>(){}%é😀\x01\x1b\x85\u2028\uffff",
    "_x000D_",
    "_x005F_",
    "x005F_",
    "\\u0060",
    "_:",
]
WHOLE = [
    "NA",
    "007",
    "7.0",
    "#N/A",
    "TRUE",
    "NOT",
    "http://e/a",
    "urn:kgpath:a",
    "_:b0",
    "_:a:b",
    "@ann",
    "'@ann",
    "-|-",
    "sep=;",
]
names = (st.sampled_from(WHOLE) | st.lists(st.sampled_from(PIECES), max_size=5).map("".join)).map(
    lambda name: clean(name) or "x"
)
graphs = st.lists(st.tuples(names, names, names), max_size=5).map(lambda facts: [*facts, ("ann", "likes", "tea")])


def frame(facts):
    return pd.DataFrame(facts, columns=["head", "relation", "tail"])


@pytest.mark.parametrize("suffix", [*handover.SUFFIXES, "splits"])
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(facts=graphs)
@example(facts=[(name, "r", "".join(PIECES).replace("\r", "")) for name in WHOLE])
@example(facts=[("a", "r", "b\nc,r,d"), ("a", "r", "b\nc\tr\td"), ("x;=1", "r", "x,'=1")])
def test_facts(tmp_path_factory, named, suffix, facts):
    if suffix == ".ru":
        facts = [fact for fact in facts if not fact[0].startswith("_:") and not fact[2].startswith("_:")]
    data = kgpath.load(frame(facts))
    assert named(data) == set(facts)
    path = tmp_path_factory.mktemp("written") / f"facts{suffix}"
    if suffix == "splits":
        path.mkdir()
        (path / "train.txt").write_bytes(exporting._lines(data, data.facts))
        (path / "valid.txt").touch()
    else:
        handover.write(exporting.facts_as_read(data), path, data)
    assert named(kgpath.load(path, columns="1,2,3" if suffix == "splits" else None)) == set(facts)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet"])
def test_display_names_and_types(tmp_path, suffix):
    names = pd.DataFrame({"id": ["1", "2"], "name": ["=Ana", ""], "type": ["-a|b", "c"]})
    kgpath.preview(frame([("1", "r", "2")]), names=names, out=tmp_path / f"facts{suffix}")
    entities = kgpath.load(tmp_path / f"facts{suffix}").entities
    assert (entities.keys, entities.labels, entities.types) == (["1", "2"], ["=Ana", ""], ["-a|b", "c"])


def test_numbers_and_texts(tmp_path):
    write_table(pd.DataFrame({"id": ["@a"], "attribute": "size", "value": [1.234]}), tmp_path / "numbers.csv")
    write_table(pd.DataFrame({"id": ["@a"], "text": ["- a list"]}), tmp_path / "text.csv")
    data = kgpath.load(frame([("@a", "r", "b")]), numbers=tmp_path / "numbers.csv", text=tmp_path / "text.csv")
    assert data.attributes.loc["@a"].to_dict() == {"size": 1.234, "text": "- a list"}


def test_names_stay_text_in_cypher():
    assert merge_statement("a'}) DELETE h //\\", "r`]->(t)\\u0060", "b\nc") == (
        r"MERGE (h {id: 'a\'}) DELETE h //\\'}) MERGE (t {id: 'b\u000Ac'}) MERGE (h)-[:`r``]->(t)\u005Cu0060`]->(t);"
    )


@pytest.mark.parametrize("suffix", [".nt", ".ttl"])
def test_types_in_rdf_stay_types(tmp_path, named, suffix):
    names = pd.DataFrame({"id": ["ann", "tea"], "type": ["a/b|tea", "http://e/Drink"]})
    kgpath.preview(frame([("ann", "likes", "tea")]), names=names, out=tmp_path / f"facts{suffix}")
    assert "<http://e/Drink>" in (tmp_path / f"facts{suffix}").read_text()
    data = kgpath.load(tmp_path / f"facts{suffix}")
    assert (named(data), data.entities.types) == ({("ann", "likes", "tea")}, ["a/b|tea", "http://e/Drink"])
