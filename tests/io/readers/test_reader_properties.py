import csv
import gzip
import io
import unicodedata
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources import read_graph, read_queries, with_names

from kgpath.io.assemble import assemble
from kgpath.io.tables import delimited
from kgpath.support.errors import InputError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

HEADERS = [
    ("head", "relation", "tail"),
    ("Subject", "Predicate", "Object"),
    (":START_ID", ":TYPE", ":END_ID"),
]
SUFFIXES = [".csv", ".tsv", ".jsonl", ".nt", ".ttl", ".parquet", ".xlsx"]
PIECES = [*'ab ,;|\t\n\r"#?{}[]:<>.1é\0', "head", "relation", "tail", "name", "id", "sep=", "_inv", "\ufeff"]

names = st.one_of(
    st.sampled_from(["NA", "null", "007", "7", "7.0", "=1+1", "#1", "a, b", '"', '"q"']),
    st.text("abcZ09 ,;|\t\n\"'\\é中😀", min_size=1, max_size=6),
).map(lambda name: unicodedata.normalize("NFC", name.strip()) or "x")
graphs = st.lists(st.tuples(names, st.sampled_from(["r", "is, in", "é"]), names), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@st.composite
def saved(draw, facts):
    """The facts as some spreadsheet or script might save them."""
    rows = [list(fact) for fact in facts]
    separator = draw(st.sampled_from("\t,;|"))
    top = []
    if header := draw(st.sampled_from([None, *HEADERS])):
        order = draw(st.permutations(range(draw(st.sampled_from([3, 4])))))
        rows = [[[*row, "extra"][i] for i in order] for row in [header, *rows]]
        top = draw(st.sampled_from([[], [["Title"]], [["Made", "today"], []]]))
    elif separator != "\t" or any(c in "".join(map("".join, rows)) for c in '\t\n"'):
        # Without a header, a few rows of such names can fit another separator as well.
        top = [["sep=" + separator]]
    rows.insert(draw(st.integers(1, len(rows))), draw(st.sampled_from([[], ["", "", ""]])))
    buffer = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(top + rows)
    text = buffer.getvalue().replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])))
    return gzip.compress(content) if draw(st.booleans()) else content


def read_in_order(path):
    """Without a header, a few odd names can look like weights or like a header. That is refused, and never misread."""
    try:
        return read_graph(path)
    except InputError as error:
        if "put the header head, relation, tail above it" not in str(error):
            raise
    return read_graph(path, columns="1,2,3")


@seeded
@given(facts=graphs, data=st.data())
def test_any_dialect_gives_the_graph_back(scratch, named, facts, data):
    (scratch / "graph.txt").write_bytes(data.draw(saved(facts)))
    assert named(read_in_order(scratch / "graph.txt")) == set(facts)


@seeded
@given(facts=graphs, data=st.data())
def test_a_file_that_is_split_in_pieces_gives_the_graph_back(scratch, named, facts, data):
    facts = [(f"a{i}", "r", "b") for i in range(20)] + 4 * facts
    (scratch / "graph.txt").write_bytes(data.draw(saved(facts)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", data.draw(st.integers(100, 150)))
        assert named(read_graph(scratch / "graph.txt")) == set(facts)


@pytest.mark.parametrize(
    ("row", "fault"), [("a,r", "has no tail"), ("a,r,b,c", "has more than 3"), ('"a,r,b', "opens a quote")]
)
def test_a_bad_row_in_a_later_piece_is_named_by_its_line_in_the_file(read, monkeypatch, row, fault):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    rows = [f"a{i},r,b" for i in range(60)]
    text = "\n".join(["head,relation,tail", *rows[:40], "", row, *rows[40:]])
    with pytest.raises(InputError, match=f"line 43 {fault}"):
        read(text)
    assert len(read(text, skip_bad_rows=True)) == 60


@settings(seeded, max_examples=25)
@given(facts=graphs)
def test_any_format_and_row_order_give_the_same_data(scratch, named, facts):
    frame = pd.DataFrame(facts, columns=HEADERS[0])
    frame[::-1].to_parquet(scratch / "graph.parquet")
    frame.sort_values("tail").to_json(scratch / "graph.jsonl", orient="records", lines=True)
    sources = [read_graph(source) for source in (frame, scratch / "graph.parquet", scratch / "graph.jsonl")]
    assert named(sources[0]) == set(facts)
    assert len({assemble("graph", source).fingerprint for source in sources}) == 1


def read_every_way(path):
    with suppress(InputError):
        assert len(assemble("graph", read_graph(path, skip_bad_rows=True)).facts)
    with suppress(InputError):
        with_names(read_graph(pd.DataFrame([["a", "r", "b"]])), path)
    for need in ("pairs", "queries"):
        with suppress(InputError):
            read_queries(path, need=need)


@seeded
@given(
    content=st.binary(max_size=80) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join).map(str.encode),
    suffix=st.sampled_from([".csv"] * 5 + SUFFIXES),
)
def test_any_bytes_give_a_result_or_a_refusal(scratch, content, suffix):
    path = scratch / f"bytes{suffix}"
    path.write_bytes(content)
    read_every_way(path)


@settings(seeded, max_examples=40)
@given(suffix=st.sampled_from([".parquet", ".xlsx"]), at=st.integers(0, 10_000), byte=st.integers(0, 255))
def test_a_damaged_file_gives_a_result_or_a_refusal(scratch, suffix, at, byte):
    path, frame = scratch / f"damaged{suffix}", pd.DataFrame([["a", "r", "b"]], columns=HEADERS[0])
    (frame.to_parquet if suffix == ".parquet" else frame.to_excel)(path)
    content = bytearray(path.read_bytes())
    content[at % len(content)] = byte
    path.write_bytes(content)
    read_every_way(path)
