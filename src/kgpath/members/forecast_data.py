"""What the members of a forecast learn from, and the `forecast` settings."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from kgpath.graph.history import History
from kgpath.numerics.arrays import Ints, evenly
from kgpath.support.settings import Settings

_MOST_VALIDATION_PERIODS = 30
"""Each has a graph of its own. A budget, not tuned."""


class ForecastSettings(Settings):
    """What `train --forecast` learns, and how much work that may take."""

    periods: int = Field(300, ge=1, description="The number of recent periods to learn from.")
    examples: int = Field(16_000, ge=1, description="Training examples for the member `history`.")
    epochs: float = Field(1.0, ge=0, description="The network's passes over the facts. 0 leaves it out.")
    max_queries: int = Field(200_000, ge=1, description="The most training queries.")
    depth: int = Field(2, ge=1, le=12, description="The network's layers.")
    frontier: int = Field(48, ge=1, le=10**5, description="Entities that a layer expands.")
    edges: int = Field(384, ge=1, le=10**6, description="Edges that a layer follows.")
    validation_queries: int = Field(6000, ge=1, description="Queries that fit the probabilities.")


@dataclass(frozen=True, eq=False)
class ForecastData:
    """The `history` before the test period. Members learn from the periods before `valid_from`."""

    history: History
    valid_from: int
    seed: int

    def training_ticks(self, most: int) -> Ints:
        """The latest periods in which something began, ascending. The first of all has no past to learn from."""
        ticks = self.history.ticks
        return ticks[ticks < self.valid_from][1:][-most:]

    @cached_property
    def validation_ticks(self) -> Ints:
        """An even sample of the periods in which something began."""
        ticks = self.history.ticks
        return evenly(ticks[ticks >= self.valid_from], _MOST_VALIDATION_PERIODS)
