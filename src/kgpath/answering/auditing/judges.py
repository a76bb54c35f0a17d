"""A relation's model as an audit asks it, in the run's graph or in one that lacks some suspects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kgpath.answering.answers import Ranker
from kgpath.answering.auditing.habits import Habits, habits_of
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.numerics.arrays import Ints, Mask, no_rows
from kgpath.probability.cardinality import CardinalityModel
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError

_BLOCK = 256
"""The facts of one job."""

_FEWEST_GROUPS = 4
"""Suspects are taken out in at least so many groups, so that those of one entity are seldom out together."""

_MOST_TAKEN_OUT = 0.02
"""The share of a graph's facts that one group may have. Each group costs a graph and its counts. A round number."""


class Judge(NamedTuple):
    """A relation's ranker, and what its facts are like in the run's `whole` graph.

    Attributes:
        keeps_pairs_apart: As the run has it.
    """

    ranker: Ranker
    habits: Habits
    whole: KnowledgeGraph
    keeps_pairs_apart: bool

    @classmethod
    def of(cls, run: StoredRun, relation: int) -> "Judge":
        """Refuses a run in which every member would vouch for the facts that it was trained on."""
        ranker = Ranker.of(run, relation)
        if all(member.remembers_facts for member in ranker.model.stack.members.values()):
            raise InputError(
                "An embedding or a text model alone vouches for the facts that it was trained on. "
                "Train with `flow` or `linear` too."
            )
        is_fitted = isinstance(ranker.model.cardinality_models[0], CardinalityModel)
        habits = habits_of(ranker.graph, ranker.edge_type, ranker.model.implying, is_fitted)
        return cls(ranker, habits, ranker.graph, run.keeps_pairs_apart)

    def links(self, pairs: Ints) -> tuple[Ints, Ints]:
        """For any pairs `[N, 2]`, the types of the edges that still join them once a fact is hidden, and their rows."""
        edge_type = self.ranker.edge_type
        types, rows = self.ranker.graph.between(pairs)
        is_hidden = np.isin(types, (edge_type, *self.ranker.model.implying))
        is_hidden |= (types == edge_type ^ 1) & (pairs[rows, 0] == pairs[rows, 1])
        return types[~is_hidden], rows[~is_hidden]

    def would_mislead(self, pairs: Ints) -> Mask:
        """Of which pairs `[N, 2]` the models would rule out any fact, however true, for the mere link between them."""
        is_linked = np.zeros(len(pairs), bool)
        if self.keeps_pairs_apart:
            is_linked[self.links(pairs)[1]] = True
        return is_linked


def judges_without(run: StoredRun, removed: Ints, added: Ints | None = None) -> Callable[[int], Judge]:
    """Gives each relation's judge in a graph that lacks some facts `[N, 3]`, and has gained others."""
    gained = no_rows(3) if added is None else added

    @lru_cache(1)  # as a rule, all relations have the same graph
    def changed(graph: KnowledgeGraph) -> KnowledgeGraph:
        graph = without_facts(graph, removed)
        for relation, rows in by_relation(gained):
            graph = graph.adding(relation, gained[rows, ::2])
        return graph

    def judge_of(relation: int) -> Judge:
        judge = Judge.of(run, relation)
        return judge._replace(ranker=replace(judge.ranker, graph=changed(judge.whole)))

    return judge_of


def without_facts(graph: KnowledgeGraph, facts: Ints) -> KnowledgeGraph:
    """The graph without some (head, relation, tail) rows `[N, 3]`."""
    return graph.lacking(facts * np.array([1, 2, 1]))  # as forward edges; it adds their inverses itself


def relation_sizes(run: StoredRun, facts: Ints) -> Ints:
    """How many facts the relation of each fact `[N, 3]` has, `[N]`."""
    _, graph = run.reasoner(int(facts[0, 1]))
    return graph.type_counts.edges[2 * facts[:, 1]]


def by_relation(facts: Ints) -> Iterator[tuple[int, Ints]]:
    """Each relation of the facts `[N, 3]`, ascending, with the positions of its facts."""
    order = np.argsort(facts[:, 1], kind="stable")
    relations, starts = np.unique(facts[order, 1], return_index=True)
    return zip(relations.tolist(), np.split(order, starts[1:]), strict=False)


def blocks_of(run: StoredRun, facts: Ints) -> list[Ints]:
    """The positions of stored facts `[N, 3]`, in blocks of one relation that are judged in one graph."""
    blocks = []
    for relation, rows in by_relation(facts):
        folds = Ranker.of(run, relation).folds(facts[rows, ::2])
        for fold in np.unique(folds):
            of_fold = rows[folds == fold]
            blocks += np.split(of_fold, range(_BLOCK, len(of_fold), _BLOCK))
    return blocks


def groups_of(run: StoredRun, facts: Ints) -> list[Ints]:
    """The positions of stored facts `[N, 3]`, in groups that can be taken out of the graph together."""
    if not len(facts):
        return []
    _, graph = run.reasoner(int(facts[0, 1]))
    size = max(int(_MOST_TAKEN_OUT * graph.num_edges / 2), 1)
    count = min(max(-(-len(facts) // size), _FEWEST_GROUPS), len(facts))
    # The facts of an entity matter most to each other where it has few.
    rarer_ends = np.where(graph.degree[facts[:, 0]] <= graph.degree[facts[:, 2]], facts[:, 0], facts[:, 2])
    order = np.lexsort((*facts.T, rarer_ends))
    return [order[start::count] for start in range(count)]
