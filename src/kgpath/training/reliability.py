"""How often the facts that a relation's model offers come true, by its held-out facts."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from kgpath.evaluation.metrics import reliability
from kgpath.evaluation.protocol import HeldOut
from kgpath.graph.dataset import Dataset
from kgpath.numerics.arrays import Floats, no_rows
from kgpath.probability.calibrated import CalibratedStack

# Budgets of held-out facts, not tuned.
_OF_ALL_RELATIONS = 1500  # shared out by each relation's number of held-out facts
FEWEST_FACTS = 5  # for one relation. A thin one with fewer is passed over, since any table takes 30 searches
_MOST = 100  # likewise


def reliability_of(model: CalibratedStack, held_out: HeldOut, data: Dataset, split: str) -> Floats:
    """A `reliability` table: the candidates of each probability, beside the missing facts that look like them.

    The held-out facts stand for the missing ones, as the validation facts did in `probability.calibration`.
    So the third column is an estimate, and a fourth has its variance.
    """
    relation = held_out.edge_type >> 1
    task = replace(data.task(relation, held_out.graph, drawn=False), valid=held_out.split, refuted=no_rows(2))
    if split == "test":
        task = replace(task, facts_for_each_valid=1 + data.facts_for_each(relation, split), tested_shares=0.0)
        task = replace(task, validated=task.validated and (lambda: data.graph))
    share = len(task.valid.facts) * _OF_ALL_RELATIONS // len(getattr(data, split))
    budget = min(max(FEWEST_FACTS, share), _MOST, model.stack.settings.validation_facts)
    sample, log_odds = model.check(task, budget, seed=0)
    probability = expit(log_odds)
    table = reliability(probability, np.zeros(len(probability)), sample.exposure)
    table[:, 2] = reliability(probability, sample.found)[:, 2]
    variance = table[:, 2] * sample.stands_for**2  # of a Poisson count
    return np.column_stack([table * sample.stands_for, variance])
