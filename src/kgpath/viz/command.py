"""The command line that trains a run again."""

import json
import shlex
from functools import reduce
from operator import getitem
from typing import Any

import yaml

from kgpath.runs.folder import RunFolder
from kgpath.runs.run import Run

_OPTIONS = ("agent", "reward", "seed", "device")


def training_command(run: Run) -> str:
    """`kgpath train` with the data, the relations and each setting that the user chose, quoted for a shell."""
    manifest = RunFolder.open(run.path)[1]
    words = ["kgpath", "train", "--data", manifest["data"]["name"]]
    for relation in ["all"] if manifest["all_relations"] else run.relations:
        words += ["--relation", relation]
    for key in sorted(manifest["chosen_settings"], key=lambda key: key not in _OPTIONS):
        value = reduce(getitem, key.split("."), manifest["settings"])
        words += [f"--{key}", str(value)] if key in _OPTIONS else ["--set", f"{key}={_as_yaml(value)}"]
    return shlex.join(words)


def _as_yaml(value: Any) -> str:
    """On one line. YAML would read JSON's `1e-05` as text, so JSON serves only for what has no plain form."""
    plain = yaml.safe_dump(value, default_flow_style=True).removesuffix("...\n").strip()
    return json.dumps(value) if "\n" in plain else plain
