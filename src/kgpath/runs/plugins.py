"""Finding an agent or a reward by name, built in or in a user's own file."""

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgpath.support.errors import InputError

if TYPE_CHECKING:
    from kgpath.walk.interface import Agent, Reward

NO_AGENT = "none"
AGENTS = {
    "attnpath": "kgpath.agents.attnpath:AttnPath",
    "deeppath": "kgpath.agents.deeppath:DeepPath",
    "minerva": "kgpath.agents.minerva:Minerva",
}
REWARDS = {
    "divine": "kgpath.rewards.divine:Divine",
    "gail": "kgpath.rewards.gail:Gail",
    "quality": "kgpath.rewards.handmade:Quality",
    "arrival": "kgpath.rewards.handmade:Arrival",
}


def agent_class(name: str) -> type["Agent"]:
    """The agent called `name`, or named as `module:Class`."""
    from kgpath.walk.interface import Agent

    agent = _load(AGENTS.get(name, name), Agent, [*AGENTS, NO_AGENT])
    if getattr(agent, "chooses", None) not in ("relations", "edges") or not hasattr(agent, "sees_target"):
        raise InputError(f'{name} must set `chooses` to "relations" or "edges", and `sees_target` to True or False.')
    if agent.chooses == "relations" and not agent.sees_target:
        raise InputError(
            f"{name} chooses relations without seeing the target, so it could neither stop at an answer nor "
            'search a beam. Set `sees_target = True`, or `chooses = "edges"`.'
        )
    return agent


def reward_class(name: str, agent: type["Agent"]) -> type["Reward"]:
    """The reward called `name`, or named as `module:Class`. "default" is the agent's own."""
    from kgpath.walk.interface import Reward

    name = agent.default_reward if name == "default" else name
    return _load(REWARDS.get(name, name), Reward, ["default", *REWARDS])


def _load(spec: str, base: type, choices: list[str]) -> Any:
    kind = base.__name__.lower()
    module_name, _, class_name = spec.partition(":")
    if not class_name or not all(part.isidentifier() for part in module_name.split(".")):
        raise InputError(f"Unknown {kind} {spec!r}. Choose {', '.join(choices)}, or your own as module:Class.")
    # A console script does not look in the working folder, where a user's file most likely is.
    search_path = sys.path
    sys.path = [*search_path, str(Path.cwd())]
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"Cannot import the {kind} {spec}: {error}. Put a working {module_name}.py in this folder or on PYTHONPATH."
        ) from error
    finally:
        sys.path = search_path
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, base)) or getattr(found, "__abstractmethods__", None):
        raise InputError(f"{spec} must be a subclass of kgpath.{base.__name__} that defines `forward`.")
    return found
