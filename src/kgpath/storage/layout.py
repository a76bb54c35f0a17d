"""Which files and folders are a run's.

run.json                      the manifest: format, settings, members, versions, checksums
metrics.json
updates.json                  what each update changed
data/facts.safetensors, data/entities.parquet, data/relations.parquet
data/sources.json                                      the checksums of the files that the data was read from
data/merged.parquet, data/apart.parquet                the names that were merged away, and the rejected pairs
data/constraints.json                                  those that were declared
data/left_out.parquet                                  the facts that were given and are not in the graph
data/edits.parquet, data/pairs.parquet, data/former.parquet, data/dates.parquet        the `Ledger` of an updated run
data/attributes.safetensors                            the numbers and the vectors of entities, if they have any
data/strings.parquet                                   their other attributes, such as a country
embeddings/MODEL.safetensors
policies/NAME.safetensors, policies/NAME.parquet       weights and training history
predictors/NAME.safetensors                            what a member learned for all relations
relations/ID.safetensors                               paths, classifiers and the relation's own weights, unless thin
"""

import glob
import re
from contextlib import suppress
from pathlib import Path

from kgpath.embeddings.settings import MODEL_NAMES

MANIFEST = "run.json"
JOURNAL = "journal.json"
REPLACED = ".replaced"
"""Marks a run that `overwrite` has set aside, and so tells it from a user's folder of the same name."""

_OWN_FILE = re.compile(
    r"(run|metrics|updates|journal)\.json|report\.html|data/((facts|attributes)\.safetensors|(entities|relations)\.parquet)"
    r"|data/((sources|constraints)\.json|(left_out|strings|merged|apart|edits|pairs|former|dates)\.parquet)"
    r"|(policies|relations)/(\d+|all)\.(safetensors|parquet)"
    rf"|embeddings/({'|'.join(MODEL_NAMES)})\.safetensors"
    r"|(predictors|checkpoints)/\w+\.safetensors"
    r"|(\w+/)?\.[0-9a-f]{32}\.tmp|\.replaced"
)
_OWN_FOLDERS = ("data", "policies", "relations", "embeddings", "predictors", "checkpoints")
_FILE_BROWSERS = re.compile(r"\.DS_Store|\._.*|desktop\.ini|Thumbs\.db|\.directory", re.IGNORECASE)


def sort_files(path: Path) -> tuple[list[str], list[str]]:
    """The files under `path` that are named as a run's are, and the user's files, links and folders."""
    of_run = []
    foreign = []
    for entry in sorted(path.rglob("*")):
        name = entry.relative_to(path).as_posix()
        if entry.is_symlink() or (entry.is_dir() and name not in _OWN_FOLDERS):
            foreign.append(name)
        elif is_own_file(name):
            of_run.append(name)
        elif not entry.is_dir() and not _FILE_BROWSERS.fullmatch(entry.name):
            foreign.append(name)
    return of_run, foreign


def set_aside(path: Path) -> list[Path]:
    """Earlier runs at `path`, which are left beside it if a process is killed while it replaces them."""
    return sorted(mark.parent for mark in path.parent.glob(f"{glob.escape(path.name)}.replaced*/{REPLACED}"))


def finish_swap(path: Path) -> None:
    """Give a whole run its place, if the one before has made way for it. The writer may have been killed just then."""
    path = path.resolve()
    partial = Path(f"{path}.partial")
    if not path.exists() and (partial / MANIFEST).is_file() and set_aside(path):
        with suppress(OSError):  # another process was first, or this one may not write
            partial.rename(path)


def is_run(path: Path) -> bool:
    """Whether the path is meant as a run, if perhaps an unfinished one."""
    return any((path / name).is_file() for name in (MANIFEST, JOURNAL)) or Path(f"{path}.partial").is_dir()


def is_own_file(name: str) -> bool:
    """Whether kgpath gives that name to a file of a run."""
    return bool(_OWN_FILE.fullmatch(name))
