"""How often the facts that a relation's model offers come true, by its held-out facts."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from kgpath.evaluation.metrics import reliability
from kgpath.evaluation.protocol import HeldOut
from kgpath.graph.dataset import Dataset
from kgpath.numerics.arrays import Floats, no_rows
from kgpath.probability.calibrated import CalibratedStack


def reliability_of(model: CalibratedStack, held_out: HeldOut, data: Dataset, split: str, budget: int) -> Floats:
    """A `reliability` table: the candidates of each probability, beside the missing facts that look like them.

    Up to `budget` held-out facts stand for the missing ones, as the validation facts did in `probability.calibration`.
    So the third column is an estimate, and a fourth has its variance.
    """
    relation = held_out.edge_type >> 1
    task = replace(data.task(relation, held_out.graph, drawn=False), valid=held_out.split, refuted=no_rows(2))
    if split == "test":
        task = replace(task, facts_for_each_valid=1 + data.facts_for_each(relation, split), tested_shares=0.0)
        task = replace(task, validated=task.validated and (lambda: data.graph))
    sample, log_odds = model.check(task, budget, seed=0)
    probability = expit(log_odds)
    table = reliability(probability, np.zeros(len(probability)), sample.exposure)
    table[:, 2] = reliability(probability, sample.found)[:, 2]
    variance = table[:, 2] * sample.stands_for**2  # of a Poisson count
    return np.column_stack([table * sample.stands_for, variance])
