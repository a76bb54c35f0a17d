"""Probabilities for the facts of a *lone* entity, which has a text and no edge.

It lacks all of its facts, and no walk leads to it, so the relation's usual formula does not hold. Its facts are
judged from its own end, by a formula for that end. Each fold of the entities loses its edges in turn, and their
validation facts show what is then true of such an entity.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.graph.task import Task
from kgpath.numerics.arrays import Ints, Mask, at_most, distinct
from kgpath.probability.calibration import VAGUE, Rows, Sample, fit_probability
from kgpath.probability.contest import contests
from kgpath.probability.formula import Probability
from kgpath.probability.gaps import Gaps
from kgpath.probability.missing_share import FALLBACK
from kgpath.stacking.stack import Stack

_FOLDS = 5
"""More would leave the other entities more of their edges, and cost a graph each."""

_FACTS, _HEADS = 300, 100
"""The most validation facts, and the most heads of each sort in a fold. They take a few seconds."""


def fit_lone(stack: Stack, task: Task, gaps: Gaps) -> Probability:
    """The formula for a lone entity's answers of the edge type of `gaps`. It holds whatever else the graph lacks."""
    whole = task.validated_graph
    edge_type = gaps.edge_type
    rng = np.random.default_rng(0)
    valid = distinct(task.valid.facts[:, ::-1] if edge_type & 1 else task.valid.facts)
    facts = at_most(valid, _FACTS, rng)
    stands_for = task.facts_for_each_valid * len(valid) / max(len(facts), 1) / (1 - task.tested_share)
    scorer = partial(stack.score_each, unseen=True)
    rows = Rows()
    checked = 0
    for fold in range(_FOLDS):
        is_lone = (np.arange(whole.num_entities) % _FOLDS == fold) & whole.entities.attributes.has_vector
        graph = whole.keeping(~(is_lone[whole.head] | is_lone[whole.tail]))
        asked = facts[is_lone[facts[:, 0]] & (graph.degree[facts[:, 1]] > 0)]
        checked += len(asked)
        queries = Queries.of(asked[:, 0], edge_type)
        for contest, answer in zip(contests(graph, queries, scorer, gaps), asked[:, 1:], strict=True):
            rows.add(contest.features(np.intersect1d(answer, contest.leaders)), found=1)
        for heads, weight in _sample_heads(whole, edge_type, is_lone, rng):
            for contest in contests(graph, Queries.of(heads, edge_type), scorer, gaps):
                rows.add(contest.features(contest.leaders), exposure=weight / stands_for)

    # `Gaps` gives a lone entity the ratio that it would have if the fallback's share were missing.
    sample = Sample.of_rows(rows, whole, edge_type, FALLBACK, 1 - FALLBACK, stands_for, ranks=np.ones(checked))
    return fit_probability(sample, VAGUE)


def _sample_heads(
    whole: KnowledgeGraph, edge_type: int, is_lone: Mask, rng: np.random.Generator
) -> Iterator[tuple[Ints, float]]:
    """Of the lone entities, some that had an answer, and then some that had none, with how many each stands for."""
    has_answer = np.zeros(whole.num_entities, bool)
    has_answer[whole.heads_of(edge_type)] = True
    for sort in (has_answer, ~has_answer & (whole.degree > 0)):
        entities = np.flatnonzero(sort & is_lone)
        heads = at_most(entities, _HEADS, rng)
        yield heads, len(entities) / max(len(heads), 1)
