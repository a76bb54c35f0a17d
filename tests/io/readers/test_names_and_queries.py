import pandas as pd
import pytest
from sources import read_graph, read_queries, with_names

from kgpath.support.errors import InputError


@pytest.fixture
def source(write):
    return read_graph(write("007,r,7\n"))


@pytest.mark.parametrize(
    ("content", "labels", "types"),
    [
        ("007\tBond, James\n9\tOther\n", ["Bond, James", ""], None),
        ("7,Seven,number\n", ["", "Seven"], ["", "number"]),
        ("Category,Label,ID\nb|a,Seven,7\nc,Sept,7\n", ["", "Sept"], ["", "a|b|c"]),
        ("name,type\n7,number\n", ["", "7"], ["", "number"]),
        ("id,node_index,name\nx,7,Seven\n", ["", "Seven"], None),
        ('{"id": "7", "category": ["a", "b"]}', None, ["", "a|b"]),
    ],
)
def test_names(source, write, content, labels, types):
    entities = with_names(source, write(content, "names.txt")).entities
    assert (entities.labels, entities.types) == (labels, types)


def test_names_from_a_frame_add_to_those_known(source):
    source = with_names(source, pd.DataFrame({"id": ["007"], "name": ["Bond"]}))
    assert with_names(source, pd.DataFrame({"id": [7], "name": ["Seven"]})).entities.shown == [
        "Bond",
        "Seven",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no names"),
        ("id,name\nx,y\n", "No id .* such as '007'"),
        ("7\n", "Cannot tell"),
        ("7,a,b,c\n", "Cannot tell"),
        ("id,name\n7,Bond, James\n", "line 2 has more"),
    ],
)
def test_bad_names(source, write, content, message):
    with pytest.raises(InputError, match=message):
        with_names(source, write(content, "names.csv"))


@pytest.mark.parametrize(
    ("need", "content", "rows"),
    [
        ("pairs", "007,NA\n\na,b\n", [["007", "", "NA", 1], ["a", "", "b", 3]]),
        ("pairs", "a\tr\tb\n", [["a", "r", "b", 1]]),
        ("pairs", "a,b,\n", [["a", "", "b", 1]]),
        ("pairs", "Pairs\n\nTarget,score,Source\nb,1,a\n", [["a", "", "b", 4]]),
        ("pairs", "head,tail\na,\nb,c,d\n", [["a", "", "", 2], ["", "", "", 3]]),
        ("pairs", "a\nb,c\nd,e\n", [["a", "", "", 1], ["b", "", "c", 2], ["d", "", "e", 3]]),
        ("pairs", "a\n\nb,c\nd,e\n", [["b", "", "c", 3], ["d", "", "e", 4]]),
        ("queries", "Ana Ruiz\n\nBen Okafor\n", [["Ana Ruiz", "", "", 1], ["Ben Okafor", "", "", 3]]),
        (
            "queries",
            "a\nKite, Inc.\nhead\n",
            [["a", "", "", 1], ["Kite, Inc.", "", "", 2], ["head", "", "", 3]],
        ),
        ("queries", "tail\nb\n", [["", "", "b", 2]]),
        ("queries", "a,?\n,b\n", [["a", "", "", 1], ["", "", "b", 2]]),
        ("queries", "a\tr\t\n", [["a", "r", "", 1]]),
        ("queries", "head,relation\na,r\n", [["a", "r", "", 2]]),
    ],
)
def test_queries(write, need, content, rows):
    frame = read_queries(write(content, "rows.txt"), need=need)
    assert list(frame.columns) == ["head", "relation", "tail", "line"]
    assert frame.to_numpy().tolist() == rows


def test_queries_from_a_frame_and_with_columns(write):
    frame = pd.DataFrame({"person": ["a", None], "company": [7, 8]})
    assert read_queries(frame, need="pairs").to_numpy().tolist() == [["a", "", "7", 1], ["", "", "8", 2]]
    rows = read_queries(write("n,whom,who\n1,b,a\n"), need="pairs", columns="who,whom")
    assert rows.to_numpy().tolist() == [["a", "", "b", 2]]


@pytest.mark.parametrize(("content", "message"), [("", "no pairs"), ("a\n", "--columns"), ("a,b,c,d", "--columns")])
def test_bad_pairs(write, content, message):
    with pytest.raises(InputError, match=message):
        read_queries(write(content), need="pairs")
