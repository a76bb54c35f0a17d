"""AdamW on a network's weights, fused into one pass. It needs no torch, which takes seconds to import."""

import numpy as np

from kgpath.members.flow.weights import Weights, joined, views
from kgpath.numerics.kernels import kernel
from kgpath.support.stored import Arrays

BETAS, EPSILON = (0.9, 0.99), 1e-8
SHARED_DECAY, CLIP = 0.02, 2.0


class AdamW:
    """Trains the two parts of `initial_weights`. The edge types' own parts have a weight decay of their own.

    Attributes:
        state: Every parameter's value, and its gradient's running mean and mean square, `[3, parameters]`.
    """

    def __init__(self, shared: Arrays, own: Arrays, own_decay: float) -> None:
        tables = [*shared.values(), *own.values()]
        self.state, self.steps = np.zeros((3, sum(table.size for table in tables)), np.float32), 0
        self.state[0] = np.concatenate(tables, axis=None)
        self._gradient = np.empty_like(self.state[0])
        self._split, self._own_decay = sum(table.size for table in shared.values()), own_decay
        self._values, self._slopes = (
            (views(flat[: self._split], shared), views(flat[self._split :], own))
            for flat in (self.state[0], self._gradient)
        )

    def weights(self) -> Weights[np.ndarray]:
        return joined(*self._values)

    def step(self, gradient: Weights[np.ndarray], scale: float, rate: float) -> bool:
        """Follow `scale` times the gradient of `weights()`, clipped. Returns False if that is not finite."""
        shared, own = self._slopes
        for name, table in gradient._asdict().items():
            shared[name][:] = table.sum(-2, keepdims=True) if name in own else table
            if name in own:
                own[name][:] = table
        with np.errstate(over="ignore", invalid="ignore"):
            norm = scale * float(np.sqrt(np.einsum("i,i", self._gradient, self._gradient)))
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in BETAS)
        factors = scale * min(1, CLIP / (norm + 1e-6)), rate / first, second**-0.5
        for part, decay in ((slice(self._split), SHARED_DECAY), (slice(self._split, None), self._own_decay)):
            _update(*self.state[:, part], self._gradient[part], *np.array([1 - rate * decay, *factors], np.float32))
        return bool(np.isfinite(norm))


@kernel
def _update(
    values: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    gradient: np.ndarray,
    kept: float,
    scale: float,
    rate: float,
    unbias: float,
) -> None:
    for i in range(len(values)):
        slope = gradient[i] * scale
        mean = means[i] + np.float32(1 - BETAS[0]) * (slope - means[i])
        square = squares[i] + np.float32(1 - BETAS[1]) * (slope * slope - squares[i])
        # A rare edge type's would fade into denormal numbers, which are slow.
        means[i] = mean if abs(mean) > np.float32(1e-20) else np.float32(0)
        squares[i] = square if square > np.float32(1e-30) else np.float32(0)
        values[i] = values[i] * kept - rate * mean / (np.sqrt(square) * unbias + np.float32(EPSILON))
