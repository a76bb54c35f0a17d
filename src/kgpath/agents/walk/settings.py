"""The `walk` and `train` settings. Each agent's `defaults` override the values here."""

from typing import Literal

from pydantic import Field

from kgpath.support.settings import Settings

_MAX_RATE = 0.9
"""The highest dropout rate, also after scaling by difficulty, so that something is left. A round number."""


class WalkSettings(Settings):
    """How an agent moves, and how its paths are gathered."""

    max_steps: int = Field(3, ge=1, le=200, description="Steps in a walk.")
    force: bool = Field(True, description="After an invalid relation, take a valid one instead of standing still.")
    hub_cap: int = Field(256, ge=1, description="The most edges that a node offers an agent that chooses edges.")
    beam_width: int = Field(100, ge=1, description="Walks that beam search keeps for a query.")
    beam_score: Literal["total", "best"] = Field("total", description="Score an answer by all its walks, or the best.")
    path_pairs: int = Field(500, ge=1, description="Training pairs on which paths are gathered.")
    path_walks: int = Field(5, ge=1, le=1_000_000, description="Walks for each. With too few pairs, each gets more.")
    path_dropout: float = Field(0.25, ge=0, le=_MAX_RATE, description="Action dropout in those walks, for variety.")
    path_homing: bool = Field(True, description="Count a walk whose relation could have led to the target.")
    training_paths: bool = Field(False, description="Keep the paths of the training walks too, as AttnPath does.")
    fact_pairs: int = Field(500, ge=1, description="Pairs that get one plain walk, for the fact score's paths.")
    max_paths: int = Field(500, ge=1, description="The most frequent paths that are kept.")
    max_path_length: int = Field(10, ge=1, le=50, description="Longer paths are dropped, after loops are cut.")
    threads: int = Field(
        1, ge=1, le=1024, description="Torch's threads. Fixed, so that any worker gets the same result."
    )
    test_walks: int = Field(4, ge=1, le=1_000_000, description="Walks for each test pair, to measure the success rate.")


class TrainSettings(Settings):
    """REINFORCE."""

    updates: int = Field(100, ge=1, description="Gradient steps.")
    queries: int = Field(64, ge=1, description="Training facts in an update.")
    walks: int = Field(8, ge=1, le=1_000_000, description="Walks for each fact.")
    lr: float = Field(0.001, gt=0, description="Adam's rate.")
    entity_lr: float = Field(0.05, gt=0, description="Adagrad's rate, for an agent's own entity vectors.")
    clip: float | None = Field(5.0, gt=0, description="The largest gradient norm.")
    baseline: Literal["none", "batch", "query", "relative"] = Field(
        "batch", description="Whose mean reward is subtracted. `relative` subtracts the query's and divides by it."
    )
    standardise: bool = Field(True, description="Divide the rewards by their spread.")
    mean_over_steps: bool = Field(False, description="Divide a walk's loss by its length.")
    entropy: float = Field(0.0, ge=0, description="Weight of the entropy bonus.")
    invalid_penalty: float = Field(0.05, ge=0, description="What choosing an invalid relation costs.")
    miss: Literal["none", "constant", "shaped"] = Field(
        "none", description="What a failed walk earns: 0, -0.05, or ConvE's score of where it ended."
    )
    l2: float = Field(0.0, ge=0, description="Weight decay.")
    dropout: float = Field(0.0, ge=0, le=_MAX_RATE, description="Dropout inside the agent.")
    action_dropout: float = Field(0.0, ge=0, le=_MAX_RATE, description="The share of options masked while sampling.")
    scale_by_difficulty: bool = Field(False, description="Multiply the three rates above by exp(MSR + MRR).")
    teacher_updates: int = Field(0, ge=0, description="Supervised updates on teacher paths, before REINFORCE.")
    teacher_after_miss: float = Field(0.0, ge=0, description="Weight of a teacher path after a failed walk.")
    teacher_pairs: int = Field(500, ge=1, description="Training facts that get teacher paths.")
    teacher_paths: int = Field(5, ge=1, description="Teacher paths for each.")
    teacher_detour: bool = Field(False, description="Lead teacher paths through a random entity.")

    @property
    def taught(self) -> bool:
        return bool(self.teacher_updates or self.teacher_after_miss)

    def scaled(self, difficulty: float) -> "TrainSettings":
        """With the three regularisers multiplied by `difficulty` (AttnPath, section 3.3)."""
        rates = {name: min(getattr(self, name) * difficulty, _MAX_RATE) for name in ("dropout", "action_dropout")}
        return self.model_copy(update={"l2": self.l2 * difficulty, **rates})
