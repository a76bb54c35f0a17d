"""Which files of a folder are the graph, and what each one is for."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kgpath.data.readers.content import name_parts, reading
from kgpath.data.readers.encoding import Facts, Parts, encode
from kgpath.data.readers.facts import Options, read_facts
from kgpath.data.readers.formats import TABLE_SUFFIXES
from kgpath.data.readers.layouts import read_openke, read_tasks
from kgpath.data.readers.nodes import with_names
from kgpath.data.readers.rdf import RDF_SUFFIXES, read_rdf
from kgpath.data.source import Source
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice

_SUFFIXES = (*TABLE_SUFFIXES, *RDF_SUFFIXES, ".kb")
_SPLITS = {"train": "train|training", "valid": "valid|validation|val|dev", "test": "test|testing"}
_EDGES = "edges?|edgelist|relationships|rels|links|triples|facts|kg"
_NODES = "nodes?|vertices|names|entity2text"
_TAIL_SECOND = ("kb_env_rl", "train_pos")


def read_path(path: Path, options: Options) -> Source:
    """Read a file or a folder, with any names that lie beside the facts."""
    with reading(path, "a folder"):
        files = _files(path) if path.is_dir() else None
        beside = _nodes_beside(path) if files is None else _with_word(files, _NODES)
    parts = [("train", read_file(path, options))] if files is None else _read_folder(path, files, options)
    source = encode(str(path), parts)
    for file in beside:
        try:
            source = with_names(source, file)
        except InputError as error:
            # The user did not ask for this file, so it must not keep them from their graph.
            notice(f"{file.name} is not used for names. {error}")
    return source


def read_file(path: Path, options: Options) -> Facts:
    stem, suffix = name_parts(path)
    if suffix in RDF_SUFFIXES:
        return read_rdf(path, options.skip_bad_rows)
    if options.columns is None and stem in _TAIL_SECOND:
        notice(f"{path} is read in DeepPath's order: head, tail, relation.")
        options = replace(options, columns=["1", "3", "2"])
    if options.columns is None and stem in [f"{split}2id" for split in _SPLITS]:
        raise InputError(f"{path} holds OpenKE's ids, not names. Give its folder instead.")
    return read_facts(path, options)


def _read_folder(folder: Path, files: list[Path], options: Options) -> Parts:
    by_stem = {name_parts(file)[0]: file for file in files}
    splits = _split_files(files)
    tasks = sorted({file.parent for name in ("train.pairs", "train_pos") for file in folder.glob(f"tasks/*/{name}")})
    if not tasks and "train" not in splits and (folder / "train.pairs").is_file():
        tasks = [folder]
    whole = next((file for file in files if file.name == "raw.kb"), by_stem.get("kb_env_rl"))

    if whole and (tasks or "train" not in splits):
        used = [("train", whole)]
    elif "train" in splits:
        used = [*splits.items(), *[("evidence", file) for file in files if name_parts(file)[0] == "graph"]]
    elif "train2id" in by_stem:
        used = []
    else:
        used = [("train", file) for file in _edge_files(folder, files, splits)]
    if used:
        notice(f"Reading {quoted(file.name for _, file in used)} in {folder}.")
    parts = [(use, read_file(file, options)) for use, file in used] or read_openke(by_stem, options.skip_bad_rows)

    if tasks:
        # A task's pairs are the split, so every other file is just part of the graph.
        whole_graph = [("train", facts) for _, facts in parts]
        return whole_graph + read_tasks(tasks, whole_graph, options.skip_bad_rows)
    if "test" not in [use for use, facts in parts if len(facts)] and len(splits) > 1:
        notice(f"{folder} has no test facts, so its files are joined and split afresh.")
    return [part for use, facts in parts for part in _with_false(use, facts, by_stem.get(f"{use}_negatives"), options)]


def _with_false(use: str, facts: Facts, negatives: Path | None, options: Options) -> Parts:
    """A held-out split's false facts label it, and those of the training split are learned from."""
    false = [one for one in (facts.refuted, negatives and read_file(negatives, options)) if one]
    plain = use, replace(facts, refuted=None)
    if use in ("valid", "test") and false:
        return [plain, (f"{use}+", plain[1]), *((f"{use}-", one) for one in false)]
    return [plain, *((use, replace(Facts.of([]), refuted=one)) for one in false)]


def _files(folder: Path) -> list[Path]:
    """The files that could hold data. Hidden files and Excel's lock files do not."""
    return sorted(
        file
        for file in folder.iterdir()
        if name_parts(file)[1] in _SUFFIXES and not file.name.startswith((".", "~$")) and file.is_file()
    )


def _with_word(files: Iterable[Path], words: str) -> list[Path]:
    """The files whose name has one of `words` as a word."""
    return [file for file in files if re.search(f"(?<![a-z])({words})(?![a-z])", name_parts(file)[0])]


def _split_files(files: list[Path]) -> dict[str, Path]:
    """Each split's file: `train.txt`, or else a name such as `kg_train.txt` that the other splits share."""
    found = {}
    around = {
        tuple(re.split("training|train", name_parts(file)[0], maxsplit=1))
        for file in _with_word(files, _SPLITS["train"])
        if name_parts(file)[0] not in ("train2id", *_TAIL_SECOND)
    }
    before, after = next(iter(around)) if len(around) == 1 else ("", "")
    for split, words in _SPLITS.items():
        stems = [before + word + after for word in words.split("|")]
        matching = [file for file in files if name_parts(file)[0] in stems]
        if len(matching) > 1:
            raise InputError(
                f"{matching[0].parent} has several {split} files: {quoted(file.name for file in matching)}. "
                "Keep one of them in the folder."
            )
        if matching:
            found[split] = matching[0]
    return found


def _edge_files(folder: Path, files: list[Path], splits: dict[str, Path]) -> list[Path]:
    """The facts of a folder that has no training file."""
    others = [file for file in files if file not in _with_word(files, f"{_NODES}|readme|license")]
    edges = _with_word(others, f"{_EDGES}|graph") or others[: len(others) == 1]
    if edges and not splits and not _with_word(edges, "|".join(_SPLITS.values())):
        return edges
    holds = f"holds {quoted(file.name for file in files[:10])}" if files else "holds no data files"
    raise InputError(
        f"Cannot tell which files of {folder} are the graph: it {holds}. Give one file, or name them "
        "train, valid and test, or edges and nodes."
    )


def _nodes_beside(path: Path) -> list[Path]:
    """`x_nodes.tsv`, if `path` is `x_edges.tsv`."""
    stem = name_parts(path)[0]
    if "edges" not in stem or not path.is_file():
        return []
    return [file for file in _files(path.parent) if name_parts(file)[0] == stem.replace("edges", "nodes")]
