"""The command line that trains a run again."""

import shlex

from kgpath.api.run import Run, stored_run
from kgpath.config.resolution import assignments, setting

_OPTIONS = ("agent", "reward", "seed", "device")


def training_command(run: Run) -> str:
    """`kgpath train` with the data, the relations and each setting that the user chose, quoted for a shell."""
    manifest = stored_run(run).manifest
    words = ["kgpath", "train", "--data", manifest.data.name]
    for option, value in manifest.data.read_with.items():
        flag = f"--{option.replace('_', '-')}"
        if value is True:
            words.append(flag)
            continue
        for item in value if isinstance(value, list) else [value]:
            words += [flag, item]
    if run.forecasts and "--forecast" not in words:
        words.append("--forecast")
    for relation in ["all"] if manifest.all_relations else run.relations:
        words += ["--relation", relation]
    for key in sorted(manifest.chosen_settings, key=lambda key: key not in _OPTIONS):
        value = setting(manifest.settings, key)
        words += [f"--{key}", str(value)] if key in _OPTIONS else assignments({key: value})
    return shlex.join(words)
