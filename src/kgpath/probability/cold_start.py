"""Probabilities for the facts of a *cold-start* entity, which has a text and no edge.

It lacks all of its facts, and no walk leads to it, so the relation's usual formula does not hold. Its facts are
judged from its own end, by a formula for that end. That is fitted by cross-validation: each fold of the entities
loses its edges in turn, and their validation facts show what is then true of such an entity.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.graph.task import Task
from kgpath.numerics.arrays import Ints, Mask, at_most, distinct
from kgpath.probability.calibration import VAGUE_PRIOR, SampleBuilder, fit_formula
from kgpath.probability.cardinality import Cardinality
from kgpath.probability.distribution import answer_distributions
from kgpath.probability.formula import Formula
from kgpath.probability.missing_share import FALLBACK_SHARE
from kgpath.stacking.stack import Stack

_FOLDS = 5
"""More would leave the other entities more of their edges, and cost a graph each."""

_MOST_FACTS = 300
"""Of the validation facts. With `_MOST_HEADS`, it keeps the fit to a few seconds."""

_MOST_HEADS = 100
"""Of each stratum in a fold."""


def fit_cold_start(stack: Stack, task: Task, cardinality: Cardinality) -> Formula:
    """The formula for a cold-start entity's answers of the model's edge type, whatever else the graph lacks."""
    whole = task.validated_graph
    edge_type = cardinality.edge_type
    rng = np.random.default_rng(0)
    valid = distinct(task.valid.facts[:, ::-1] if edge_type & 1 else task.valid.facts)
    facts = at_most(valid, _MOST_FACTS, rng)
    builder = SampleBuilder(task.facts_for_each_valid * len(valid) / max(len(facts), 1) / (1 - task.tested_share))
    scorer = partial(stack.score_each, unseen=True)
    checked = 0
    for fold in range(_FOLDS):
        in_fold = (np.arange(whole.num_entities) % _FOLDS == fold) & whole.entities.attributes.has_vector
        graph = whole.keeping(~(in_fold[whole.head] | in_fold[whole.tail]))
        asked = facts[in_fold[facts[:, 0]] & (graph.degree[facts[:, 1]] > 0)]
        checked += len(asked)
        distributions = answer_distributions(graph, Queries.of(asked[:, 0], edge_type), scorer, cardinality)
        for distribution, answer in zip(distributions, asked[:, 1:], strict=True):
            builder.add(distribution.features(np.intersect1d(answer, distribution.top_answers)), found=1)
        for heads, weight in _stratified_heads(whole, edge_type, in_fold, rng):
            for distribution in answer_distributions(graph, Queries.of(heads, edge_type), scorer, cardinality):
                builder.add(distribution.features(distribution.top_answers), absent=weight)

    # The cardinality model gives such an entity the ratio that it would have if the fallback's share were missing.
    sample = builder.build(whole, edge_type, FALLBACK_SHARE, 1 - FALLBACK_SHARE, ranks=np.ones(checked))
    return fit_formula(sample, VAGUE_PRIOR)


def _stratified_heads(
    whole: KnowledgeGraph, edge_type: int, in_fold: Mask, rng: np.random.Generator
) -> Iterator[tuple[Ints, float]]:
    """Of the fold's entities, some that had an answer, and then some that had none, with how many each stands for."""
    has_answer = np.zeros(whole.num_entities, bool)
    has_answer[whole.heads_of(edge_type)] = True
    for stratum in (has_answer, ~has_answer & (whole.degree > 0)):
        entities = np.flatnonzero(stratum & in_fold)
        heads = at_most(entities, _MOST_HEADS, rng)
        yield heads, len(entities) / max(len(heads), 1)
