"""What is mined, and what is left out as vacuous, implied or chance."""

from dataclasses import replace

import numpy as np
import pytest
from curated import table
from helpers import graph_of
from ruled import FAULTS, company

import kgpath
from kgpath.graph.constraints.constraint import KINDS, Constraint
from kgpath.graph.constraints.entity_types import RDF_TYPE, SUBCLASS_OF, UNIVERSAL
from kgpath.graph.constraints.mining import mined

TREE = [(child, 0, (child - 1) // 3) for child in range(1, 200)]


@pytest.fixture(scope="module")
def graph():
    return kgpath.load(company()).graph


def kinds(graph, relation="r0"):
    return {checked.constraint.kind for checked in mined(graph) if checked.constraint.relation == relation}


def with_types(graph, type_of):
    return replace(graph, entities=replace(graph.entities, types=list(map(type_of, range(graph.num_entities)))))


def test_each_planted_fault_breaks_its_constraint(graph):
    broken = {}
    for constraint, _, violations, *_ in mined(graph):
        facts = [graph.fact_names(head, 2 * relation, tail) for head, relation, tail in violations.tolist()]
        broken.setdefault((constraint.relation, constraint.kind), set()).update(facts)
    assert {key: broken[key] for key in FAULTS} == {key: set(facts) for key, facts in FAULTS.items()}
    assert {kind for _, kind in broken} == set(KINDS) - {"asymmetric"}


def test_a_count_holds_for_each_type_of_answer(graph):
    counts = {found.constraint for found in mined(graph, [graph.relations.ids["contains"]])}
    assert counts == {
        Constraint("contains", "one_head", heads=("Continent",)),
        Constraint("contains", "one_head", heads=("Country",)),
        Constraint("contains", "head_type", types=("Continent", "Country")),
        Constraint("contains", "tail_type", types=("City",)),
    }


def test_a_count_that_one_type_ignores_is_mined_for_the_others():
    """Towns lie in one country. So few rivers lie in two that the whole relation would pass."""
    facts = [(town, 0, 500 + town % 9) for town in range(400)]
    facts += [(400 + river, 0, 500 + (river + step) % 9) for river in range(10) for step in range(2)]
    graph = with_types(graph_of(facts), lambda entity: "town" if entity < 400 else "river" if entity < 410 else "land")
    counts = [found.constraint for found in mined(graph) if found.constraint.kind == "one_tail"]
    assert counts == [Constraint("r0", "one_tail", heads=("town",))]


def test_one_relations_constraints_are_those_of_the_whole_list(graph):
    whole = [found.constraint for found in mined(graph)]
    for key, relation in graph.relations.ids.items():
        own = [found.constraint for found in mined(graph, [relation])]
        assert own == [constraint for constraint in whole if key in constraint.relations]


def test_only_the_strongest_is_listed_unless_a_weaker_one_names_a_fault():
    assert kinds(graph_of(TREE)) == {"one_tail", "acyclic"}
    assert kinds(graph_of([*TREE, (0, 0, 0)])) == {"one_tail", "acyclic", "irreflexive"}
    assert kinds(graph_of([*TREE, (0, 0, 1)])) == {"one_tail", "acyclic", "asymmetric"}
    assert kinds(graph_of([(entity, 0, entity ^ 1) for entity in range(60)])) == {
        "one_tail",
        "symmetric",
        "irreflexive",
    }


def test_what_could_not_be_broken_is_left_out(graph):
    assert kinds(graph, "bornIn") == {"one_tail", "head_type", "tail_type"}
    partners = {found.constraint.relations for found in mined(graph) if found.constraint.other}
    assert partners == {("dislikes", "likes"), ("employs", "worksFor")}
    assert kinds(with_types(graph_of(TREE), lambda _: "node")) == {"one_tail", "acyclic"}


def test_heads_and_tails_of_one_type_can_be_asymmetric_without_any_path():
    graph = graph_of([(pupil, 0, 50 + pupil % 7) for pupil in range(50)], entities=60)
    assert "asymmetric" not in kinds(graph)
    assert {"asymmetric", "acyclic"} & kinds(with_types(graph, lambda e: "person" if e < 59 else "dog")) == {
        "asymmetric"
    }


def test_few_facts_show_nothing():
    assert not mined(graph_of([(head, 0, 9) for head in range(8)]))
    assert kinds(graph_of([(head, 0, 9) for head in range(9)])) == {"one_tail"}


@pytest.mark.parametrize("seed", range(3))
def test_facts_that_are_drawn_at_random_have_no_count_type_or_partner(seed):
    rng = np.random.default_rng(seed)
    sizes = np.geomspace(5, 600, 40).astype(int)
    facts = np.column_stack(
        [rng.integers(3000, size=sizes.sum()), np.arange(40).repeat(sizes), rng.integers(3000, size=sizes.sum())]
    )
    graph = with_types(graph_of(facts), lambda entity: f"type {entity % 8}")
    assert len(mined(graph)) <= 1


def test_links_drawn_at_random_leave_few_facts_on_cycles_and_are_no_hierarchy():
    tails = np.random.default_rng(1).integers(2000, size=2000)
    assert kinds(graph_of([(head, 0, tail) for head, tail in enumerate(tails)])) >= {"one_tail", "asymmetric"}
    assert "acyclic" not in kinds(graph_of([(head, 0, tail) for head, tail in enumerate(tails)]))


def test_an_entity_without_a_type_neither_breaks_nor_supports_a_type():
    facts = [(head, 0, 100) for head in range(100)]
    graph = with_types(graph_of(facts), lambda entity: "firm" if entity == 100 else "person" if entity < 30 else "")
    (found,) = [found for found in mined(graph) if found.constraint.kind == "head_type"]
    assert (found.constraint.allows_untyped, found.support, len(found.violations)) == (True, 30, 0)


def test_in_rdf_the_narrowest_class_that_covers_the_facts_is_mined():
    people = [f"urn:x:p{number}" for number in range(40)]
    facts = [(person, RDF_TYPE, f"urn:x:{'Cook' if at % 2 else 'Clerk'}") for at, person in enumerate(people)]
    facts += [(name, RDF_TYPE, UNIVERSAL[1]) for name in (*people, "urn:x:acme", "urn:x:nobody")]
    facts += [(person, "urn:x:worksFor", "urn:x:acme") for person in (*people, "urn:x:nobody")]
    facts += [("urn:x:acme", RDF_TYPE, "urn:x:Firm"), ("urn:x:oslo", RDF_TYPE, "urn:x:City")]
    steps = [("Cook", "Person"), ("Clerk", "Person"), ("Person", "Agent"), ("Firm", "Agent")]
    facts += [(f"urn:x:{below}", SUBCLASS_OF, f"urn:x:{above}") for below, above in steps]
    graph = kgpath.load(table(facts)).graph
    found = {found.constraint.kind: found for found in mined(graph, [graph.relations.ids["urn:x:worksFor"]])}
    assert found["head_type"].constraint.types == ("urn:x:Person",)
    assert found["tail_type"].constraint.types == ("urn:x:Firm",)
    assert found["head_type"].holds == 1
    assert not {"head_type", "tail_type"} & kinds(graph, RDF_TYPE)


@pytest.mark.parametrize(("heads", "expected"), [(range(300, 312), ("firm", "person")), (range(312, 324), ("person",))])
def test_a_rare_type_is_allowed_if_all_of_its_entities_have_the_relation(heads, expected):
    graph = graph_of([(head, 0, 400) for head in (*range(300), *heads)])
    graph = with_types(graph, lambda entity: "person" if entity < 300 else "firm" if entity < 312 else "city")
    assert [found.constraint.types for found in mined(graph) if found.constraint.kind == "head_type"] == [expected]
