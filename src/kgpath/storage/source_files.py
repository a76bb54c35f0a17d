"""Noticing that the files which a run was trained on have changed, and answering from what they hold now.

A run may come from anywhere, so its paths are not trusted: only the regular, local files that it lists are opened,
and nothing of them is used or shown unless they still hold the run's graph.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgpath.io.load import NAMED, load_with_report
from kgpath.io.reading import Reading
from kgpath.storage.folder import MANIFEST
from kgpath.storage.stored_run import SIDE_FILES, StoredRun
from kgpath.support.arguments import argument
from kgpath.support.cache import checksum
from kgpath.support.errors import InputError
from kgpath.support.files import Stamp, stamp
from kgpath.support.messages import are_collected, collected_notices, notice

if TYPE_CHECKING:
    from kgpath.io.following import Followed

_MOST_BYTES_REREAD = 64 << 20
"""About two million facts as text, which add some seconds to a command."""

_READING_OPTIONS = ("columns", "skip_bad_rows", "encoding", "separator", "sql", "read_as")
"""`sparql` is not among them: a run never makes kgpath ask an endpoint."""


class SourceFiles:
    """Those of one run. While they stay as they are, a question costs one `stat` of each. Threads may share it."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        # Windows signs in to whatever machine a network path names.
        self._files = [file for file in map(Path, run.manifest.data.files) if not file.drive.startswith("\\\\")]
        self._lock = threading.Lock()
        self._stamps: list[Stamp] | None = None
        self._current = run
        self._news = ""
        self._is_told = False

    def current(self) -> StoredRun:
        """The run on its files as they are now, which is the run itself unless their facts have changed.

        A change is said once. A server says it for every request, since each may have another reader.
        """
        stamps = [stamp(file) for file in self._files]
        with self._lock:
            if stamps != self._stamps:
                self._current, self._news = self._look()
                self._stamps = stamps
                self._is_told = False
            if self._news and (are_collected() or not self._is_told):
                notice(self._news)
                self._is_told = self._is_told or not are_collected()
            return self._current

    def _look(self) -> tuple[StoredRun, str]:
        """The run to ask, and what to tell the user."""
        run = self._run
        changed = [file for file in self._files if self._has_changed(file)]
        if not changed:
            return run, ""
        news = f"{changed[0]} has changed since the run was trained."
        with suppress(InputError), collected_notices():
            followed = self._followed(changed)
            if followed:
                # New entities have no text, so only merged ones can need encoding.
                moved = run.working_on(followed.data, is_encoded="pairs" not in followed.also)
                return moved, _told(news, run, followed)
        remedy = f"Train again, or give it as {argument(self._option_for(changed[0]))}."
        return run, f"{news} The answers are of the graph as it was. {remedy}"

    def _option_for(self, file: Path) -> str:
        """The argument of `Run.on` that takes one of the files."""
        options = self._run.manifest.data.read_with
        if file in map(self._located, options.get("merge", ())):
            return "merge"
        return "constraints" if file == self._located(options.get("constraints")) else "graph"

    def _has_changed(self, file: Path) -> bool:
        """A file that is gone has not. In a run without checksums, one that is newer than the run may have."""
        # The system's own pseudo-files have no size, and reading one may never end.
        if not stamp(file) or not file.stat().st_size:
            return False
        recorded = self._run.data.checksums.get(str(file))
        with suppress(OSError):
            if recorded is None:
                return file.stat().st_mtime > (self._run.folder.path / MANIFEST).stat().st_mtime
            return checksum(file) != recorded
        return False

    def _followed(self, changed: list[Path]) -> "Followed | None":
        """The run's data with the files' changes, if they can be read at little cost."""
        from kgpath.io.following import following, with_constraints_of
        from kgpath.io.merging.graphs import decided_in, merged_dataset
        from kgpath.io.pairs import read_pairs

        origin = self._run.manifest.data
        sizes = {file: file.stat().st_size for file in self._files if stamp(file)}
        sides = {option: self._located(origin.read_with.get(option)) for option in SIDE_FILES}
        pair_files = [self._located(typed) for typed in origin.read_with.get("merge", ())]
        graph_files = [file for file in self._files if file not in (*sides.values(), *pair_files)]
        if "sparql" in origin.read_with or origin.name.lower() in NAMED:
            return None
        if "sql" in origin.read_with and not self._run.trusted:  # a query is code
            return None
        if not graph_files or not all(map(sizes.get, graph_files)):
            return None
        if self._run.data.is_large or sum(sizes.values()) > _MOST_BYTES_REREAD:
            return None
        graph = self._located(origin.name) or Path(os.path.commonpath(graph_files))
        options: dict[str, Any] = {key: origin.read_with[key] for key in _READING_OPTIONS if key in origin.read_with}
        readable_sides = {option: file for option, file in sides.items() if file and sizes.get(file)}
        options["negatives"] = readable_sides.get("negatives")
        # The pairs may go by display names.
        has_names = "names" not in origin.read_with or "names" in readable_sides
        has_pair_files = bool(pair_files) and has_names and all(file in sizes for file in pair_files)
        has_other_pairs = not set(pair_files).isdisjoint(changed)
        if has_other_pairs and not has_pair_files:
            return None
        if "node_" in str(options.get("columns")) or has_pair_files:
            options["names"] = readable_sides.get("names")  # some of the columns may be its own
        current, _ = load_with_report(graph, split_seed=origin.split_seed, permitted=self._files, **options)

        data = self._run.data
        reading = Reading(encoding=options.get("encoding"), separator=options.get("separator"), permitted=self._files)
        if has_pair_files:
            pairs = read_pairs(pair_files, current, reading, with_unknown=True, must_match=has_other_pairs)
            current = merged_dataset(current, pairs, reading.report)
        elif pair_files:
            current = merged_dataset(current, decided_in(data, current, "the run's pairs"), reading.report)
        followed = following(data, current, self._run.admits, self._run.manifest.relations)
        if "constraints" in readable_sides:
            return with_constraints_of(readable_sides["constraints"], followed, reading)
        return followed

    def _located(self, typed: str | None) -> Path | None:
        """The listed file that a path meant when it was typed, perhaps in another working folder."""
        parts = tuple(part for part in Path(typed or "").parts if part not in ("..", "~"))
        found = [file for file in self._files if parts and file.parts[-len(parts) :] == parts]
        return min(found, key=lambda file: len(file.parts), default=None)


def _told(news: str, run: StoredRun, followed: "Followed") -> str:
    """The `news` of a changed file, and what the answers make of it."""
    if followed.data is run.data:
        # Without checksums, only its time is known to have changed.
        return f"{news} Its facts are the same. Train again to use any other change." if run.data.checksums else ""
    purpose = "learn from them" if run.serves_new_relations else "learn from them, or to use a new relation"
    also = f" They follow its {' and '.join(followed.also)} too." if followed.also else ""
    return (
        f"{news} The answers use its facts as they are now: {followed.added:,} added and {followed.removed:,} removed."
        f"{also} Train again to {purpose}."
    )
