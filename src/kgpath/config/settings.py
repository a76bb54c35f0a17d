"""All settings of a run."""

from typing import Annotated, Any, Literal

from pydantic import Field

from kgpath.agents.walk.settings import TrainSettings, WalkSettings
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.settings import ReasonerSettings
from kgpath.members.text.settings import TextSettings
from kgpath.support.settings import ONE_OR_MORE, Settings


class Config(Settings):
    """A run's settings. `policy`, `rewards` and `predictors` belong to the classes that it names."""

    agent: str = "attnpath"
    reward: str = "default"
    predictor: Annotated[tuple[str, ...], ONE_OR_MORE] = Field(
        (), description="Further members of the stack, each as `module:Class`."
    )
    seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    evaluate_on: Literal["test", "valid"] = Field("test", description="Choose valid while tuning.")
    scored_facts: int | None = Field(
        None, ge=1, description="The most held-out facts of a relation that are scored. If unset, all are."
    )
    embeddings: EmbeddingSettings = EmbeddingSettings()
    walk: WalkSettings = WalkSettings()
    train: TrainSettings = TrainSettings()
    reasoner: ReasonerSettings = ReasonerSettings()
    flow: FlowSettings = FlowSettings()
    text: TextSettings = TextSettings()
    policy: dict[str, Any] = Field(default_factory=dict)
    rewards: dict[str, Any] = Field(default_factory=dict)
    predictors: dict[str, Any] = Field(default_factory=dict)

    @property
    def embedding_settings(self) -> EmbeddingSettings:
        seed = self.seed if self.embeddings.seed is None else self.embeddings.seed
        return self.embeddings.model_copy(update={"seed": seed})
