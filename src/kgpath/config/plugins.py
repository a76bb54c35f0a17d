"""Finding an agent, a reward or a predictor by name, built in or in a user's own file."""

import importlib
import inspect
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgpath.members.interface import Predictor
from kgpath.members.registry import MEMBERS
from kgpath.support.errors import InputError

if TYPE_CHECKING:
    from kgpath.agents.walk.interface import Agent, Reward

NO_AGENT = "none"
AGENTS = {
    "attnpath": "kgpath.agents.attnpath:AttnPath",
    "deeppath": "kgpath.agents.deeppath:DeepPath",
    "minerva": "kgpath.agents.minerva:Minerva",
}
REWARDS = {
    "divine": "kgpath.agents.rewards.divine:Divine",
    "gail": "kgpath.agents.rewards.gail:Gail",
    "quality": "kgpath.agents.rewards.handmade:Quality",
    "arrival": "kgpath.agents.rewards.handmade:Arrival",
}


def stored_name(member: type[Predictor]) -> str:
    """The name by which a run finds the class of one of kgpath's own members."""
    return member.declaration.variant or member.declaration.name


def is_foreign(name: str) -> bool:
    """Whether finding that class imports a module other than kgpath's own and PyKEEN's models."""
    return ":" in name and not name.startswith("pykeen.models:")


def agent_class(name: str) -> type["Agent"]:
    """The agent called `name`, or named as `module:Class`."""
    from kgpath.agents.walk.interface import Agent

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
    from kgpath.agents.walk.interface import Reward

    name = agent.default_reward if name == "default" else name
    return _load(REWARDS.get(name, name), Reward, ["default", *REWARDS])


def predictor_class(name: str) -> type[Predictor]:
    """The predictor called `name`, or named as `module:Class`. The class may be one of PyKEEN's models."""
    for member in MEMBERS:
        if stored_name(member) == name:
            return member
    found = _imported(name, "predictor", "a PyKEEN model such as pykeen.models:RotatE")
    if isinstance(found, type) and any(base.__module__.startswith("pykeen.models") for base in found.__mro__):
        from kgpath.members.pykeen_model import PyKeenPredictor

        return PyKeenPredictor.of(found)
    if not _implements(found, Predictor):
        raise InputError(
            f"{name} must be a PyKEEN model, or a subclass of kgpath.Predictor that defines `fit` and `score_queries`."
        )
    return found


def _load(spec: str, base: type, choices: list[str]) -> Any:
    found = _imported(spec, base.__name__.lower(), ", ".join(choices))
    if not _implements(found, base):
        raise InputError(f"{spec} must be a subclass of kgpath.{base.__name__} that defines `forward`.")
    return found


def _implements(found: Any, base: type) -> bool:
    return isinstance(found, type) and issubclass(found, base) and not inspect.isabstract(found)


def _imported(spec: str, kind: str, choices: str) -> Any:
    module_name, _, class_name = spec.partition(":")
    if not class_name or not all(part.isidentifier() for part in module_name.split(".")):
        raise InputError(f"Unknown {kind} {spec!r}. Choose {choices}, or your own as module:Class.")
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
    return getattr(module, class_name, None)
