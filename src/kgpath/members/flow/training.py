"""From training data to a network. Validation facts choose where it starts, its depth, and when its training stops."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kgpath.members.flow.model import FlowModel, shipped_model
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats
from kgpath.numerics.devices import on_gpu
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.members.flow.trainer import NetworkTrainer

_TRIAL_SHARE = 1 / 20
"""A depth is tried on this share of the training queries. A round number, not tuned."""

_FEWEST_TRIAL_QUERIES = 4000
"""But on no fewer than these. A round number, not tuned."""

_TUNING_SHARE = 1 / 8
"""The shipped network trains on this share of them. A round number, not tuned."""

_MOST_GAIN_BY_TUNING = 0.3
"""It is not trained at all if its validation loss is further behind than this. A round number, not tuned."""

_DEEPER_BY = 0.01
"""The validation loss that a further depth must save. A round number, not tuned."""

_MOST_ENTITIES_ON_GPU = 200_000
"""The tensor search scores every entity for every query. A guess, not measured on a GPU."""


def train_network(data: TrainingData, settings: FlowSettings) -> FlowModel:
    """Of the shipped network, the same after some training, and one trained from nothing: the best on validation facts.

    Each must clearly beat those before it, since the shipped one is the safest where such facts are few.
    """
    from kgpath.members.flow.trainer import NetworkTrainer  # only now, since a cached network needs no torch

    rounds = Rounds(data, settings)
    trainer_from = partial(NetworkTrainer, data, rounds, in_tensors=trains_on_gpu(data))
    queries = settings.queries(rounds.epoch)
    may_be_pretrained = settings.pretrained and settings.attention == "learned"
    if may_be_pretrained and not len(rounds.validation.entity):
        return shipped_model()

    fresh = trainer_from(_choose_depth(trainer_from, rounds, _share_of(queries, _TRIAL_SHARE)))
    # Within its first epoch a network has nothing to overfit, and checks would only cost time.
    fresh.fit(queries, "flow", data.checkpoint, may_stop=queries > rounds.epoch)
    if not may_be_pretrained:
        return fresh.model()

    fresh_losses = fresh.validation_losses()
    tuned = trainer_from(shipped_model())
    best = shipped_model()
    best_losses = tuned.validation_losses()
    if best_losses.mean() < fresh_losses.mean() + _MOST_GAIN_BY_TUNING:
        tuned.fit(_share_of(queries, _TUNING_SHARE), "flow, from the shipped network", may_stop=False)
        tuned_losses = tuned.validation_losses()
        if clearly_lower(tuned_losses, best_losses):
            best = tuned.model()
            best_losses = tuned_losses
    if clearly_lower(fresh_losses, best_losses):
        return fresh.model()
    kept = "after a short training" if best.learned_types else "as it is"
    notice(f"Validation facts favour the shipped network, {kept}, over one trained from nothing.")
    return best


def _share_of(queries: int, share: float) -> int:
    return min(queries, max(round(share * queries), _FEWEST_TRIAL_QUERIES))


def clearly_lower(losses: Floats, others: Floats) -> bool:
    """Whether the mean loss on the same answers is lower by more than a standard error."""
    gains = others - losses
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)))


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
        loss = trial.validation_losses().mean()
        if loss > best_loss - _DEEPER_BY:
            break
        best_depth = depth
        best_loss = loss
    return best_depth
