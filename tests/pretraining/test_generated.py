"""The generated graphs are well formed, and have the structure that each kind promises."""

import numpy as np
import pytest

from kgpath.pretraining.generated import GENERATORS
from kgpath.pretraining.generated import relations as rel
from kgpath.pretraining.generated.family import pedigree
from kgpath.pretraining.generated.ontology import Taxonomy
from kgpath.pretraining.generated.schema import CURATED, EXTRACTED, styled

SIZES = {
    "family": (60, 3_000),
    "organisation": (60, 3_000),
    "schema": (60, 10_000),
    "ontology": (1_000, 10_000),
    "geography": (60, 3_000),
    "random": (60, 3_000),
}


def graphs(kind, count=20):
    return [GENERATORS[kind](np.random.default_rng(seed)) for seed in range(count)]


def as_set(rows):
    return set(map(tuple, rows.tolist()))


def in_triangles(facts):
    """Return the share of linked pairs that a path of two steps also joins."""
    edges = rel.both_ways(facts[:, [0, 2]])
    return len(as_set(edges) & as_set(rel.compose(edges, edges, limit=10**6))) / len(edges)


@pytest.mark.parametrize("kind", GENERATORS)
def test_facts_are_distinct_with_dense_ids_and_of_many_sizes(kind):
    drawn = graphs(kind)
    fewest, most = SIZES[kind]
    for facts in drawn:
        assert facts.dtype == np.int64
        assert facts.shape[1] == 3
        assert fewest <= len(facts) <= most
        assert len(as_set(facts)) == len(facts)
        assert (facts[:, 0] != facts[:, 2]).all()
        assert np.bincount(facts[:, [0, 2]].ravel()).all()
        assert np.bincount(facts[:, 1]).all()
    assert max(map(len, drawn)) > 3 * min(map(len, drawn))


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_seed_decides_the_graph(kind):
    for first, second in zip(graphs(kind, 3), graphs(kind, 3), strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("kind", ["family", "organisation", "geography"])
def test_about_half_are_small_and_their_facts_explain_each_other(kind):
    small = [facts for facts in graphs(kind, 40) if len(facts) < 200]
    assert 12 <= len(small) <= 28
    assert np.median([in_triangles(facts) for facts in small]) > 0.5


def test_compose_finds_the_ends_of_all_paths():
    first, second = np.random.default_rng(0).integers(12, size=(2, 30, 2))
    ends = {(head, tail) for head, middle in first for start, tail in second if middle == start and head != tail}
    assert as_set(rel.compose(first, second)) == ends


def test_a_cut_keeps_all_facts_of_the_first_members():
    knows = np.array([[0, 1], [1, 2], [2, 3]])
    home = np.array([[0, 4], [1, 4], [2, 5], [3, 5]])
    country = np.array([[4, 6], [5, 6]])
    kept = rel.cut([knows, home, country], members=4, size=4)
    assert [relation.tolist() for relation in kept] == [[[0, 1]], [[0, 4], [1, 4]], [[4, 6]]]


def test_a_cut_keeps_a_whole_chain_of_attributes():
    inside = np.array([[0, 1], [1, 2], [2, 3], [3, 4]])
    np.testing.assert_array_equal(rel.cut([inside], members=1, size=4)[0], inside)


def test_a_whole_graph_has_no_gap():
    chain = rel.pairs(np.arange(100), np.arange(1, 101))
    assert {len(rel.recorded(np.random.default_rng(seed), [chain], [], is_whole=True)[0]) for seed in range(40)} == {
        100
    }


def test_some_graphs_are_complete_and_some_have_gaps():
    chain = rel.pairs(np.arange(200), np.arange(1, 201))
    sizes = [len(rel.recorded(np.random.default_rng(seed), [chain], [])[0]) for seed in range(40)]
    assert max(sizes) == 200
    assert min(sizes) < 150


def test_a_child_has_two_older_parents_who_are_a_couple_and_not_siblings():
    parent, couples, _ = pedigree(np.random.default_rng(0), 300)
    assert set(np.bincount(parent[:, 0])) == {0, 2}
    assert (parent[:, 0] > parent[:, 1]).all()
    assert as_set(rel.sharing(rel.inverse(parent))) <= as_set(rel.both_ways(couples))
    assert not as_set(rel.sharing(parent)) & as_set(couples)


def test_an_ontology_is_small_and_dense():
    for facts in graphs("ontology"):
        entities = facts[:, [0, 2]].max() + 1
        assert entities <= 220
        assert len(facts) > 4 * entities


def test_subclasses_inherit_the_facts_of_their_parents():
    taxonomy = Taxonomy(np.random.default_rng(0), 150)
    is_a = taxonomy.is_a(transitive=False)
    assert (is_a[:, 0] > is_a[:, 1]).all()
    shares = []
    for _ in range(10):
        relation = taxonomy.inherited(500)
        implied = as_set(rel.compose(is_a, relation))
        shares.append(len(implied & as_set(relation)) / len(implied))
    assert np.median(shares) > 0.9


def test_extracted_graphs_are_sparse_and_curated_ones_dense():
    def degree(style, seed):
        edges = np.concatenate(styled(np.random.default_rng(seed), style))
        return edges.size / len(np.unique(edges))

    assert 2 <= np.median([degree(EXTRACTED, seed) for seed in range(40)]) <= 6
    assert 10 <= np.median([degree(CURATED, seed) for seed in range(40)]) <= 40
