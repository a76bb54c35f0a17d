"""The members `text`, `numbers` and `types`, on a graph whose links say nothing."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from curated import table, triples
from described import SETTINGS, library
from helpers import results, run_files, write_splits
from torch_geometric.data import Data

import kgpath
from kgpath.api.run import stored_run
from kgpath.cli import main
from kgpath.embeddings import text as encoding
from kgpath.graph.attributes import Attributes
from kgpath.graph.queries import Queries
from kgpath.members.text.mentions import mentions

FACTS, TEXTS, NUMBERS = library()
NEW = pd.DataFrame([("a new book", "notes on the cello sonata")], columns=["id", "text"])


@pytest.fixture(scope="module")
def run():
    return kgpath.train(FACTS, text=TEXTS, numbers=NUMBERS, settings=SETTINGS)


def tail_mrr(run, relation):
    return {row: own["tail_mrr"] for row, own in run.metrics["relations"][relation].items()}


def test_text_finds_what_links_cannot(run):
    mrr = tail_mrr(run, "keptOn")
    assert min(mrr["reasoner"], mrr["text"]) > 0.95
    assert mrr["linear"] < 0.6
    stack, graph = stored_run(run).reasoner(relation := run.data.relations.find("keptOn"))
    heads, shelves = run.data.pairs(relation, "test").T
    trained, untrained = (
        (one.score_parts(graph, Queries.of(heads, 2 * relation))[0].argmax(1) == shelves).mean()
        for one in (stack.members["text"], stack.members["text"].untrained())
    )
    assert trained > 0.9 > 0.5 > untrained


def test_numbers_do_too_and_are_read_in_the_explanation(run):
    mrr = tail_mrr(run, "writtenBy")
    assert mrr["reasoner"] > 0.5 > 3 * mrr["linear"]
    book, _, author = next(fact for fact in triples(FACTS) if fact[1] == "writtenBy")
    why = run.explain(book, author, relation="writtenBy")
    (reason,) = (one for one in why.attributes if one.part == "numbers")
    assert re.fullmatch(f"the born of {author} is 3[01] years before the published of {book}", reason.rule)
    assert reason.weight == pytest.approx(why.parts["numbers"], abs=1e-4)
    assert reason.weight > 1


def test_each_part_of_text_is_cited_with_its_weight(run):
    (row,) = run.predict("a new book", relation="keptOn", top=1, text=NEW).to_dict("records")
    why = run.explain(row["head"], row["tail"], relation="keptOn", text=NEW)
    for part in ("text", "similarity", "alike"):
        assert sum(one.weight for one in why.attributes if one.part == part) == pytest.approx(why.parts[part], abs=1e-4)
    assert {edge for one in why.attributes for edge in one.edges} <= set(triples(FACTS))


@pytest.mark.parametrize("lone_end", ["head", "tail"])
def test_the_probabilities_of_an_entity_without_a_fact_hold(lone_end):
    facts, texts, _ = library(700)
    is_new = facts["head"].isin([f"book {book}" for book in range(600, 700)])
    turned = slice(None, None, 1 if lone_end == "head" else -1)
    known = table([fact[turned] for fact in triples(facts[~is_new])])
    run = kgpath.train(known, ["keptOn", "boundIn"], agent="none", text=texts, settings=SETTINGS)
    for relation, expected in (("keptOn", 1), ("boundIn", 1 / 3)):
        true = [fact[turned] for fact in triples(facts[is_new]) if fact[1] == relation]
        assert run.score(true)["probability"].mean() == pytest.approx(expected, abs=0.15)
    wrong = [(book, "keptOn", f"shelf {(int(shelf[-1]) + 1) % 6}") for book, _, shelf in triples(facts[is_new])[::3]]
    assert run.score([fact[turned] for fact in wrong])["probability"].mean() < 0.05


def test_a_new_entity_needs_only_a_description(run):
    for evidence in ({"text": NEW}, {"graph": kgpath.load(FACTS, text=NEW)}):
        assert triples(run.predict("a new book", relation="all", top=1, **evidence)) == [
            ("a new book", "keptOn", "shelf 1")
        ]
        assert "a new book" in set(run.predict(tail="shelf 1", relation="keptOn", top=3, **evidence)["head"])
    assert "a new book" not in set(run.complete(text=NEW)["head"])


def test_a_new_entity_gets_its_numbers_too_and_needs_no_type():
    ids = sorted({name for fact in triples(FACTS) for name in fact[::2]})
    names = pd.DataFrame({"id": ids, "type": [name.split()[0] for name in ids]})
    run = kgpath.train(kgpath.load(FACTS, names=names, text=TEXTS, numbers=NUMBERS), settings=SETTINGS)
    run = run.on(text=NEW, numbers=pd.DataFrame({"id": ["a new book"], "Published": ["1770-06-01"]}))
    assert run.predict("a new book", relation="writtenBy")["tail"][0] == "author 10"
    assert run.predict(tail="shelf 1", relation="keptOn", top=1)["head"][0] == "a new book"


def test_shuffled_text_earns_no_weight():
    shuffled = TEXTS.assign(text=np.random.default_rng(0).permutation(TEXTS["text"]))
    run = kgpath.train(FACTS, "keptOn", agent="none", text=shuffled, settings=SETTINGS)
    assert stored_run(run).stacks.pooled().idle_members(0) == ["text"]


def test_text_has_no_say_about_a_stored_fact(run):
    why = run.explain(*triples(FACTS)[0][::2], relation="keptOn")
    assert (why.known, why.parts["text"]) == (True, 0)


def test_types_are_counted_without_the_hidden_edge():
    rows = [(f"person {i}", "livesIn", f"city {i % 10}" if i % 4 else f"village {i}") for i in range(40)]
    ids = sorted({name for row in rows for name in row[::2]})
    data = kgpath.load(table(rows), names=pd.DataFrame({"id": ids, "type": [name.split()[0] for name in ids]}))
    run = kgpath.train(data, settings=SETTINGS)
    cited = [run.explain("person 1", city).attributes[0] for city in ("city 2", "city 1")]
    assert [(one.support, one.predicted) for one in cited] == [(30, 40), (29, 39)]
    assert cited[0].rule == "75% of answers are of type city"
    assert tail_mrr(run, "livesIn")["types"] > 3 * tail_mrr(run, "livesIn")["chance"]


def test_features_serve_as_text_does():
    kind = np.arange(200) % 5
    x = torch.tensor(np.r_[np.eye(5)[kind], np.eye(5)] * 1000 + np.random.default_rng(0).normal(size=(205, 5)))
    edges = torch.tensor(np.array([np.r_[0:200, 0:200], np.r_[200 + kind, np.roll(np.arange(200), 7)]]))
    run = kgpath.train(Data(x, edges, edge_type=torch.arange(400) // 200), "0", agent="none", settings=SETTINGS)
    assert tail_mrr(run, "0")["text"] > 0.9


def test_test_facts_and_the_order_of_rows_change_nothing_that_is_learned(tmp_path):
    rows, runs = triples(FACTS), []
    held = [row for row in rows if row[1] == "keptOn"][:40]
    train = [row for row in rows if row not in held]
    for step, test in ((1, held[20:]), (-1, [(book, relation, "shelf 0") for book, relation, _ in held[20:]])):
        folder = write_splits(tmp_path / str(step), train=train[::step], valid=held[:20], test=test)
        data = kgpath.load(folder, text=TEXTS[::step], numbers=NUMBERS[::step])
        runs.append(kgpath.train(data, "keptOn", agent="none", settings=SETTINGS | {"text.min_steps": 10}))
    assert run_files(runs[0]) == run_files(runs[1])
    assert results(runs[0]) != results(runs[1])


def test_a_run_keeps_its_attributes_and_answers_without_torch(run):
    assert kgpath.open_run(run.path).data.attributes.equals(kgpath.load(FACTS, text=TEXTS, numbers=NUMBERS).attributes)
    assert run.evaluate()["overall"] == run.metrics["overall"]
    code = "import sys, kgpath; kgpath.open_run(sys.argv[1]).complete(top=2); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, run.path], check=True)


def test_the_command_line_shows_what_the_attributes_say(run, tmp_path, capsys):
    NEW.to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(run.path), "--head=a new book", "--relation=keptOn", f"--text={tmp_path / 'new.csv'}"])
    assert re.search("a new book -keptOn-> shelf 1\n.*\n.*read", capsys.readouterr().out)


def test_a_text_names_entities_by_their_names_and_their_openings():
    texts = ["oak, a tree of the genus Quercus", "tree: a plant with leaves", "", "Trees and oaks"]
    found = mentions(["1", "2", "Genus Quercus", "4"], texts).toarray()
    assert found == pytest.approx(np.array([[0, 0.8, 0.5, 0], [0] * 4, [0] * 4, [2 / 3, 1, 0, 0]]))
    assert not mentions(["Tom", "Big"], ["American actor, born 1956", "A film about an American actor"]).nnz


def test_a_model_compares_meanings_and_encodes_each_text_once(monkeypatch):
    monkeypatch.delenv("KGPATH_OFFLINE")
    texts = ["a physician", "a medical doctor", "a physical quantity", ""]
    try:
        first = encoding.encoded(Attributes(texts), encoding.DEFAULT_MODEL)
    except kgpath.InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("The model cannot be downloaded.")
    spelled = encoding.encoded(Attributes(texts), "ngrams")
    assert [(one.vectors[1:] @ one.vectors[0]).argmax() for one in (first, spelled)] == [0, 1]
    assert first.has_vector.tolist() == [True, True, True, False]
    monkeypatch.setattr(encoding, "_encode", None)
    assert (encoding.encoded(Attributes(texts[::-1]), encoding.DEFAULT_MODEL).vectors == first.vectors[::-1]).all()


def test_without_the_extra_spelling_serves_and_a_named_model_is_refused(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert encoding.encoded(Attributes(["a poet"]), "auto").model == "ngrams"
    assert "`text` extra" in caplog.text
    with pytest.raises(kgpath.InputError, match="`text` extra"):
        encoding.encoded(Attributes(["a poet"]), "some/model")


def test_text_can_be_the_only_member_but_there_must_be_one():
    options = {"agent": "none", "without": ["linear", "flow", "embedding"], "settings": SETTINGS}
    assert tail_mrr(kgpath.train(FACTS, "keptOn", text=TEXTS, **options), "keptOn")["reasoner"] > 0.9
    with pytest.raises(kgpath.InputError, match="no member"):
        kgpath.train(FACTS, "keptOn", **options)
