from itertools import combinations

import numpy as np
import pytest
from helpers import graphs
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from kgpath.matching import blocking
from kgpath.matching.blocking import Rule, blocked, short_form_rule, spelling_rules
from kgpath.matching.records import Records, owned_facts, with_twins
from kgpath.matching.rows import columns_of, dots, rarest
from kgpath.matching.words import Likeness, likeness

tables = arrays(np.float32, (6, 5), elements=st.sampled_from([0, 0, 1, 2]))


def records_of(names):
    return Records(len(names), names, np.arange(len(names)), csr_array((len(names), 1)))


@given(tables, tables)
def test_dots_are_those_of_the_dense_rows(left, right):
    pairs = np.argwhere(np.ones((6, 6)))
    assert dots(csr_array(left), csr_array(right), pairs).tolist() == (left @ right.T).ravel().tolist()


@given(tables, st.permutations(range(5)))
def test_the_rarest_columns_of_each_row_are_kept(table, popularity):
    kept = rarest(csr_array(table), np.array(popularity), 2)
    for row, values in enumerate(table):
        assert set(columns_of(kept, row)) == set(sorted(np.flatnonzero(values), key=popularity.__getitem__)[:2])


@given(tables)
def test_records_that_share_a_key_are_candidates(keys):
    pairs, _ = blocked(records_of([()] * 6), [Rule.sharing(csr_array(keys))])
    assert pairs.tolist() == [[a, b] for a, b in combinations(range(6), 2) if keys[a] @ keys[b]]


@pytest.mark.parametrize(("budget", "expected"), [(1, 0), (2, 2), (7, 2), (8, 8), (100, 53)])
def test_the_smallest_blocks_are_compared_first(monkeypatch, budget, expected):
    monkeypatch.setattr(blocking, "_MOST_PAIRS", budget)
    keys = np.eye(4)[np.repeat(range(4), [2, 2, 4, 10])]
    pairs, _ = blocked(records_of([()] * len(keys)), [Rule.sharing(csr_array(keys))])
    assert len(pairs) == expected


@given(st.lists(st.lists(st.text("abc", min_size=1, max_size=5), min_size=1, max_size=3).map(tuple), min_size=2))
def test_the_rules_on_names_find_every_close_likeness(names):
    close = (Likeness.SAME, Likeness.REORDERED, Likeness.END, Likeness.BEGINNING, Likeness.MISSPELLED)
    records = records_of(names)
    found, _ = blocked(records, [short_form_rule(records), *spelling_rules(records)])
    for pair in combinations(range(len(names)), 2):
        short, long = records.shorter_first(np.array([pair]))[0]
        if likeness(names[short], names[long]) in close:
            assert list(pair) in found.tolist()


@given(graphs())
def test_twins_divide_their_originals_facts(graph):
    names = [("name", f"{entity}") for entity in range(graph.num_entities)]
    facts = owned_facts(graph.head, graph.num_entities, np.zeros(graph.num_edges))
    records = with_twins(names, facts, graph.tail, np.random.default_rng(0))
    for first, second in records.twins[:20]:
        hands = [columns_of(records.facts, twin).tolist() for twin in (first, second)]
        assert all(hands)
        assert sorted(hands[0] + hands[1]) == np.flatnonzero(graph.head == records.origin[first]).tolist()
