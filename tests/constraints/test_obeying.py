"""No listed fact breaks what is declared, with the stored facts or with the others of its list."""

import numpy as np
import pandas as pd
import pytest
from curated import table, triples
from ruled import company, facts_of, slow_violations

import kgpath
from kgpath.cli import main
from kgpath.support.messages import collected_notices

OWL = """\
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix : <http://example.org/> .
:bornIn a owl:FunctionalProperty .
:paidBy owl:propertyDisjointWith :worksFor .
:marriedTo a owl:FunctionalProperty, owl:SymmetricProperty .
:knows a owl:SymmetricProperty .
[] sh:targetSubjectsOf :likes ; sh:path :likes ; sh:maxCount 4 .
[] sh:targetSubjectsOf :reportsTo ; sh:path [ sh:oneOrMorePath [ sh:inversePath :reportsTo ] ] ;
    sh:disjoint :reportsTo .
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run of a graph that lacks a fifth of its facts, and the same with declared constraints."""
    folder = tmp_path_factory.mktemp("obeying")
    (folder / "owl.ttl").write_text(OWL)
    facts = company(60)
    facts = pd.concat([facts, facts[facts["relation"] == "worksFor"].assign(relation="paidBy")])
    is_kept = (np.random.default_rng(0).random(len(facts)) < 0.8) | (facts["relation"] == "reportsTo")
    acquainted = table([(f"person {number}", "knows", f"person {number // 2}") for number in range(1, 40)])
    facts = pd.concat([facts[is_kept], acquainted]).fillna("Person")
    free = kgpath.train(facts, config="instant", out=folder / "run", _is_scored=False)
    return free, free.on(constraints=folder / "owl.ttl")


def broken(run, facts):
    """The kinds of declared constraint that some of the new facts break, once all are added."""
    data = run.data
    new = {(data.entities.ids[head], data.relations.ids[name], data.entities.ids[tail]) for head, name, tail in facts}
    every = facts_of(data.graph) | new
    forbidding = [constraint for constraint in data.constraints if constraint.kind != "symmetric"]
    return {constraint.kind for constraint in forbidding if slow_violations(data.graph, constraint, every) & new}


def test_a_whole_list_can_be_accepted(runs):
    free, bound = runs
    facts = triples(free.complete(top=100))
    assert broken(bound, facts) >= {"one_tail", "disjoint_with"}
    assert broken(bound, [fact for fact in facts if not broken(bound, [fact])])  # some conflict only with each other
    listed = bound.complete(top=100)
    assert len(listed) == 100
    mirrors = [fact[::-1] for fact in triples(listed) if fact[1] == "marriedTo"]
    assert not broken(bound, triples(listed) + mirrors)


@pytest.mark.parametrize(
    "question",
    [
        {"head": "person 1", "relation": "reportsTo"},
        {"tail": "person 6", "relation": "reportsTo"},
        {"tail": "city 2", "relation": "bornIn"},
        {"head": "person 5", "relation": "all"},
    ],
)
def test_predict_lists_just_the_answers_that_break_nothing(runs, question):
    free, bound = runs
    among = ["person 0", "person 1", "person 5", "person 6", "person 59", "city 4", "dish 1"]
    facts = triples(free.predict(top=60, among=among, **question))
    allowed = {fact for fact in facts if not broken(bound, [fact, fact[::-1]] if fact[1] == "marriedTo" else [fact])}
    assert len(allowed) < len(facts)
    assert set(triples(bound.predict(top=60, among=among, **question))) == allowed


def test_relate_offers_no_forbidden_fact_and_still_shows_a_stored_one(runs):
    free, bound = runs
    graph = free.data.graph
    person, city = (graph.entities[entity] for entity in graph.pairs(2 * graph.relations.ids["bornIn"])[0])
    assert (person, "bornIn", "city 59") in triples(free.relate(person, "city 59", top=20))
    assert (person, "bornIn", "city 59") not in triples(bound.relate(person, "city 59", top=20))
    assert (person, "bornIn", city) in triples(bound.relate(person, city))

    with collected_notices() as notices:
        assert bound.predict(person, relation="bornIn").empty
        bound.explain(person, "city 59", relation="bornIn")
    rule = "a declared constraint. bornIn: each head has at most one tail."
    assert [text for text in notices if rule in text] == [
        f"Any new answer would break {rule}",
        f"This fact breaks {rule}",
    ]


def test_a_mirror_that_is_declared_is_marked_as_missing_too(runs):
    marks = [run.predict("person 50", relation="knows", top=1)["also"][0] for run in runs]
    assert marks == [[], ["knows^-1"]]


def test_a_run_lists_the_constraints_of_its_graph_as_it_is_now(runs, capsys):
    free, _ = runs
    second = [("person 0", "worksFor", "firm 5"), ("person 0", "worksFor", "firm 6")]
    found = kgpath.constraints(free.path, relation="worksFor", add=second)
    assert {fact["head"] for fact in found.loc[found["kind"] == "one_tail", "violations"].item()} == {"person 0"}
    with pytest.raises(SystemExit):
        main(["constraints", str(free.path), "--constraints", str(free.path.with_name("owl.ttl"))])
    assert "Declared, and obeyed" in capsys.readouterr().out
