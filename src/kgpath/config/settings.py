"""All settings of a run."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, create_model

from kgpath.agents.walk.settings import TrainSettings, WalkSettings
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.members.forecast_data import ForecastSettings
from kgpath.members.registry import MEMBERS
from kgpath.members.settings import ReasonerSettings
from kgpath.support.settings import ONE_OR_MORE, Settings

MEMBER_SECTIONS = {
    member.declaration.name: member.Settings
    for member in MEMBERS
    if member.Settings.model_fields and not member.declaration.section
}
"""The settings of the members that have a section of their own, by its name."""

_SOURCES = (
    *(member.declaration.name for member in MEMBERS),
    *(source for member in MEMBERS for source in member.declaration.sources),
)
_Source = Literal[_SOURCES]  # type: ignore[valid-type]


class _ReasonerSection(ReasonerSettings):
    without: Annotated[tuple[_Source, ...], ONE_OR_MORE] = Field(
        (), description="Members, or sources of evidence, to leave out."
    )


class _FixedSections(Settings):
    """`policy`, `rewards` and `predictors` belong to the classes that the settings name."""

    agent: str = "attnpath"
    reward: str = "default"
    predictor: Annotated[tuple[str, ...], ONE_OR_MORE] = Field(
        (), description="Further members of the reasoner, each as `module:Class`."
    )
    seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    evaluate_on: Literal["test", "valid"] = Field("test", description="The facts that are scored.")
    scored_facts: int | None = Field(
        None, ge=1, description="The most held-out facts of a relation that are scored. If unset, all are."
    )
    relation_facts: int = Field(100, ge=0, description="Held-out facts on which `relation_mrr` is measured.")
    own_fit: int | None = Field(
        16, ge=1, description="A relation with fewer training facts is thin. If unset, all are, unless an agent walks."
    )
    patience: int = Field(
        5000, ge=1, description="`complete` stops after this many queries that add almost nothing to its list."
    )
    embeddings: EmbeddingSettings = EmbeddingSettings()
    walk: WalkSettings = WalkSettings()
    train: TrainSettings = TrainSettings()
    reasoner: _ReasonerSection = _ReasonerSection()
    forecast: ForecastSettings = ForecastSettings()
    policy: dict[str, Any] = Field(default_factory=dict)
    rewards: dict[str, Any] = Field(default_factory=dict)
    predictors: dict[str, Any] = Field(default_factory=dict)

    @property
    def embedding_settings(self) -> EmbeddingSettings:
        seed = self.seed if self.embeddings.seed is None else self.embeddings.seed
        return self.embeddings.model_copy(update={"seed": seed})


if TYPE_CHECKING:

    class Config(_FixedSections):
        def __getattr__(self, member_section: str) -> Any: ...

else:
    Config = create_model(
        "Config",
        __doc__="A run's settings: the fixed sections, and the `MEMBER_SECTIONS`.",
        __base__=_FixedSections,
        __module__=__name__,
        **{name: (section, section()) for name, section in MEMBER_SECTIONS.items()},
    )
