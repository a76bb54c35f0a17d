"""Reading a file, a folder or an archive as one graph."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from kgpath.graph.dataset import SPLITS
from kgpath.io.attributes.nodes import UnrelatedError, named_by_id_map, with_names
from kgpath.io.readers import file_names
from kgpath.io.readers.fact_tables import ONE_RELATION
from kgpath.io.readers.formats import read_format
from kgpath.io.readers.known import known_folder, query_facts
from kgpath.io.readers.layouts import STEP_COLUMNS, has_steps, read_openke, read_tasks
from kgpath.io.readers.named_facts import NamedFacts, Parts
from kgpath.io.readers.numbering import numbered_source
from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.roles.headers import query_shape
from kgpath.io.source import Source
from kgpath.io.tables.content import is_archive, parsing, stem_of, suffix_of, unpacked
from kgpath.io.tables.files import TABLE_SUFFIXES, read_table
from kgpath.io.tables.table import Table
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import notice


def read_path(path: Path, reading: Reading) -> Source:
    """The graph of a file, a folder or an archive, with any names that lie beside the facts."""
    with parsing(path, "a folder"):
        if is_archive(path):
            with unpacked(path, reading) as inside:
                return read_path(inside, replace(reading, permitted=None))
        files = file_names.data_files(path) if path.is_dir() else []
        folders = file_names.data_folders(path) if path.is_dir() else []
        if not files and len(folders) == 1:
            return read_path(folders[0], reading)
        node_files = file_names.node_files(path)
    parts, used = (
        _read_folder(path, files, reading) if path.is_dir() else ([("train", read_file(path, reading))], set())
    )
    source = source_of(str(path), parts, reading)
    for kind, stems in file_names.ID_MAPS.items():
        for file in files:
            is_map = stem_of(file) in stems and file not in used
            names = named_by_id_map(getattr(source, kind), source.relations, file, reading) if is_map else None
            if names is not None:
                source = replace(source, **{kind: names})  # type: ignore[arg-type]
                used.add(file)
    # A run that follows its files does without a nodes file that has joined them since.
    for file in node_files:
        if reading.may_read(file):
            source = _with_nodes(source, file, reading)
        else:
            notice(f"{file} is not read, since the run does not list it. To use it, add {argument('trust', True)}.")
    unused = [file for file in files + folders if file not in used and file not in node_files]
    if unused:
        notice(f"Not used in {path}: {quoted(file.name for file in unused)}.")
    return source


def source_of(origin: str, parts: Parts, reading: Reading) -> Source:
    """The facts, numbered, with what the tables of nodes in their own files say."""
    source = numbered_source(origin, parts, reading.report)
    for table in (table for _, facts in parts for table in facts.node_tables if table.width > 1):
        source = _with_nodes(source, table, reading)
    return source


def facts_file(path: Path) -> Path:
    """The path itself; or of a folder that kgpath wrote for Neo4j, the file that has the facts."""
    return path / "relationships.csv" if path.suffix.lower() == ".neo4j" and path.is_dir() else path


def read_file(path: Path, reading: Reading) -> NamedFacts:
    """The facts of one file, whose name may tell the order of its columns."""
    if "head" in reading.columns or reading.sql is not None:
        return read_format(path, reading)
    if stem_of(path) in [f"{split}2id" for split in SPLITS]:
        raise InputError(f"{path} holds OpenKE's ids, not names. Give its folder instead.")
    if stem_of(path) in file_names.TAIL_SECOND:
        notice(f"{path} is read in DeepPath's order: head, tail, relation.")
        reading = reading.with_columns({"head": "1", "relation": "3", "tail": "2", **reading.columns})
    return read_format(path, reading)


def _with_nodes(source: Source, nodes: Path | Table, reading: Reading) -> Source:
    try:
        return with_names(source, nodes, reading)
    except UnrelatedError as error:
        # The user did not ask for this table, and it may be about something else.
        notice(f"{nodes.name if isinstance(nodes, Path) else nodes.origin} is not used for names. {error}")
        return source


def _read_folder(folder: Path, files: list[Path], reading: Reading) -> tuple[Parts, set[Path]]:
    """Its facts, and the files that they came from."""
    by_stem = {stem_of(file): file for file in files}
    tabular = {stem_of(file): file for file in files if suffix_of(file) in TABLE_SUFFIXES}
    splits = file_names.split_files(files)
    # A query over `data` is put to each file of facts instead, so that a folder's own split stays.
    queried = {} if reading.sql is None else file_names.queried_files(tabular, reading.sql)
    if reading.sql and queried:
        tables = {stem: read_table(file, query_shape(reading.sql), reading) for stem, file in queried.items()}
        return [("train", query_facts(str(folder), reading.sql, tables, reading))], set(queried.values())
    known = known_folder(folder, tabular, reading)
    if known:
        facts, used = known
        return [("train", facts)], used
    tasks = sorted({file.parent for name in ("train.pairs", "train_pos") for file in folder.glob(f"tasks/*/{name}")})
    if not tasks and "train" not in splits and (folder / "train.pairs").is_file():
        tasks = [folder]
    whole = next((file for file in files if file.name == "raw.kb"), by_stem.get("kb_env_rl"))

    if whole and (tasks or "train" not in splits):
        parts, used = _read_all(folder, [("train", whole)], reading)
    elif "train" in splits:
        evidence = [("evidence", file) for file in files if stem_of(file) in ("graph", "facts")]
        reading = replace(reading, is_partial=len(splits) > 1)
        is_stepped = not reading.fact_columns and reading.sql is None and has_steps(splits, by_stem, reading)
        columns = {**reading.columns, **(STEP_COLUMNS if is_stepped else {})}
        parts, used = _read_all(folder, [*splits.items(), *evidence], reading.with_columns(columns))
        if is_stepped and "stat" in by_stem:
            used.add(by_stem["stat"])
        if not reading.columns:
            _check_headers(folder, [facts for use, facts in parts if use in splits])
    elif "train2id" in by_stem:
        parts = read_openke(by_stem, reading)
        used = {file for stem, file in by_stem.items() if stem.endswith("2id")}
    else:
        parts, used = _read_edges(folder, file_names.edge_files(folder, files), reading)

    if tasks:
        # A task's pairs are the split, so every other file is just part of the graph.
        whole_graph = [("train", facts) for _, facts in parts]
        return whole_graph + read_tasks(tasks, whole_graph, reading), used
    if "test" not in [use for use, facts in parts if len(facts)] and len(splits) > 1:
        notice(f"{folder} has no test facts, so its files are joined and split afresh.")
    negatives = {
        use: by_stem[stem]
        for use, file in splits.items()
        for stem in (f"{stem_of(file)}_negatives", f"{use}_negatives")
        if stem in by_stem
    }
    parts = [part for use, facts in parts for part in _with_false(use, facts, negatives.get(use), reading)]
    return parts, used | set(negatives.values())


def _check_headers(folder: Path, splits: list[NamedFacts]) -> None:
    """Refuse splits that all start with one row, whose relation no other row has: that is a header."""
    start_alike = all(not facts.header and len(facts) > 1 and facts.first == splits[0].first for facts in splits)
    if len(splits) > 1 and start_alike and all(facts.relation.equals(facts.relation[0]).sum() == 1 for facts in splits):
        names = ",".join(splits[0][0])
        cause = f"Each split of {folder} starts with {names!r}."
        raise RefusalError(cause, [Remedy("If that is a header", {"columns": names})], "Delete that line.")


def _read_all(folder: Path, uses: list[tuple[str, Path]], reading: Reading) -> tuple[Parts, set[Path]]:
    notice(f"Reading {quoted(file.name for _, file in uses)} in {folder}.")
    return [(use, read_file(file, reading)) for use, file in uses], {file for _, file in uses}


def _read_edges(folder: Path, files: list[Path], reading: Reading) -> tuple[Parts, set[Path]]:
    """A file that is another's rows with fewer columns is left out. A blank node belongs to its own file."""
    parts, _ = _read_all(folder, [("train", file) for file in files], reading)
    found = {file: facts for file, (_, facts) in zip(files, parts, strict=True)}
    found = {file: facts for file, facts in found.items() if not any(map(facts.abridges, found.values()))}
    subjects = {file: file_names.subject_of(file) for file in found if found[file].relation.values == [ONE_RELATION]}
    if len(set(subjects.values())) > 1:
        notice(f"The edge lists of {folder} name no relation, so each is named after its file.")
        for file, subject in subjects.items():
            found[file] = replace(found[file], relation=replace(found[file].relation, values=[subject or ONE_RELATION]))
    uses = Counter(key for facts in found.values() for key in facts.blank_nodes)
    renamed = (
        facts.renamed({key: f"{key}-{number}" for key in facts.blank_nodes if uses[key] > 1})
        for number, facts in enumerate(found.values(), 1)
    )
    return [("train", facts) for facts in renamed], set(found)


def _with_false(use: str, facts: NamedFacts, negatives: Path | None, reading: Reading) -> Parts:
    """A held-out split's false facts label it, and those of the training split are learned from."""
    true = replace(facts, refuted=None)
    false = [rows for rows in (facts.refuted, negatives and read_file(negatives, reading)) if rows]
    if use in ("valid", "test") and false:
        return [(use, true), (f"{use}+", true), *((f"{use}-", rows) for rows in false)]
    return [(use, true), *((use, replace(NamedFacts.of([]), refuted=rows)) for rows in false)]
