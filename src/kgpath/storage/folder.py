"""Reading and writing a run's files. None is a pickle, and each is checked against the manifest before it is read."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from kgpath.embeddings.embedding import Embedding
from kgpath.graph.attributes import NO_ATTRIBUTES, Attributes
from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.dataset import Dataset
from kgpath.graph.facts import parts_from_rows
from kgpath.graph.ledger import Ledger
from kgpath.graph.names import Names
from kgpath.graph.strings import NO_STRINGS
from kgpath.graph.timeline import Dating
from kgpath.storage.layout import MANIFEST, finish_swap, is_own_file, is_run, set_aside
from kgpath.storage.manifest import Manifest
from kgpath.storage.migrations import migrated_facts, migrated_manifest
from kgpath.storage.pair_tables import PAIR_TABLES, pair_tables, with_pairs
from kgpath.storage.relation_model import RelationModel
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import atomic, readable, sha256, write_bytes, writing
from kgpath.support.stored import FORMAT, Arrays, check_format, map_arrays, read_arrays, write_arrays

FACTS = "data/facts.safetensors"
_ATTRIBUTES = "data/attributes.safetensors"
_STRINGS = "data/strings.parquet"
_SOURCES = "data/sources.json"
_CONSTRAINTS = "data/constraints.json"
_LEFT_OUT = "data/left_out.parquet"
_LEDGER = {table.name: f"data/{table.name}.parquet" for table in fields(Ledger)}
_UPDATES = "updates.json"

LARGE_BYTES = 16_000_000
"""A larger file is checked when it is read, and not whenever its run is opened. A round number, not tuned."""


class RunFolder:
    """Reads and writes the files under `path`.

    Attributes:
        checksums: The SHA-256 of each file that was written whole, by its name under `path`.
    """

    def __init__(self, path: Path, checksums: dict[str, str]) -> None:
        self.path = path
        self.checksums = checksums
        self._opened: bytes | None = None  # the manifest of a finished run
        self._held: tempfile.TemporaryDirectory | None = None

    @classmethod
    def open(cls, path: Path) -> tuple["RunFolder", Manifest]:
        """A finished run's folder and its manifest, migrated to today's format."""
        file = path / MANIFEST
        if not file.is_file():
            finish_swap(path)
        if not file.is_file():
            raise _no_manifest(path)
        try:
            with readable(file):
                content = file.read_bytes()
            manifest = json.loads(content)
            check_format(manifest["format"], file)
            if manifest.pop("checksum") != _checksum(manifest):
                raise damaged(file)
            folder = cls(path.resolve(), dict(manifest.pop("files")))
            folder._opened = content
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(file) from error
        for name in folder.checksums:
            if not folder.is_bulky(name):
                folder.checked(name)
        manifest = migrated_manifest(manifest, lambda: map_arrays(path / FACTS)[1])
        try:
            return folder, Manifest.model_validate(manifest)
        except ValidationError:
            raise too_new(path, manifest.get("versions", {})) from None

    @property
    def is_replaced(self) -> bool:
        """Whether another run has taken the place of the one that was opened."""
        try:
            return self._opened is not None and (self.path / MANIFEST).read_bytes() != self._opened
        except OSError:
            return bool(set_aside(self.path))

    def hold(self) -> None:
        """Keep the files for as long as this lives, whatever becomes of the folder. They are linked, or else copied."""
        if self._held:
            return
        held = tempfile.TemporaryDirectory(prefix="kgpath-")
        for name in filter(is_own_file, self.checksums):
            kept = Path(held.name, name)
            with writing(kept), suppress(FileNotFoundError):  # which is reported when it is read
                kept.parent.mkdir(exist_ok=True)
                try:
                    os.link(self.path / name, kept)
                except OSError:
                    shutil.copyfile(self.path / name, kept)
        if self.is_replaced:
            raise self._replaced()
        self._held = held

    def intact(self, name: str) -> bool:
        """Whether the file is as it was written. A name that leads out of the folder never is."""
        path = self._place(name)
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        try:
            with readable(path):
                return inside and name in self.checksums and path.is_file() and sha256(path) == self.checksums[name]
        except OSError:
            return False

    def is_bulky(self, name: str) -> bool:
        """Such a file is checked only when it is read."""
        return is_own_file(name) and (self.path / name).is_file() and (self.path / name).stat().st_size > LARGE_BYTES

    def checked(self, name: str) -> Path:
        """The path of a file that is `intact`. Any other is refused."""
        if not self.intact(name):
            raise self._replaced() if self.is_replaced and not self._held else damaged(self.path / name)
        return self._place(name)

    def read_files(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: self.checked(name).read_bytes() for name in names}

    def read_whole(self) -> dict[str, bytes]:
        """Every file of a finished run."""
        return self.read_files(self.checksums) | {MANIFEST: self._opened or (self.path / MANIFEST).read_bytes()}

    def write_files(self, files: dict[str, bytes]) -> None:
        """Take in what `read_files` gave elsewhere."""
        for name, content in files.items():
            if not is_own_file(name):
                raise ValueError(f"{name!r} is not the name of a run's file")
            write_bytes(self.path / name, content)
            self._written(name)

    def copy_files(self, other: "RunFolder", names: Iterable[str]) -> None:
        """Take in some files of another run, each of which is checked."""
        for name in names:
            with atomic(self.path / name) as scratch:
                shutil.copyfile(other.checked(name), scratch)
            self.checksums[name] = other.checksums[name]

    def write_manifest(self, manifest: Manifest) -> None:
        content = {"format": FORMAT, **manifest.model_dump(mode="json"), "files": dict(sorted(self.checksums.items()))}
        write_json(self.path / MANIFEST, content | {"checksum": _checksum(content)})

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        self._write_json("metrics.json", metrics)

    def read_metrics(self) -> dict[str, Any]:
        return self._read_json("metrics.json")

    def write_updates(self, updates: list[dict[str, Any]]) -> None:
        self._write_json(_UPDATES, {"updates": updates})

    def read_updates(self) -> list[dict[str, Any]]:
        """What each update changed, the latest last."""
        return self._read_json(_UPDATES)["updates"] if _UPDATES in self.checksums else []

    def write_data(self, data: Dataset) -> None:
        self.write_arrays(
            FACTS,
            {name: facts.to_rows() for name, facts in data.parts.items()},
            name=data.name,
            read_with=data.read_with,
            protocol=data.protocol,
            seed=data.seed,
            cut_validation=data.cut_validation,
            is_large=data.is_large,
            **({"dating": data.dating.to_json()} if data.dating else {}),
        )
        for file, names in (("entities", data.entities), ("relations", data.relations)):
            columns = {"key": names.keys, "label": names.labels, "type": names.types, "text": names.attributes.texts}
            table = {name: pa.array(values, pa.string()) for name, values in columns.items() if values is not None}
            self._write_table(f"data/{file}.parquet", pa.table(table))
        if data.left_out is not None:
            self._write_table(_LEFT_OUT, data.left_out)
        for name, table in pair_tables(data).items():
            self._write_table(f"data/{name}.parquet", table)
        for name, file in _LEDGER.items():
            if len(getattr(data.ledger, name)):
                self._write_table(file, getattr(data.ledger, name))
        if data.constraints:
            self._write_json(_CONSTRAINTS, {"constraints": [constraint.to_json() for constraint in data.constraints]})
        if checksums := {file: data.checksums[file] for file in data.files if file in data.checksums}:
            self._write_json(_SOURCES, {"checksums": checksums})
        if data.entities.attributes.kinds:
            self._write_attributes(data.entities.attributes)
        if len(data.entities.attributes.strings):
            self._write_table(_STRINGS, data.entities.attributes.strings)

    def read_data(self) -> Dataset:
        return self.data_of(*read_arrays(self.checked(FACTS)), self._read_names("entity", "entities"))

    def data_of(self, arrays: Arrays, header: dict[str, Any], entities: Names) -> Dataset:
        """The data whose `FACTS` file has those arrays and that header. It shares their memory."""
        arrays, header = migrated_facts(arrays, header)
        if "dating" in header:
            header["dating"] = Dating.from_json(header["dating"])
        if _SOURCES in self.checksums:
            header["checksums"] = self._read_json(_SOURCES)["checksums"]
        if _LEFT_OUT in self.checksums:
            header["left_out"] = self._read_table(_LEFT_OUT)
        if _CONSTRAINTS in self.checksums:
            header["constraints"] = tuple(map(Constraint.from_json, self._read_json(_CONSTRAINTS)["constraints"]))
        tables = {name: self._read_table(file) for name, file in _LEDGER.items() if file in self.checksums}
        header["ledger"] = Ledger(**tables)
        parts = parts_from_rows(arrays)
        relations = self._read_names("relation", "relations")
        return Dataset(entities=entities, relations=relations, parts=parts, **header)

    def has_embedding(self, name: str) -> bool:
        return f"embeddings/{name}.safetensors" in self.checksums

    def write_embedding(self, embedding: Embedding) -> None:
        name = f"embeddings/{embedding.name}.safetensors"
        embedding.save(self.path / name)
        self._written(name)

    def read_embedding(self, name: str) -> Embedding:
        return Embedding.open(self.checked(f"embeddings/{name}.safetensors"))

    def write_policy(self, name: str, weights: Arrays, history: list[dict[str, float]]) -> None:
        keys = dict.fromkeys(key for row in history for key in row)
        columns = {key: [row.get(key) for row in history] for key in keys}
        self._write_table(f"policies/{name}.parquet", pa.table(columns))
        self.write_arrays(f"policies/{name}.safetensors", weights)

    def read_policy(self, name: str) -> Arrays:
        return self.read_arrays(f"policies/{name}.safetensors")

    def read_history(self, name: str) -> dict[str, list]:
        return self._read_table(f"policies/{name}.parquet").to_pydict()

    def write_model(self, model: RelationModel) -> None:
        arrays, header = model.to_stored()
        self.write_arrays(f"relations/{model.relation}.safetensors", arrays, **header)

    def read_model(self, relation: int) -> RelationModel:
        """The model of one of the run's relations. One without a file is thin."""
        file = f"relations/{relation}.safetensors"
        if file not in self.checksums:
            return RelationModel(relation, is_thin=True)
        return RelationModel.from_stored(*read_arrays(self.checked(file)))

    def read_arrays(self, file: str) -> Arrays:
        return read_arrays(self.checked(file))[0]

    def write_arrays(self, file: str, arrays: Arrays, **header: Any) -> None:
        write_arrays(self.path / file, arrays, **header)
        self._written(file)

    def read_attributes(self, texts: list[str] | None) -> Attributes:
        strings = self._read_table(_STRINGS).replace_schema_metadata() if _STRINGS in self.checksums else NO_STRINGS
        if _ATTRIBUTES not in self.checksums:
            return Attributes(strings=strings)
        arrays, header = read_arrays(self.checked(_ATTRIBUTES))
        return Attributes(
            texts=texts,
            vectors=arrays.get("vectors"),
            model=header["model"],
            numbers={name: arrays[f"numbers/{position}"] for position, name in enumerate(header["numbers"])},
            dates=frozenset(header["dates"]),
            typed=header["typed"],
            strings=strings,
        )

    def _write_attributes(self, attributes: Attributes) -> None:
        """All but the texts, which are stored with the names."""
        arrays = {f"numbers/{position}": values for position, values in enumerate(attributes.numbers.values())}
        if attributes.vectors is not None:
            arrays["vectors"] = attributes.vectors
        self.write_arrays(
            _ATTRIBUTES,
            arrays,
            model=attributes.model,
            numbers=list(attributes.numbers),
            dates=sorted(attributes.dates),
            typed=attributes.typed,
        )

    def _read_names(self, kind: str, file: str) -> Names:
        columns = self._read_table(f"data/{file}.parquet").to_pydict()
        attributes = self.read_attributes(columns.get("text")) if kind == "entity" else NO_ATTRIBUTES
        names = Names(kind, columns["key"], columns.get("label"), columns.get("type"), attributes=attributes)
        files = {name: f"data/{name}.parquet" for name in PAIR_TABLES}
        return with_pairs(
            names, {name: self._read_table(file) for name, file in files.items() if file in self.checksums}
        )

    def _place(self, name: str) -> Path:
        """Where a file is read from."""
        return Path(self._held.name, name) if self._held and is_own_file(name) else self.path / name

    def _replaced(self) -> InputError:
        return InputError(f"The run {self.path} has been replaced since it was opened. Open it again.")

    def _write_json(self, file: str, content: dict[str, Any]) -> None:
        write_json(self.path / file, {"format": FORMAT, **content})
        self._written(file)

    def _read_json(self, file: str) -> dict[str, Any]:
        content = json.loads(self.checked(file).read_bytes())
        del content["format"]
        return content

    def _write_table(self, file: str, table: pa.Table) -> None:
        with atomic(self.path / file) as scratch:
            pq.write_table(table.replace_schema_metadata({"kgpath_format": str(FORMAT)}), scratch, compression="zstd")
        self._written(file)

    def _read_table(self, file: str) -> pa.Table:
        with pq.ParquetFile(self.checked(file)) as parquet:
            return parquet.read()

    def _written(self, file: str) -> None:
        self.checksums[file] = sha256(self.path / file)


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, json.dumps(content, indent=1, allow_nan=False).encode())


def _no_manifest(path: Path) -> InputError:
    if is_run(path):
        message = f"The run {path} is unfinished. Repeat its command to resume it."
        if earlier := set_aside(path):
            message += f" The run that it replaces is in {earlier[0]}."
        return InputError(message)
    if seeds := sorted(path.glob(f"seed-*/{MANIFEST}")):
        return InputError(f"{path} holds a run for each seed. Give one of them, such as {seeds[0].parent}.")
    return InputError(f"{path} is not a run: it has no {MANIFEST}. Give a folder that `kgpath train` wrote.")


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is missing or damaged. Restore it from a copy, or train again with {argument('overwrite', True)}."
    )


def too_new(path: Path, versions: dict[str, str]) -> InputError:
    writer = versions.get("kgpath", "of another version")
    return InputError(f"{path} has settings that only kgpath {writer} knows. Upgrade kgpath.")
