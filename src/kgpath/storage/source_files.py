"""Noticing that the files which a run was trained on have changed, and answering from what they hold now.

A run may come from anywhere, so its paths are not trusted: only the regular, local files that it lists are opened,
and nothing of them is used or shown unless they still hold the run's graph.
"""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgpath.graph.ledger import Edit, rows_of
from kgpath.io.load import NAMED, load_with_report
from kgpath.io.own_queries import are_own
from kgpath.io.reading import Reading
from kgpath.storage.layout import MANIFEST
from kgpath.storage.origin import READING_OPTIONS, ListedFiles, has_content
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.cache import checksum
from kgpath.support.errors import InputError
from kgpath.support.files import Stamp, stamp
from kgpath.support.messages import are_collected, collected_notices, notice

if TYPE_CHECKING:
    from kgpath.io.following import Followed

_MOST_BYTES_REREAD = 64 << 20
"""About two million facts as text, which add some seconds to a command."""


class SourceFiles:
    """Those of one run. While they stay as they are, a question costs one `stat` of each. Threads may share it."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._listed = ListedFiles(run.manifest.data)
        self._files = self._listed.all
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
        remedy = f"{_remedy(run)}, or give it as {argument(self._option_for(changed[0]))}."
        return run, f"{news} The answers are of the graph as it was. {remedy}"

    def _option_for(self, file: Path) -> str:
        """The argument of `Run.on` that takes one of the files."""
        if file in self._listed.pairs:
            return "merge"
        return "constraints" if file == self._listed.sides["constraints"] else "graph"

    def _has_changed(self, file: Path) -> bool:
        """A file that is gone has not. In a run without checksums, one that is newer than the run may have."""
        if not has_content(file):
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
        from kgpath.io.updating.edits import edited, with_names_for
        from kgpath.io.updating.pairs import merged_by, pairs_of, read_pair_edits

        origin = self._run.manifest.data
        sizes = {file: file.stat().st_size for file in self._files if stamp(file)}
        sides = self._listed.sides
        pair_files = self._listed.pairs
        graph_files = self._listed.of_graph
        if "sparql" in origin.read_with or origin.name.lower() in NAMED:
            return None
        if not (self._run.trusted or are_own(origin.name, origin.read_with)):  # a query is code
            return None
        if not graph_files or not all(map(sizes.get, graph_files)):
            return None
        if self._run.data.is_large or sum(sizes.values()) > _MOST_BYTES_REREAD:
            return None
        options: dict[str, Any] = {key: origin.read_with[key] for key in READING_OPTIONS if key in origin.read_with}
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
        current, _ = load_with_report(
            self._listed.graph, split_seed=origin.split_seed, like=self._run.data, permitted=self._files, **options
        )

        data = self._run.data
        reading = Reading(encoding=options.get("encoding"), separator=options.get("separator"), permitted=self._files)
        pairs = pairs_of(data)
        if has_pair_files:
            later = [pair for pair in pairs if pair.by != "source"]
            pairs = read_pair_edits(pair_files, current, reading, "source", must_match=has_other_pairs) + later
        # What updates have added to the files, or taken from them, still holds.
        edits = rows_of(Edit, data.ledger.edits)
        current = edited(merged_by(with_names_for(current, edits), pairs), edits, data)
        followed = following(data, current, self._run.admits, self._run.manifest.relations)
        if "constraints" in readable_sides:
            return with_constraints_of(readable_sides["constraints"], followed, reading)
        return followed


def _remedy(run: StoredRun) -> str:
    return "Train again" if run.data.protocol == "tasks" else "Run `kgpath update`"


def _told(news: str, run: StoredRun, followed: "Followed") -> str:
    """The `news` of a changed file, and what the answers make of it."""
    if followed.data is run.data:
        # Without checksums, only its time is known to have changed.
        return f"{news} Its facts are the same. {_remedy(run)} to use any other change." if run.data.checksums else ""
    purpose = "learn from them" if run.serves_new_relations else "learn from them, or to use a new relation"
    also = f" They follow its {' and '.join(followed.also)} too." if followed.also else ""
    return (
        f"{news} The answers use its facts as they are now: {followed.added:,} added and {followed.removed:,} removed."
        f"{also} {_remedy(run)} to {purpose}."
    )
