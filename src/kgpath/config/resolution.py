"""From presets, single settings and arguments to a checked `Config`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from kgpath.config.members import name_of
from kgpath.config.plugins import NO_AGENT, agent_class, predictor_class, reward_class
from kgpath.config.settings import Config
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.support.arguments import argument, listed
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.settings import Settings

Flat = dict[str, Any]
"""Settings by dotted key, such as `train.updates`."""

_KEYS = {name: f"reasoner.{name}" for name in ("without", "avoid", "through", "follow")} | {"text_model": "text.model"}
_CLASS_SECTIONS = {"agent": "policy", "reward": "rewards", "predictor": "predictors"}

SomeSettings = TypeVar("SomeSettings", bound=Settings)


def chosen_settings(preset: str | Path | None, settings: Mapping[str, Any] | None, **arguments: Any) -> Flat:
    """What the user asked for: a preset, overridden by single settings, overridden by named arguments.

    `without` leaves out more than the others do, and brings nothing back.
    """
    given = {_KEYS.get(name, name): value for name, value in arguments.items() if value is not None}
    chosen = _read_preset(preset) | flattened(settings or {})
    key = _KEYS["without"]
    if key in given and isinstance(chosen.get(key), str | list | tuple):
        before = listed(chosen[key])
        given[key] = [*before, *(name for name in listed(given[key]) if name not in before)]
    return chosen | given


def resolve(chosen: Flat, *, shared_on: KnowledgeGraph | None = None) -> Config:
    """Lay `chosen` over the agent's defaults and check all of it.

    `shared_on` is the graph, if one policy is to serve all its relations.
    """
    config = _with_agent(chosen, shared_on)
    config = config.model_copy(update={"predictors": _predictor_settings(config)})
    if config.predictor and not config.reasoner.enabled:
        raise InputError("A predictor joins the reasoner, which is switched off. Set reasoner.enabled=true.")
    return config


def _predictor_settings(config: Config) -> dict[str, Flat]:
    """All the settings of each of the user's predictors, by its name."""
    classes = {spec: predictor_class(spec) for spec in config.predictor}
    chosen: dict[str, Flat] = {name_of(spec): {} for spec in classes}
    if len(chosen) < len(config.predictor):
        raise InputError(f"Two of {quoted(config.predictor)} have the same name. Rename a class, or leave one out.")
    for key, value in config.predictors.items():
        name, _, inner_key = key.partition(".")
        if name not in chosen or not inner_key:
            if chosen:
                named = f"These are named: {quoted(chosen)}."
            else:
                named = f"None is named. Add it with {argument('predictor')}."
            raise InputError(f"Unknown setting 'predictors.{key}'. Write predictors.NAME.KEY for a predictor. {named}")
        chosen[name][inner_key] = value
    return {
        name: _validated(predictor.Settings, values, f"predictors.{name}").model_dump(mode="json")
        for predictor, (name, values) in zip(classes.values(), chosen.items(), strict=True)
    }


def _with_agent(chosen: Flat, shared_on: KnowledgeGraph | None) -> Config:
    config = _validated(Config, chosen)
    if config.agent == NO_AGENT:
        if config.reward != "default" or config.policy or config.rewards:
            raise InputError(
                f"{argument('agent', 'none')} has no policy to reward. "
                "Choose an agent, or drop its reward and settings."
            )
        if not config.reasoner.enabled:
            raise InputError("With no agent and no reasoner there is nothing to train. Keep one of them.")
        return config

    if config.own_fit is None:  # an agent is fitted to its relation, whatever a preset says
        chosen = {key: value for key, value in chosen.items() if key != "own_fit"}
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


def setting(settings: Mapping[str, Any], key: str) -> Any:
    """The value under a dotted key of nested settings, or None."""
    return flattened(settings).get(key)


def flattened(settings: Mapping[str, Any]) -> Flat:
    """Nested settings by their dotted keys."""
    flat: Flat = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner_key}": inner for inner_key, inner in flattened(value).items()}
        else:
            flat[str(key)] = value
    return flat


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
    return _read_preset(base) | flattened(content)


def _validated(model: type[SomeSettings], flat: Flat, section: str = "") -> SomeSettings:
    """The `flat` settings as a `model`. Messages put `section` before their keys."""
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
        raise InputError(_refusal(error, model, section)) from None


def _refusal(error: ValidationError, model: type[Settings], section: str) -> str:
    """The first fault, and for an unknown key the closest known ones."""
    fault = error.errors()[0]
    prefix = f"{section}." if section else ""
    key = prefix + ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] != "extra_forbidden":
        return f"The setting {key} cannot be {fault['input']!r}. {fault['msg']}."
    if isinstance(fault["input"], dict) and fault["input"]:
        key += f".{next(iter(fault['input']))}"
    known = [prefix + name for name in flattened(model.model_construct().model_dump())]
    advice = f"The closest are {quoted(closest(key, known, 3))}." if known else f"There are no {section} settings here."
    for flag, class_section in _CLASS_SECTIONS.items():
        if class_section == section:
            advice += f" Another {argument(flag)} has other settings."
    return f"Unknown setting {key!r}. {advice}"
