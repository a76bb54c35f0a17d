"""False facts, steering, and changes to the graph."""

import numpy as np
import pandas as pd
import pytest
from curated import LINEAR, SMALL, clinic, firms, table, triples
from described import SETTINGS, library
from helpers import graphs, write_splits
from hypothesis import given

import kgpath
from kgpath.graph.knowledge_graph import KnowledgeGraph

FALSE = [("person 1", "worksFor", "firm 0"), ("person 3", "worksFor", "firm 1")]


def refuted(data):
    return sorted((data.entities[h], data.relations[r], data.entities[t]) for h, r, t in data.refuted.tolist())


def walks(listed):
    return [walk for row in listed.to_dict("records") for kind in ("paths", "walks", "rules") for walk in row[kind]]


def test_false_facts_come_from_a_file_a_label_column_or_a_folder(tmp_path):
    facts = firms(100)[0]
    table(FALSE).to_csv(tmp_path / "false.csv", sep=";", index=False)
    labelled = pd.concat([facts.assign(Label=1), table([*FALSE, ("nobody", "worksFor", "firm 0")]).assign(Label=-1)])
    rows = triples(facts)
    folder = write_splits(tmp_path / "splits", train=rows[:-20], test=rows[-20:], train_negatives=FALSE)
    plain = kgpath.load(facts)
    for data in (
        kgpath.load(facts, negatives=tmp_path / "false.csv"),
        kgpath.load(labelled),
        kgpath.load(facts, negatives=labelled),
    ):
        assert refuted(data) == FALSE
        assert (data.entities.keys, data.train.tolist()) == (plain.entities.keys, plain.train.tolist())
        assert data.fingerprint != plain.fingerprint
    assert refuted(kgpath.load(folder)) == FALSE


def test_false_rows_of_a_test_file_label_the_test_and_teach_nothing(tmp_path):
    facts = firms(100)[0]
    facts[:-20].to_csv(tmp_path / "train.csv", index=False)
    pd.concat([facts[-20:].assign(label=1), table(FALSE).assign(label=0)]).to_csv(tmp_path / "test.csv", index=False)
    data = kgpath.load(tmp_path)
    assert (len(data.refuted), len(data.test), data.labelled["test"][:, 3].tolist().count(0)) == (0, 20, 2)


def test_a_false_fact_leaves_the_graph_and_one_that_makes_no_sense_is_reported(caplog):
    facts = firms(100)[0]
    data = kgpath.load(facts, negatives=[*FALSE, triples(facts)[0]])
    assert set(refuted(data)) == {*FALSE, triples(facts)[0]}
    assert len(data.facts) == len(facts) - 1
    assert not data.graph.has(data.refuted * [1, 2, 1]).any()
    assert "given as false are dropped from the graph: there are 1" in caplog.text
    with pytest.raises(kgpath.InputError, match="No row of the table names a relation and two entities"):
        kgpath.load(facts, negatives=[("firm 0", "person 1", "worksFor")])


def test_a_false_fact_is_never_offered_unmarked_and_those_like_it_become_less_likely(tmp_path):
    facts, missing = firms()
    rejected, alike = ([fact for fact in missing if fact[1] == "worksFor"][start::2] for start in (0, 1))
    before = kgpath.train(facts, "worksFor", agent="none", **LINEAR)
    kgpath.train(facts, "worksFor", agent="none", negatives=rejected, **LINEAR, out=tmp_path / "run")
    run, (head, _, tail) = kgpath.open_run(tmp_path / "run"), rejected[0]
    for listed in (run.complete(), run.predict(head), run.predict(tail=tail), run.predict(head, graph=facts)):
        assert not set(triples(listed)) & set(rejected)
    for listed in (run.predict(head, include_known=True), run.relate(head, tail), run.score(rejected[:1])):
        assert listed["refuted"].tolist() == [fact in rejected for fact in triples(listed)]
        assert listed["refuted"].any()
    assert run.score(alike)["probability"].mean() < before.score(alike)["probability"].mean() - 0.15


def test_false_facts_train_the_ranking():
    """Every person knows both of their team's tools, and nothing in the graph says that the `old` one is of no use."""
    rows = [(f"team {team}", kind, f"{kind} {team}") for team in range(40) for kind in ("old", "new")]
    rows += [(f"p{i}", "in", f"team {i % 40}") for i in range(400)]
    rows += [(f"p{i}", "uses", f"{('old', 'new')[i // 40 % 2]} {i % 40}") for i in range(360)]
    false = [(f"p{i}", "uses", f"old {i % 40}") for i in range(360) if i // 40 % 2]
    margins = []
    for negatives in (None, false):
        run = kgpath.train(table(rows), "uses", agent="none", negatives=negatives, **LINEAR)
        old, new = (
            run.score([(f"p{i}", f"{kind} {i % 40}") for i in range(360, 400)])["score"] for kind in ("old", "new")
        )
        margins.append((new - old).mean())
    assert margins[1] > margins[0] + 0.4


def test_among_restricts_the_answers(clinic_run, tmp_path, caplog):
    (tmp_path / "among.txt").write_text("Entity\r\ndisease 7\r\n\r\ndisease 3\r\nno such thing\r\n")
    assert clinic_run.predict("drug 3", among=tmp_path / "among.txt")["tail"].tolist() == ["disease 3", "disease 7"]
    assert "Line 5 is skipped" in caplog.text
    assert clinic_run.predict(tail="disease 3", among=["drug 3"])["head"].tolist() == ["drug 3"]


STEERING = {
    "avoid": (
        {"avoid": ["treats", "inClass"]},
        lambda walk: {edge[1] for edge in walk["edges"]} <= {"binds", "causes"},
    ),
    "through": ({"through": "gene"}, lambda walk: all(name.startswith("gene") for name in walk["entities"][1:-1])),
    "follow": ({"follow": "binds -> causes"}, lambda walk: walk["rule"] == "binds -> causes"),
}


@pytest.mark.parametrize("when", ["asking", "training"])
@pytest.mark.parametrize("kind", STEERING)
def test_an_explanation_can_be_made_a_mechanism(clinic_run, clinic_data, kind, when):
    steering, is_allowed = STEERING[kind]
    assert not all(map(is_allowed, walks(clinic_run.predict("drug 3"))))
    if when == "asking":
        run = clinic_run.on(**steering)
    else:
        run = kgpath.train(clinic_data, "treats", agent="none", without="embedding", settings=SMALL, **steering)
        assert run.metrics["overall"]["reasoner"]["tail_mrr"] == 1
    for listed in (run.predict("drug 3"), run.predict(tail="disease 3"), run.complete(top=20)):
        assert ("drug 3", "treats", "disease 3") in triples(listed)
        assert walks(listed)
        assert all(is_allowed(walk) and walk["part"] != "rules" for walk in walks(listed))
        assert not listed["known"].any()
    assert all(map(is_allowed, walks(pd.DataFrame([run.explain("drug 3", "disease 3").to_dict()]))))


def test_a_like_text_is_no_allowed_walk():
    facts, texts, _ = library(120)
    run = kgpath.train(kgpath.load(facts, text=texts), "keptOn", agent="none", settings=SETTINGS)
    unshelved = run.on(remove=[fact for fact in triples(facts) if fact[:2] == ("book 0", "keptOn")])
    assert len(unshelved.predict("book 0"))
    assert unshelved.predict("book 0", follow="keptOn, keptOn^-1, keptOn").empty


def test_a_path_that_training_never_listed_can_be_followed():
    run = kgpath.train(clinic()[0], "treats", agent="none", **LINEAR | {"settings": SMALL | {"reasoner.max_length": 2}})
    (walk,) = run.predict("drug 3", follow="inClass, inClass^-1, treats")["paths"][0]
    assert walk["rule"] == "inClass -> inClass^-1 -> treats"
    assert walk["confidence"] > 0.9


@pytest.mark.parametrize(
    ("steering", "message"),
    [
        ({"avoid": "cures"}, "Unknown relation 'cures'"),
        ({"through": "protein"}, "Unknown type 'protein'"),
        ({"follow": "binds ->"}, "Cannot read the path"),
        ({"follow": "binds -> causes", "avoid": "binds"}, "'binds' is avoided"),
        ({"avoid": ["binds", "causes", "treats", "inClass"]}, "no walk is left"),
    ],
)
def test_bad_steering_is_refused(clinic_run, clinic_data, steering, message):
    with pytest.raises(kgpath.InputError, match=message):
        clinic_run.predict("drug 3", **steering)
    with pytest.raises(kgpath.InputError, match=message):
        kgpath.train(clinic_data, **steering)


def test_changes_give_what_the_changed_graph_gives(firms_run, caplog):
    added, removed = [("newcomer", "memberOf", "team 4")], [("person 0", "worksFor", "firm 0")]
    whole = table([fact for fact in triples(firms()[0]) if fact not in removed] + added)
    for head, tail in (("newcomer", "firm 4"), ("person 0", "firm 0")):
        changed = firms_run.predict(head, relation="worksFor", top=1, add=added, remove=removed)
        assert changed["tail"].tolist() == [tail]
        assert changed["score"][0] == pytest.approx(
            firms_run.predict(head, relation="worksFor", graph=whole)["score"][0], abs=0.1
        )
    assert "new to the graph: 'newcomer'" in caplog.text
    assert "takes the place" not in caplog.text
    assert firms_run.explain("person 0", "firm 0", relation="worksFor").known


def test_changes_that_make_no_sense_are_refused_and_a_small_graph_gets_a_notice(firms_run, caplog):
    with pytest.raises(kgpath.InputError, match=r"no fact \('person 0', 'worksFor', 'firm 9'\) to remove"):
        firms_run.on(remove=[("person 0", "worksFor", "firm 9")])
    with pytest.raises(kgpath.InputError, match="Unknown relation 'owns'"):
        firms_run.on(remove=[("person 0", "owns", "firm 9")])
    firms_run.on(firms()[0][:50])
    assert "has 50 facts, and takes the place of the run's" in caplog.text


@given(graphs(), graphs())
def test_adding_pairs_gives_the_graph_of_all_the_facts(graph, other):
    def facts(of, relations):
        return np.concatenate([np.insert(of.pairs(2 * relation), 1, relation, axis=1) for relation in relations])

    expected = KnowledgeGraph.from_facts(
        graph.entities, graph.relations, np.concatenate([facts(graph, range(3)), facts(other, [1])])
    )
    added = graph.adding(1, other.pairs(2))
    assert (added.edge_index.tolist(), added.edge_type.tolist()) == (
        expected.edge_index.tolist(),
        expected.edge_type.tolist(),
    )


def test_a_clear_header_beats_the_positions_that_the_graph_was_read_with(tmp_path):
    firms(100)[0].iloc[:, ::-1].to_csv(tmp_path / "graph.csv", index=False, header=False)
    table(FALSE).to_csv(tmp_path / "named.csv", index=False)
    table(FALSE).iloc[:, ::-1].to_csv(tmp_path / "alike.csv", index=False, header=False)
    for name in ("named.csv", "alike.csv"):
        assert refuted(kgpath.load(tmp_path / "graph.csv", columns="3,2,1", negatives=tmp_path / name)) == FALSE


def test_verdicts_count_in_added_and_removed_facts(firms_run):
    stored = [("person 0", "memberOf", "team 0"), ("person 2", "memberOf", "team 1")]
    reviewed = pd.concat([table([("person 5", "worksFor", "firm 2")]).assign(label=1), table(FALSE).assign(label=0)])
    changed = firms_run.on(add=reviewed, remove=table(stored).assign(label=[1, 0]))
    assert refuted(changed.data) == FALSE
    assert changed.score(table(stored))["known"].tolist() == [True, False]


def test_labelled_false_facts_stay_false_on_another_graph(tmp_path, caplog):
    rows = triples(facts := firms(100)[0])
    splits = {"train": rows[:-60], "valid": rows[-60:-20], "test": rows[-20:], "valid_negatives": FALSE}
    run = kgpath.train(write_splits(tmp_path, **splits), "worksFor", agent="none", **LINEAR)
    assert run.score(table(FALSE), graph=facts)["refuted"].all()
    run.explain(*FALSE[0][::2])
    assert "known to be false" in caplog.text
    run.write(run.score(table([*FALSE, ("person 5", "worksFor", "firm 2")])), tmp_path / "scored.nt")
    assert len(kgpath.load(tmp_path / "scored.nt").facts) == 1
