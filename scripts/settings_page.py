"""Write docs/settings.md from the settings classes. A test fails when the page is out of date."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from kgpath.config.plugins import AGENTS, agent_class, reward_class
from kgpath.config.resolution import presets
from kgpath.config.settings import MEMBER_SECTIONS, Config
from kgpath.members.pykeen_model import PyKeenSettings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

Change a setting with `--set KEY=VALUE`, or several with `--config NAME_OR_FILE`. A flag such as `--seed` overrides
`--set`, which overrides `--config`. A file is YAML with the same keys, and may start from a preset:

```yaml
extends: quick
flow:
  width: 64
```

The presets are {presets}.

`agent`, `reward`, `seed` and `device` are settings as well as flags. The other general settings are:
"""
HEADER = "| key | default | meaning |\n| --- | --- | --- |"
REWARDS = ("quality", "divine", "gail")


def code(value: object) -> str:
    return f"`{json.dumps(value)}`"


def choices(kind: object) -> str:
    """The values that a setting, or each item of it, may take, if they are listed."""
    if get_origin(kind) is Literal:
        return f" Values: {', '.join(f'`{value}`' for value in get_args(kind))}."
    return "".join(map(choices, get_args(kind)))


def meaning(field: FieldInfo) -> str:
    return f"{field.description}{choices(field.annotation)}"


def by_owner(defaults: dict[str, object]) -> list[str]:
    """Each distinct default, after the agents or rewards that have it."""
    owners = defaultdict(list)
    for owner, default in defaults.items():
        owners[code(default)].append(owner)
    return [f"{', '.join(names)} {default}" for default, names in owners.items()]


def rows(prefix: str, fields: dict[str, FieldInfo]) -> list[str]:
    """A row for each setting. An agent's own default follows the general one."""
    lines = []
    for name, field in fields.items():
        key = prefix + name
        of_agents = {agent: agent_class(agent).defaults.get(key, field.default) for agent in AGENTS}
        differing = {agent: default for agent, default in of_agents.items() if default != field.default}
        defaults = "; ".join([code(field.default), *by_owner(differing)])
        lines.append(f"| `{key}` | {defaults} | {meaning(field)} |")
    return lines


def owned_rows(prefix: str, classes: dict[str, type]) -> list[str]:
    """Of a section whose keys depend on the agent or the reward. Those that mean the same by a key share its row."""
    defaults: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    for owner, owner_class in classes.items():
        for name, field in owner_class.Settings.model_fields.items():
            defaults[prefix + name, meaning(field)][owner] = field.default
    return [f"| `{key}` | {'; '.join(by_owner(owned))} | {text} |" for (key, text), owned in defaults.items()]


def section_rows(section: str) -> list[str]:
    return rows(f"{section}.", Config.model_fields[section].annotation.model_fields)


def table(introduction: str, lines: list[str]) -> str:
    return "\n".join([introduction, HEADER, *lines, ""])


def page() -> str:
    introduction = INTRODUCTION.format(presets=", ".join(f"`{name}`" for name in presets()))
    general = {name: field for name, field in Config.model_fields.items() if field.description}
    tables = [table(introduction, rows("", general))]
    for section in ("reasoner", *MEMBER_SECTIONS, "forecast", "embeddings"):
        tables.append(table(f"## {section}\n", section_rows(section)))
    agents = {name: agent_class(name) for name in AGENTS}
    rewards = {name: reward_class(name, agents["attnpath"]) for name in REWARDS}
    of_agents = section_rows("walk") + section_rows("train") + owned_rows("policy.", agents)
    tables.append(table("## Agents\n", of_agents))
    tables.append(table("## Rewards\n\n`quality` is DeepPath's and AttnPath's own.\n", owned_rows("rewards.", rewards)))
    tables.append(table("## PyKEEN models\n", rows("predictors.NAME.", PyKeenSettings.model_fields)))
    return "\n".join(tables)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
