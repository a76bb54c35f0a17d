"""From training data to a network. Validation facts choose where it starts, its depth, and when its training stops."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kgpath.members.flow.model import FlowModel, shipped_model
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings, Start
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats
from kgpath.numerics.devices import on_gpu
from kgpath.support.messages import notice

if TYPE_CHECKING:
    from kgpath.members.flow.trainer import NetworkTrainer

_TRIAL_EPOCHS = 1 / 20
"""A depth is tried for this share of an epoch. A round number, not tuned."""

_FEWEST_QUERIES = 4000
"""Of a trial, and of training the shipped network further. A round number, not tuned."""

_MOST_TRIAL_QUERIES = 20_000
"""A round number, not tuned."""

_TUNING_SHARE = 1 / 2
"""The shipped network trains for this share of `flow.epochs`, since its queries cost more. A round number."""

_CATCHES_UP = 0.1
"""A network is trained from nothing if, after its trial, its validation loss is at most this far behind.

Of six graphs, the two that were level or ahead gained most that way. The rest were 0.14 or more behind.
"""

_GAIN_FOR_A_LAYER = 0.03
"""The validation loss that each further layer must save. The same time would save about that in further queries."""

_USUAL_ANSWERS = 10
"""A relation counts as having so many more validation answers, of the usual loss. A round number, not tuned."""

_LEAST_LOSS = 1e-6
"""Spares a graph whose every answer is certain a division by 0."""

_MOST_ENTITIES_ON_GPU = 200_000
"""The tensor search scores every entity for every query. A guess, not measured on a GPU."""


class _Trial(NamedTuple):
    """The loss of each validation answer, after a short training from nothing at that depth."""

    depth: int
    losses: Floats


def train_network(data: TrainingData, settings: FlowSettings, start: Start = "either") -> FlowModel:
    """The shipped network, the same after some training, or one trained from nothing, as validation facts favour.

    Short trials decide which is trained, unless a `start` is given. That must then clearly beat the shipped one, which
    is the safest where such facts are few.
    """
    from kgpath.members.flow.trainer import NARROW, NetworkTrainer  # only now, since a cached network needs no torch

    rounds = Rounds(data, settings)
    trainer_from = partial(NetworkTrainer, data, in_tensors=trains_on_gpu(data))
    queries = settings.queries(rounds.epoch)
    depths = sorted(set(settings.depths))
    may_be_pretrained = settings.pretrained and settings.attention == "learned"

    def from_nothing(depth: int, emphasis: Floats | None = None) -> "NetworkTrainer":
        trainer = trainer_from(Rounds(data, settings, emphasis), depth)
        # Within two epochs a network has little to overfit, and checks would only cost time.
        trainer.fit(queries, "flow", data.checkpoint, may_stop=queries > 2 * rounds.epoch)
        return trainer

    if not len(rounds.validation.entity):
        return shipped_model() if may_be_pretrained else from_nothing(depths[(len(depths) - 1) // 2]).model()
    trial_queries = min(max(round(_TRIAL_EPOCHS * rounds.epoch), _FEWEST_QUERIES), _MOST_TRIAL_QUERIES, queries)
    trial = _best_trial(partial(trainer_from, rounds, widths=NARROW), depths, trial_queries)
    emphasis = _emphasis(rounds, trial.losses)
    if not may_be_pretrained:
        return from_nothing(trial.depth, emphasis).model()

    trainer = trainer_from(rounds, shipped_model())
    shipped_losses = trainer.validation_losses()
    if start == "either":
        start = "nothing" if trial.losses.mean() < shipped_losses.mean() + _CATCHES_UP else "shipped"
    if start == "nothing":
        trainer = from_nothing(trial.depth, emphasis)
    else:
        tuning_queries = max(round(_TUNING_SHARE * min(settings.epochs * rounds.epoch, queries)), _FEWEST_QUERIES)
        trainer.fit(min(tuning_queries, queries), "flow, from the shipped network", data.checkpoint, may_stop=False)
    if clearly_lower(trainer.validation_losses(), shipped_losses):
        return trainer.model()
    notice("Validation facts favour the shipped network as it is, over a trained one.")
    return shipped_model()


def _emphasis(rounds: Rounds, losses: Floats) -> Floats:
    """How often to ask for each relation, `[relations]`. One that is already answered well has little to teach.

    It goes by the root of the relation's share of the usual loss, as the size of its gradient does.
    """
    relations = rounds.validation.answered_types >> 1
    count = len(rounds.graph.relations)
    usual = losses.mean() + _LEAST_LOSS
    totals = np.bincount(relations, losses, count) + _USUAL_ANSWERS * usual
    answers = np.bincount(relations, minlength=count) + _USUAL_ANSWERS
    return np.sqrt(totals / answers / usual).clip(max=1)


def clearly_lower(losses: Floats, others: Floats) -> bool:
    """Whether the mean loss on the same answers is lower by more than a standard error."""
    gains = others - losses
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)))


def trains_on_gpu(data: TrainingData) -> bool:
    return data.graph.num_entities <= _MOST_ENTITIES_ON_GPU and on_gpu(data.device)


def _best_trial(trainer_of_depth: Callable[[int], "NetworkTrainer"], depths: list[int], queries: int) -> _Trial:
    """Train each depth briefly, from the shallowest on, until a deeper one is no better."""
    best = _Trial(depths[0], np.array([np.inf]))
    for depth in depths:
        trainer = trainer_of_depth(depth)
        trainer.fit(queries, f"flow, trying {depth} layers", may_stop=False)
        losses = trainer.validation_losses()
        if losses.mean() > best.losses.mean() - _GAIN_FOR_A_LAYER * (depth - best.depth):
            break
        best = _Trial(depth, losses)
    return best
