"""Find the facts that a knowledge graph is missing, and the paths behind each one.

The names in `__all__` are the public API. They load on first use, so that `import kgpath` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgpath.data.dataset import Dataset as Dataset
    from kgpath.data.load import load as load
    from kgpath.reasoning.explanation import Explanation as Explanation
    from kgpath.reproduction.pipeline import reproduce as reproduce
    from kgpath.runs.pipeline import pretrain as pretrain
    from kgpath.runs.pipeline import train as train
    from kgpath.runs.run import Run as Run
    from kgpath.runs.run import open_run as open_run
    from kgpath.runs.stats import stats as stats
    from kgpath.support.errors import InputError as InputError
    from kgpath.support.settings import Settings as Settings
    from kgpath.viz.explorer import explore as explore
    from kgpath.walk.interface import Agent as Agent
    from kgpath.walk.interface import Reward as Reward

_HOMES = {
    "load": "data.load",
    "stats": "runs.stats",
    "pretrain": "runs.pipeline",
    "train": "runs.pipeline",
    "open_run": "runs.run",
    "explore": "viz.explorer",
    "reproduce": "reproduction.pipeline",
    "Run": "runs.run",
    "Dataset": "data.dataset",
    "Explanation": "reasoning.explanation",
    "InputError": "support.errors",
    "Agent": "walk.interface",
    "Reward": "walk.interface",
    "Settings": "support.settings",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("kgpath")
    if name == "viz":
        return importlib.import_module("kgpath.viz")
    if name not in _HOMES:
        raise AttributeError(f"module 'kgpath' has no attribute {name!r}")
    return getattr(importlib.import_module(f"kgpath.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
