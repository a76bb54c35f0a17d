"""Which facts break a constraint, stored or new, against the definitions."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
from helpers import graph_of
from hypothesis import given, settings
from hypothesis import strategies as st
from ruled import EVERY_FORM, facts_of, slow_violations, typed_graphs

from kgpath.graph.constraints.checks import check
from kgpath.graph.constraints.constraint import KINDS, MIRRORING, Constraint
from kgpath.graph.constraints.entity_types import RDF_TYPE, SUBCLASS_OF
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.names import Names

FORBIDDING = [constraint for constraint in EVERY_FORM if constraint.kind not in MIRRORING]
ASKING = [constraint for constraint in EVERY_FORM if constraint.kind in MIRRORING]
ASKING += [Constraint("r1", "symmetric", heads=("A",))]
SETS = st.tuples(
    st.lists(st.sampled_from(FORBIDDING), min_size=1, max_size=3), st.lists(st.sampled_from(ASKING), max_size=2)
)
PAIRS = np.array(list(product(range(6), repeat=2)))


def with_mirrors(graph, constraints, fact):
    """The fact, and all that the constraints then ask for."""
    facts = {fact}
    for _, constraint in product(range(4), constraints):
        if constraint.kind in MIRRORING:
            ends = {graph.relations.ids[key] for key in constraint.relations}
            facts |= {(t, min(ends - {r} or ends), h) for h, r, t in slow_violations(graph, constraint, facts)}
    return facts


def would_break(graph, constraints, stored, fact):
    """Whether a new fact, or one that it brings, is in conflict. Only the mirror of one may be in a scope."""
    new = with_mirrors(graph, constraints, fact)
    for constraint in constraints:
        broken = slow_violations(graph, constraint, stored | new)
        if constraint.kind == "asymmetric":
            broken |= {(t, r, h) for h, r, t in broken}
        if constraint.kind not in MIRRORING and broken & new:
            return True
    return False


def test_the_forms_cover_every_kind_and_survive_json():
    assert {constraint.kind for constraint in EVERY_FORM} == set(KINDS)
    assert [Constraint.from_json(json.loads(json.dumps(form.to_json()))) for form in EVERY_FORM] == EVERY_FORM


@given(typed_graphs())
def test_the_stored_facts_that_break_a_constraint(graph):
    for constraint in EVERY_FORM:
        found = check(graph, constraint).violations.tolist()
        assert sorted(map(tuple, found)) == sorted(slow_violations(graph, constraint, facts_of(graph))), constraint


@settings(max_examples=8)
@given(typed_graphs(max_facts=12))
def test_the_new_facts_that_would_break_each_constraint(graph):
    stored = facts_of(graph)
    for constraint, relation in product(FORBIDDING, range(2)):
        expected = [would_break(graph, [constraint], stored, (h, relation, t)) for h, t in PAIRS.tolist()]
        assert Guard(graph, [constraint]).forbids(relation, PAIRS).tolist() == expected, constraint


@given(typed_graphs(max_facts=10), SETS, st.integers(0, 1))
def test_a_new_fact_answers_for_the_mirrors_that_it_brings_and_not_for_one_that_it_replaces(graph, sets, relation):
    constraints = [*sets[0], *sets[1]]
    replaced, *stored = sorted(facts_of(graph))
    guard = Guard(graph, constraints)
    before = guard.forbids(relation, PAIRS)
    expected = [would_break(graph, constraints, set(stored), (h, relation, t)) for h, t in PAIRS.tolist()]
    assert guard.without([replaced]).forbids(relation, PAIRS).tolist() == expected
    assert (guard.forbids(relation, PAIRS) == before).all()


@given(typed_graphs(max_facts=6), SETS, st.integers(0, 99))
def test_of_new_facts_that_conflict_the_first_is_admitted(graph, sets, seed):
    constraints = [*sets[0], *sets[1]]
    stored = facts_of(graph)
    guard = Guard(graph, constraints)
    facts = np.concatenate([np.insert(PAIRS[~guard.forbids(r, PAIRS)], 1, r, axis=1) for r in range(2)])
    facts = np.random.default_rng(seed).permutation(facts)[:20]
    expected = []
    for fact in map(tuple, facts.tolist()):
        expected.append(not would_break(graph, constraints, stored, fact))
        if expected[-1]:
            stored |= with_mirrors(graph, constraints, fact)
    assert guard.admitted(facts).tolist() == expected


def test_in_rdf_a_class_has_the_members_of_its_subclasses_and_the_readers_names_do_not_count():
    graph = graph_of([(0, 0, 1), (2, 0, 1), (0, 1, 3), (3, 2, 4), (4, 2, 5), (5, 2, 4)])
    entities = replace(graph.entities, types=["e3", "", "e5", "", "", ""])
    graph = replace(graph, entities=entities, relations=Names("relation", ["r0", RDF_TYPE, SUBCLASS_OF]))
    assert check(graph, Constraint("r0", "head_type", types=("e5",))).violations.tolist() == [[2, 0, 1]]


def test_a_constraint_of_a_relation_that_the_graph_lacks_does_nothing():
    graph = graph_of([(0, 0, 1)])
    constraint = Constraint("r0", "inverse_of", other="gone")
    assert check(graph, constraint).support == 0
    assert not Guard(graph, [constraint]).concerns(0)
