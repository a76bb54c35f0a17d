"""The `flow` settings. Budgets count work, so that results repeat."""

from typing import Annotated, Literal

from pydantic import Field

from kgpath.support.settings import ONE_OR_MORE, Settings

Start = Literal["either", "nothing", "shipped"]
"""What a network is trained from. With `either`, validation facts choose."""

_MOST_EPOCHS = 40
"""Bounds what `min_queries` asks of a tiny graph. A round number, not tuned."""

_FEWEST_STEPS = 500
"""A short training has smaller batches, since it learns little in a few dozen steps. A round number."""

_SMALLEST_BATCH = 32
"""But none is smaller than this. A round number."""


class FlowSettings(Settings):
    """The attention-flow network."""

    attention: Literal["learned", "uniform"] = Field("learned", description="Uniform attention is a control.")
    pretrained: bool = Field(True, description="Start from the shipped network, if validation facts favour that.")
    width: int = Field(
        32, ge=8, le=128, multiple_of=8, description="Size of an entity's state. Each width is compiled once."
    )
    depths: Annotated[tuple[Annotated[int, Field(ge=1, le=12)], ...], ONE_OR_MORE] = Field(
        (3, 4, 6, 8), min_length=1, description="Numbers of layers to try. Validation facts choose one."
    )
    frontier: int = Field(384, ge=1, le=10**5, description="Entities that a layer expands.")
    edges: int = Field(2048, ge=1, le=10**6, description="Edges that a layer follows.")
    networks: int = Field(1, ge=1, le=16, description="Networks that are trained and averaged.")
    answer_search: int = Field(1, ge=1, le=16, description="Multiplies `frontier` and `edges` when answering.")
    epochs: float = Field(1.8, ge=0, description="Passes over the facts. 0 keeps the shipped network.")
    min_queries: int = Field(40_000, ge=1, description="The fewest training queries, up to 40 epochs.")
    max_queries: int = Field(700_000, ge=1, description="The most training queries.")
    batch_size: int = Field(128, ge=1, description="Queries in a step. A short training takes fewer.")
    lr: float = Field(0.01, gt=0, description="AdamW's rate.")
    memory: float = Field(0.4, gt=0, description="Epochs over which a relation's own weights decay by a factor of e.")
    guidance: float = Field(0.03, ge=0, description="Weight of the loss on the mass that reaches the answer.")
    hidden_share: float = Field(0.05, gt=0, le=0.5, description="The share of facts that a round hides and asks for.")
    negatives: int = Field(32, ge=1, description="False answers sampled for a query.")

    def queries(self, edges: int) -> int:
        """The most training queries if an epoch asks for that many facts and inverses."""
        fewest = min(self.min_queries, _MOST_EPOCHS * edges)
        return min(max(round(self.epochs * edges), fewest, 1), self.max_queries)

    def batch_size_for(self, queries: int) -> int:
        """That of a training on so many queries."""
        return min(max(queries // _FEWEST_STEPS, _SMALLEST_BATCH), self.batch_size)
