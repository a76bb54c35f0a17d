"""Torch's AdamW with gradient clipping.

It calls the function, not the class `torch.optim.AdamW`, which imports torch's compiler and so takes two seconds.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from kgpath.numerics.torch_tools import denormals_flushed, to_arrays
from kgpath.support.errors import InputError
from kgpath.support.stored import Arrays

_ADAMW: dict = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "amsgrad": False, "maximize": False, "fused": True}
"""Customary values, not tuned."""

_MOST_NORM = 2.0
"""A longer gradient is clipped. A round number, not tuned."""


class ClippedAdamW:
    """Trains the parameters of a module that `decays` names, each with that weight decay."""

    def __init__(self, module: nn.Module, decays: Mapping[str, float]) -> None:
        self._decays = decays
        self._tensors: dict[str, Tensor] = {}
        for name in decays:
            parameter = module.get_parameter(name)
            self._tensors[name] = parameter
            self._tensors[f"{name}/mean"] = torch.zeros_like(parameter)
            self._tensors[f"{name}/square"] = torch.zeros_like(parameter)
            self._tensors[f"{name}/steps"] = parameter.new_zeros(())

    def descend(self, loss: Tensor, rate: float) -> None:
        """Take one step down the gradient of `loss`."""
        tensors = self._tensors
        gradients = torch.autograd.grad(loss, [tensors[name] for name in self._decays])
        norm = math.hypot(*(torch.linalg.vector_norm(gradient).item() for gradient in gradients))
        if not math.isfinite(norm):
            raise InputError("The flow network diverged. Lower flow.lr.")
        # The running means of a rare edge type would fade into denormal numbers.
        with torch.no_grad(), denormals_flushed():
            for (name, decay), gradient in zip(self._decays.items(), gradients, strict=True):
                clipped = gradient * (_MOST_NORM / norm) if norm > _MOST_NORM else gradient
                adamw(
                    params=[tensors[name]],
                    grads=[clipped.contiguous()],
                    exp_avgs=[tensors[f"{name}/mean"]],
                    exp_avg_sqs=[tensors[f"{name}/square"]],
                    max_exp_avg_sqs=[],
                    state_steps=[tensors[f"{name}/steps"]],
                    lr=rate,
                    weight_decay=decay,
                    **_ADAMW,
                )

    def to_arrays(self) -> Arrays:
        """The parameters and their running means, for a checkpoint."""
        return to_arrays(self._tensors)

    @torch.no_grad()
    def load_arrays(self, arrays: Arrays) -> None:
        for name, tensor in self._tensors.items():
            tensor.copy_(torch.from_numpy(arrays[name]))
