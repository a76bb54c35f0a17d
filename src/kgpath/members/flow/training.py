"""Training the network. Validation facts choose its depth, and when it stops."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.members.flow.data_parallel import SharedGradients, has_helpers
from kgpath.members.flow.gradients import KernelGradients
from kgpath.members.flow.loss import Batch, Objective
from kgpath.members.flow.optimizer import AdamW
from kgpath.members.flow.rounds import Rounds, as_queries
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.weights import Weights, initial_weights
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import at_most, stable_hash
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.numerics.devices import on_gpu
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.stored import Arrays

_TRIAL_SHARE, _LEAST_TRIAL = 1 / 20, 4000
_DEEPER_BY = 0.01
"""The validation loss that a further depth must save."""

_FULL_DEPTH = 3
"""A deeper network trains with narrower layers in proportion, so that it costs no more."""

_VALIDATION_QUERIES = 3000
_CHECKS, _PATIENCE = 8, 3
_WARM_UP, _MOST_DECAY = 5000, 0.5
_SHARD, _FEWEST_SHARDS, _MOST_SHARDS = 16, 4, 64

_MOST_ENTITIES_ON_GPU = 200_000
"""The tensor version scores every entity for every query."""


def train_network(data: TrainingData, settings: FlowSettings) -> Weights[np.ndarray]:
    rounds = Rounds(data, settings)
    queries = settings.queries(rounds.epoch)
    depth = _choose_depth(data, rounds, min(queries, max(round(_TRIAL_SHARE * queries), _LEAST_TRIAL)))
    trainer = NetworkTrainer(data, rounds, depth)
    # Within its first epoch a network has nothing to overfit, and checks would only cost time.
    trainer.fit(queries, "flow", data.checkpoint, may_stop=queries > rounds.epoch)
    return trainer.optimizer.weights()


def trains_on_gpu(data: TrainingData) -> bool:
    return data.graph.num_entities <= _MOST_ENTITIES_ON_GPU and on_gpu(data.device)


def _choose_depth(data: TrainingData, rounds: Rounds, queries: int) -> int:
    """Train each briefly, from the shallowest on, until a deeper one is no better."""
    depths, chosen, least = sorted(set(rounds.settings.depths)), 0, np.inf
    if len(depths) == 1 or not len(_validation_queries(data).entity):
        return depths[(len(depths) - 1) // 2]
    for depth in depths:
        trial = NetworkTrainer(data, rounds, depth)
        trial.fit(queries, f"flow, trying {depth} layers", may_stop=False)
        if (loss := trial.validation_loss()) > least - _DEEPER_BY:
            break
        chosen, least = depth, loss
    return chosen


def _validation_queries(data: TrainingData) -> Batch:
    """The same sample every time. A fact with an entity that has no edge would only add noise."""
    valid, rng = with_inverses(data.valid), np.random.default_rng(stable_hash(data.seed, "flow validation"))
    return as_queries(at_most(valid[data.graph.degree[valid[:, ::2]].all(1)], _VALIDATION_QUERIES, rng), rng)


@dataclass
class Schedule:
    """The rate warms up, holds until `peak_end` queries are seen, and falls to 0 over as many again.

    Attributes:
        round_number: With `batches`, the next batch.
        losses: On validation facts, at the checks so far.
    """

    peak_end: int
    losses: list[float]
    seen: int = 0
    round_number: int = 0
    batches: int = 0

    @property
    def rate(self) -> float:
        """As a share of the highest. Training ends at 0."""
        return min(1, 0.1 + self.seen / min(_WARM_UP, self.peak_end / 2), 2 - self.seen / self.peak_end)

    @property
    def check_is_due(self) -> bool:
        return self.peak_end * (len(self.losses) + 1) / _CHECKS <= self.seen < self.peak_end

    def record(self, loss: float) -> None:
        """Let the rate fall early once the validation loss has stopped falling."""
        self.losses.append(float(loss))
        if np.argmin(self.losses) < len(self.losses) - _PATIENCE:
            self.peak_end = self.seen


class NetworkTrainer:
    """One network's parameters, and AdamW on them."""

    def __init__(self, data: TrainingData, rounds: Rounds, depth: int) -> None:
        self.data, self.rounds, self.settings = data, rounds, (settings := rounds.settings)
        self._valid = _validation_queries(data)
        # A small graph is seen many times over, and so needs more decay in each step.
        steps = settings.memory * data.graph.num_edges / settings.batch_size
        parts = initial_weights(data.graph.num_edge_types, depth, settings.width, data.seed)
        self.optimizer = AdamW(*parts, own_decay=min(1 / (settings.lr * steps), _MOST_DECAY))
        self.budget = Budget.of(settings, min(1, _FULL_DEPTH / depth))
        self.objective = Objective(data.graph.spans, settings.negatives, settings.guidance)
        self.gradients = self._gradients()

    def fit(self, queries: int, label: str, checkpoint_path: Path | None = None, may_stop: bool = True) -> None:
        checkpoint = Checkpoint(checkpoint_path, self._state, self._load)
        saved = checkpoint.restore()
        schedule = Schedule(**saved["schedule"]) if saved else Schedule(-(-queries // 2), [])
        with progress(label, queries, schedule.seen) as bar:
            for graph, batch in self._batches(schedule):
                self.step(graph, batch, self.settings.lr * schedule.rate)
                schedule.seen += len(batch.entity)
                if may_stop and schedule.check_is_due and len(self._valid.entity):
                    schedule.record(self.validation_loss())
                checkpoint.save_if_due(schedule=asdict(schedule))
                bar.total = max(2 * schedule.peak_end, schedule.seen)
                bar.update(len(batch.entity))

    def step(self, graph: KnowledgeGraph, batch: Batch, rate: float) -> None:
        _, gradient = self.gradients(self.optimizer.weights(), graph, batch)
        if not self.optimizer.step(gradient, 1 / len(batch.entity), rate):
            raise InputError("The flow network diverged. Lower flow.lr.")

    def validation_loss(self) -> float:
        """The mean ranking loss of an answer."""
        graph, valid, weights = self.data.graph.walkable, self._valid, self.optimizer.weights()
        batches = np.array_split(np.arange(len(valid.entity)), -(-len(valid.entity) // 256))
        return sum(self.gradients(weights, graph, valid.take(rows))[0] for rows in batches) / (valid.answers >= 0).sum()

    def _gradients(self) -> Callable[[Weights, KnowledgeGraph, Batch], tuple[float, Weights]]:
        if trains_on_gpu(self.data):
            from kgpath.members.flow.network import TensorGradients
            from kgpath.numerics.torch_tools import choose_device

            return TensorGradients(self.objective, self.budget, choose_device(self.data.device))
        shards = min(max(self.settings.batch_size // _SHARD, _FEWEST_SHARDS), _MOST_SHARDS)
        return (SharedGradients if has_helpers.get() else KernelGradients)(self.objective, self.budget, shards)

    def _state(self) -> Arrays:
        return {"state": self.optimizer.state, "steps": np.array(self.optimizer.steps)}

    def _load(self, arrays: Arrays) -> None:
        self.optimizer.state[:], self.optimizer.steps = arrays["state"], int(arrays["steps"])

    def _batches(self, schedule: Schedule) -> Iterator[tuple[KnowledgeGraph, Batch]]:
        while True:
            graph, batches = self.rounds[schedule.round_number]
            for batch in batches[schedule.batches :]:
                if schedule.rate <= 0:
                    return
                schedule.batches += 1
                yield graph, batch
            schedule.round_number, schedule.batches = schedule.round_number + 1, 0
