"""Graphs whose constraints are known, and a slow check of constraints that follows their definitions."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
from helpers import graphs
from hypothesis import strategies as st

from kgpath.graph.constraints.constraint import Constraint

EVERY_FORM = [
    *(Constraint("r0", kind) for kind in ("one_tail", "one_head", "symmetric", "asymmetric", "irreflexive", "acyclic")),
    Constraint("r0", "inverse_of", other="r1"),
    Constraint("r0", "disjoint_with", other="r1"),
    Constraint("r0", "head_type", types=("A",)),
    Constraint("r0", "tail_type", types=("A", "B")),
    Constraint("r1", "head_type", types=("B",), allows_untyped=True),
    Constraint("r1", "tail_type", types=("A",), allows_untyped=True, broader=("C",)),
    Constraint("r1", "one_tail", most=2),
    Constraint("r1", "one_head", most=0, heads=("C",)),
    Constraint("r1", "one_tail", tails=("A", "B")),
    Constraint("r1", "one_tail", heads=("A",)),
    Constraint("r1", "one_head", heads=("A",), tails=("B", "C")),
    Constraint("r1", "head_type", types=("C",), tails=("A",)),
    Constraint("r1", "tail_type", types=("C",), heads=("A",)),
    Constraint("r1", "asymmetric", heads=("A",)),
    Constraint("r1", "irreflexive", heads=("A",)),
    Constraint("r1", "inverse_of", other="r0", heads=("A",)),
    Constraint("r1", "disjoint_with", other="r0", heads=("B",)),
]


@st.composite
def typed_graphs(draw, max_facts=22):
    """Random graphs of six entities and two relations. An entity has no type, one or several."""
    graph = draw(graphs(entities=6, relations=2, max_facts=max_facts))
    types = draw(st.lists(st.sampled_from(["", "A", "B", "C", "A|B", "B|C"]), min_size=3, max_size=3))
    return replace(graph, entities=replace(graph.entities, types=["A", "B", "C", *types]))


def facts_of(graph):
    return {(h, r, t) for r in range(len(graph.relations)) for h, t in graph.pairs(2 * r).tolist()}


def slow_violations(graph, constraint, facts):
    """Those of a set of (head, relation, tail) that break the constraint. The graph gives only names and types."""
    types = [set(names.split("|")) - {""} for names in graph.entities.types]
    relation = graph.relations.ids[constraint.relation]
    other = graph.relations.ids.get(constraint.other)

    def is_inside(head, tail):
        return all(
            not some or types[end] & set(some) for end, some in ((head, constraint.heads), (tail, constraint.tails))
        )

    def is_wrong(entity):
        is_unknown = constraint.allows_untyped and types[entity] <= set(constraint.broader)
        return not is_unknown and not types[entity] & set(constraint.types)

    stored = {(h, t) for h, r, t in facts if r == relation}
    links = nx.DiGraph(stored)
    inside = {pair for pair in stored if is_inside(*pair)}
    breaks = {
        "one_tail": lambda h, t: sum(pair[0] == h for pair in inside) > constraint.most,
        "one_head": lambda h, t: sum(pair[1] == t for pair in inside) > constraint.most,
        "head_type": lambda h, t: is_wrong(h),
        "tail_type": lambda h, t: is_wrong(t),
        "symmetric": lambda h, t: (t, h) not in stored,
        "asymmetric": lambda h, t: (t, h) in stored,
        "irreflexive": lambda h, t: h == t,
        "acyclic": lambda h, t: nx.has_path(links, t, h),
        "inverse_of": lambda h, t: (t, other, h) not in facts,
        "disjoint_with": lambda h, t: (h, other, t) in facts,
    }[constraint.kind]
    found = {(h, relation, t) for h, t in inside if breaks(h, t)}
    if constraint.kind == "disjoint_with":
        found |= {(h, other, t) for h, _, t in found}
    if constraint.kind == "inverse_of":
        found |= {(t, r, h) for t, r, h in facts if r == other and is_inside(h, t) and (h, t) not in stored}
    return found


FAULTS = {
    ("bornIn", "one_tail"): [("person 3", "bornIn", "city 3"), ("person 3", "bornIn", "city 9")],
    ("worksFor", "head_type"): [("city 1", "worksFor", "firm 1")],
    ("marriedTo", "symmetric"): [("person 198", "marriedTo", "person 199")],
    ("marriedTo", "irreflexive"): [("person 200", "marriedTo", "person 200")],
    ("reportsTo", "acyclic"): [
        ("person 0", "reportsTo", "person 6"),
        ("person 1", "reportsTo", "person 0"),
        ("person 6", "reportsTo", "person 1"),
    ],
    ("contains", "one_head"): [("country 1", "contains", "city 0"), ("country 0", "contains", "city 0")],
    ("employs", "inverse_of"): [("city 1", "worksFor", "firm 1")],
    ("dislikes", "disjoint_with"): [("person 0", "dislikes", "dish 0"), ("person 0", "likes", "dish 0")],
}
"""The facts of `company` that break each constraint that it nearly obeys."""


def company(people=240):
    """A table of facts with their types. Each city lies in one country and on one continent."""
    rng = np.random.default_rng(0)
    rows = [(f"country {city % 10}", "contains", f"city {city}") for city in range(60)]
    rows += [(f"continent {city % 10 % 3}", "contains", f"city {city}") for city in range(60)]
    for number in range(people):
        person = f"person {number}"
        rows += [(person, "bornIn", f"city {number % 60}"), (person, "worksFor", f"firm {number % 12}")]
        rows.append((f"firm {number % 12}", "employs", person))
        if number:
            rows.append((person, "reportsTo", f"person {(number - 1) // 5}"))
        if number < 199:
            rows.append((person, "marriedTo", f"person {number ^ 1}"))
        dishes = [0, *(1 + rng.permutation(11))] if number == 0 else rng.permutation(12)
        rows += [
            (person, "likes" if place < 3 else "dislikes", f"dish {dish}") for place, dish in enumerate(dishes[:5])
        ]
    rows = list(dict.fromkeys(rows + [fact for facts in FAULTS.values() for fact in facts]))
    table = pd.DataFrame(rows, columns=["head", "relation", "tail"])
    return table.assign(**{f"{end}_type": table[end].str.split().str[0].str.title() for end in ("head", "tail")})
