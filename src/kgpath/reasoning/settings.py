"""The `reasoner` settings. One set of defaults serves all data."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from kgpath.support.settings import Settings

if TYPE_CHECKING:
    from kgpath.embeddings.embedding import Embedding
    from kgpath.embeddings.settings import ModelName

Source = Literal["short_paths", "agent_paths", "named_rules", "popularity", "embedding"]


class ReasonerSettings(Settings):
    """What the reasoner draws on, and how much work it may do."""

    enabled: bool = Field(True, description="Without the reasoner, a run is scored but cannot predict.")
    without: tuple[Source, ...] = Field((), description="Sources of evidence to leave out.")
    max_length: int = Field(6, ge=1, le=6, description="The longest listed path. Over 3 needs a sparse graph.")
    max_paths: int = Field(300, ge=1, description="Listed paths kept for each direction.")
    agent_paths: int = Field(100, ge=1, description="The agent's most frequent paths that join them.")
    mining_budget: int = Field(4000, ge=1, le=10**6, description="Walks on a level, while listing a pair's paths.")
    step_budget: int = Field(300, ge=1, description="Entities from which a step goes on, while following a path.")
    queries: int = Field(1000, ge=1, description="Training facts used for each direction.")
    candidates: int = Field(128, ge=1, le=10**5, description="False answers drawn for each.")
    l2: float = Field(5.0, gt=0, description="How firmly the weight of a path's presence is held to zero.")

    def transe(self, embedding: "Callable[[ModelName], Embedding]") -> "Embedding | None":
        """The reasoner's embedding. It is asked for only if it is used, since asking may train it."""
        return None if "embedding" in self.without else embedding("transe")
