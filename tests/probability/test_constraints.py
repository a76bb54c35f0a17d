"""What a relation nearly always obeys."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from helpers import graph_of, graphs
from hypothesis import given

from kgpath.probability import constraints as module
from kgpath.probability.constraints import Constraints

TREE = [(child, 0, (child - 1) // 2) for child in range(1, 401)]


def weights(graph, *pairs, hidden=-1):
    return np.exp(Constraints(graph, 0).log_weight(np.array(pairs), hidden)).tolist()


def with_types(graph, type_of):
    return replace(graph, entities=replace(graph.entities, types=list(map(type_of, range(graph.num_entities)))))


def test_a_hierarchy_has_no_loop_no_reverse_and_no_cycle():
    """Only the root lacks a parent, so nothing but these traits can be what counts against its facts."""
    graph = graph_of([*TREE, (401, 1, 402)])
    never = 30 * 0.5 / 401
    assert weights(graph, (0, 0), (401, 401), (0, 400), (401, 400)) == pytest.approx([never, never, never, 1])


def test_what_a_relation_often_does_costs_nothing():
    ring = [(entity, 0, (entity + step) % 300) for entity in range(300) for step in range(-1, entity % 12)]
    assert weights(graph_of([fact for fact in ring if fact != (5, 0, 5)]), (5, 5), (5, 100), (13, 10)) == [1, 1, 1]


def test_the_count_of_answers_holds_at_the_tail_too():
    """Each of 200 airports is in a country and on a continent, but for the last, which lacks its continent."""
    facts = [(200 + airport % 20, 0, airport) for airport in range(200)]
    facts += [(220 + airport % 4, 0, airport) for airport in range(199)]
    third, second = weights(graph_of(facts), (221, 0), (223, 199))
    assert third < 0.05
    assert second == 1


@pytest.mark.parametrize("is_typed", [True, False])
def test_the_count_holds_for_each_kind_of_answer(is_typed):
    """All people have a city, and half of them a country. Cities and countries differ in their other edges."""
    facts = [(person, 0, 300 + person % 10) for person in range(300)] + [(person, 0, 310) for person in range(150)]
    graph = graph_of(facts + [(300 + city, 1, 310) for city in range(10)])
    if is_typed:
        graph = with_types(graph, lambda entity: "person" if entity < 300 else "city" if entity < 310 else "country")
    second_city, country = weights(graph, (200, 301), (200, 310))
    assert second_city < 0.1
    assert country == 1


def test_types_that_no_fact_joins_are_unlikely_and_an_unknown_type_is_not():
    facts = [(person, 0, 300 + person % 10) for person in range(1, 299)]
    graph = with_types(graph_of(facts), lambda entity: "" if entity == 299 else "person" if entity < 300 else "firm")
    turned, usual, untyped = weights(graph, (300, 0), (0, 300), (299, 300))
    assert turned < 0.1
    assert usual == untyped == 1


def test_a_stored_fact_does_not_vouch_for_itself_and_is_no_answer_against_its_rivals():
    graph = graph_of([*TREE, (0, 0, 0)])
    assert weights(graph, (0, 0), hidden=0) == pytest.approx(weights(graph_of(TREE), (0, 0)))
    assert weights(graph, (400, 399), hidden=199) == [1]
    assert weights(graph, (400, 399))[0] < 0.1


@given(graphs(max_facts=12))
def test_traits_agree_with_a_plain_count(graph):
    stored = set(map(tuple, graph.pairs(0).tolist()))
    pairs = np.array([(head, tail) for head in range(9) for tail in range(9) if (head, tail) not in stored])
    counted = Constraints(graph, 0)
    counted._seeks_cycles = True
    linked = nx.DiGraph(stored)
    linked.add_nodes_from(range(9))
    for (head, tail), levels in zip(pairs.tolist(), counted._traits(pairs, -1)[1], strict=True):
        assert levels[module._LOOP] == (head == tail)
        assert levels[module._REVERSE] == ((tail, head) in stored)
        assert levels[module._CYCLE] == (head != tail and nx.has_path(linked, tail, head))
        assert levels[[module._AT_HEAD, module._AT_TAIL]].tolist() == [linked.out_degree(head), linked.in_degree(tail)]
