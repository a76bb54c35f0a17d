"""A short further training of a trained network, once its graph has changed."""

from dataclasses import replace

from kgpath.members.change import Change
from kgpath.members.flow.model import FlowModel, shipped_model
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.trainer import WIDE, NetworkTrainer
from kgpath.members.flow.training import clearly_lower, trains_on_gpu
from kgpath.members.flow.weights import for_edge_types
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import stable_hash

_QUERIES_FOR_A_CHANGE = 0.5
"""A change of 10% of the facts gets 5% of a full training's queries. A round number, not tuned."""

_FEWEST_QUERIES = 2000
"""But no change gets fewer, unless a full training does. A round number, not tuned."""

_MOST_EMPHASIS = 8
"""A relation whose facts are all new is asked for that many times as often as usual. A round number, not tuned."""


def train_further(model: FlowModel, data: TrainingData, settings: FlowSettings, change: Change) -> FlowModel:
    """The network after a short training, if validation facts clearly favour it, and else the `model` itself.

    It names no entity, so most changes teach it nothing, and its answers should then not move.
    """
    queries = settings.queries(Rounds(data, settings).epoch)
    queries = min(queries, max(round(_QUERIES_FOR_A_CHANGE * change.backlog * queries), _FEWEST_QUERIES))
    # With the seed of the full training, every update would repeat its first rounds.
    data = replace(data, seed=stable_hash(data.seed, data.fingerprint))
    rounds = Rounds(data, settings, emphasis=1 + (_MOST_EMPHASIS - 1) * change.by_relation)
    asked = rounds.validation
    if not len(asked.entity):
        return model

    in_tensors = trains_on_gpu(data)
    trainer = NetworkTrainer(data, rounds, model, in_tensors, WIDE)
    before = trainer.validation_losses()
    trainer.fit(queries, "flow, further", data.checkpoint, may_stop=False)
    after = trainer.validation_losses()
    trained = trainer.model()

    # A network without an encoder leaves the relations that it has no rows for to the shipped one.
    is_left = (asked.answered_types >= model.learned_types) & (model.encoder is None)
    if is_left.any() and not clearly_lower(before[~is_left], after[~is_left]):
        shipped = NetworkTrainer(data, rounds, shipped_model(), in_tensors, WIDE)
        if clearly_lower(after[is_left], shipped.validation_losses(model.learned_types)):
            return trained
    if not clearly_lower(after[~is_left], before[~is_left]):
        return model
    return trained if model.encoder else FlowModel(for_edge_types(trained.weights, model.learned_types))
