"""Which files of a folder or an archive are the graph, and what each one is for."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kgpath.io.readers import formats
from kgpath.io.readers.content import is_archive, name_parts, reading, unpacked
from kgpath.io.readers.encoding import Facts, Parts, encode
from kgpath.io.readers.facts import ONE_RELATION, Options, facts_shape
from kgpath.io.readers.known import known_folder, query_facts
from kgpath.io.readers.layouts import read_openke, read_tasks
from kgpath.io.readers.nodes import UnrelatedError, with_id_map, with_names
from kgpath.io.readers.sql import query_shape
from kgpath.io.readers.table import Table
from kgpath.io.readers.tables import TABLE_SUFFIXES, header_file, read_table, without_part
from kgpath.io.report import RefusalError, Remedy
from kgpath.io.source import Source
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.files import note_input
from kgpath.support.messages import notice

_SPLITS = {"train": "train|training", "valid": "valid|validation|val|dev", "test": "test|testing"}
_EDGES = "edges?|edgelist|relationships|rels|links|triples|facts|kg"
_NODES = "nodes?|vertices|names|entity2text|relation2text"
_ID_MAPS = {
    "entities": ("entities", "entity_to_id", "entity2id", "entity_ids"),
    "relations": ("relations", "relation_to_id", "relation2id", "relation_ids"),
}
_TAIL_SECOND = ("kb_env_rl", "train_pos")
_OFTEN_BESIDE = (".md", ".owl", ".rdf", ".n3", ".jsonld", ".graphml", ".obo", ".sif", ".dict", ".del")
_NO_DATA = "readme|license|licence|changelog"

Used = list[tuple[str, Path]]


def read_path(path: Path, options: Options) -> Source:
    """Read a file, a folder or an archive, with any names that lie beside the facts."""
    with reading(path, "a folder"):
        if is_archive(path):
            with unpacked(path) as inside:
                return read_path(inside, options)
        files, folders = (_files(path), _folders(path)) if path.is_dir() else ([], [])
        if not files and len(folders) == 1:
            return read_path(folders[0], options)
        beside = _with_word(files, _NODES) if path.is_dir() else _nodes_beside(path)
    if path.is_dir():
        parts, used = _read_folder(path, files, options)
    else:
        parts, used = [("train", read_file(path, options))], set()
    source = source_of(str(path), parts, options)
    for kind, stems in _ID_MAPS.items():
        for file in (file for file in files if name_parts(file)[0] in stems and file not in used):
            if named := with_id_map(source, kind, file):
                source, used = named, used | {file}
    for file in filter(_is_permitted, beside):
        source = _with_nodes(source, file, options)
    if unused := [file for file in files + folders if file not in {*used, *beside}]:
        notice(f"Not used in {path}: {quoted(file.name for file in unused)}.")
    return source


def source_of(origin: str, parts: Parts, options: Options) -> Source:
    """The facts, numbered, with what the tables of nodes in their own files say."""
    source = encode(origin, parts)
    for table in (table for _, facts in parts for table in facts.node_tables if table.width > 1):
        source = _with_nodes(source, table, options)
    return source


def _is_permitted(file: Path) -> bool:
    """A run that follows its files does without a nodes file that has joined them since."""
    try:
        note_input(file)
    except InputError:
        return False
    return True


def _with_nodes(source: Source, nodes: Path | Table, options: Options) -> Source:
    try:
        return with_names(source, nodes, options.columns, options.skip_bad_rows)
    except UnrelatedError as error:
        # The user did not ask for this table, and it may be about something else.
        notice(f"{nodes.name if isinstance(nodes, Path) else nodes.origin} is not used for names. {error}")
        return source


def facts_file(path: Path) -> Path:
    """The path itself; or of a folder that kgpath wrote for Neo4j, the file that has the facts."""
    return path / "relationships.csv" if path.suffix.lower() == ".neo4j" and path.is_dir() else path


def read_file(path: Path, options: Options) -> Facts:
    stem = name_parts(path)[0]
    is_described = "head" in options.columns or options.sql is not None
    if not is_described and stem in _TAIL_SECOND:
        notice(f"{path} is read in DeepPath's order: head, tail, relation.")
        options = replace(options, columns={"head": "1", "relation": "3", "tail": "2", **options.columns})
    if not is_described and stem in [f"{split}2id" for split in _SPLITS]:
        raise InputError(f"{path} holds OpenKE's ids, not names. Give its folder instead.")
    return formats.read_file(path, options)


def _read_folder(folder: Path, files: list[Path], options: Options) -> tuple[Parts, set[Path]]:
    """Its facts, and the files that they came from."""
    by_stem = {name_parts(file)[0]: file for file in files}
    tabular = {name_parts(file)[0]: file for file in files if name_parts(file)[1] in TABLE_SUFFIXES}
    splits = _split_files(files)
    # A query over `data` is put to each file of facts, so that a folder's own split stays.
    if options.sql is not None and (named := _queried_files(tabular, options.sql)):
        tables = {stem: read_table(file, query_shape(options.sql)) for stem, file in named.items()}
        return [("train", query_facts(str(folder), options.sql, tables, options))], set(named.values())
    known = known_folder(folder, tabular, lambda file: read_table(file, facts_shape(options)), options)
    if known:
        return [("train", known[0])], known[1]
    tasks = sorted({file.parent for name in ("train.pairs", "train_pos") for file in folder.glob(f"tasks/*/{name}")})
    if not tasks and "train" not in splits and (folder / "train.pairs").is_file():
        tasks = [folder]
    whole = next((file for file in files if file.name == "raw.kb"), by_stem.get("kb_env_rl"))

    if whole and (tasks or "train" not in splits):
        parts, used = _read_all(folder, [("train", whole)], options)
    elif "train" in splits:
        evidence = [("evidence", file) for file in files if name_parts(file)[0] in ("graph", "facts")]
        options = replace(options, is_partial=len(splits) > 1)
        parts, used = _read_all(folder, [*splits.items(), *evidence], options)
        _check_headers(folder, [facts for use, facts in parts if use in splits], options)
    elif "train2id" in by_stem:
        parts = read_openke(by_stem, options.skip_bad_rows)
        used = {file for stem, file in by_stem.items() if stem.endswith("2id")}
    else:
        parts, used = _read_edges(folder, _edge_files(folder, files, splits), options)

    if tasks:
        # A task's pairs are the split, so every other file is just part of the graph.
        whole_graph = [("train", facts) for _, facts in parts]
        return whole_graph + read_tasks(tasks, whole_graph, options.skip_bad_rows), used
    if "test" not in [use for use, facts in parts if len(facts)] and len(splits) > 1:
        notice(f"{folder} has no test facts, so its files are joined and split afresh.")
    stems = {use: (f"{name_parts(file)[0]}_negatives", f"{use}_negatives") for use, file in splits.items()}
    negatives = {use: file for use, own in stems.items() for stem in own if (file := by_stem.get(stem))}
    parts = [part for use, facts in parts for part in _with_false(use, facts, negatives.get(use), options)]
    return parts, used | set(negatives.values())


def _queried_files(files: dict[str, Path], query: str) -> dict[str, Path]:
    """The files that a query reads, by their stems. If it names none, and not `data` either, all of them."""

    def is_named(stem: str) -> bool:
        return bool(re.search(rf'(?i)(\b(from|join|(un)?pivot)\s+|,\s*)"?{re.escape(stem)}(?![\w-])', query))

    return {stem: file for stem, file in files.items() if is_named(stem)} or ({} if is_named("data") else files)


def _check_headers(folder: Path, splits: list[Facts], options: Options) -> None:
    """Refuse splits that all start with one row, whose relation no other row has: that is a header."""
    is_same = len(splits) > 1 and all(
        not facts.header and len(facts) > 1 and facts.first == splits[0].first for facts in splits
    )
    if is_same and not options.columns and all(facts.relation.equals(facts.relation[0]).sum() == 1 for facts in splits):
        names = ",".join(column[0] for column in splits[0].columns)
        cause = f"Each split of {folder} starts with {names!r}."
        raise RefusalError(cause, [Remedy("If that is a header", {"columns": names})], "Delete that line.")


def _read_all(folder: Path, used: Used, options: Options) -> tuple[Parts, set[Path]]:
    notice(f"Reading {quoted(file.name for _, file in used)} in {folder}.")
    return [(use, read_file(file, options)) for use, file in used], {file for _, file in used}


def _read_edges(folder: Path, files: list[Path], options: Options) -> tuple[Parts, set[Path]]:
    """A file that is another's rows with fewer columns is left out. A blank node belongs to its own file."""
    parts, _ = _read_all(folder, [("train", file) for file in files], options)
    found = {file: facts for file, (_, facts) in zip(files, parts, strict=True)}
    found = {file: facts for file, facts in found.items() if not any(map(facts.abridges, found.values()))}
    if len({_subject(file) for file, facts in found.items() if facts.relation.values == [ONE_RELATION]}) > 1:
        notice(f"The edge lists of {folder} name no relation, so each is named after its file.")
        found = {file: _named_after(file, facts) for file, facts in found.items()}
    uses = Counter(key for facts in found.values() for key in facts.blank_nodes)
    renamed = (
        facts.renamed({key: f"{key}-{number}" for key in facts.blank_nodes if uses[key] > 1})
        for number, facts in enumerate(found.values(), 1)
    )
    return [("train", facts) for facts in renamed], set(found)


def _subject(file: Path) -> str:
    """Of `rels_works_for-part2.csv`, "works_for"."""
    return re.sub(f"(?<![a-z])({_EDGES})(?![a-z])", "", without_part(name_parts(file)[0])).strip("-_. ")


def _named_after(file: Path, facts: Facts) -> Facts:
    if facts.relation.values != [ONE_RELATION]:
        return facts
    return replace(facts, relation=replace(facts.relation, values=[_subject(file) or ONE_RELATION]))


def _with_false(use: str, facts: Facts, negatives: Path | None, options: Options) -> Parts:
    """A held-out split's false facts label it, and those of the training split are learned from."""
    false = [one for one in (facts.refuted, negatives and read_file(negatives, options)) if one]
    plain = use, replace(facts, refuted=None)
    if use in ("valid", "test") and false:
        return [plain, (f"{use}+", plain[1]), *((f"{use}-", one) for one in false)]
    return [plain, *((use, replace(Facts.of([]), refuted=one)) for one in false)]


def _files(folder: Path) -> list[Path]:
    """The files that could hold data. Hidden files, Excel's lock files, and another file's header do not."""
    files = [file for file in folder.iterdir() if not file.name.startswith((".", "~$")) and file.is_file()]
    files = [file for file in files if name_parts(file)[1] in (*formats.SUFFIXES, ".dict", ".del")]
    return sorted(set(files) - set(_with_word(files, _NO_DATA)) - set(map(header_file, files)))


def _likeliest(files: list[Path]) -> list[Path]:
    """Beside a table or RDF, a file of another format is notes, a schema, or the same graph again."""
    return [file for file in files if name_parts(file)[1] not in _OFTEN_BESIDE] or files


def _folders(folder: Path) -> list[Path]:
    """Those inside it that could hold data."""
    inside = sorted(one for one in folder.iterdir() if one.is_dir() and not one.name.startswith("."))
    return [one for one in inside if os.access(one, os.R_OK) and not (one / "run.json").exists() and _files(one)]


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
        matching = _likeliest([file for file in files if name_parts(file)[0] in stems])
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
    others = [file for file in files if file not in _with_word(files, _NODES)]
    others = [file for file in others if not any(name_parts(file)[0] in stems for stems in _ID_MAPS.values())] or others
    edges = _likeliest(_with_word(others, f"{_EDGES}|graph")) or (only := _likeliest(others))[: len(only) == 1]
    if edges and not splits and not _with_word(edges, "|".join(_SPLITS.values())):
        return edges
    listed = files or _folders(folder)
    holds = f"holds {quoted(file.name for file in listed[:10])}" if listed else "holds no data files"
    raise InputError(
        f"Cannot tell which files of {folder} are the graph: it {holds}. Give one file, or name them "
        f"train, valid and test, or edges and nodes, or join them with {argument('sql')}."
    )


def _nodes_beside(path: Path) -> list[Path]:
    """`x_nodes.tsv`, if `path` is `x_edges.tsv`."""
    stem = name_parts(path)[0]
    if "edges" not in stem or not path.is_file():
        return []
    return [file for file in _files(path.parent) if name_parts(file)[0] == stem.replace("edges", "nodes")]
