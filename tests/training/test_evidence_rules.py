"""The rules of evidence, end to end."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, TINY_AGENTS, results, run_files, staff, write_splits

import kgpath
from kgpath.graph.facts import Facts
from kgpath.io.assemble import assemble
from kgpath.io.source import Source

PAIRINGS = [("attnpath", "default"), ("deeppath", "divine"), ("minerva", "gail")]


def train(data, agent="none", reward="default", relation="worksFor", **options):
    return kgpath.train(data, relation, agent=agent, reward=reward, settings=TINY | TINY_AGENTS[agent], **options)


def splits():
    rows = staff(60).to_numpy().tolist()
    held = [row for row in rows if row[1] == "worksFor"][:12]
    return [row for row in rows if row not in held], held[:6], held[6:]


@pytest.mark.parametrize(("agent", "reward"), [("attnpath", "default"), ("minerva", "gail")])
def test_changing_the_test_facts_changes_no_learned_weight(agent, reward, tmp_path, monkeypatch):
    """DeepPath with DIVINE is tested under every protocol below."""
    training, valid, test = splits()
    other = [[head, relation, "firm 0"] for head, relation, _ in test] + [["person 30", "worksFor", "firm 1"]]
    runs = []
    for name, rows in (("a", test), ("b", other)):
        monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / name / "cache"))
        runs.append(train(write_splits(tmp_path / name, train=training, valid=valid, test=rows), agent, reward))
    assert run_files(runs[0]) == run_files(runs[1])
    assert results(runs[0]) != results(runs[1])


def under(protocol):
    """The same facts with their own split, with kgpath's, or as two labelled tasks."""
    data = kgpath.load(staff(60))
    if protocol == "drawn":
        return data
    if protocol == "standard":
        return assemble("own", Source(data.entities, data.relations, data.train, data.valid, data.test))
    firms, rows = [data.entities.find(f"firm {i}") for i in range(4)], []
    for relation in map(data.relations.find, ("worksFor", "likes")):
        rows += [(h, relation, firm, firm == t) for h, t in data.known(relation) for firm in firms]
    rows = np.array(rows)
    labelled = {"train": rows[rows[:, 0] % 5 > 0], "test": rows[rows[:, 0] % 5 == 0]}
    return assemble("tasks", Source(data.entities, data.relations, data.facts, labelled=labelled))


def with_other_test_facts(data, relation):
    """Every test fact of the relation gets the next firm as its tail."""
    firms = sorted(data.entities.find(f"firm {i}") for i in range(4))

    def moved(rows):
        rows, own = rows.copy(), rows[:, 1] == relation
        rows[own, 2] = np.roll(firms, 1)[np.searchsorted(firms, rows[own, 2])]
        return rows

    tests = data.parts.keys() & {"test", "labelled/test"}
    return data.with_parts({name: Facts.from_rows(moved(data.parts[name].to_rows())) for name in tests})


@pytest.mark.parametrize(("agent", "reward"), [("none", "default"), ("deeppath", "divine")])
@pytest.mark.parametrize("protocol", ["standard", "drawn", "tasks"])
def test_a_relations_test_facts_reach_neither_its_own_models_nor_shared_ones(
    protocol, agent, reward, tmp_path, monkeypatch
):
    data, runs = under(protocol), []
    changed, other = map(data.relations.find, ("worksFor", "likes"))
    assert data.protocol == protocol
    for number, version in enumerate((data, with_other_test_facts(data, changed))):
        monkeypatch.setenv("KGPATH_CACHE", str(tmp_path / str(number)))
        runs.append(train(version, agent, reward, relation=["worksFor", "likes"]))
    first, second = map(run_files, runs)
    differing = {Path(name).stem for name in first.keys() | second.keys() if first.get(name) != second.get(name)}
    # As in the papers, one task's graph holds the other's test facts.
    assert differing <= ({str(other)} if protocol == "tasks" else set())
    assert runs[0].metrics["relations"]["worksFor"] != runs[1].metrics["relations"]["worksFor"]


def test_an_entity_known_only_to_the_test_set_changes_no_learned_weight(tmp_path):
    training, valid, test = splits()
    newcomers = [*test, ["a newcomer", "worksFor", "a new firm"]]
    folders = [
        write_splits(tmp_path / str(len(rows)), train=training, valid=valid, test=rows) for rows in (test, newcomers)
    ]
    assert run_files(train(folders[0], "attnpath")) == run_files(train(folders[1], "attnpath"))


@pytest.mark.parametrize(("agent", "reward"), PAIRINGS)
def test_the_seed_decides_the_result_and_the_order_of_rows_does_not(agent, reward, tmp_path, monkeypatch):
    first = train(staff(), agent, reward)
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    again = train(staff().sample(frac=1, random_state=0), agent, reward)
    assert (run_files(again), results(again)) == (run_files(first), results(first))
    settings = TINY | TINY_AGENTS[agent] | {"reasoner.enabled": agent == "attnpath"}  # once is enough for the reasoner
    reseeded = run_files(kgpath.train(staff(), "worksFor", agent=agent, reward=reward, settings=settings, seed=1))
    assert any(name.startswith("policies/") for name in reseeded)
    alike = {name for name, _ in reseeded.items() & run_files(first).items()}
    assert alike <= {"predictors/calibration.safetensors"}  # on so few facts, it holds only what is shipped


def test_a_relation_learns_the_same_alone_as_in_company():
    alone, together = train(staff(), "minerva"), train(staff(), "minerva", relation=["likes", "worksFor"])
    assert run_files(alone).items() < run_files(together).items()


def test_random_answers_cannot_be_learned():
    """A model that saw held-out facts, or a training query's own edge, would beat chance here."""
    rng, table = random.Random(0), staff(1000)
    own = table["relation"] == "worksFor"
    table.loc[own, "tail"] = [f"firm {rng.randrange(4)}" for _ in range(own.sum())]
    rows = kgpath.train(table, "worksFor", agent="none", settings=TINY | {"embeddings.min_steps": 200}).metrics[
        "overall"
    ]
    assert rows["reasoner"]["link_map"] == pytest.approx(rows["chance"]["link_map"], abs=0.08)


def test_a_test_query_without_a_model_counts_at_chance(tmp_path):
    training, valid, test = splits()
    folder = write_splits(tmp_path, train=training, valid=valid, test=[*test, ["person 1", "founded", "firm 1"]])
    metrics = train(folder, "attnpath", relation="all").metrics
    unlearned, learned = metrics["relations"]["founded"], metrics["relations"]["worksFor"]
    assert unlearned["agent"]["tail_mrr"] == unlearned["reasoner"]["tail_mrr"] == unlearned["chance"]["tail_mrr"]
    expected = (6 * learned["reasoner"]["tail_mrr"] + unlearned["chance"]["tail_mrr"]) / 7
    assert metrics["overall"]["reasoner"]["tail_mrr"] == pytest.approx(expected)


def test_a_relation_that_no_agent_can_walk_counts_in_every_mean():
    lonely = pd.DataFrame([(f"x{i}", "lonely", f"y{i % 5}") for i in range(30)], columns=staff().columns)
    settings = TINY | TINY_AGENTS["deeppath"] | {"rewards.hidden": 8, "rewards.warm_up": 2, "reasoner.enabled": False}
    table, relations = pd.concat([staff(), lonely]), ["worksFor", "lonely"]
    metrics = kgpath.train(table, relations, agent="deeppath", reward="divine", settings=settings).metrics
    walked, lacking, overall = *map(metrics["relations"].get, relations), metrics["overall"]
    assert overall["agent"]["success_rate"] == pytest.approx(walked["agent"]["success_rate"] / 2)
    both = walked["agent_only"]["link_map"] + lacking["chance"]["link_map"]
    assert overall["agent_only"]["link_map"] == pytest.approx(both / 2)


def test_a_relation_that_was_left_out_is_no_evidence_in_another_graph():
    table = staff(100)
    inverse = (
        table.query("relation == 'likes'").assign(relation="likedBy").rename(columns={"head": "tail", "tail": "head"})
    )
    run = train(kgpath.load(pd.concat([table, inverse]), leave_out=["likedBy"]), relation="likes")
    liked = table.query("relation == 'likes'")
    moved = run.on(pd.concat([table, inverse]))
    assert len(moved.data.facts) == len(table)
    # The other graph numbers its entities otherwise, and so rules are counted on another sample.
    assert moved.score(liked)["score"].tolist() == pytest.approx(run.score(liked)["score"].tolist(), abs=0.1)


def test_labelled_pairs_get_a_model_of_their_own_that_test_rows_do_not_change():
    def benchmark(flipped):
        data = kgpath.load(staff(60))
        relation = data.relations.find("worksFor")
        firms = np.unique(data.known(relation)[:, 1])
        rows = np.array([(h, relation, f, f == t) for h, t in data.known(relation) for f in firms])
        test = rows[:40].copy()
        test[:, 3] = np.roll(test[:, 3], flipped)
        labelled = {"train": rows[40:], "test": test}
        return train(assemble("bench", Source(data.entities, data.relations, data.facts, labelled=labelled)))

    run = benchmark(0)
    assert run.metrics["overall"]["reasoner"]["link_map"] == 1
    assert run_files(run) == run_files(benchmark(1))
    scored = run.score([("person 1", "firm 1"), ("person 1", "firm 2")])
    assert run.predict("person 1", include_known=True)["score"][0] == pytest.approx(scored["score"][0])
    assert scored["pair_score"][0] > 0 > scored["pair_score"][1]


def test_own_test_facts_are_never_evidence_but_a_drawn_split_is_undone_for_answers(tmp_path):
    training, valid, test = splits()
    given = train(write_splits(tmp_path, train=training, valid=valid, test=test))
    assert not given.score([(head, tail) for head, _, tail in valid + test])["known"].any()
    assert given.predict(test[0][0]).iloc[0][["tail", "held_out"]].tolist() == [test[0][2], True]
    assert train(staff()).score(staff().query("relation == 'worksFor'"))["known"].all()
