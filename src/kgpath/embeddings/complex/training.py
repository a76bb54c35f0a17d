"""ComplEx from nothing, and from the vectors that it had before its graph changed."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy
import torch
from torch import Tensor

from kgpath.embeddings.complex.batches import Batch, QueryStream, batch_of
from kgpath.embeddings.complex.gradients import gradients
from kgpath.embeddings.embedding import ENTITIES, RELATIONS, Embedding
from kgpath.embeddings.precision import product_type
from kgpath.embeddings.settings import FURTHER_PASSES, SETTLED_STEP, EmbeddingSettings
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.numerics.torch_tools import choose_device, denormals_flushed, to_arrays, to_tensors
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.stored import Arrays

# These were chosen on the validation facts of FB15k-237, WN18RR and NELL-995.
_CORRECTED = 0.6  # the share of the logQ correction that is made, for the chance that an entity is in a batch
_RELATION_RATE = 0.25  # as a share of the entities' rate
_FIRST_SQUARES = 1e-4  # Adagrad's sums start here, so that a row's first faint gradient is no full step
_START_SIZE = 0.1  # the root mean square of a vector's entries at the start
_SMOOTHINGS = 4  # how often the entities' random start is averaged over their neighbours

_FEWEST_FURTHER_STEPS = 10
"""A round number, not tuned."""


class _Table:
    """Vectors that learn by Adagrad, with one sum of squares a row."""

    def __init__(self, vectors: Floats, rate: float, device: torch.device) -> None:
        self.vectors = torch.from_numpy(vectors).to(device)
        self.squares = torch.full((len(vectors),), _FIRST_SQUARES, device=device)
        self.rate = rate

    def step(self, rows: Tensor, gradient: Tensor, share_of_rate: float) -> None:
        """The `rows` are distinct. Their `gradient` is overwritten."""
        squares = self.squares[rows] + _mean_squares(gradient)
        self.squares[rows] = squares
        rates = squares.rsqrt_().mul_(-share_of_rate * self.rate)
        self.vectors.index_add_(0, rows, gradient.mul_(rates[:, None]))


class _Trainer:
    """Teaches the `weights` the streams' queries, at rates that fall to 0."""

    def __init__(
        self, weights: Arrays, streams: Sequence[QueryStream], settings: EmbeddingSettings, device: str
    ) -> None:
        self.device = choose_device(device)
        self.dtype = product_type(self.device)
        self.entities = _Table(weights[ENTITIES], settings.complex_lr, self.device)
        self.edge_types = _Table(weights[RELATIONS], _RELATION_RATE * settings.complex_lr, self.device)
        self.streams = streams
        self.n3 = settings.n3
        absence = np.prod([stream.absence(len(weights[ENTITIES])) for stream in streams], axis=0)
        self.offsets = -_CORRECTED * torch.from_numpy(1 - absence).log().float().to(self.device)

    def gradients(self, batch: Batch) -> list[tuple[_Table, Tensor, Tensor]]:
        """Each table, with the batch's rows of it and their gradient."""
        entities = torch.from_numpy(batch.entities).to(self.device)
        types = torch.from_numpy(batch.edge_types).to(self.device)
        vectors = self.entities.vectors.index_select(0, entities), self.edge_types.vectors.index_select(0, types)
        of_entities, of_types = gradients(*vectors, batch, self.offsets[entities], self.n3, self.dtype)
        return [(self.entities, entities, of_entities), (self.edge_types, types, of_types)]

    def train(self, steps: int, checkpoint_path: Path | None = None) -> Arrays:
        """The weights after that many steps."""
        checkpoint = Checkpoint(checkpoint_path, lambda: to_arrays(self._state()), self._load)
        done = checkpoint.restore().get("steps", 0)
        with denormals_flushed(), progress("complex", steps, done) as bar:
            for step in range(done, steps):
                for table, rows, gradient in self.gradients(batch_of(self.streams, step)):
                    table.step(rows, gradient, 1 - step / steps)
                checkpoint.save_if_due(steps=step + 1)
                bar.update()
        if not self.entities.vectors.norm().isfinite():
            raise InputError("complex diverged. Lower embeddings.complex_lr.")
        return to_arrays({ENTITIES: self.entities.vectors, RELATIONS: self.edge_types.vectors})

    def _state(self) -> dict[str, Tensor]:
        return {
            "entities": self.entities.vectors,
            "entity_squares": self.entities.squares,
            "edge_types": self.edge_types.vectors,
            "edge_type_squares": self.edge_types.squares,
        }

    def _load(self, arrays: Arrays) -> None:
        saved = to_tensors(arrays)
        for name, tensor in self._state().items():
            tensor.copy_(saved[name])


def train_complex(
    facts: Ints, relations: int, settings: EmbeddingSettings, device: str, checkpoint_path: Path | None = None
) -> Embedding:
    """Train on `facts` `[N, 3]` and their inverses, going on from the checkpoint if there is one."""
    started = time.monotonic()
    edges = with_inverses(facts)
    entities = int(edges[:, 0].max()) + 1
    settings = settings.for_complex(len(facts), entities)
    weights = _random_weights(entities, relations, settings)
    weights[ENTITIES] = _smoothed(weights[ENTITIES], edges)
    trainer = _Trainer(weights, [QueryStream(edges, settings.batch_size, settings.seed)], settings, device)
    weights = trainer.train(settings.steps(len(edges)), checkpoint_path)
    return Embedding("complex", settings, weights, time.monotonic() - started)


def train_complex_further(
    earlier: Embedding, old_ids: Ints, facts: Ints, added: Ints, relations: int, device: str
) -> Embedding:
    """As `train_further`. Every batch also rehearses queries of all the facts, so that the model keeps them."""
    started = time.monotonic()
    edges = with_inverses(facts)
    entities = int(edges[:, 0].max()) + 1
    settings = earlier.settings.for_complex(len(facts), entities)
    settings = settings.model_copy(update={"dim": earlier.entities.shape[1] // 2})
    weights = earlier.laid_over(_random_weights(entities, relations, settings), old_ids)
    if len(added):
        new_edges = with_inverses(added)
        half_batch = math.ceil(settings.batch_size / 2)
        streams = [QueryStream(taught, half_batch, settings.seed) for taught in (new_edges, edges)]
        trainer = _Trainer(weights, streams, settings, device)
        passes = settings.passes(len(edges))
        _estimate_squares(trainer, edges, new_edges, passes)
        steps = math.ceil(FURTHER_PASSES * passes * streams[0].steps_per_epoch)
        weights = trainer.train(max(steps, _FEWEST_FURTHER_STEPS))
    return Embedding("complex", settings, weights, time.monotonic() - started)


def _estimate_squares(trainer: _Trainer, edges: Ints, new_edges: Ints, passes: float) -> None:
    """Adagrad's sums are not stored, and without them every row would take a beginner's long steps.

    So each is estimated from one batch's gradients, and from how often the earlier `passes` met the row.
    """
    probe = batch_of(trainer.streams[-1:], 0)
    for column, (table, _, gradient) in enumerate(trainer.gradients(probe)):
        old_edges = np.bincount(edges[:, column], minlength=len(table.vectors))
        old_edges -= np.bincount(new_edges[:, column], minlength=len(table.vectors))
        squares_of_an_edge = _mean_squares(gradient).sum() / len(probe.answer)
        table.squares += passes * squares_of_an_edge * table.squares.new_tensor(old_edges) / SETTLED_STEP**2


def _mean_squares(rows: Tensor) -> Tensor:
    return rows.norm(dim=1).square_().div_(rows.shape[1])


def _random_weights(entities: int, relations: int, settings: EmbeddingSettings) -> Arrays:
    rng = np.random.default_rng(stable_hash(settings.seed, "complex"))
    sizes = {ENTITIES: entities, RELATIONS: 2 * relations}
    return {
        name: _START_SIZE * rng.standard_normal((rows, 2 * settings.dim), np.float32) for name, rows in sizes.items()
    }


def _smoothed(vectors: Floats, edges: Ints) -> Floats:
    """Each entity's vector is averaged with its neighbours', so that entities near each other start alike."""
    links = scipy.sparse.csr_array((np.ones(len(edges), np.float32), (edges[:, 0], edges[:, 2])))
    links += scipy.sparse.eye_array(len(vectors), dtype=np.float32)
    averaging = scipy.sparse.diags_array(1 / links.sum(1)) @ links
    for _ in range(_SMOOTHINGS):
        vectors = averaging @ vectors
        vectors -= vectors.mean(0)
    sizes = np.sqrt(np.einsum("nd,nd->n", vectors, vectors) / vectors.shape[1])
    vectors *= (_START_SIZE / sizes.clip(1e-12))[:, None]
    return vectors
