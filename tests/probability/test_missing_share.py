"""How much a graph lacks, by its surest patterns."""

import numpy as np
import pytest
import worlds
from helpers import all_walks, edge_list, graphs
from hypothesis import given
from hypothesis import strategies as st

import kgpath
from kgpath.probability.missing_share import estimate_missing
from kgpath.probability.patterns import PATH, Pattern, graph_patterns, tally


def estimates(facts, **options):
    data = kgpath.load(worlds.table(facts))
    patterns = graph_patterns(data.training_graph)
    return {name: estimate_missing(data.graph, at, patterns, **options) for at, name in enumerate(data.relations.keys)}


@pytest.mark.parametrize("share", [0, 0.02, 0.1, 0.4])
def test_facts_that_are_removed_at_random_are_counted(share):
    rng = np.random.default_rng(1)
    found = estimates(worlds.without_facts(worlds.library(rng), share, rng)[0])
    assert {missing.source for missing in found.values()} == {"patterns"}
    for name in ("hasTopic", "publishedBy", "writtenBy"):
        assert found[name].share == pytest.approx(share, rel=0.15, abs=0.002)
    # By chance alone, an inverse is missing too as often as any fact is.
    assert found["writtenBy"].unimplied_share == pytest.approx(share**2, rel=0.3, abs=0.002)


def test_one_relation_may_lack_facts_where_the_others_are_whole():
    rng = np.random.default_rng(1)
    found = estimates(worlds.without_pairs(worlds.colleagues(rng), "worksWith", 0.1, rng)[0])
    assert found["memberOf"].share < 0.002
    assert found["worksWith"].unimplied_share == pytest.approx(0.1, abs=0.02)


def test_mirrors_that_are_all_there_do_not_make_a_relation_whole():
    routes = estimates(worlds.air_routes(np.random.default_rng(1), airports=300))["route"]
    assert (routes.share, routes.source) == (0.1, "fallback")
    assert routes.unimplied_share == pytest.approx(0.1, abs=0.002)


def test_where_nothing_tells_it_is_a_tenth_and_a_setting_overrules_all():
    pairs = np.random.default_rng(1).integers(300, size=(3000, 2)).tolist()
    random = estimates([(f"e{head}", f"r{at % 3}", f"e{tail}") for at, (head, tail) in enumerate(pairs)])
    assert {missing[:2] for missing in random.values()} == {(0.1, "fallback")}
    chosen = estimates(worlds.library(np.random.default_rng(1), books=300), setting=0.3)
    assert {missing[:2] for missing in chosen.values()} == {(0.3, "setting")}


def test_held_out_facts_are_not_missing():
    data = kgpath.load(worlds.table(worlds.library(np.random.default_rng(1))))
    graph, relation = data.training_graph, data.relations.find("hasTopic")
    patterns = graph_patterns(graph)
    assert estimate_missing(graph, relation, patterns).share == pytest.approx(0.2, abs=0.02)
    assert estimate_missing(graph, relation, patterns, held_out=0.2).share < 0.02


@given(graphs(), st.lists(st.integers(0, 5), min_size=2, max_size=3))
def test_a_paths_tally_is_that_of_its_walks(graph, path):
    edges = edge_list(graph)
    walks = [walk for start in range(9) for walk in all_walks(edges, start, path) if len(set(walk)) == len(walk)]
    predicted = {(walk[0], 0, walk[-1]) for walk in walks}
    assert tally(graph, Pattern(0, PATH, tuple(path))) == (len(predicted), len(predicted - set(edges)))
