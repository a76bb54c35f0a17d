"""The settings that `tune` varies. They change what is learned, and hardly what it costs."""

from typing import TYPE_CHECKING, NamedTuple

from kgpath.config.members import chosen_classes
from kgpath.config.plugins import NO_AGENT
from kgpath.config.settings import Config

if TYPE_CHECKING:
    from optuna import Trial


class SearchRange(NamedTuple):
    """The values that are tried for one setting."""

    low: float
    high: float

    def draw(self, trial: "Trial", key: str, current: float) -> float:
        """On a log scale, unless the `current` value is 0. The span is stretched to take that in."""
        low = min(self.low, current)
        high = max(self.high, current)
        if isinstance(current, int):
            return trial.suggest_int(key, int(low), int(high), log=low > 0)
        return trial.suggest_float(key, low, high, log=low > 0)


_AGENT = {"train.lr": SearchRange(1e-4, 1e-2), "train.entropy": SearchRange(0.002, 0.3)}
"""Round numbers. A member declares its own."""


def search_space(config: Config) -> dict[str, SearchRange]:
    """The agent's settings if there is one, and else those of the stack's members."""
    if config.agent != NO_AGENT:
        return _AGENT
    spaces = [member.declaration.search_space for member in chosen_classes(config)]
    return {key: SearchRange(*bounds) for space in spaces for key, bounds in space.items()}
