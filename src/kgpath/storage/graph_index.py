"""Opening a large run at once: its graph and its names are kept ready in the cache, and mapped into memory.

The run itself holds only the facts. Kernels check no bounds, so they get no table that was made elsewhere.
"""

from contextlib import suppress
from functools import partial
from pathlib import Path

from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.packed_names import pack_names, unpack_names
from kgpath.members.settings import ReasonerSettings
from kgpath.numerics.arrays import stable_hash
from kgpath.storage.folder import FACTS, RunFolder
from kgpath.support.cache import cached
from kgpath.support.errors import InputError, WriteError
from kgpath.support.files import cache_dir
from kgpath.support.messages import notice
from kgpath.support.stored import map_arrays, nest, unnest, write_arrays

_RECIPE = 4
"""Raise it when the arrays of a graph or of its names change."""


def open_data(folder: RunFolder, settings: ReasonerSettings, at_hand: Dataset | None = None) -> Dataset:
    """The run's data, steered by its settings. If it is `at_hand`, a missing index is made from that."""
    facts = folder.path / FACTS

    def write(path: Path) -> None:
        if at_hand is None:
            notice(f"Indexing the graph of {folder.path}, so that it opens at once from now on. The result is cached.")
        data = at_hand or folder.read_data()
        arrays = nest("graph", data.evidence(0, "predict").to_arrays()) | nest("entities", pack_names(data.entities))
        _remove_orphans(path.parent)
        write_arrays(path, arrays, facts=str(facts), stamp=_stamp(facts))

    if folder.is_bulky(FACTS) and map_arrays(facts)[1].get("protocol") != "tasks":
        # The files were checked when the index was made. One that has changed since then gives another key.
        files = {name: checksum for name, checksum in folder.checksums.items() if name.startswith("data/")}
        key = stable_hash(_RECIPE, files, [_stamp(folder.path / name) for name in files])
        with suppress(WriteError):
            return cached(cache_dir() / "graphs" / f"{key:x}.safetensors", partial(_read, folder, settings), write)
    return settings.steer(folder.read_data())


def _read(folder: RunFolder, settings: ReasonerSettings, path: Path) -> Dataset:
    arrays, _ = map_arrays(path)
    entities = unpack_names("entity", unnest("entities", arrays), folder.read_attributes(None))
    data = settings.steer(folder.data_of(*map_arrays(folder.path / FACTS), entities))
    data.answer_from(KnowledgeGraph.from_arrays(entities, data.relations, unnest("graph", arrays), data.steering))
    return data


def _stamp(file: Path) -> list[int]:
    """Its size and time, as JSON holds them."""
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.is_file() else []


def _remove_orphans(folder: Path) -> None:
    """An index is as large as its run, and should not outlive it."""
    for path in folder.glob("*.safetensors"):
        with suppress(InputError, OSError, KeyError):
            header = map_arrays(path)[1]
            if _stamp(Path(header["facts"])) != header["stamp"]:
                path.unlink()
