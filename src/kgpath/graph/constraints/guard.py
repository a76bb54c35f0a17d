"""Which new facts would break a constraint."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from kgpath.graph.constraints.checks import applies, has_wrong_type, in_scope
from kgpath.graph.constraints.constraint import MIRRORING, Constraint
from kgpath.graph.constraints.spells import lapsed_facts
from kgpath.graph.dataset import Dataset
from kgpath.graph.derived import per_graph
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.timeline import Timeline
from kgpath.numerics.arrays import Ints, Mask, among

Fact = tuple[int, int, int]
"""The ids of a head, a relation and a tail."""


class Guard:
    """Holds new facts to some constraints, in a graph that may gain and lose a few facts without being packed again.

    A new fact does not break `symmetric` or `inverse_of`. It brings the fact that those ask for, which must obey too.
    """

    def __init__(self, graph: KnowledgeGraph, constraints: Iterable[Constraint]) -> None:
        self._graph = graph
        self._by_relation: dict[int, list[Constraint]] = defaultdict(list)
        for constraint in constraints:
            if applies(graph, constraint):
                for key in constraint.relations:
                    self._by_relation[graph.relations.ids[key]].append(constraint)
        self._changed: dict[int, dict[int, Ints]] = defaultdict(dict)  # by edge type and entity: its answers now

    @classmethod
    def of(cls, data: Dataset, graph: KnowledgeGraph) -> "Guard":
        """For the declared constraints in one of the data's graphs. A fact whose time is over bars no other."""
        if data.constraints and data.evidence_timeline is not None:
            graph = _without_lapsed(graph, data.evidence_timeline)
        return cls(graph, data.constraints)

    def concerns(self, relation: int) -> bool:
        """Whether any constraint names the relation."""
        return relation in self._by_relation

    def forbids(self, relation: int, pairs: Ints) -> Mask:
        """Which (head, tail) pairs `[N, 2]` would break a constraint, each if it alone were added, `[N]`."""
        is_forbidden = np.zeros(len(pairs), bool)
        for _, is_broken in self.would_break(relation, pairs):
            is_forbidden |= is_broken
        return is_forbidden

    def would_break(self, relation: int, pairs: Ints) -> Iterator[tuple[Constraint, Mask]]:
        """Constraints, each with which of the pairs `[N, 2]` would break it, `[N]`. One may come more than once."""
        brought = self.brought(relation, pairs)
        for edge_type, is_brought in brought.items():
            facts = pairs[:, ::-1] if edge_type & 1 else pairs
            for constraint in self._by_relation.get(edge_type >> 1, ()):
                if constraint.kind in MIRRORING:
                    continue
                is_broken = self._breaks(constraint, edge_type >> 1, facts)
                # Constraints may contradict each other, so that a fact brings just what it forbids.
                if constraint.kind in ("asymmetric", "acyclic", "disjoint_with"):
                    direction = edge_type & 1 if constraint.other else 1 - (edge_type & 1)
                    clashing = 2 * self._partner(constraint, edge_type >> 1) + direction
                    is_broken |= brought.get(clashing, False) & in_scope(self._graph, constraint, facts)
                yield constraint, is_brought & is_broken

    def admitted(self, facts: Ints) -> Mask:
        """Which new facts `[N, 3]` can be added together, `[N]`. Each obeys by itself. Of rivals, the first stays."""
        is_admitted = np.ones(len(facts), bool)
        guard = self.without(())
        contested = self._contested(facts).tolist()
        by_query = defaultdict(list)
        for row in contested:
            by_query[tuple(facts[row, :2])].append(row)
        for row in contested:
            if not is_admitted[row]:
                continue
            head, relation, tail = facts[row].tolist()
            # A head's later answers are checked with it, since they mostly fall together.
            rows = [later for later in by_query[head, relation] if later >= row]
            is_admitted[rows] &= ~guard.forbids(relation, facts[rows, ::2])
            if is_admitted[row]:
                guard.add((head, relation, tail))
        return is_admitted

    def add(self, fact: Fact) -> None:
        """Take a fact for stored, with those that it brings."""
        head, relation, tail = fact
        for edge_type, is_brought in self.brought(relation, np.array([[head, tail]])).items():
            if is_brought[0]:
                self._set(head, edge_type, tail, is_stored=True)

    def without(self, facts: Iterable[Fact]) -> "Guard":
        """A guard for the graph without some facts, for judging what might replace them."""
        guard = Guard(self._graph, ())
        guard._by_relation = self._by_relation
        guard._changed.update({edge_type: dict(answers) for edge_type, answers in self._changed.items()})
        for head, relation, tail in facts:
            guard._set(head, 2 * relation, tail, is_stored=False)
        return guard

    def brought(self, relation: int, pairs: Ints) -> dict[int, Mask]:
        """The edge types that must join a pair once the relation does, each with the pairs of which that is so."""
        brought = {2 * relation: np.ones(len(pairs), bool)}
        waiting = [2 * relation]
        while waiting:
            edge_type = waiting.pop()
            facts = pairs[:, ::-1] if edge_type & 1 else pairs
            for constraint in self._by_relation.get(edge_type >> 1, ()):
                if constraint.kind not in MIRRORING:
                    continue
                is_own = self._graph.relations.ids[constraint.relation] == edge_type >> 1
                is_asked = brought[edge_type] & in_scope(self._graph, constraint, facts if is_own else facts[:, ::-1])
                mirror = 2 * self._partner(constraint, edge_type >> 1) + 1 - (edge_type & 1)
                before = brought.get(mirror, np.zeros(len(pairs), bool))
                if (is_asked & ~before).any():
                    brought[mirror] = before | is_asked
                    waiting.append(mirror)
        return brought

    def _contested(self, facts: Ints) -> Ints:
        """The rows of the facts `[N, 3]` that could break a constraint with another of them, ascending."""
        claims = defaultdict(list)  # by constraint: rows, each with a number that the facts of a conflict share
        for relation in set(facts[:, 1].tolist()) & self._by_relation.keys():
            rows = np.flatnonzero(facts[:, 1] == relation)
            for edge_type in self.brought(relation, facts[rows, ::2]):
                heads, tails = facts[rows, ::-2].T if edge_type & 1 else facts[rows, ::2].T
                pairs = np.minimum(heads, tails) * self._graph.num_entities + np.maximum(heads, tails)
                shared = {
                    "one_tail": heads,
                    "one_head": tails,
                    "asymmetric": pairs,
                    "disjoint_with": pairs,
                    "acyclic": np.zeros_like(heads),
                }
                for constraint in self._by_relation[edge_type >> 1]:
                    if constraint.kind in shared:
                        claims[constraint].append(np.column_stack([rows, shared[constraint.kind]]))
        contested = [np.empty(0, np.int64)]
        for parts in claims.values():
            rows, numbers = np.concatenate(parts).T
            _, group, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
            contested.append(rows[sizes[group] > 1])
        return np.unique(np.concatenate(contested))

    def _partner(self, constraint: Constraint, relation: int) -> int:
        """The constraint's other relation than this one, if it has two."""
        ids = self._graph.relations.ids
        own = ids[constraint.relation]
        return ids[constraint.other] if constraint.other and own == relation else own

    def _breaks(self, constraint: Constraint, relation: int, pairs: Ints) -> Mask:
        """Which pairs `[N, 2]` of the relation would break one constraint, `[N]`."""
        is_inside = in_scope(self._graph, constraint, pairs)
        is_loop = pairs[:, 0] == pairs[:, 1]
        match constraint.kind:
            case "one_tail" | "one_head":
                return is_inside & (self._rivals(constraint, relation, pairs) >= constraint.most)
            case "head_type" | "tail_type":
                return is_inside & has_wrong_type(self._graph, constraint, pairs)
            case "irreflexive":
                return is_inside & is_loop
            case "disjoint_with":
                return is_inside & self._has(2 * self._partner(constraint, relation), pairs)
            case "asymmetric":
                is_either_inside = is_inside | in_scope(self._graph, constraint, pairs[:, ::-1])
                return is_either_inside & (is_loop | self._has(2 * relation + 1, pairs))
            case _:
                return is_loop | self._leads(2 * relation + 1, pairs)

    def _rivals(self, constraint: Constraint, relation: int, pairs: Ints) -> Ints:
        """How many other facts count against each pair's limit, `[N]`."""
        end = int(constraint.kind == "one_head")
        entities, entity = np.unique(pairs[:, end], return_inverse=True)
        answers, owner = self._answers(entities, 2 * relation + end)
        stored = np.column_stack([answers, entities[owner]] if end else [entities[owner], answers])
        is_counted = in_scope(self._graph, constraint, stored)
        return np.bincount(owner[is_counted], minlength=len(entities))[entity] - among(pairs, stored[is_counted])

    def _has(self, edge_type: int, pairs: Ints) -> Mask:
        """Which pairs `[N, 2]` an edge of the type joins, `[N]`."""
        starts = np.unique(pairs[:, 0])
        answers, owner = self._answers(starts, edge_type)
        return among(pairs, np.column_stack([starts[owner], answers]))

    def _leads(self, edge_type: int, pairs: Ints) -> Mask:
        """Whether edges of the type lead from the first of each pair `[N, 2]` to its second, `[N]`."""
        starts = np.unique(pairs[:, 0])
        if len(np.unique(pairs[:, 1])) < len(starts):
            return self._leads(edge_type ^ 1, pairs[:, ::-1])  # which takes fewer searches
        leads = np.zeros(len(pairs), bool)
        for start in starts.tolist():
            is_reached = np.zeros(self._graph.num_entities, bool)
            frontier = np.array([start])
            while len(frontier):
                answers, _ = self._answers(frontier, edge_type)
                frontier = np.unique(answers[~is_reached[answers]])
                is_reached[frontier] = True
            leads |= (pairs[:, 0] == start) & is_reached[pairs[:, 1]]
        return leads

    def _answers(self, entities: Ints, edge_type: int) -> tuple[Ints, Ints]:
        """As `KnowledgeGraph.answers`, after the changes."""
        answers, owner = self._graph.answers(entities, edge_type)
        changed = self._changed.get(edge_type)
        if not changed:
            return answers, owner
        now = {position: changed[entity] for position, entity in enumerate(entities.tolist()) if entity in changed}
        is_kept = ~np.isin(owner, list(now))
        owners = [np.full(len(answers_now), position) for position, answers_now in now.items()]
        return np.concatenate([answers[is_kept], *now.values()]), np.concatenate([owner[is_kept], *owners])

    def _set(self, start: int, edge_type: int, end: int, is_stored: bool) -> None:
        """Add or remove an edge and its inverse."""
        change = np.union1d if is_stored else np.setdiff1d
        for entity, direction, answer in ((start, edge_type, end), (end, edge_type ^ 1, start)):
            answers, _ = self._answers(np.array([entity]), direction)
            self._changed[direction][entity] = change(answers, [answer])


@per_graph
def _without_lapsed(graph: KnowledgeGraph, timeline: Timeline) -> KnowledgeGraph:
    return graph.lacking(lapsed_facts(timeline) * np.array([1, 2, 1]))
