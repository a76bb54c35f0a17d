"""The preset with which `complete` and `audit` train on a graph, and what a longer training would cost."""

import shlex
from collections.abc import Mapping
from typing import Any

from kgpath.config.resolution import flattened
from kgpath.graph.dataset import Dataset
from kgpath.io.assemble import LARGE
from kgpath.support.arguments import argument, flags
from kgpath.support.messages import notice

_MOST_FOR_INSTANT = 100_000
"""Facts. On larger benchmarks a trained network is far ahead of the shipped one. A round number."""

_NEED_TRAINING = ("text", "numbers", "text_model", "follow")
"""The options that only a trained member can honour."""

_OF_TRAINED_MEMBERS = ("reasoner.without", "reasoner.follow", "predictor", "flow.", "embeddings.", "text.")
"""How the settings begin that choose such members, or say how they are trained."""

# What `kgpath train` takes on two cores: a line through the times of `benchmarks/accuracy.py`, good to a factor of two.
_LEAST_SECONDS = 30
_SECONDS_FOR_A_FACT = 0.0015


def preset_for(data: Dataset, options: Mapping[str, Any]) -> str:
    """The name of the preset that suits the graph's size, and the other `options` that were given."""
    if len(data.facts) > LARGE and not any(name in options for name in ("text", "text_model")):
        return "large"
    needs_training = any(options.get(name) or name in data.read_with for name in _NEED_TRAINING)
    needs_training |= any(key.startswith(_OF_TRAINED_MEMBERS) for key in flattened(options.get("settings", {})))
    return "quick" if needs_training or len(data.facts) > _MOST_FOR_INSTANT else "instant"


def offer_training(data: Dataset, preset: str, is_typed: bool) -> None:
    """Say what the default training would cost, with its command if the graph `is_typed` as a path or a name."""
    if preset == "large":
        return
    minutes = max(round((_LEAST_SECONDS + _SECONDS_FOR_A_FACT * len(data.facts)) / 60), 1)
    duration = "a minute" if minutes == 1 else f"{minutes} minutes"
    unused = [kind for kind in data.entities.attributes.kinds if kind != "types" and preset == "instant"]
    gain = f"would use its {' and '.join(unused)} too" if unused else "may find more"
    command = "kgpath.train(data)"
    if is_typed:
        command = " ".join(["kgpath train --data", shlex.quote(data.name), *flags(data.read_with)])
    notice(f"This is {argument('config', preset)}. A longer training {gain}, and takes about {duration}: {command}")
