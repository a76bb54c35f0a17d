"""From a candidate's evidence to its score: a linear model, plus one hidden layer that also sees the query."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kgpath.graph.decayed_counts import CHANNELS
from kgpath.members.history.evidence import CONTEXT, WIDTHS
from kgpath.numerics.arrays import Floats
from kgpath.numerics.kernels import kernel

Table = TypeVar("Table")

_FEATURES = sum(WIDTHS.values())

_HIDDEN = 32
"""On the validation facts of icews14, 16 units lost 0.005 of MRR, and 64 gained nothing."""


class Perceptron(NamedTuple, Generic[Table]):
    """score = x . linear + relu(x @ by_feature + context @ by_context + bias) . output

    Attributes:
        linear: `[F]`.
        by_feature: `[F, H]`.
        by_context: `[CONTEXT, H]`.
        bias: `[H]`.
        output: `[H]`.
    """

    linear: Table
    by_feature: Table
    by_context: Table
    bias: Table
    output: Table


def initial_perceptron(rng: np.random.Generator) -> Perceptron[np.ndarray]:
    """Every count speaks a little for an answer, and the hidden layer has no say. A tiny graph keeps about that."""
    weights = Perceptron(
        linear=np.full(_FEATURES, 1 / (2 * CHANNELS)),
        by_feature=rng.normal(0, 0.05, (_FEATURES, _HIDDEN)),
        by_context=rng.normal(0, 0.05, (CONTEXT, _HIDDEN)),
        bias=np.zeros(_HIDDEN),
        output=np.zeros(_HIDDEN),
    )
    return Perceptron(*(table.astype(np.float32) for table in weights))


def score_parts(weights: Perceptron[np.ndarray], context: Floats, features: list[Floats]) -> Floats:
    """What each part's `features` `[N, width]` add to the score when they join those before them, `[parts, N]`."""
    count = len(features[0])
    hidden = np.tile((context @ weights.by_context + weights.bias).astype(np.float32), (count, 1))
    by_hidden = np.zeros(count, np.float32)
    parts = np.zeros((len(features), count), np.float32)
    start = 0
    for part, values in zip(parts, features, strict=True):
        columns = slice(start, start + values.shape[1])
        _add_part(values, weights.linear[columns], weights.by_feature[columns], weights.output, hidden, by_hidden, part)
        start = columns.stop
    return parts


@kernel
def _add_part(
    values: Floats, linear: Floats, by_feature: Floats, output: Floats, hidden: Floats, by_hidden: Floats, part: Floats
) -> None:
    """Add the `values` to the `hidden` layer `[N, H]`, and write to `part` how that changes each score.

    Most values are 0. And unlike a matrix product, this rounds every row alike, so that equal rows stay tied.
    """
    for row in range(len(values)):
        by_linear = np.float32(0)
        has_values = False
        for column in range(values.shape[1]):
            value = values[row, column]
            if value:
                has_values = True
                by_linear += value * linear[column]
                for unit in range(_HIDDEN):
                    hidden[row, unit] += value * by_feature[column, unit]
        if has_values:
            total = np.float32(0)
            for unit in range(_HIDDEN):
                total += max(hidden[row, unit], np.float32(0)) * output[unit]
            part[row] = by_linear + total - by_hidden[row]
            by_hidden[row] = total
