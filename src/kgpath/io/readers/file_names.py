"""What the names of a folder's files say about their use."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from kgpath.io.readers.formats import SUFFIXES
from kgpath.io.tables.content import stem_of, suffix_of
from kgpath.io.tables.files import header_file, without_part
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted

ID_MAPS = {
    "entities": ("entities", "entity_to_id", "entity2id", "entity_ids"),
    "relations": ("relations", "relation_to_id", "relation2id", "relation_ids"),
}
TAIL_SECOND = ("kb_env_rl", "train_pos")
"""DeepPath's files of head, tail and relation."""

_SPLITS = {"train": "train|training", "valid": "valid|validation|val|dev", "test": "test|testing"}
_EDGES = "edges?|edgelist|relationships|rels|links|triples|facts|kg"
_NODES = "nodes?|vertices|names|entity2text|relation2text"
_NO_DATA = "readme|license|licence|changelog"
_OFTEN_BESIDE = (".md", ".owl", ".rdf", ".n3", ".jsonld", ".graphml", ".obo", ".sif", ".dict", ".del")


def data_files(folder: Path) -> list[Path]:
    """The files that could hold data. Hidden files, Excel's lock files, and another file's header do not."""
    files = [file for file in folder.iterdir() if not file.name.startswith((".", "~$")) and file.is_file()]
    files = [file for file in files if suffix_of(file) in (*SUFFIXES, ".dict", ".del")]
    return sorted(set(files) - set(_with_word(files, _NO_DATA)) - set(map(header_file, files)))


def data_folders(folder: Path) -> list[Path]:
    """Those inside it that could hold data. A run does not."""
    visible = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    readable = [path for path in visible if os.access(path, os.R_OK)]
    return [path for path in readable if not (path / "run.json").exists() and data_files(path)]


def node_files(path: Path) -> list[Path]:
    """Those of a folder; or `x_nodes.tsv`, if `path` is `x_edges.tsv`."""
    if path.is_dir():
        return _with_word(data_files(path), _NODES)
    if "edges" not in stem_of(path) or not path.is_file():
        return []
    return [file for file in data_files(path.parent) if stem_of(file) == stem_of(path).replace("edges", "nodes")]


def split_files(files: list[Path]) -> dict[str, Path]:
    """Each split's file: `train.txt`, or else a name such as `kg_train.txt` that the other splits share."""
    stems = {stem_of(file) for file in _with_word(files, _SPLITS["train"])} - {"train2id", *TAIL_SECOND}
    around = {tuple(re.split("training|train", stem, maxsplit=1)) for stem in stems}
    before, after = around.pop() if len(around) == 1 else ("", "")
    found = {}
    for split, words in _SPLITS.items():
        names = [before + word + after for word in words.split("|")]
        matching = _likeliest([file for file in files if stem_of(file) in names])
        if len(matching) > 1:
            raise InputError(
                f"{matching[0].parent} has several {split} files: {quoted(file.name for file in matching)}. "
                "Keep one of them in the folder."
            )
        if matching:
            found[split] = matching[0]
    return found


def edge_files(folder: Path, files: list[Path]) -> list[Path]:
    """The facts of a folder that has no training file: those that are named as edges, or else its only file."""
    others = [file for file in files if not _with_word([file], _NODES)]
    others = [file for file in others if not any(stem_of(file) in stems for stems in ID_MAPS.values())] or others
    edges = _likeliest(_with_word(others, f"{_EDGES}|graph"))
    if not edges and len(_likeliest(others)) == 1:
        edges = _likeliest(others)
    if edges and not split_files(files) and not _with_word(edges, "|".join(_SPLITS.values())):
        return edges
    listed = files or data_folders(folder)
    holds = quoted(file.name for file in listed[:10]) or "no data files"
    raise InputError(
        f"Cannot tell which files of {folder} are the graph: it holds {holds}. Give one file, or name them "
        f"train, valid and test, or edges and nodes, or join them with {argument('sql')}."
    )


def queried_files(files: dict[str, Path], query: str) -> dict[str, Path]:
    """The files that a query reads, by their stems. If it names none, and not `data` either, all of them."""

    def is_named(stem: str) -> bool:
        return bool(re.search(rf'(?i)(\b(from|join|(un)?pivot)\s+|,\s*)"?{re.escape(stem)}(?![\w-])', query))

    named = {stem: file for stem, file in files.items() if is_named(stem)}
    return named if named or is_named("data") else files


def subject_of(file: Path) -> str:
    """Of `rels_works_for-part2.csv`, "works_for"."""
    return re.sub(f"(?<![a-z])({_EDGES})(?![a-z])", "", without_part(stem_of(file))).strip("-_. ")


def _likeliest(files: list[Path]) -> list[Path]:
    """Beside a table or RDF, a file of another format is notes, a schema, or the same graph again."""
    return [file for file in files if suffix_of(file) not in _OFTEN_BESIDE] or files


def _with_word(files: Iterable[Path], words: str) -> list[Path]:
    """The files whose name has one of `words` as a word."""
    return [file for file in files if re.search(f"(?<![a-z])({words})(?![a-z])", stem_of(file))]
