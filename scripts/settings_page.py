"""Write docs/settings.md from the settings classes. A test fails when the page is out of date."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from kgpath.config.plugins import AGENTS, agent_class, reward_class
from kgpath.config.resolution import presets
from kgpath.config.settings import MEMBER_SECTIONS, Config
from kgpath.members.pykeen_model import PyKeenSettings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """# Settings

Later sources override earlier ones: the values below, the agent's own defaults, `--config NAME_OR_FILE`,
`--set KEY=VALUE`, and flags such as `--seed`. An unknown key or a value out of range is refused before any work.

A file is YAML with the same keys, and may start from a preset:

```yaml
extends: minerva
train:
  updates: 300
```

Outside the sections there are `agent`, `reward`, `predictor`, `seed`, `device`, and these:

| setting | default | meaning |
| --- | --- | --- |
| `evaluate_on` | `test` | The facts that the metrics are of. Choose `valid` for tuning. |
| `scored_facts` | all | The most held-out facts of a relation that are scored. |
| `own_fit` | `16`; instant `null` | A relation with fewer training facts is [thin](glossary.md). |
| `patience` | `5000`; instant `200` | `complete` stops after so many queries that add next to nothing. |
"""


def code(value: object) -> str:
    return f"`{json.dumps(value)}`"


def choices(kind: object) -> str:
    """The values that a setting, or each item of it, may take, if they are listed."""
    if get_origin(kind) is Literal:
        return f" Values: {', '.join(f'`{value}`' for value in get_args(kind))}."
    return "".join(map(choices, get_args(kind)))


def table(title: str, section: str, settings: type) -> str:
    overrides = {name: agent_class(name).defaults for name in AGENTS}
    lines = [f"## {title}\n", "| key | default | |", "| --- | --- | --- |"]
    for name, field in settings.model_fields.items():
        key = f"{section}.{name}"
        by_agent = "".join(f"; {agent} {code(values[key])}" for agent, values in overrides.items() if key in values)
        lines.append(f"| `{key}` | {code(field.default)}{by_agent} | {field.description}{choices(field.annotation)} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    parts = [INTRODUCTION, f"The presets in `conf/` are {', '.join(f'`{name}`' for name in presets())}.\n"]
    for section in ("embeddings", "walk", "train", "reasoner", "forecast", *MEMBER_SECTIONS):
        parts.append(table(section, section, Config.model_fields[section].annotation))
    parts += [table(f"policy, for {name}", "policy", agent_class(name).Settings) for name in AGENTS]
    for name in ("quality", "divine", "gail"):
        title = f"rewards, for {name}"
        if name == "quality":
            title += " (DeepPath's and AttnPath's default)"
        parts.append(table(title, "rewards", reward_class(name, agent_class("attnpath")).Settings))
    parts.append(table("predictors, for a PyKEEN model called NAME", "predictors.NAME", PyKeenSettings))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
