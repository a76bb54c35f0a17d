"""Losses with their gradients written out, which saves several passes over their inputs."""

from typing import Any

import torch
from torch import Tensor


class SampledSoftmax(torch.autograd.Function):
    """The mean cross-entropy of picking each row's true tail, from the logits `scale * score - bias`.

    Args:
        true: The true tails' scores, `[B, 1]`.
        false: The shared negatives' scores, `[B, K]`.
        tails: `[B]`. A negative that is the row's own tail is left out.
        negatives: `[K]`.
        bias: `[entities]`.
    """

    @staticmethod
    def forward(
        context: Any, true: Tensor, false: Tensor, tails: Tensor, negatives: Tensor, bias: Tensor, scale: float
    ) -> Tensor:
        logits = false.new_empty(len(false), 1 + len(negatives))
        logits[:, 0] = scale * true[:, 0] - bias[tails]
        torch.add(-bias[negatives], false, alpha=scale, out=logits[:, 1:])
        logits[:, 1:].masked_fill_(negatives == tails[:, None], -torch.inf)
        slope = logits.softmax(1)
        loss = -slope[:, 0].clamp_min(1e-30).log().mean()
        slope[:, 0] -= 1
        context.slope, context.factor = slope, scale / len(slope)
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        factor = gradient * context.factor
        return context.slope[:, :1] * factor, context.slope[:, 1:] * factor, None, None, None, None


class N3(torch.autograd.Function):
    """The mean over complex vectors `[B, D]` of sum |z|^3 (Lacroix et al. 2018, section 4.3)."""

    @staticmethod
    def forward(context: Any, vectors: Tensor) -> Tensor:
        square = torch.addcmul(vectors.real.square(), vectors.imag, vectors.imag)
        modulus = square.sqrt()
        context.save_for_backward(vectors, modulus)
        return square.flatten() @ modulus.flatten() / len(vectors)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        vectors, modulus = context.saved_tensors
        return vectors * (modulus * (3 * gradient / len(vectors)))
