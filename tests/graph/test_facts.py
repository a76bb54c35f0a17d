"""The table of facts against plain lists of its rows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kgpath.graph.facts import Facts

ids = st.integers(0, 2)
labelled_rows = st.lists(st.tuples(ids, ids, ids, st.integers(0, 1)), max_size=12)


@st.composite
def tables(draw):
    """With a column of truths, or with one truth for all rows."""
    rows = np.array(draw(labelled_rows), np.int64).reshape(-1, 4)
    truth = draw(st.sampled_from([None, True, False]))
    return Facts.from_rows(rows) if truth is None else Facts(rows[:, :3], truth)


def listed(facts):
    columns = facts.head, facts.relation, facts.tail, np.broadcast_to(facts.truth, len(facts))
    return list(zip(*(column.tolist() for column in columns), strict=True))


@given(tables())
def test_sorting_and_selecting_keep_each_rows_truth(facts):
    rows = listed(facts)
    assert listed(facts.sorted()) == sorted(rows)
    assert listed(facts.distinct()) == sorted(set(rows))
    for truth in (True, False):
        assert listed(facts.with_truth(truth)) == [row for row in rows if row[3] == truth]


@given(tables(), tables())
def test_two_tables_are_joined_and_compared(first, second):
    rows = listed(first)
    triples = {row[:3] for row in listed(second)}
    assert listed(Facts.joined(first, second)) == rows + listed(second)
    assert listed(first.without(second)) == [row for row in rows if row[:3] not in triples]
    assert listed(first.without_true(second)) == [row for row in rows if row[:3] not in triples or not row[3]]


@given(tables(), st.permutations([-1, 0, 1, 2]), st.permutations([-1, 0, 1, 2]))
def test_renumbering_drops_the_facts_that_lose_an_id(facts, entities, relations):
    rows = [(entities[h], relations[r], entities[t], truth) for h, r, t, truth in listed(facts)]
    renumbered = facts.renumbered(entity_ids=np.array(entities), relation_ids=np.array(relations))
    assert listed(renumbered) == [row for row in rows if -1 not in row]
    assert listed(facts.renumbered()) == listed(facts)


def test_stored_rows_are_not_copied():
    rows = np.arange(6).reshape(2, 3)
    assert Facts.from_rows(rows).to_rows() is rows
