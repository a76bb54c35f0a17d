"""How often the facts that a relation's model offers come true, by its held-out facts."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from kgpath.data.dataset import Dataset
from kgpath.evaluation.metrics import reliability
from kgpath.evaluation.protocol import HeldOut
from kgpath.graph.queries import Queries
from kgpath.predictors.calibrated import Calibrated, sample_of
from kgpath.predictors.stack import Stack
from kgpath.support.arrays import Floats, at_most, no_rows

_SAMPLE, _FEWEST, _OF_ALL_RELATIONS = 100, 5, 1500


def reliability_of(model: Calibrated, held_out: HeldOut, data: Dataset, split: str) -> Floats:
    """A `reliability` table: the candidates of each probability, beside the missing facts that look like them.

    The held-out facts stand for the missing ones, as the validation facts did in `predictors.calibration`.
    """
    if model.probability is None:
        return _of_first_answers(model.stack, held_out)
    relation = held_out.edge_type >> 1
    task = replace(data.task(relation, held_out.graph, drawn=False), valid=held_out.split, refuted=no_rows(2))
    if split == "test":
        task = replace(task, facts_for_each_valid=1 + data.facts_for_each(relation, split), tested_share=0)
        task = replace(task, validated=task.validated and (lambda: data.graph))
    budget = model.stack.settings.validation_facts
    share = len(task.valid.facts) * _OF_ALL_RELATIONS // len(getattr(data, split))
    sample = sample_of(model.stack, task, model.gaps[0], min(max(_FEWEST, share), _SAMPLE, budget), seed=0)
    probability = expit(model.probability.log_odds(sample.features, sample.missing))
    table = reliability(probability, np.zeros(len(probability)), sample.exposure)
    table[:, 2] = reliability(probability, sample.found)[:, 2]
    return table * sample.stands_for


def _of_first_answers(stack: Stack, held_out: HeldOut) -> Floats:
    """A run of format 1 states the chance that a first answer of an entity with answers is a held-out fact."""
    graph, facts, rng = held_out.graph, held_out.split.facts, np.random.default_rng(0)
    lacking, table = np.unique(facts[:, 0]), reliability(np.empty(0), np.empty(0))
    for group in (lacking, np.setdiff1d(graph.pairs(held_out.edge_type)[:, 0], lacking)):
        heads = at_most(group, min(_SAMPLE, 10 + len(lacking)), rng)
        for scored in stack.score_each(graph, Queries.of(heads, held_out.edge_type)):
            true, allowed = facts[facts[:, 0] == scored.query.entity, 1], graph.degree > 0
            allowed[np.setdiff1d(held_out.known[held_out.known[:, 0] == scored.query.entity, 1], true)] = False
            first = scored.best_new(scored.select(allowed), 10)
            table = table + reliability(expit(scored.log_odds(first)), np.isin(first, true), len(group) / len(heads))
    return table
