"""The command line that trains a run again."""

import shlex
from functools import reduce
from operator import getitem

from kgpath.runs.config import assignments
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
        words += [f"--{key}", str(value)] if key in _OPTIONS else assignments({key: value})
    return shlex.join(words)
