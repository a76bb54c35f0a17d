"""Files as other tools export them."""

import csv
import json
from pathlib import Path

import networkx
import pytest
from sources import shown

import kgpath
from kgpath.cli import main

EXPORTS = Path(__file__).parents[2] / "fixtures" / "inputs" / "exports"
ROWS = list(csv.DictReader((EXPORTS / "expected.tsv").read_text(encoding="utf-8").splitlines(), delimiter="\t"))
# These are ambiguous. Each has its message, and the options that then read it.
REFUSED = {
    "assertions.csv": ("--columns 3,2,4", {"columns": "3,2,4"}),
    "sparse-head-tail-relation.txt": ("--columns 1,3,2", {"columns": "1,3,2"}),
    "czech-cp1250.csv": ("Jiří Květoň[^']*', --encoding windows-1250", {"encoding": "windows-1250"}),
    "one-bad-iri.ttl": ("line 7 .*--skip-bad-rows", {"skip_bad_rows": True}),
}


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


def test_ignored_fields_get_a_notice(caplog):
    kgpath.load(EXPORTS / "scored-facts.tsv")
    assert "numbers after them are ignored" in caplog.text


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


TRUE, FALSE = {("a", "r", "b"), ("b", "s", "c")}, {("a", "r", "c")}
NODE = '{"type":"node","id":"%s","labels":["P"],"properties":{"name":"%s"}}\n'
EDGE = '{"type":"relationship","id":"9","label":"%s","start":{"id":"%s"},"end":{"id":"%s"}}\n'


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("head,relation,tail,is_true\na,r,b,Yes\nb,s,c,yes\na,r,c,No\n", None),
        ("Drug,Effect,Disease,Label\na,r,b,1\nb,s,c,1\na,r,c,0\n", None),
        ("head,relation,tail,label\na,r,b,1.00E+00\nb,s,c,+1\na,r,c,\N{MINUS SIGN}1\n", None),
        ("a,r,b,True\nb,s,c,True\na,r,c,False\n", None),
        ("a\tr\tb\t0.5\t1\nb\ts\tc\t0.1\t1\na\tr\tc\t0.2\t-1\n", None),
        ("1,a,r,b\n1,b,s,c\n-1,a,r,c\n", "2,3,4,label=1"),
        (",0,1,2,3\n0,a,r,b,1\n1,b,s,c,1\n2,a,r,c,0\n", "2,3,4,label=5"),
    ],
)
def test_verdicts_in_other_spellings_and_places(write, content, columns):
    data = kgpath.load(write(content), columns=columns)
    assert (shown(data), shown(data, data.refuted)) == (TRUE, FALSE)


@pytest.mark.parametrize(
    "files",
    [
        {"rels_header.tsv": ":START_ID\t:END_ID\t:TYPE", "rels.tsv": "a\tb\tr\nb\tc\ts"},
        {"rels-part1.csv": ":START_ID,:END_ID,:TYPE\na,b,r", "rels-part2.csv": "b,c,s"},
        {"rels_r.csv": ":START_ID,since:int,:END_ID\na,1999,b", "rels_s.csv": ":START_ID,:END_ID\nb,c"},
        {"edges.csv": "~id,~from,~to,~label,type:String\n1,a,b,r,x\n2,b,c,s,y"},
        {"mine.tsv": "a\tr\tb\nb\ts\tc", "NOTES.md": "About", "schema.owl": "<Ontology/>"},
        {"README.md": "About", "inner/edges.csv": "a,r,b\nb,s,c"},
        {"gephi.csv": "Source,Target,Type,Id,Label\na,b,Directed,0,r\nb,c,Directed,1,s"},
        {"kg.md": "| h | r | t |\n|-|:-:|-|\n| a | r | b |\n| b | s | c |"},
        {"kg.json": '{"head":{"0":"a","1":"b"},"relation":{"0":"r","1":"s"},"tail":{"0":"b","1":"c"}}'},
        {"kg.json": "".join(NODE % one for one in enumerate("abc")) + EDGE % ("r", 0, 1) + EDGE % ("s", 1, 2)},
        {"kg.tsv": 'node1\tlabel\tnode2\nQ1\tr\tb\nb\ts\tc\nQ1\tlabel\t"a"'},
        {"kg.tsv": "node1\tlabel\tnode2\tnode1;label\nQ1\tr\tb\t'a'@en\nb\ts\tc\t"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_other_exports_of_one_graph(write, tmp_path, files):
    for name, content in files.items():
        write(content, name)
    assert shown(kgpath.load(tmp_path)) == TRUE


@pytest.mark.parametrize("suffix", [".graphml", ".json"])
def test_a_multigraphs_keys_are_its_relations(tmp_path, suffix):
    graph, path = networkx.MultiDiGraph([(h, t, r, {"weight": 1.0}) for h, r, t in TRUE]), tmp_path / f"graph{suffix}"
    networkx.write_graphml(graph, path)
    if suffix == ".json":
        path.write_text(json.dumps(networkx.node_link_data(graph)))
    assert shown(kgpath.load(path)) == TRUE


def test_parts_that_only_look_alike_are_both_read(write, tmp_path):
    write(":START_ID,:END_ID,:TYPE\na,b,r\n", "rels_a.csv")
    write(":START_ID,:END_ID,:TYPE,since\nc,d,r,1999\n", "rels_b.csv")
    assert len(kgpath.load(tmp_path).facts) == 2


def test_an_id_map_does_not_rename_names_that_are_numbers(folder):
    data = kgpath.load(folder({"train.txt": "1 a 2; 2 a 0", "entities.dict": "0 1; 1 2; 2 0"}))
    assert shown(data) == {("1", "a", "2"), ("2", "a", "0")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("head,relation,tail,label\na,r,b,1\nb,s,c,\na,r,c,-1\n", "empty in line 3"),
        ("head,relation,tail,label\na,r,b,1\nb,s,c,#N/A\na,r,c,-1\n", "'#N/A' in line 3"),
        ("1 2 0.5\n2 3 0.25\n3 4 0.1\n4 1 0.2\n", "--columns 1,2 reads"),
        ("1 2 {}\n2 3 {}\n3 4 {}\n4 1 {}\n", "--columns 1,2 reads"),
        ("|h|r|t|\n|-|-|-|\n|a|r|b|\n\n|x|y|z|\n|-|-|-|\n|1|2|3|\n", "several tables"),
    ],
)
def test_advice_leads_to_the_right_graph(read, content, message):
    with pytest.raises(kgpath.InputError, match=message):
        read(content)
