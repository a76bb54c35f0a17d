"""Reading a run's source again for an update, as it was read before. What cannot be read is taken from the run.

A run may come from anywhere. Unless it is trusted, no query of its is run and no endpoint asked, but for those that
this user has typed, and of a folder only the files that it lists are read.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import Facts
from kgpath.graph.ledger import PairEdit
from kgpath.graph.steering import UNSTEERED
from kgpath.io.addresses import is_address
from kgpath.io.left_out import joined
from kgpath.io.load import NAMED, SideTables, load_with_report
from kgpath.io.own_queries import are_own, note_as_own
from kgpath.io.reading import Reading, UnlistedError
from kgpath.io.transfer import in_terms_of, read_alike
from kgpath.io.updating.edits import unedited
from kgpath.io.updating.pairs import read_pair_edits
from kgpath.numerics.arrays import no_rows
from kgpath.storage.origin import READING_OPTIONS, ListedFiles, has_content, is_local
from kgpath.storage.stored_run import StoredRun
from kgpath.support.arguments import argument
from kgpath.support.cache import checksum
from kgpath.support.errors import InputError, quoted
from kgpath.support.files import stamp
from kgpath.support.messages import notice


class Reread(NamedTuple):
    """A run's source as it is now.

    Attributes:
        data: Its facts and descriptions. If it was read, nothing in it is merged or left out yet.
        is_read: False if it is the run's own copy.
        pairs: Those of its merge files, or None if the run's must stand in.
        constraints: Its file of constraints, or None likewise.
        reading: How any further file is read. Its `inputs` have the merge files.
        merge: The tables of pairs that were given, but for those that were read as its own.
    """

    data: Dataset
    is_read: bool
    pairs: list[PairEdit] | None
    constraints: Path | str | None
    reading: Reading
    merge: list[Any]


class Rereader:
    """Reads `data`, or else the run's own source. The `given` options of `load` take the place of the run's."""

    def __init__(self, run: StoredRun, data: Any, given: Mapping[str, Any], merge: Sequence[Any]) -> None:
        self._run = run
        self._origin = run.manifest.data
        self._listed = ListedFiles(self._origin)
        self._data = data
        self._given = dict(given)
        self._merge = list(merge)

    def read(self, *, even_if_unchanged: bool = False) -> Reread:
        """The source, with any further files that the run was read with."""
        graph = self._graph()
        is_asked_for = even_if_unchanged or self._merge or self._given.keys() - {"constraints"}
        is_read = graph is not None and bool(is_asked_for or not self._is_unchanged(graph))
        data = self._loaded(graph) if is_read else self._own_copy(is_missed=graph is None)
        data = data.as_of_today()
        reading = Reading().with_options(
            encoding=data.read_with.get("encoding"), separator=data.read_with.get("separator")
        )
        pairs = None
        merge = self._merge
        if is_read and "merge" in self._origin.read_with:
            files = []
            for listed, typed in zip(self._listed.pairs, self._origin.read_with["merge"], strict=True):
                given = next((table for table in merge if _is_same_file(table, listed, typed)), None)
                if given is None:
                    files.append(self._found(listed, typed))
                    continue
                files.append(Path(given).expanduser().resolve())
                merge = [table for table in merge if table is not given]
                if files[-1] != listed:
                    data = _with_moved_pairs(data, listed, typed, str(given))
            if all(files):
                pairs = read_pair_edits(files, data, reading, "source", must_match=False)
            else:
                merge = self._merge
        constraints = self._given.get("constraints") or self._side("constraints")
        if "constraints" in self._given:
            data = replace(data, read_with=data.read_with | {"constraints": str(constraints)})
        return Reread(data, is_read, pairs, constraints, reading, merge)

    def _graph(self) -> Any:
        """What to give `load`, or None if the source was no file, or is gone."""
        name = self._origin.name
        if self._data is not None:
            return self._data
        if "sparql" in self._origin.read_with or name.lower() in NAMED:
            return name
        if self._origin.files and not self._listed.of_graph:
            return None
        return self._found(self._listed.graph, name, may_be_folder=True)

    def _is_unchanged(self, graph: Any) -> bool:
        """Whether that is sure without reading. A folder may have gained a file, and an endpoint anything."""
        is_fixed = graph in self._listed.all if isinstance(graph, Path) else str(graph).lower() in NAMED
        if (
            self._data is not None
            or not is_fixed
            or any(stamp(file) and not has_content(file) for file in self._listed.all)
        ):
            return False
        lists_all = bool(self._origin.files) or self._origin.read_with.keys().isdisjoint(self._listed.sides)
        return lists_all and not self._changed_files()

    def _changed_files(self) -> list[Path]:
        recorded = self._run.trained_on.checksums
        return [file for file in self._listed.all if has_content(file) and checksum(file) != recorded.get(str(file))]

    def _side(self, option: str) -> Path | None:
        typed = self._origin.read_with.get(option)
        return self._found(self._listed.sides[option], typed) if typed else None

    def _found(self, listed: Path | None, typed: str, may_be_folder: bool = False) -> Path | None:
        """The `listed` path. A run of an earlier release lists none, so there the `typed` one counts."""
        path = listed if self._origin.files else Path(typed).expanduser()
        if path is None or not is_local(path):
            return None
        if stamp(path) and not has_content(path):
            raise InputError(f"{path} is empty. Restore it, or give the run's source as {argument('data')}.")
        if stamp(path) or (may_be_folder and path.is_dir()):
            return path
        if listed and not may_be_folder:
            notice(f"{path} is not there, so the run keeps what it read from it.")
        return None

    def _own_copy(self, is_missed: bool) -> Dataset:
        """The source as it was last read, but merged, and without the relations that were left out."""
        place = self._listed.graph or self._origin.name
        if stray := self._given.keys() - {"constraints"}:
            raise InputError(
                f"{argument(min(stray))} is for reading the run's source, {place}, which is not there. "
                f"Give it as {argument('data')}."
            )
        if is_missed:
            notice(
                f"The run's source, {place}, is no file that can be read here, so its facts are taken to be as they "
                f"were. If it has changed, give it as {argument('data')}."
            )
        for file in self._changed_files():
            if file != self._listed.sides["constraints"]:
                notice(f"{file} has changed, but is read only with the graph. Give that as {argument('data')}.")
        data = unedited(replace(self._run.trained_on, steering=UNSTEERED, files=tuple(self._origin.files)))
        entities, relations = (replace(names, apart=no_rows(2)) for names in (data.entities, data.relations))
        return replace(data, entities=entities, relations=relations)

    def _loaded(self, graph: Any) -> Dataset:
        given = {key: value for key, value in self._given.items() if key not in ("leave_out", "constraints")}
        if self._run.trained_on.is_split_by_time:
            given["like"] = self._run.trained_on
        if isinstance(graph, Dataset):
            return self._completed(load_with_report(graph, **given)[0], {*self._given, *graph.read_with})
        stored = self._origin.read_with
        options = {key: stored[key] for key in READING_OPTIONS if key in stored}
        if "sparql" in stored and is_address(graph):
            options["sparql"] = stored["sparql"]
        if self._data is not None and not given.keys().isdisjoint(("columns", "sql", "sparql")):
            options = {key: value for key, value in options.items() if key not in ("columns", "sql")}
        self._require_trust(graph, {key: value for key, value in options.items() if key not in given})
        sides = {option: self._side(option) for option in SideTables._fields if option not in given}
        layout: dict[str, Any] = {
            key: options.pop(key) for key in ("sql", "columns") if key in options and key not in given
        }
        options |= sides | given | {"split_seed": self._origin.split_seed}

        if self._data is None:
            data = replace(self._own_source(graph, layout | options), name=self._origin.name)
        else:
            alike = read_alike(graph, layout, options, argument("columns")) if layout else None
            data = alike or load_with_report(graph, **options)[0]
        note_as_own(data.name, given)
        return self._completed(data, self._given)

    def _own_source(self, graph: Any, options: dict[str, Any]) -> Dataset:
        permitted = None
        if self._origin.files and not self._run.trusted:
            given = [value for value in self._given.values() if isinstance(value, str | Path)]
            permitted = [*self._listed.all, *(Path(file).expanduser().resolve() for file in given)]
        try:
            return load_with_report(graph, permitted=permitted, **options)[0]
        except UnlistedError as error:
            raise InputError(
                f"{error} The run does not list it. Give {argument('data', str(graph))}, "
                f"or add {argument('trust', True)}."
            ) from None

    def _require_trust(self, graph: Any, inherited: dict[str, Any]) -> None:
        """A query is code, and an address may be anything that this machine can reach."""
        if self._run.trusted or are_own(self._origin.name, self._origin.read_with):
            return
        remedy = f"If that is as it should be, add {argument('trust', True)}. Or give"
        if "sparql" in self._origin.read_with and self._data is None:
            raise InputError(
                f"To read its source, the run would ask {quoted([graph])}. {remedy} {argument('data')} and "
                f"{argument('sparql')} yourself."
            )
        for language in ("sql", "sparql"):
            if isinstance(inherited.get(language), str):
                raise InputError(
                    f"To read its source, the run would run its query, {quoted([inherited[language]])}. "
                    f"{remedy} {argument(language)} yourself."
                )

    def _completed(self, data: Dataset, given: Collection[str]) -> Dataset:
        """With the run's record of the files that were not `given`, and its false facts unless read again."""
        old = self._run.trained_on
        stored = self._origin.read_with
        if "negatives" in stored and "negatives" not in data.read_with:
            false = in_terms_of(unedited(old).parts["refuted"], old, data)
            parts = {name: facts.without_true(false) for name, facts in data.parts.items()}
            data = data.with_parts(parts | {"refuted": Facts.joined(data.parts["refuted"], false).distinct()})
            if old.left_out is not None:
                data = replace(data, left_out=joined(data.left_out, old.left_out.filter(old.left_out["refuted"])))
        kept = [option for option in self._listed.sides if option not in given]
        further = {str(file) for file in (*map(self._listed.sides.get, kept), *self._listed.pairs) if file}
        checksums = {file: old.checksums[file] for file in further if file in old.checksums} | data.checksums
        read_with = data.read_with | {option: stored[option] for option in kept if option in stored}
        for option in stored.keys() & {"merge", "leave_out"}:
            read_with[option] = list(dict.fromkeys([*stored[option], *data.read_with.get(option, ())]))
        return replace(data, read_with=read_with, files=tuple(sorted({*data.files, *further})), checksums=checksums)


def _is_same_file(given: Any, listed: Path | None, typed: str) -> bool:
    """Whether a given table is one of the run's merge files: typed alike, in its place, or moved from there."""
    if not isinstance(given, str | Path):
        return False
    path = Path(given).expanduser().resolve()
    has_moved = listed is not None and path.name == listed.name and not stamp(listed)
    return Path(given) == Path(typed) or path == listed or has_moved


def _with_moved_pairs(data: Dataset, listed: Path | None, typed: str, given: str) -> Dataset:
    """With the `given` merge file on record in the place of one that it had."""
    names = [given if name == typed else name for name in data.read_with["merge"]]
    return replace(
        data,
        read_with=data.read_with | {"merge": names},
        files=tuple(file for file in data.files if file != str(listed)),
        checksums={file: digest for file, digest in data.checksums.items() if file != str(listed)},
    )
