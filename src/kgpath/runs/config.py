"""All settings of a run, and the order in which their sources apply."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml
from pydantic import Field, ValidationError

from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.settings import ReasonerSettings
from kgpath.runs.plugins import NO_AGENT, agent_class, reward_class
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.settings import Settings
from kgpath.walk.settings import TrainSettings, WalkSettings

Flat = dict[str, Any]
"""Settings by dotted key, such as `train.updates`."""

_CLASS_SECTIONS = {"agent": "policy", "reward": "rewards"}

SomeSettings = TypeVar("SomeSettings", bound=Settings)


class Config(Settings):
    """A run's settings. `policy` belongs to the agent's class and `rewards` to the reward's."""

    agent: str = "attnpath"
    reward: str = "default"
    seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    evaluate_on: Literal["test", "valid"] = Field("test", description="Choose valid while tuning.")
    embeddings: EmbeddingSettings = EmbeddingSettings()
    walk: WalkSettings = WalkSettings()
    train: TrainSettings = TrainSettings()
    reasoner: ReasonerSettings = ReasonerSettings()
    policy: dict[str, Any] = Field(default_factory=dict)
    rewards: dict[str, Any] = Field(default_factory=dict)

    @property
    def embedding_settings(self) -> EmbeddingSettings:
        seed = self.seed if self.embeddings.seed is None else self.embeddings.seed
        return self.embeddings.model_copy(update={"seed": seed})


def chosen_settings(preset: str | Path | None, settings: Mapping[str, Any] | None, **arguments: Any) -> Flat:
    """What the user asked for: a preset, overridden by single settings, overridden by named arguments."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return dict(_flatten(_read_preset(preset))) | dict(_flatten(settings or {})) | given


def resolve(chosen: Flat, *, shared_on: KnowledgeGraph | None = None) -> Config:
    """Lay `chosen` over the agent's defaults and check all of it.

    `shared_on` is the graph, if one policy is to serve all its relations.
    """
    config = _validated(Config, chosen)
    if config.agent == NO_AGENT:
        if config.reward != "default" or config.policy or config.rewards:
            raise InputError("--agent none has no policy to reward. Choose an agent, or drop its reward and settings.")
        if not config.reasoner.enabled:
            raise InputError("With no agent and no reasoner there is nothing to train. Keep one of them.")
        return config

    agent = agent_class(config.agent)
    shared = {} if shared_on is None else agent.shared_defaults(shared_on.degree[shared_on.degree > 0].mean())
    config = _validated(Config, agent.defaults | shared | chosen)
    if config.train.taught and agent.chooses != "relations":
        raise InputError(
            f"The teacher shows relations, and {config.agent} chooses edges. "
            "Set train.teacher_updates and train.teacher_after_miss to 0."
        )
    if config.train.baseline in ("query", "relative") and config.train.walks < 2:
        raise InputError(
            f"train.baseline={config.train.baseline} compares a query's walks. Set train.walks to 2 or more."
        )
    policy = _validated(agent.Settings, config.policy, "policy")
    rewards = _validated(reward_class(config.reward, agent).Settings, config.rewards, "rewards")
    return config.model_copy(
        update={"policy": policy.model_dump(mode="json"), "rewards": rewards.model_dump(mode="json")}
    )


def presets() -> dict[str, Path]:
    """The presets in `conf/`, which is inside the package in a wheel and beside `src/` in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def assignments(settings: Mapping[str, Any]) -> list[str]:
    """The words of a command line that choose those settings."""
    return [word for key, value in settings.items() for word in ("--set", f"{key}={_as_yaml(value)}")]


def _as_yaml(value: Any) -> str:
    """On one line. YAML would read JSON's `1e-05` as text, so JSON serves only for what has no plain form."""
    plain = yaml.safe_dump(value, default_flow_style=True).removesuffix("...\n").strip()
    return json.dumps(value) if "\n" in plain else plain


def _read_preset(preset: str | Path | None) -> Flat:
    if preset is None:
        return {}
    path = presets().get(str(preset), Path(preset))
    if not path.is_file():
        raise InputError(f"{str(preset)!r} is neither a file nor a preset. The presets are {', '.join(presets())}.")
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path} as YAML: {' '.join(str(error).split())}. Correct the file.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold settings as `key: value` lines, such as `agent: minerva`.")
    base = content.pop("extends", None)
    if base is not None and str(base) not in presets():
        raise InputError(f"{path} extends {base!r}, which is no preset. The presets are {', '.join(presets())}.")
    return _read_preset(base) | dict(_flatten(content))


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _validated(model: type[SomeSettings], flat: Flat, section: str = "") -> SomeSettings:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        group, dot, name = key.partition(".")
        if dot and group in _CLASS_SECTIONS:
            raise InputError(
                f"Unknown setting {key!r}. The {group}'s own settings begin with `{_CLASS_SECTIONS[group]}.`"
            )
        if dot and isinstance(flat.get(group, {}), dict):
            nested.setdefault(group, {})[name] = value
        else:
            nested[key] = value
    try:
        return model.model_validate(nested)
    except ValidationError as error:
        fault = error.errors()[0]
        prefix = f"{section}." if section else ""
        key = prefix + ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] != "extra_forbidden":
            raise InputError(f"The setting {key} cannot be {fault['input']!r}. {fault['msg']}.") from None
        if isinstance(fault["input"], dict) and fault["input"]:
            key += f".{next(iter(fault['input']))}"
        known = [prefix + name for name, _ in _flatten(model.model_construct().model_dump())]
        advice = (
            f"The closest are {quoted(closest(key, known, 3))}." if known else f"There are no {section} settings here."
        )
        for flag in (flag for flag, own in _CLASS_SECTIONS.items() if own == section):
            advice += f" Another --{flag} has other settings."
        raise InputError(f"Unknown setting {key!r}. {advice}") from None
