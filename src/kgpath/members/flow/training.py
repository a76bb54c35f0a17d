"""From training data to a network's weights. Validation facts choose its depth, and when its training stops."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.weights import Weights
from kgpath.members.training_data import TrainingData
from kgpath.numerics.devices import on_gpu

if TYPE_CHECKING:
    from kgpath.members.flow.trainer import NetworkTrainer

_TRIAL_SHARE = 1 / 20
"""A depth is tried on this share of the training queries. A round number, not tuned."""

_FEWEST_TRIAL_QUERIES = 4000
"""But on no fewer than these. A round number, not tuned."""

_DEEPER_BY = 0.01
"""The validation loss that a further depth must save. A round number, not tuned."""

_MOST_ENTITIES_ON_GPU = 200_000
"""The tensor search scores every entity for every query. A guess, not measured on a GPU."""


def train_network(data: TrainingData, settings: FlowSettings) -> Weights[np.ndarray]:
    from kgpath.members.flow.trainer import NetworkTrainer  # only now, since a cached network needs no torch

    rounds = Rounds(data, settings)
    trainer_of_depth = partial(NetworkTrainer, data, rounds, in_tensors=trains_on_gpu(data))
    queries = settings.queries(rounds.epoch)
    trial_queries = min(queries, max(round(_TRIAL_SHARE * queries), _FEWEST_TRIAL_QUERIES))
    trainer = trainer_of_depth(_choose_depth(trainer_of_depth, rounds, trial_queries))
    # Within its first epoch a network has nothing to overfit, and checks would only cost time.
    trainer.fit(queries, "flow", data.checkpoint, may_stop=queries > rounds.epoch)
    return trainer.weights()


def trains_on_gpu(data: TrainingData) -> bool:
    return data.graph.num_entities <= _MOST_ENTITIES_ON_GPU and on_gpu(data.device)


def _choose_depth(trainer_of_depth: Callable[[int], "NetworkTrainer"], rounds: Rounds, queries: int) -> int:
    """Train each briefly, from the shallowest on, until a deeper one is no better."""
    depths = sorted(set(rounds.settings.depths))
    if len(depths) == 1 or not len(rounds.validation.entity):
        return depths[(len(depths) - 1) // 2]
    best_depth = depths[0]
    best_loss = np.inf
    for depth in depths:
        trial = trainer_of_depth(depth)
        trial.fit(queries, f"flow, trying {depth} layers", may_stop=False)
        loss = trial.validation_loss()
        if loss > best_loss - _DEEPER_BY:
            break
        best_depth = depth
        best_loss = loss
    return best_depth
