"""Merging as a graph is read, against the same graph with its names replaced by hand."""

import numpy as np
import pandas as pd
import pytest
from curated import table, triples
from helpers import staff, write_splits
from hypothesis import given, settings
from hypothesis import strategies as st

import kgpath
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.packed_names import pack_names, unpack_names
from kgpath.io.assemble import assemble
from kgpath.io.merging.constraints import reworded
from kgpath.io.source import Source
from kgpath.support.errors import InputError

ENTITIES = list("abcdefg")
RELATIONS = list("pqrs")
EVERY_NAME = [(entity, relation, "hub") for entity in ENTITIES for relation in RELATIONS]


def named(data, rows=None):
    rows = data.facts if rows is None else rows
    return {(data.entities.keys[h], data.relations.keys[r], data.entities.keys[t]) for h, r, t in rows[:, :3].tolist()}


def pair_table(rows):
    return pd.DataFrame(rows, columns=["first", "second", "inverse", "verdict"])


def reached(start, rows):
    """Each (name, whether it is an inverse) that accepted pairs lead to."""
    found = {(start, False)}
    for _ in range(2 * len(rows)):
        for first, second, is_inverse, is_accepted in rows:
            for name, other in ((first, second), (second, first)):
                found |= {(other, turn != is_inverse) for at, turn in found if at == name and is_accepted}
    return found


def rows_of(names, inverse):
    pair = st.lists(st.sampled_from(names), min_size=2, max_size=2, unique=True)
    row = st.tuples(pair, inverse, st.sampled_from([True, True, True, False])).map(lambda row: (*row[0], *row[1:]))
    return st.lists(row, max_size=5, unique_by=lambda row: frozenset(row[:2]))


@settings(max_examples=50)
@given(
    facts=st.lists(st.tuples(*map(st.sampled_from, (ENTITIES, RELATIONS, ENTITIES))), max_size=15),
    of_entities=rows_of([*ENTITIES, "gone"], st.just(False)),
    of_relations=rows_of(RELATIONS, st.booleans()),
    random=st.randoms(use_true_random=False),
)
def test_merging_is_renaming_in_any_order_of_rows(facts, of_entities, of_relations, random):
    facts = [*facts, *EVERY_NAME]
    rows = [*of_entities, *of_relations, ("a", "hub", False, False)]
    groups = {name: reached(name, rows) for name in [*ENTITIES, *RELATIONS, "hub", "gone"]}
    is_own_inverse = any((name, True) in group for name, group in groups.items())
    if is_own_inverse or any(second in dict(groups[first]) for first, second, _, accepted in rows if not accepted):
        with pytest.raises(InputError, match="its own inverse|would join a rejected pair"):
            kgpath.load(table(facts), merge=pair_table(rows))
        return

    def rank(name):
        firsts, seconds = ([row[side] for row in rows if row[3]] for side in (0, 1))
        return name == "gone", name in seconds, -firsts.count(name), name

    kept = {name: min(group, key=lambda member: rank(member[0])) for name, group in groups.items()}
    expected = [
        (kept[head][0], kept[relation][0], kept[tail][0])[:: -1 if kept[relation][1] else 1]
        for head, relation, tail in facts
        if head == tail or kept[head] != kept[tail]
    ]
    data = kgpath.load(table(facts), merge=pair_table(rows))
    assert named(data) == set(expected)
    assert data.fingerprint == kgpath.load(table(expected)).fingerprint  # so the split was drawn afterwards
    for names, keys in ((data.entities, ENTITIES), (data.relations, RELATIONS)):
        for key in keys:
            assert divmod(names.find_directed(key), 2) == (names.keys.index(kept[key][0]), kept[key][1])
    assert sorted(map(data.entities.find, ("a", "hub"))) in np.sort(data.entities.apart).tolist()

    random.shuffle(facts)
    random.shuffle(rows)
    later = kgpath.load(kgpath.load(table(facts)), merge=pair_table(rows))
    assert later.fingerprint == data.fingerprint
    assert (later.entities.aliases, later.relations.aliases) == (data.entities.aliases, data.relations.aliases)


def test_refusals_show_the_chain():
    rows = [("a", "b", False, True), ("gone", "b", False, True), ("gone", "c", False, True), ("a", "c", False, False)]
    with pytest.raises(InputError, match="rejected pair: 'a' = 'b' = 'gone' = 'c'"):
        kgpath.load(table(EVERY_NAME), merge=[pair_table(rows[:2]), pair_table(rows[2:])])
    with pytest.raises(InputError, match="rejected when the graph was read: 'a' = 'c'"):
        kgpath.load(kgpath.load(table(EVERY_NAME), merge=pair_table(rows[3:])), merge=[("c", "a")])
    rows = [("p", "q", False, True), ("q", "r", False, True), ("p", "r", True, True)]
    with pytest.raises(InputError, match="its own inverse: 'p' = .* = the inverse of 'p'"):
        kgpath.load(table(EVERY_NAME), merge=pair_table(rows))


def test_rejecting_one_direction_leaves_the_other():
    data = kgpath.load(table(EVERY_NAME), merge=pair_table([("p", "q", False, False), ("p", "q", True, True)]))
    assert ("hub", "p", "a") in named(data)
    assert data.relations.oriented("Q", "x", None) == ("p", None, "x")
    with pytest.raises(InputError, match="merged into 'p' as its inverse"):
        data.relations.find("q")


def test_a_fact_that_becomes_a_test_fact_leaves_training(tmp_path):
    train = [("b", "r", "x"), ("y", "q", "a"), ("b", "r", "v"), ("b", "r", "z")]
    splits = {"valid": [("a", "r", "v")], "test": [("a", "r", "x"), ("a", "r", "y")]}
    splits["test_negatives"] = [("b", "r", "y"), ("b", "r", "b")]
    splits["valid_negatives"] = [("b", "r", "x")]
    folder = write_splits(tmp_path, train=train, **splits)
    pairs = pair_table([("a", "b", False, True), ("r", "q", True, True)])
    data = kgpath.load(folder, merge=pairs)
    assert (named(data, data.train), named(data, data.test)) == ({("a", "r", "z")}, set(splits["test"]))
    # A test fact has no say in the labels of an earlier split.
    assert named(data, data.false_facts("test").triples) == {("a", "r", "a")}
    assert named(data, data.false_facts("valid").triples) == {("a", "r", "x")}
    assert kgpath.load(kgpath.load(folder), merge=pairs).fingerprint == data.fingerprint


def test_what_is_dropped_is_reported(caplog):
    facts = [("a", "r", "x"), ("b", "r", "x"), ("a", "aka", "b"), ("a", "r", "a"), ("a", "r", "y"), ("x", "r", "y")]
    pairs = pd.DataFrame({"first": ["a"], "second": ["b"], "probability": ["0,4"]})
    shown = kgpath.preview(table(facts), merge=pairs, negatives=[("b", "r", "y")])
    assert (shown["entities"], shown["relations"], shown["triples"]) == (3, 1, 3)
    assert shown["dropped"] == {"equal once merged": 1, "loops once merged": 1, "also held out, or given as false": 1}
    for text in ("merged 1 entity, 'b' into 'a'", "1 pair listed as less likely", "a -aka-> b", "('a', 'r', 'y')"):
        assert text in caplog.text


@pytest.fixture(scope="module")
def described():
    names = {"id": list("abcde"), "name": ["", "Paris", "Paris", "Lutetia", "Paris"], "type": ["x", "y|x", "", "z", ""]}
    names |= {"height": [None, 2, 3, 4, 5], "area": [1, 2, 3, 4, 5], "country": ["FR", "", "F", "FR", "US"]}
    text = pd.DataFrame({"id": ["d", "b"], "text": ["Lutetia is old.", "Paris is big."]})
    return kgpath.load(table(EVERY_NAME), names=pd.DataFrame(names), text=text, merge=[("a", key) for key in "dcb"])


def test_all_that_is_known_is_combined(described):
    row = described.attributes.loc["a"]
    assert (row["type"], row["height"], row["area"]) == ("x|y|z", 2, 1)
    assert row["text"] == "Paris is big. Lutetia is old."
    strings = described.entities.attributes.strings.to_pylist()
    assert [row["value"] for row in strings if row["entity"] == described.entities.find("a")] == ["F", "FR"]


@pytest.mark.parametrize("is_packed", [False, True])
def test_every_former_name_finds_the_entity(described, is_packed):
    entities = described.entities
    if is_packed:
        entities = unpack_names("entity", pack_names(entities), entities.attributes)
    found = {entities.find(name) for name in ("b", "Paris (b)", "Paris (c)", "Lutetia", "lutetia", "D")}
    assert [entities[i] for i in found] == ["Paris (a)"]
    with pytest.raises(InputError, match="ambiguous"):
        entities.find("Paris")


def test_a_namesake_does_not_inherit_a_merged_name():
    names = pd.DataFrame({"id": list("abc"), "name": ["City of Light", "Paris", "Paris"]})
    with pytest.raises(InputError, match="ambiguous"):
        kgpath.load(table(EVERY_NAME), names=names, merge=[("a", "b")]).entities.find("Paris")


def test_a_relation_is_left_out_under_all_its_names():
    facts = [*triples(staff()), ("firm 1", "employs", "person 2")]
    data = kgpath.load(table(facts), merge=pair_table([("worksFor", "employs", True, True)]), leave_out="worksFor")
    assert "worksFor" not in data.relations.keys
    assert data.read_with["leave_out"] == ["worksFor", "employs"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (Constraint("q", "one_tail", tails=("T",)), [Constraint("p", "one_head", heads=("T",))]),
        (Constraint("r", "head_type", types=("T",)), [Constraint("p", "head_type", types=("T",))]),
        (Constraint("s", "disjoint_with", "r"), [Constraint("s", "disjoint_with", "p")]),
        (Constraint("p", "inverse_of", "r"), [Constraint("p", "symmetric")]),
        (Constraint("p", "disjoint_with", "q"), [Constraint("p", "asymmetric")]),
        (Constraint("p", "inverse_of", "q"), []),
        (Constraint("s", "disjoint_with", "q"), []),
    ],
)
def test_constraints_follow_their_relations(declared, expected):
    data = kgpath.load(table(EVERY_NAME), merge=pair_table([("p", "q", True, True), ("p", "r", False, True)]))
    assert list(reworded((declared,), data.entities, data.relations)) == expected


def test_tasks_are_split_after_merging():
    graph = kgpath.load(staff())
    works_for = graph.facts[graph.facts[:, 1] == graph.relations.find("worksFor")]
    rows = np.column_stack([works_for, np.ones(len(works_for), np.int64)])
    source = Source(graph.entities, graph.relations, graph.facts, labelled={"train": rows[:30], "test": rows[30:]})
    tested = rows[30]
    twin = rows[:30][rows[:30, 2] == tested[2]][0]
    pairs = [(graph.entities[tested[0]], graph.entities[twin[0]])]
    data = kgpath.load(assemble("tasks", source), merge=pairs)
    learned = np.concatenate([data.labelled["train"], data.labelled["valid"]])
    assert (data.protocol, len(learned), len(data.test)) == ("tasks", 29, 10)
    assert named(data, data.test).isdisjoint(named(data, learned) | named(data, data.train))
