"""What changes for millions of facts, shown on a few thousand with the thresholds lowered."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, graph_of, graphs, results
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import kgpath
from kgpath.api.run import stored_run
from kgpath.evaluation.protocol import HeldOut
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.candidates import CandidatePool, CandidateScores
from kgpath.graph.names import Names
from kgpath.graph.packed_names import PackedTexts, pack_names, unpack_names
from kgpath.graph.queries import Queries, Query
from kgpath.graph.task import Split
from kgpath.io import assemble
from kgpath.numerics.arrays import among
from kgpath.storage import folder
from kgpath.support.files import cache_dir

SETTINGS = TINY | {"flow.max_queries": 3000, "reasoner.queries": 100, "reasoner.validation_facts": 40}
SHORTLISTED = SETTINGS | {"reasoner.shortlist_above": 0}
PEOPLE = 3000


def facts():
    """People work for the firm of their team. There are more firms than the commonest answers cover."""
    rows = [(f"team {i}", "teamOf", f"firm {i % 400}") for i in range(800)]
    rows += [(f"person {i}", "memberOf", f"team {i % 800}") for i in range(PEOPLE)]
    rows += [(f"person {i}", "worksFor", f"firm {i % 400}") for i in range(PEOPLE) if i % 10]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


@pytest.fixture(scope="module", autouse=True)
def _lowered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assemble, "LARGE", 1000)
        patch.setattr(folder, "LARGE_BYTES", 100_000)
        yield


@pytest.fixture(scope="module")
def run(_lowered, tmp_path_factory):
    names = pd.DataFrame({"id": ["firm 0", "firm 1", "firm 2"], "name": ["Åcme", "Twin", "Twin"]})
    data, out = kgpath.load(facts(), names=names), tmp_path_factory.mktemp("large") / "run"
    return kgpath.train(data, "worksFor", agent="none", without="embedding", settings=SHORTLISTED, out=out)


def test_a_shortlist_ranks_and_rates_as_a_full_pass_does(run):
    full = kgpath.train(run.data, "worksFor", agent="none", without="embedding", settings=SETTINGS)
    for row in ("reasoner", "linear", "flow"):
        assert run.metrics["overall"][row]["tail_mrr"] > 0.9
        assert run.metrics["overall"][row]["mrr"] == pytest.approx(full.metrics["overall"][row]["mrr"], abs=0.02)
    assert run.metrics["overall"]["chance"] == full.metrics["overall"]["chance"]
    first, expected = (one.predict("person 10").iloc[0] for one in (run, full))
    assert first["tail"] == expected["tail"] == "firm 10"
    assert first["probability"] == pytest.approx(expected["probability"], abs=0.05)
    assert results(run) == {key: run.evaluate()[key] for key in results(run)}


def test_a_query_scores_few_entities_and_builds_no_plain_edge_table(run):
    opened = kgpath.open_run(run.path)
    stack, graph = stored_run(opened).reasoner(relation := run.data.relations.find("worksFor"))
    (scored,) = stack.score_each(graph, Queries.of(graph.entities.find("person 10"), 2 * relation))
    assert len(scored.entities) < graph.num_entities / 4
    assert scored.candidates.stands_for.sum() == pytest.approx(len(graph.connected))
    opened.predict("person 10")
    opened.predict(tail="Åcme")
    assert not vars(graph).keys() & {"edge_index", "edge_type"}
    assert "train" not in opened.data._by_relation


def test_a_fact_has_one_probability_on_the_shortlist_or_off_it(run):
    far = [f"person {i}" for i in range(1000, 1030)]
    listed = pd.concat([run.predict("person 10"), run.predict("person 10", among=far, top=30)])
    assert set(far) <= set(listed["tail"])
    np.testing.assert_allclose(run.score(listed[["head", "tail"]])["score"], listed["score"], atol=1e-5)


def test_a_condition_finds_its_answers_off_the_shortlist(run, monkeypatch):
    monkeypatch.setattr("kgpath.answering.answers._ALWAYS_ADDED", 0)
    far = [f"person {i}" for i in range(1000, 1100)]
    listed = run.predict("person 10", where="id LIKE 'person 10__'", top=90)
    scores = run.score([("person 10", person) for person in far])["score"]
    np.testing.assert_allclose(listed["score"], scores.sort_values(ascending=False)[:90], atol=1e-5)


def test_it_completes_and_audits(run):
    listed = run.complete(top=30)
    assert all(int(h.split()[1]) % 400 == int(t.split()[1]) for h, t in listed[["head_id", "tail_id"]].to_numpy())
    wrong = ("person 20", "worksFor", "firm 77")
    assert tuple(run.audit(top=1, add=[wrong]).iloc[0, :3]) == wrong


def test_no_relation_sees_a_held_out_fact_and_all_share_their_graphs(run):
    data = run.data
    for purpose, unseen in (("train", [data.valid, data.test]), ("test", [data.test])):
        assert data.evidence(0, purpose) is data.evidence(1, purpose)
        assert not data.evidence(0, purpose).has(np.concatenate(unseen) * [1, 2, 1]).any()
    assert not data.task(0).validated_graph.has(data.test * [1, 2, 1]).any()
    assert data.evidence(0, "predict").has(data.test * [1, 2, 1]).all()


def answers(run):
    return [*run.predict("person 10").to_dict("records"), *run.predict(tail="Twin (firm 1)").to_dict("records")]


def test_a_mapped_run_answers_as_one_that_is_read_whole(run, monkeypatch):
    assert isinstance(run.data.entities.keys, PackedTexts)
    monkeypatch.setattr(folder, "LARGE_BYTES", 1 << 40)
    assert isinstance((whole := kgpath.open_run(run.path)).data.entities.keys, list)
    assert answers(whole) == answers(run)
    new = [("newcomer", "memberOf", "team 3")]
    assert run.predict("newcomer", add=new).equals(whole.predict("newcomer", add=new))


def test_an_index_is_made_once_and_goes_with_its_run(run, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "cache"))
    for name in ("first", "second"):
        run.save(tmp_path / name)
        caplog.clear()
        assert answers(kgpath.open_run(tmp_path / name)) == answers(kgpath.open_run(tmp_path / name)) == answers(run)
        assert caplog.text.count("Indexing the graph") == 1
        (index,) = cache_dir().glob("graphs/*.safetensors")
        index.write_bytes(index.read_bytes()[:-100])
        assert answers(kgpath.open_run(tmp_path / name)) == answers(run)
        shutil.rmtree(tmp_path / name)


def test_a_run_opens_without_a_cache_to_write_to(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / "file"))
    assert answers(kgpath.open_run(run.path)) == answers(run)


def test_facts_that_change_after_they_are_indexed_are_found_damaged(run, tmp_path):
    run.save(tmp_path / "copy")
    kgpath.open_run(tmp_path / "copy")
    with (tmp_path / "copy" / folder.FACTS).open("r+b") as file:
        file.seek(-5, os.SEEK_END)
        file.write(b"\x07")
    with pytest.raises(kgpath.InputError, match="facts.safetensors is missing or damaged"):
        kgpath.open_run(tmp_path / "copy")


@given(st.lists(st.text(max_size=3), min_size=1, unique=True), st.text(max_size=3), st.data())
def test_packed_names_are_found_as_plain_ones_are(keys, other, data):
    labels = data.draw(st.none() | st.lists(st.sampled_from(["", "a", "é"]), min_size=len(keys), max_size=len(keys)))
    names = Names("entity", keys, labels)
    packed = unpack_names("entity", pack_names(names), names.attributes)
    assert (list(packed.shown), packed.keys[1:], packed.keys[-1]) == (list(names.shown), keys[1:], keys[-1])
    assert (dict(packed.ids), packed.ids.get(other)) == (names.ids, names.ids.get(other))


@given(graphs(), st.sets(st.integers(0, 8)), st.sets(st.integers(0, 8), min_size=1), st.randoms())
def test_a_shortlist_ranks_as_if_all_others_tied_behind_it(graph, listed, true, random):
    listed, true, scores = np.array(sorted(listed), int), np.array(sorted(true)), np.full(9, -1.0)
    scores[listed] = [random.randint(0, 2) for _ in listed]
    held_out = HeldOut(0, graph, Split(*[np.empty((0, 2), int)] * 3, False), np.empty((0, 2), int))
    ranks = held_out.ranks(CandidateScores(listed, scores[listed], None), true[::-2], true)
    np.testing.assert_equal(vars(ranks), vars(Ranks.filtered(scores, true[::-2], true)))


def test_the_sample_stands_for_the_entities_that_are_not_listed():
    graph, rng = graph_of([(i, 0, i + 1) for i in range(20_000)]), np.random.default_rng(0)
    scores, proposed = rng.normal(size=graph.num_entities).astype("f4"), rng.choice(20_000, 50, replace=False)
    scores[proposed] += 4
    candidates = CandidatePool.sampled(graph).candidates(Query(0, 0), proposed, known := np.array([1]))
    expected = logsumexp(np.delete(scores, known))
    assert candidates.competition(scores[candidates.entities]) == pytest.approx(expected, abs=0.1)


def test_a_sample_of_the_held_out_facts_can_be_scored_in_their_place(run):
    held_out = HeldOut.of(run.data, run.data.relations.find("worksFor"), "test")
    facts, sample = held_out.split.facts, held_out.sampled(30).split
    assert len(sample.facts) == 30
    assert among(sample.facts, facts).all()
    assert set(sample.pairs[:, 0]) == set(sample.facts[:, 0])
    assert held_out.sampled(len(facts)) is held_out
