"""Find the facts that a knowledge graph is missing, and the paths behind each one.

The names in `__all__` are the public API. They load on first use, so that `import kgpath` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kgpath.support.home import spare_unwritable_home as _spare_unwritable_home

if TYPE_CHECKING:
    from kgpath.agents.walk.interface import Agent as Agent
    from kgpath.agents.walk.interface import Reward as Reward
    from kgpath.answering.explanation import Explanation as Explanation
    from kgpath.api.comparing import compare as compare
    from kgpath.api.constraining import constraints as constraints
    from kgpath.api.curating import audit as audit
    from kgpath.api.curating import complete as complete
    from kgpath.api.forecasting import forecast as forecast
    from kgpath.api.matching import duplicates as duplicates
    from kgpath.api.pretraining import pretrain as pretrain
    from kgpath.api.previewing import preview as preview
    from kgpath.api.run import Run as Run
    from kgpath.api.run import open_run as open_run
    from kgpath.api.seeds import train_seeds as train_seeds
    from kgpath.api.stats import stats as stats
    from kgpath.api.training import train as train
    from kgpath.api.tuning import tune as tune
    from kgpath.api.updating import update as update
    from kgpath.graph.dataset import Dataset as Dataset
    from kgpath.io.load import load as load
    from kgpath.members.interface import Citation as Citation
    from kgpath.members.interface import Predictor as Predictor
    from kgpath.members.interface import Proposal as Proposal
    from kgpath.members.training_data import TrainingData as TrainingData
    from kgpath.papers.pipeline import reproduce as reproduce
    from kgpath.server.app import serve as serve
    from kgpath.support.errors import InputError as InputError
    from kgpath.support.settings import Settings as Settings
    from kgpath.viz.explorer import explore as explore

_HOMES = {
    "load": "io.load",
    "preview": "api.previewing",
    "stats": "api.stats",
    "pretrain": "api.pretraining",
    "train": "api.training",
    "train_seeds": "api.seeds",
    "open_run": "api.run",
    "complete": "api.curating",
    "audit": "api.curating",
    "duplicates": "api.matching",
    "constraints": "api.constraining",
    "forecast": "api.forecasting",
    "update": "api.updating",
    "compare": "api.comparing",
    "tune": "api.tuning",
    "explore": "viz.explorer",
    "serve": "server.app",
    "reproduce": "papers.pipeline",
    "Run": "api.run",
    "Dataset": "graph.dataset",
    "Explanation": "answering.explanation",
    "InputError": "support.errors",
    "Agent": "agents.walk.interface",
    "Reward": "agents.walk.interface",
    "Predictor": "members.interface",
    "Citation": "members.interface",
    "Proposal": "members.interface",
    "TrainingData": "members.training_data",
    "Settings": "support.settings",
}
__all__ = list(_HOMES)

_spare_unwritable_home()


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
