"""ComplEx's regulariser, with its gradient written out, which saves several passes over the vectors."""

from typing import Any

import torch
from torch import Tensor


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
