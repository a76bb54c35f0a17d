"""Planting faults in a graph's facts, for `faults.py`.

A mistake replaces a fact that is drawn evenly from all. It never gives a true fact or a loop.

    wrong_tail, wrong_head   another entity, drawn evenly from the relation's own tails or heads, or else from all
    reversed                 the fact turned round, in a relation of which under a tenth of the facts have a mirror
    wrong_relation           another relation, drawn evenly

A broken constraint is added beside a fact that is drawn evenly from the relations that obey it.

    irreflexive              a loop at the fact's head
    one_tail                 a second tail, drawn evenly from the relation's own
    acyclic                  a fact from the end of a chain of two back to its start
"""

from collections import defaultdict
from typing import NamedTuple

import networkx as nx
import numpy as np

Fact = tuple[str, str, str]

MISTAKES = ("wrong_tail", "wrong_head", "reversed", "wrong_relation")
CONSTRAINTS = ("irreflexive", "one_tail", "acyclic")

_OBEYED = 0.99
"""The share of a relation's facts that obey a constraint, for it to be one of the relation's."""

_TRIES = 1000
"""For each fault, before a kind is taken to be impossible in the graph."""


class Fault(NamedTuple):
    """A planted fact. An added one has no `original`."""

    kind: str
    fact: Fact
    original: Fact | None


class Planter:
    """Draws faults for one graph. With `any_entity`, a wrong end need not be one of the relation's own."""

    def __init__(self, facts: list[Fact], rng: np.random.Generator, any_entity: bool) -> None:
        self.rng = rng
        self.any_entity = any_entity
        self.facts = sorted(set(facts))
        self.taken = set(self.facts)
        self.used = set()
        self.entities = sorted({end for head, _, tail in self.facts for end in (head, tail)})
        self.graphs = defaultdict(nx.DiGraph)
        for head, relation, tail in self.facts:
            self.graphs[relation].add_edge(head, tail)
        self.relations = sorted(self.graphs)
        self.heads = {name: sorted({head for head, _ in graph.edges}) for name, graph in self.graphs.items()}
        self.tails = {name: sorted({tail for _, tail in graph.edges}) for name, graph in self.graphs.items()}
        self.kinds = {relation: self._possible_kinds(relation) for relation in self.relations}

    def plant(self, kind: str, count: int) -> list[Fault]:
        """`count` faults of one kind, or fewer if the graph allows no more. No fact serves twice."""
        sources = [fact for fact in self.facts if kind in self.kinds[fact[1]]]
        faults = []
        for _ in range(_TRIES * count if sources else 0):
            source = self._any(sources)
            wrong = self._spoiled(source, kind)
            if not wrong or source in self.used or wrong in self.taken:
                continue
            if wrong[0] == wrong[2] and kind != "irreflexive":
                continue
            self.used.add(source)
            self.taken.add(wrong)
            faults.append(Fault(kind, wrong, source if kind in MISTAKES else None))
            if len(faults) == count:
                break
        return faults

    def _possible_kinds(self, relation: str) -> set[str]:
        graph = self.graphs[relation]
        size = graph.number_of_edges()
        components = nx.strongly_connected_components(graph)
        on_cycles = sum(graph.subgraph(part).number_of_edges() for part in components if len(part) > 1)
        is_possible = {
            "reversed": sum(graph.has_edge(tail, head) for head, tail in graph.edges) < size / 10,
            "irreflexive": size - nx.number_of_selfloops(graph) >= _OBEYED * size,
            "one_tail": len(self.heads[relation]) >= _OBEYED * size,
            "acyclic": size - on_cycles >= _OBEYED * size,
        }
        return {kind for kind in (*MISTAKES, *CONSTRAINTS) if is_possible.get(kind, True)}

    def _spoiled(self, fact: Fact, kind: str) -> Fact | None:
        head, relation, tail = fact
        match kind:
            case "wrong_tail":
                return head, relation, self._any(self.entities if self.any_entity else self.tails[relation])
            case "wrong_head":
                return self._any(self.entities if self.any_entity else self.heads[relation]), relation, tail
            case "reversed":
                return tail, relation, head
            case "wrong_relation":
                return head, self._any(self.relations), tail
            case "irreflexive":
                return head, relation, head
            case "one_tail":
                return head, relation, self._any(self.tails[relation])
        further = sorted(self.graphs[relation].successors(tail))
        return (self._any(further), relation, head) if further else None

    def _any(self, items: list):
        return items[self.rng.integers(len(items))]


def with_faults(facts: list[Fact], faults: list[Fault]) -> list[Fact]:
    return sorted(set(facts) - {fault.original for fault in faults} | {fault.fact for fault in faults})
