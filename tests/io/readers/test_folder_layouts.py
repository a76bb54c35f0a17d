import pytest
from sources import read_graph

from kgpath.io.assemble import assemble
from kgpath.support.errors import InputError

OPENKE = {"entity2id.txt": "3; c 2; a 0; b 1", "relation2id.txt": "1; r 0", "train2id.txt": "2; 0 1 0; 1 2 0"}


def facts(text):
    return {tuple(row.split()) for row in text.split(";")}


@pytest.mark.parametrize("names", [("train.txt", "dev.txt", "test.txt"), ("kg_Train.tsv", "kg_val.tsv", "kg_test.tsv")])
def test_splits(folder, named, names):
    source = read_graph(folder(dict(zip(names, ["a r b", "b r c", "c s d"], strict=True))))
    found = [named(source, rows) for rows in (source.facts, source.valid, source.test)]
    assert found == [facts("a r b"), facts("b r c"), facts("c s d")]


def test_an_empty_test_file_is_no_test_split(folder, caplog):
    assert read_graph(folder({"train.txt": "a r b", "test.txt": ""})).test is None
    assert "split afresh" in caplog.text


def test_negatives_beside_a_split(folder, named):
    source = read_graph(folder({"train.txt": "a r b", "test.txt": "b r c", "test_negatives.txt": "b r a"}))
    assert named(source, source.labelled["test"]) == {("b", "r", "c", 1), ("b", "r", "a", 0)}


def test_openke(folder, named):
    source = read_graph(folder({**OPENKE, "test2id.txt": "1; 2 0 0"}))
    assert (named(source), named(source, source.test)) == (facts("a r b; b r c"), facts("c r a"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({**OPENKE, "train2id.txt": "3; 0 1 0"}, "promises 3 rows"),
        ({**OPENKE, "train2id.txt": "1; 0 9 0"}, "line 2 has an id"),
        ({**OPENKE, "train2id.txt": "1; 0 x 0"}, "line 2 is not `HEAD TAIL RELATION`"),
        ({**OPENKE, "entity2id.txt": "a 0; b 0"}, "one id to several names"),
        ({"train2id.txt": "0"}, "needs entity2id"),
        ({"train.txt": "a r b", "valid.txt": "a r c", "dev.txt": "a r d"}, "several valid files"),
        ({"one.txt": "a r b", "two.txt": "a r c"}, "'one.txt', 'two.txt'"),
        ({"test.txt": "a r b"}, "Cannot tell which files"),
        ({"raw.kb": "a r b", "tasks/r/train.pairs": "a,b"}, "line 1 is not"),
        ({"raw.kb": "a r b", "tasks/r/train.pairs": ""}, "holds no pairs"),
        ({}, "no data files"),
    ],
)
def test_refusals(folder, files, message):
    with pytest.raises(InputError, match=message):
        read_graph(folder(files))


def test_a_lone_openke_file_points_to_its_folder(folder):
    with pytest.raises(InputError, match="its folder"):
        read_graph(folder(OPENKE) / "train2id.txt")


def test_minerva_graph_is_evidence_without_held_out_facts(folder, named):
    graph = "a r b; b _r a; a s c; c _s a; c r d; d _r c; f _r e"
    files = {"graph.txt": graph, "train.txt": "a r b; x r y", "dev.txt": "c r d", "test.txt": "e r f"}
    source = read_graph(folder(files))
    assert named(source) == facts("a r b; a s c; x r y")
    assert sorted(source.relations.keys) == ["r", "s"]


@pytest.mark.parametrize("inverse", ["r_inv", "r_inverse", "r_reverse", "_r", "rev_r", "r^-1"])
def test_exact_inverses_are_folded(read, inverse):
    assert read(f"a,r,b\nb,{inverse},a\n") == facts("a r b")
    assert len(read(f"a,r,b\nb,{inverse},a\nb,r,c\n")) == 3


def test_underscores_alone_are_not_inverses(read):
    assert read("a,_r,b\nb,__r,a\na,_s,c\n") == facts("a _r b; a _s c")


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "a r b; b r_inv a; d r_inv c", "test.txt": "c r d"},
        {"train.txt": "a r b; b r_inv a", "test.txt": "c r d"},
        {"train.txt": "a r b; b r_inv a; c r d", "test.txt": "d r_inv c"},
    ],
)
def test_folding_keeps_test_facts_out_of_training(folder, named, files):
    data = assemble("graph", read_graph(folder(files)))
    assert (named(data, data.train), named(data, data.test)) == (facts("a r b"), facts("c r d"))


@pytest.mark.parametrize(
    "graph",
    [{"raw.kb": "a x:r b,c; d s a"}, {"kb_env_rl.txt": "a b,c x:r; b,c a x:r_inv; d a s; a d s_inv"}],
)
def test_deeppath(folder, named, graph):
    tasks = {
        "tasks/x_r/train.pairs": "thing$a,thing$b,c:+; thing$a,thing$d:-",
        "tasks/x_r/sort_test.pairs": "thing$d,thing$a:+",
        "tasks/s/train_pos": "d a s",
    }
    source = read_graph(folder(graph | tasks))
    assert named(source) == facts("a x:r b,c; d s a")
    train = {("a", "x:r", "b,c", 1), ("a", "x:r", "d", 0), ("d", "s", "a", 1)}
    assert named(source, source.labelled["train"]) == train
    assert named(source, source.labelled["test"]) == {("d", "x:r", "a", 1)}
    assert assemble("graph", source).protocol == "tasks"


def test_deeppath_spelling_of_freebase(folder, named):
    source = read_graph(folder({"raw.kb": "/m/a /p/q /m/b", "tasks/p@q/train.pairs": "thing$m_a,thing$m_b:+"}))
    assert named(source, source.labelled["train"]) == {("/m/a", "/p/q", "/m/b", 1)}


def test_nodes_beside_edges(inputs, folder, caplog):
    assert "alphazine" in read_graph(inputs / "kgx" / "demo_edges.tsv").entities.shown
    assert read_graph(folder({"edges.tsv": "a r b", "nodes.tsv": "x y"})).entities.labels is None
    assert "nodes.tsv is not used" in caplog.text


def test_neo4j_id_spaces(write, tmp_path):
    write(":START_ID(Person),:END_ID(Film),:TYPE\n1,1,directed\n", "edges.csv")
    write("personId:ID(Person),name,:LABEL\n1,Ana,Person;Director\n", "people_nodes.csv")
    write("filmId:ID(Film),title\n1,Kites\n", "film_nodes.csv")
    entities = read_graph(tmp_path).entities
    assert (entities.shown, entities.types) == (["Ana", "Kites"], ["Director|Person", "Film"])
