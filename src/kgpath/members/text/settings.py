"""The `text` settings."""

import math

from pydantic import Field

from kgpath.support.settings import Settings


class TextSettings(Settings):
    """How texts are encoded, and the model that learns on their vectors."""

    model: str = Field(
        "auto",
        min_length=1,
        description="A sentence-transformers model's name or folder, or `ngrams`. `auto` prefers all-MiniLM-L6-v2.",
    )
    width: int = Field(192, ge=4, le=4096, description="Size of a query's vector. Hidden layers have twice that.")
    epochs: float = Field(4, gt=0, description="Passes over the facts and their inverses.")
    min_steps: int = Field(150, ge=1, description="The fewest training steps.")
    max_steps: int = Field(1500, ge=1, description="The most training steps.")
    batch_size: int = Field(
        512, ge=2, le=16_384, description="Facts in a step, and as many false answers that they share."
    )
    lr: float = Field(0.003, gt=0, description="AdamW's highest rate.")
    neighbours: int = Field(32, ge=1, le=10_000, description="Entities with similar texts whose answers count.")
    in_context: bool = Field(True, description="Also compare single words, and the texts of an entity's neighbours.")

    def steps(self, edges: int) -> int:
        """The steps of training on that many facts and inverses."""
        steps = math.ceil(self.epochs * edges / min(self.batch_size, edges))
        return min(max(steps, self.min_steps), self.max_steps)
