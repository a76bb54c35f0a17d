"""Training the perceptron, with a softmax loss on each example."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgpath.members.flow.optimizer import ClippedAdamW
from kgpath.members.flow.schedule import RateSchedule
from kgpath.members.history.examples import Example
from kgpath.members.history.perceptron import Perceptron
from kgpath.numerics.torch_tools import threads

_BATCH = 64
_RATE = 0.01
_DECAY = 0.01
_EPOCHS = 8
_FEWEST_STEPS = 200
_CHECKS = 10
"""Round numbers, of which only the rate and the epochs were compared on validation facts."""


class _Batch(NamedTuple):
    """B examples with N rows in all. `example` `[N]` owns each row, and `answers` `[B]` are the true rows."""

    context: Tensor
    features: Tensor
    log_weights: Tensor
    example: Tensor
    answers: Tensor

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "_Batch":
        context, features, log_weights = zip(*examples, strict=True)
        sizes = torch.tensor([len(rows) for rows in log_weights])
        return cls(
            torch.from_numpy(np.stack(context)).float(),
            torch.from_numpy(np.concatenate(features)).float(),
            torch.from_numpy(np.concatenate(log_weights)).float(),
            torch.repeat_interleave(sizes),
            sizes.cumsum(0) - sizes,
        )


@threads(1)
@torch.enable_grad()
def train_perceptron(
    start: Perceptron[np.ndarray], examples: list[Example], validation: list[Example], rng: np.random.Generator
) -> Perceptron[np.ndarray]:
    """The weights with the lowest loss on the `validation` examples, of several on the way from the `start`."""
    if not examples or not validation:
        return start
    module = nn.ParameterList([torch.from_numpy(table.copy()) for table in start])
    weights = Perceptron(*module)
    optimizer = ClippedAdamW(module, {str(position): _DECAY for position in range(len(module))})
    held_out = _Batch.of(validation)
    steps = max(_EPOCHS * len(examples) // _BATCH, _FEWEST_STEPS)
    schedule = RateSchedule(peak_end=steps // 2 + 1)

    best = start
    best_loss = _loss(weights, held_out).item()
    for step in range(steps):
        batch = _Batch.of([examples[row] for row in rng.integers(len(examples), size=_BATCH)])
        optimizer.descend(_loss(weights, batch), _RATE * schedule.rate)
        schedule.seen += 1
        if (steps - 1 - step) % (steps // _CHECKS) == 0:
            loss = _loss(weights, held_out).item()
            if loss < best_loss:
                best = Perceptron(*(table.detach().numpy().copy() for table in weights))
                best_loss = loss
    return best


def _loss(weights: Perceptron[Tensor], batch: _Batch) -> Tensor:
    """The mean of -log(the answer's share of the softmax)."""
    of_query = batch.context @ weights.by_context + weights.bias
    hidden = batch.features @ weights.by_feature + of_query.index_select(0, batch.example)
    logits = batch.features @ weights.linear + hidden.relu() @ weights.output + batch.log_weights
    top = logits.new_zeros(len(batch.answers)).scatter_reduce(
        0, batch.example, logits.detach(), "amax", include_self=False
    )
    totals = torch.zeros_like(top).index_add(0, batch.example, (logits - top[batch.example]).exp())
    return (totals.log() + top - logits[batch.answers]).mean()
