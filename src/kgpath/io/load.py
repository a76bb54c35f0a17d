"""`kgpath.load`: one door for names, files, stores and objects."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.names import Names
from kgpath.io.addresses import is_address, without_password
from kgpath.io.assemble import as_source, assemble
from kgpath.io.benchmarks import BENCHMARKS
from kgpath.io.dates.splitting import Purpose, Timing
from kgpath.io.own_queries import note_as_own
from kgpath.io.reading import Reading, tables_in
from kgpath.io.remedies import RefusalError, working
from kgpath.io.report import Report, counted, sentence
from kgpath.io.roles.option import NO_COLUMN, NODE_ROLES, ROLES, columns_text
from kgpath.io.sample import sample_source
from kgpath.io.source import RDF_TYPE, Source
from kgpath.support.arguments import argument, listed
from kgpath.support.cache import checksum
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.files import stamp
from kgpath.support.messages import collected_notices, notice

NAMED = {"sample": sample_source, **BENCHMARKS}


class SideTables(NamedTuple):
    """The files or DataFrames that are given beside a graph."""

    names: Any = None
    negatives: Any = None
    text: Any = None
    numbers: Any = None


def load(
    data: Any = None,
    *,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    names: Any = None,
    skip_bad_rows: bool = False,
    leave_out: Sequence[str] = (),
    split_seed: int = 0,
    negatives: Any = None,
    text: Any = None,
    numbers: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
    sql: str | None = None,
    sparql: str | bool = False,
    read_as: str | Sequence[str] = (),
    merge: Any = None,
    constraints: str | Path | None = None,
    forecast: bool = False,
) -> Dataset:
    """Read a graph, and split it unless it brings its own split. `preview` shows how it is read.

    Args:
        data: A data set's name, a file or folder, a DataFrame, a PyG `Data` or `HeteroData`, a PyKEEN factory or
            data set, or with `sparql` an endpoint's address. By default `$KGPATH_DATA`, or else "sample".
        columns: The head, relation and tail columns, by name or by position from 1; or only head and tail; or any
            roles by name, as in "head=item,tail=x,head_name=itemLabel" or a dict.
        names: A file or DataFrame of the entities' display names and types.
        skip_bad_rows: Drop rows with a missing field instead of refusing them.
        leave_out: Relations to drop, such as a near copy of the one to be learned.
        split_seed: Decides which facts are held out.
        negatives: A file, DataFrame or list of facts that are known to be false.
        text: A file or DataFrame of entity and text.
        numbers: One of entity, attribute and value, or with a column for each attribute. Dates are numbers.
        encoding: That of the text files that are not Unicode. By default it is Windows-1252.
        separator: That of delimited text, if it is not to be detected.
        sql: A query in DuckDB's SQL over the table `data`, or over a folder's files, that selects columns named
            after their roles.
        sparql: True to read all facts of the endpoint `data`, or a SELECT query for some.
        read_as: For attributes and dates that can be read in several ways, texts such as "price=1.234,5",
            "born=%d/%m/%Y", "height=greatest" or "time=step".
        merge: Pairs of entities, or of relations, that are one: a file or DataFrame as `duplicates` gives it, a list
            of (first, second), or a list of those. The first of a pair is kept, and the second's name finds it.
        constraints: A file of SHACL shapes or OWL characteristics that the graph must obey.
        forecast: Split by time, as `train` does to learn to forecast.

    Returns:
        The graph's facts by split, with the names and attributes of its entities.
    """
    dataset, _ = load_with_report(**locals())
    if sql or sparql:
        note_as_own(dataset.name, {"sql": sql, "sparql": sparql})
    return dataset


def load_with_report(
    data: Any = None,
    *,
    leave_out: Sequence[str] = (),
    split_seed: int = 0,
    sparql: str | bool = False,
    merge: Any = None,
    constraints: str | Path | None = None,
    forecast: bool = False,
    permitted: Collection[Path] | None = None,
    like: Dataset | None = None,
    at: Any = None,
    purpose: Purpose = "answers",
    **options: Any,
) -> tuple[Dataset, Report]:
    """What `load` gives for the same arguments, and how it was read.

    Args:
        permitted: No other file is read.
        like: As a `Timing` has it, and so are `at` and `purpose`.
    """
    tables = SideTables(*(options.pop(name, None) for name in SideTables._fields))
    reading = Reading(permitted=permitted).with_options(**options)
    leave_out = list(map(str, listed(leave_out)))
    if isinstance(data, Dataset):
        is_given = any(options.values()) or any(table is not None for table in tables)
        if is_given or leave_out or sparql or split_seed not in (0, data.seed):
            raise InputError(f"{data.name} is already read and split. Give these options with its file or its name.")
        if like is not None and like.is_split_by_time:
            data = _split_by_time(data, like)
        elif forecast and not data.is_split_by_time:
            data = _split_by_time(data, data)
        return _amended(data, merge, constraints, reading), reading.report
    if data is None:
        data = _default_data()
    source = read_source(data, reading, tables, sparql)
    report = reading.report
    if tables_in(merge):
        from kgpath.io.merging.graphs import merged_source
        from kgpath.io.pairs import read_pairs

        source = merged_source(source, read_pairs(merge, source, reading, with_unknown=True), report)
    if leave_out:
        size = source.size
        relations = [source.relations.find_directed(relation) >> 1 for relation in leave_out]
        leave_out += _other_keys(source.relations, relations, leave_out)
        source = source.without(relations)
        report.dropped["left out"] += size - source.size
    name = _name(data)
    for fact in report.first_facts(source)[:1]:
        notice(f"The first fact of {name} is read as {sentence(fact)}.")
    # The options as a command line would spell them.
    read_with = {
        "columns": columns_text(options.get("columns")),
        **{option: _name(table) for option, table in tables._asdict().items() if table is not None},
        "skip_bad_rows": reading.skip_bad_rows,
        "leave_out": leave_out,
        "sql": reading.sql,
        "sparql": sparql,
        "encoding": reading.encoding,
        "separator": reading.separator,
        "read_as": list(reading.read_as),
        "merge": list(map(_name, tables_in(merge))),
    }
    dataset = replace(
        assemble(name, source, split_seed, Timing(forecast, like, at, purpose)),
        left_out=source.left_out,
        read_with={option: value for option, value in read_with.items() if value},
    )
    dataset = with_inputs(_with_constraints(dataset, constraints, reading), reading)
    if source.dated is None or dataset.dating is None:
        lost = source.size - sum(len(getattr(dataset, table)) for table in (*SPLITS, "withheld"))
    else:
        lost = len(source.dated) - len(dataset.occurrences())
    report.dropped["also held out, or given as false"] += max(lost, 0)
    return dataset, report


def _split_by_time(data: Dataset, like: Dataset) -> Dataset:
    """Data that is read already, as if it had been read to forecast; in the periods of `like`, if that has any."""
    split = assemble(data.name, as_source(data), data.seed, Timing(forecast=True, like=like))
    constraints = data.constraints
    if constraints:
        from kgpath.io.merging.constraints import reworded

        constraints = reworded(constraints, split.entities, split.relations)
    kept = {field: getattr(data, field) for field in ("read_with", "files", "checksums", "left_out", "ledger")}
    return replace(split, constraints=constraints, **kept)


def _amended(data: Dataset, merge: Any, constraints: str | Path | None, reading: Reading) -> Dataset:
    """Data that is read already, as if it had been read with these too."""
    if not tables_in(merge) and constraints is None:
        return data
    reading = reading.with_options(encoding=data.read_with.get("encoding"), separator=data.read_with.get("separator"))
    if tables_in(merge):
        from kgpath.io.merging.graphs import merged_dataset
        from kgpath.io.pairs import read_pairs

        data = merged_dataset(data, read_pairs(merge, data, reading, with_unknown=True), reading.report)
        names = [*data.read_with.get("merge", ()), *map(_name, tables_in(merge))]
        data = replace(data, read_with=data.read_with | {"merge": names})
    return with_inputs(_with_constraints(data, constraints, reading), reading)


def _with_constraints(data: Dataset, file: str | Path | None, reading: Reading) -> Dataset:
    if file is None:
        return data
    from kgpath.io.merging.constraints import declared_in

    constraints = declared_in(file, data.entities, data.relations, reading)
    return replace(data, constraints=constraints, read_with=data.read_with | {"constraints": _name(file)})


def with_inputs(data: Dataset, reading: Reading) -> Dataset:
    """With the files that have been read. One that was written meanwhile gets no checksum that it could ever match."""
    checksums = data.checksums | {
        str(path): checksum(path) if stamp(path) == before else ""
        for path, before in sorted(reading.inputs.items())
        if path.is_file()
    }
    return replace(data, files=tuple(sorted({*data.files, *checksums})), checksums=checksums)


def _other_keys(relations: Names, left_out: list[int], typed: list[str]) -> list[str]:
    """The keys that were merged into relations that are left out. They must stay out of further evidence too."""
    return [key for key, _, relation, _ in relations.merged if relation in left_out and key not in typed]


def read_source(data: Any, reading: Reading, tables: SideTables, sparql: str | bool = False) -> Source:
    """The facts as they were found. A refusal names only the remedies with which they can be read."""

    def attempt(**options: Any) -> str:
        changed = reading.with_options(**options)
        with collected_notices():
            source = _source(data, changed, tables, sparql)
        if "read_as" in options:
            return "reads it"
        examples = "".join(f", such as {sentence(fact)}" for fact in changed.report.first_facts(source)[:1])
        return f"reads {counted(source.size, 'fact')}{examples}"

    try:
        return _source(data, reading, tables, sparql)
    except RefusalError as error:
        remedies = error.remedies if any(map(_is_pipe, (data, *tables))) else working(error.remedies, attempt)
        raise RefusalError(error.cause, remedies, error.otherwise, is_tried=True) from None


def _source(data: Any, reading: Reading, tables: SideTables, sparql: str | bool) -> Source:
    """The readers are slow to import, and a named data set needs none of them."""
    if reading.read_as:
        from kgpath.io.attributes.number_columns import check_rules

        check_rules(reading.read_as)
    is_named = isinstance(data, str) and data.lower() in NAMED
    source = _named(data, reading, tables, sparql) if is_named else _read(data, reading, sparql)
    if tables.names is not None:
        from kgpath.io.attributes.nodes import with_names

        source = with_names(source, tables.names, reading)
    _check_columns_found(reading)
    if tables.negatives is not None:
        from kgpath.io.readers.given_facts import with_negatives

        source = with_negatives(source, tables.negatives, reading)
    entities = source.entities
    if source.properties or tables.text is not None or tables.numbers is not None:
        from kgpath.io.attributes.describing import described_entities

        entities = described_entities(source, tables.text, tables.numbers, reading)
    # Types that restate facts of RDF are no evidence, since those facts may be held out.
    has_types = len(set(entities.types or ())) > 1 and RDF_TYPE not in source.relations.keys
    attributes = replace(entities.attributes, typed=has_types and (tables.names is not None or not is_named))
    return replace(source, entities=replace(entities, attributes=attributes, trained_as=None))


def _named(name: str, reading: Reading, tables: SideTables, sparql: str | bool) -> Source:
    has_stray_columns = reading.columns if tables.names is None else reading.fact_columns
    if has_stray_columns or reading.sql or sparql:
        raise InputError(f"{name} is a named data set, and has no columns to choose. For a file, write ./{name}")
    if Path(name).exists():
        notice(f"Using the data set named {name}. To read the local path of that name, write ./{name}")
    return NAMED[name.lower()]()


def _read(data: Any, reading: Reading, sparql: str | bool) -> Source:
    if is_address(data) and not sparql:
        raise InputError(
            f"{without_password(data)} is an address. If it is a SPARQL endpoint, add {argument('sparql', True)}. "
            "If it is a file, download it first."
        )
    if sparql and not is_address(data):
        raise InputError(f"{argument('sparql')} asks an endpoint. Give its address, from http on, or leave that out.")
    if isinstance(data, str | Path) and not sparql and not os.path.exists(os.path.expanduser(data)):  # noqa: PTH110, PTH111
        raise InputError(
            f"{quoted([str(data)])} is not a file, a folder or a known data set. Check the path, or choose one of: "
            f"{', '.join(closest(str(data), NAMED, len(NAMED)))}."
        )
    from kgpath.io.readers.graphs import read_graph

    return read_graph(data, reading, sparql)


def _check_columns_found(reading: Reading) -> None:
    """A column need not be in every table of a graph, but it must be in one."""
    for role, column in reading.columns.items():
        if column != NO_COLUMN and role not in ROLES and role not in reading.report.given:
            kind = "nodes" if role in NODE_ROLES else "facts"
            raise InputError(
                f"No table of {kind} has the column {column!r}, which {argument('columns')} gives as {role}. "
                "Check its spelling, or leave it out."
            )


def _default_data() -> str:
    data = os.environ.get("KGPATH_DATA")
    if not data:
        notice(f"Using the built-in sample graph. Choose other data with {argument('data')} or KGPATH_DATA.")
    return data or "sample"


def _name(data: Any) -> str:
    """What messages and stored runs call some data."""
    if is_address(data):
        return without_password(data)
    return str(data) if isinstance(data, str | Path) else type(data).__name__


def _is_pipe(data: Any) -> bool:
    """Whether it cannot be read a second time."""
    is_path = isinstance(data, str | Path) and os.path.exists(data)  # noqa: PTH110
    return is_path and (Path(data).is_fifo() or Path(data).is_char_device())
