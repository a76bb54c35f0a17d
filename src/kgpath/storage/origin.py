"""Finding again the files that a run's data was read from."""

import os
from pathlib import Path

from kgpath.io.load import SideTables
from kgpath.storage.manifest import DataOrigin
from kgpath.support.files import stamp

SIDE_FILES = (*SideTables._fields, "constraints")
"""The options of `load` that name one further file. `merge` names several."""

READING_OPTIONS = ("columns", "skip_bad_rows", "encoding", "separator", "sql", "read_as")
"""Those that say how any of the files is read."""


class ListedFiles:
    """Those of a run's manifest, each in its role. They need not exist.

    Attributes:
        sides: The file of each of the `SIDE_FILES`, or None.
        pairs: Likewise for each table of `merge`.
        of_graph: The others, which hold the facts.
    """

    def __init__(self, origin: DataOrigin) -> None:
        self._name = origin.name
        self.all = [file for file in map(Path, origin.files) if is_local(file)]
        self.sides = {option: self._located(origin.read_with.get(option)) for option in SIDE_FILES}
        self.pairs = [self._located(typed) for typed in origin.read_with.get("merge", ())]
        self.of_graph = [file for file in self.all if file not in (*self.sides.values(), *self.pairs)]

    @property
    def graph(self) -> Path | None:
        """The file or the folder that was given as the data."""
        if not self.of_graph:
            return None
        common = Path(os.path.commonpath(self.of_graph))
        parts = _typed_parts(self._name)
        folders = [folder for folder in (common, *common.parents) if parts and folder.parts[-len(parts) :] == parts]
        return self._located(self._name) or next(iter(folders), common)

    def _located(self, typed: str | None) -> Path | None:
        """The listed file that a path meant when it was typed, perhaps in another working folder."""
        parts = _typed_parts(typed or "")
        found = [file for file in self.all if parts and file.parts[-len(parts) :] == parts]
        return min(found, key=lambda file: len(file.parts), default=None)


def is_local(path: Path) -> bool:
    """Windows signs in to whatever machine a network path names, as soon as the path is looked at."""
    return not path.drive.startswith("\\\\")


def has_content(path: Path) -> bool:
    """Whether it is a regular file, and not empty. The system's pseudo-files have no size, and may never end."""
    return any(stamp(path)[:1])


def _typed_parts(typed: str) -> tuple[str, ...]:
    return tuple(part for part in Path(typed).parts if part not in ("..", "~"))
