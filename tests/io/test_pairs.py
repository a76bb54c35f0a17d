"""Reading the pairs that a user has decided, in every form that they come in."""

import pandas as pd
import pytest
from curated import table
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.api.saving import write_table_of
from kgpath.io.pairs import read_pairs
from kgpath.io.reading import Reading
from kgpath.io.tables.column import clean
from kgpath.support.errors import InputError

FACTS = [("a", "r", "b"), ("c", "s", "d"), ("e", "t", "f"), ("Alien: 3", "r", "Rocky: IV"), ("old", "r", "new")]
NAMES = pd.DataFrame({"id": ["a", "b", "c", "d"], "name": ["Ann", "Paris", "Annie", "Paris"]})
OWL = "@prefix owl: <http://www.w3.org/2002/07/owl#> . "


@pytest.fixture(scope="module")
def data():
    return kgpath.load(table(FACTS), names=NAMES)


@pytest.fixture
def read(data, tmp_path):
    def from_text(text, name="pairs.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return decisions(tmp_path / name, data)

    return from_text


def decisions(source, data):
    """Each pair as `a = b`, `a != b`, or for an inverse `a =^ b`."""
    decided = read_pairs(source, data, Reading())
    found = []
    for pairs, names in ((decided.entities, data.entities), (decided.relations, data.relations)):
        for (first, second), is_accepted, is_inverse in zip(
            pairs.ids, pairs.is_accepted, pairs.is_inverse, strict=True
        ):
            found.append(
                f"{names.keys[first]} {'=' if is_accepted else '!='}{'^' * int(is_inverse)} {names.keys[second]}"
            )
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,c\nb,d\n", ["a = c", "b = d"]),
        ("a\tc\nr\ts\n", ["a = c", "r = s"]),
        ("Ann;annie\n", ["a = c"]),
        ("old,new\n", ["old = new"]),
        ("Alien: 3,a\nRocky: IV,b\n", ["Alien: 3 = a", "Rocky: IV = b"]),
        ("My merges\n\nSecond,First\nc,a\n", ["a = c"]),
        ("alias,canonical\nc,a\n", ["a = c"]),
        ("from,to\nc,a\n", ["a = c"]),
        ("keep,merge\na,c\n", ["a = c"]),
        ("entity1,entity2,note\na,c,seen in a letter\n", ["a = c"]),
        (",first,second\n0,a,c\n1,b,d\n", ["a = c", "b = d"]),
        ("first,second,probability\na,c,1\n", ["a = c"]),
        ("first,second,Decision\na,c,Accepted\nb,d,rejected\ne,f,\n", ["a = c", "b != d"]),
        ("first,second,label\na,c,1.0\nb,d,0.0\n", ["a = c", "b != d"]),
        ("first,second,merge?\na,c,y\nb,d,N\n", ["a = c", "b != d"]),
        ("first,second,verdict\na,c,\n", []),
        ("a,c,yes\nb,d,no\n", ["a = c", "b != d"]),
        ("first;second;inverse\nr;s;WAHR\nr;t;FALSCH\n", ["r =^ s", "r = t"]),
        ("first,second,of,inverse\na,c,entities,False\nr,s,relations,True\n", ["a = c", "r =^ s"]),
        ("first,second,first_id,second_id\nParis,Paris,b,d\nAnn,Annie,,c\n", ["b = d", "a = c"]),
        ("first,second\n", []),
    ],
)
def test_tables_as_people_type_them(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("first,second,verdict\na,c,maybe\n", "line 2 has 'maybe' under 'verdict'"),
        ("first,second,inverse\nr,s,backwards\n", "Write true or false"),
        ("first,second,checked by Bo\na,c,yes\nb,d,no\n", "'checked by Bo' may say which rows to merge"),
        ("first,second,mine\na,c,x\nb,d,\n", "'mine' may say which rows"),
        ("first,second,flag\na,c,1\nb,d,0\n", "'flag' may say which rows"),
        ("first,second,note\na,c,the same woman\nb,d,No\n", "'note' may say which rows"),
        ("first,second\na,c\nb,d,no\n", "line 3 has more than 2 fields"),
        ("first,second,verdict,label\na,c,yes,no\n", "Several columns"),
        ("r,s,true\n", "more than two columns"),
        ("first,second\na,c\nb,\n", "line 3 has only one name"),
        ("first\na\nc\n", "needs two columns"),
        ("Ann,Paris\n", "line 1 of .* 'Paris' is ambiguous"),
        ("first,second,first_id,second_id\nAnnie,Ann,a,c\n", "'Annie' is another entity than the id beside it, 'a'"),
        ("", "is empty"),
        ("head,tail\na,b\n", "looks like facts"),
        ("a,r\n", "pairs an entity with a relation"),
        ("first,second,inverse\na,c,true\n", "only relations can be"),
        ("x,y\nv,w\n", "No row of .* names two entities or two relations"),
        ("a,Ann Smith\nb,Paris in France\n", "No row of"),
    ],
)
def test_what_is_in_doubt_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_what_is_not_used_as_it_stands_is_pointed_out(read, caplog):
    assert read("first,second,first_id,second_id\nAnna,Annie,a,c\nParis,Gone,b,z\n") == ["a = c"]
    assert "'Anna' in line 2 is taken for 'Ann'" in caplog.text
    assert "lacks a name in 1 pair" in caplog.text


def test_a_rejection_is_never_skipped_as_a_bad_row(tmp_path):
    (tmp_path / "pairs.csv").write_text("first,second\na,c\nb,d,no\n")
    with pytest.raises(InputError, match="more than 2 fields"):
        kgpath.load(table(FACTS), merge=tmp_path / "pairs.csv", skip_bad_rows=True)


def test_objects(data):
    frame = pd.DataFrame({"first": ["r"], "second": ["s"], "inverse": [True]})
    assert decisions([("a", "c"), ["b", "d"]], data) == ["a = c", "b = d"]
    assert decisions(frame.to_dict("records"), data) == ["r =^ s"]
    assert decisions([[("a", "c")], frame], data) == ["a = c", "r =^ s"]
    with pytest.raises(InputError, match="a list of \\(first, second\\)"):
        decisions({"c": "a"}, data)


def test_rdf(read, caplog):
    statements = (
        "<a> owl:sameAs <c> ; owl:differentFrom <b> ; <age> 3 . <r> owl:inverseOf <s> ; owl:equivalentProperty <t> ."
    )
    assert read(OWL + statements, "pairs.ttl") == ["a = c", "a != b", "r =^ s", "r = t"]
    assert "Ignored 1 statement" in caplog.text
    with pytest.raises(InputError, match="no statement with owl:sameAs"):
        read(OWL + "<a> <r> <b> .", "pairs.ttl")


def test_numbers_that_are_both_entities_and_relations():
    data = kgpath.load(table([("1", "1", "2"), ("3", "2", "4")]))

    def sizes(pairs):
        decided = read_pairs(pairs, data, Reading())
        return len(decided.entities), len(decided.relations)

    assert sizes([(1, 2), (3, 4)]) == (2, 0)
    assert sizes([{"first_id": 1, "second_id": 2}]) == (1, 0)
    assert sizes([{"first_id": 1, "second_id": 2, "inverse": False}]) == (0, 1)
    assert sizes([{"first": 1, "second": 2, "of": "relations"}]) == (0, 1)
    with pytest.raises(InputError, match="Add a column `of`"):
        sizes([(1, 2)])


AWKWARD = ["007", "7", "NA", "=1+1", "'=1+1", "x;-y", 'a,"b"\nc', "http://e/a", "_:b0", "first", "no", "é😀", "a\tb"]
keys = st.sampled_from(AWKWARD) | st.text(" ,;|\t\n\"'=-@<>()[]ab", min_size=1, max_size=4).map(
    lambda t: clean(t) or "x"
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".nt", ".ttl"])
@settings(max_examples=8)
@given(keys=st.lists(keys, min_size=2, max_size=4, unique=True), of_relations=st.booleans())
@example(keys=AWKWARD, of_relations=False)
@example(keys=AWKWARD, of_relations=True)
@example(keys=["a", "b"], of_relations=False)
def test_what_is_written_is_read_back(tmp_path_factory, suffix, keys, of_relations):
    data = kgpath.load(table([(key, key, "hub") for key in keys]))
    pairs = pd.DataFrame({"first": keys[0], "second": keys[1:], "first_id": keys[0], "second_id": keys[1:]})
    pairs = pairs.assign(
        **{"probability": 0.9, "for": [["=same name", "b; -c"]] * len(pairs), "against": [[]] * len(pairs)}
    )
    if of_relations:
        pairs["inverse"] = pairs.index % 2 == 1
    path = tmp_path_factory.mktemp("pairs") / f"pairs{suffix}"
    write_table_of(data, pairs, path, overwrite=False)
    expected = [f"{keys[0]} ={'^' * (of_relations and row % 2)} {key}" for row, key in enumerate(keys[1:])]
    assert decisions(path, data) == expected
    assert len(read_pairs(path, data, Reading()).relations) == len(expected) * of_relations
    write_table_of(data, pairs[:0], path, overwrite=False)
    assert decisions(path, data) == []


def test_written_files_suit_their_readers(data, tmp_path, caplog):
    columns = {"first": "Ann", "second": ["Annie", "e"], "probability": 0.3, "for": [["=x", "-y"], []]}
    pairs = pd.DataFrame(columns | {"verdict": ["accepted", "rejected"]})
    for suffix in ("csv", "xlsx", "nt"):
        write_table_of(data, pairs, tmp_path / f"pairs.{suffix}", overwrite=False)
    assert "Ann,Annie,0.3,'=x;' -y,accepted" in (tmp_path / "pairs.csv").read_text()
    assert pd.read_excel(tmp_path / "pairs.xlsx")["for"][0] == "=x\n-y"
    assert (tmp_path / "pairs.nt").read_text().splitlines() == [
        "<urn:kgpath:a> <http://www.w3.org/2002/07/owl#sameAs> <urn:kgpath:c> .",
        "<urn:kgpath:a> <http://www.w3.org/2002/07/owl#differentFrom> <urn:kgpath:e> .",
    ]
    assert "1 pair listed as less likely than 50%" in caplog.text
    with pytest.raises(InputError, match="Cannot tell the format"):
        write_table_of(data, pairs, tmp_path / "pairs.cypher", overwrite=False)


def test_no_input_and_no_reviewed_file_is_written_over(tmp_path):
    pairs = pd.DataFrame({"first": ["a"], "second": ["c"]})
    table(FACTS).to_csv(tmp_path / "graph.csv", index=False)
    for name in ("pairs.csv", "reviewed.csv"):
        pairs.to_csv(tmp_path / name, index=False)
    data = kgpath.load(tmp_path / "graph.csv", merge=tmp_path / "pairs.csv")
    for name in ("graph.csv", "pairs.csv"):
        with pytest.raises(InputError, match="is also an input"):
            write_table_of(data, pairs, tmp_path / name, overwrite=True)
    with pytest.raises(InputError, match="exists already"):
        write_table_of(data, pairs, tmp_path / "reviewed.csv", overwrite=False)


def test_a_display_name_may_be_the_id_of_another():
    data = kgpath.load(table(FACTS), names=pd.DataFrame({"id": ["a"], "name": ["e"]}))
    assert decisions([{"first": "e", "second": "c", "first_id": "a", "second_id": "c"}], data) == ["a = c"]
