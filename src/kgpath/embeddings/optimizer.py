"""An optimizer whose step costs what the batch touched, not what the entity table holds."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn


class RowAdagradWithAdam(torch.optim.Adam):
    """Adagrad with one accumulator a row for sparse gradients, and Adam for dense ones."""

    def __init__(self, params: Iterable[nn.Parameter], *, lr: float, sparse_lr: float, l2: float = 0.0) -> None:
        super().__init__(params, lr=lr, weight_decay=l2, fused=True)
        self._initial_lr = lr
        self._initial_sparse_lr = sparse_lr
        self.sparse_lr = sparse_lr

    def scale_rates(self, factor: float) -> None:
        """Set both learning rates to `factor` times their initial values."""
        self.param_groups[0]["lr"] = factor * self._initial_lr
        self.sparse_lr = factor * self._initial_sparse_lr

    def resume(self, table: nn.Parameter, squares: torch.Tensor) -> None:
        """Take it that each row of a sparse table has had gradients whose mean squares add up to those, `[rows]`."""
        self.state[table] = {"squares": squares, "step": table.new_zeros(())}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for table in self.param_groups[0]["params"]:
            if table.grad is not None and table.grad.is_sparse:
                # Repeated rows simply add up, so the sort that coalescing needs is saved.
                rows = table.grad._indices()[0]
                gradient = table.grad._values()
                state = self.state[table]
                if not state:
                    # Adam's loader expects a step count in every state.
                    state.update(squares=table.new_zeros(len(table)), step=table.new_zeros(()))
                state["squares"].index_add_(0, rows, gradient.square().mean(1))
                rate = -self.sparse_lr / (state["squares"][rows].sqrt() + 1e-10)
                table.index_add_(0, rows, gradient * rate[:, None])
                table.grad = None
        return super().step(closure)
