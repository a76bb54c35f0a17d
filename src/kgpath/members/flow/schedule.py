"""The network's learning rate over time, and how far its training has come."""

from dataclasses import dataclass, field

import numpy as np

_WARM_UP_QUERIES = 5000
"""Over these the rate rises from a tenth to its peak, unless training is short. A round number, not tuned."""

_CHECKS = 8
"""How often the validation loss is measured while the rate holds. A round number, not tuned."""

_PATIENCE = 3
"""The rate starts to fall after this many checks without a new lowest loss. A round number, not tuned."""


@dataclass
class RateSchedule:
    """The rate warms up, holds until `peak_end` queries are seen, and falls to 0 over as many again.

    Attributes:
        losses: On validation facts, at the checks so far.
        round_number: With `batches`, the next batch.
    """

    peak_end: int
    losses: list[float] = field(default_factory=list)
    seen: int = 0
    round_number: int = 0
    batches: int = 0

    @property
    def rate(self) -> float:
        """As a share of the highest. Training ends at 0."""
        rising = 0.1 + self.seen / min(_WARM_UP_QUERIES, self.peak_end / 2)
        falling = 2 - self.seen / self.peak_end
        return min(1, rising, falling)

    @property
    def check_is_due(self) -> bool:
        return self.peak_end * (len(self.losses) + 1) / _CHECKS <= self.seen < self.peak_end

    def record(self, loss: float) -> None:
        """Let the rate fall early once the validation loss has stopped falling."""
        self.losses.append(float(loss))
        if np.argmin(self.losses) < len(self.losses) - _PATIENCE:
            self.peak_end = self.seen
