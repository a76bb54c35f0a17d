"""`kgpath.load`: one door for names, files, stores and objects."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.io.addresses import is_address, without_password
from kgpath.io.assemble import assemble
from kgpath.io.benchmarks import BENCHMARKS
from kgpath.io.dialect import reading_as
from kgpath.io.report import RefusalError, Report, counted, report, reported, sentence, working
from kgpath.io.sample import sample_source
from kgpath.io.source import RDF_TYPE, Source
from kgpath.support.arguments import argument, listed
from kgpath.support.cache import checksum
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.files import noted_inputs, stamp
from kgpath.support.messages import collected_notices, notice

NAMED = {"sample": sample_source, **BENCHMARKS}

_TABLES = ("names", "negatives", "text", "numbers")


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
        read_as: For attributes that can be read in several ways, texts such as "price=1.234,5", "born=%d/%m/%Y" or
            "height=greatest".
    """
    if isinstance(columns, Mapping):
        columns = [f"{role}={column}" for role, column in columns.items()]
    options: dict[str, Any] = {"columns": columns, "names": names, "negatives": negatives, "text": text}
    options |= {
        "numbers": numbers,
        "skip_bad_rows": bool(skip_bad_rows),
        "leave_out": list(map(str, listed(leave_out))),
    }
    options |= {"sql": sql, "sparql": sparql}
    if isinstance(data, Dataset):
        if _as_stored(options) or encoding or separator or read_as or split_seed not in (0, data.seed):
            raise InputError(f"{data.name} is already read and split. Give these options with its file or its name.")
        return data
    if data is None and not (data := os.environ.get("KGPATH_DATA")):
        notice(f"Using the built-in sample graph. Choose other data with {argument('data')} or KGPATH_DATA.")
        data = "sample"
    name = str(data) if isinstance(data, str | Path) else type(data).__name__
    name = without_password(name) if is_address(data) else name
    with reading_as(encoding, separator, read_as) as dialect, noted_inputs() as inputs, reported(nested=True) as how:
        source = advised_source(data, **options)
    read_with = _as_stored(options | dialect._asdict())
    if options["leave_out"]:
        before = source.size
        source = source.without([source.relations.find(relation) for relation in options["leave_out"]])
        how.dropped["left out"] += before - source.size
    for fact in how.first_facts(source)[:1]:
        notice(f"The first fact of {name} is read as {sentence(fact)}.")
    # A file that was written while it was read gets no checksum that it could ever match.
    checksums = {
        str(path): checksum(path) if stamp(path) == before else ""
        for path, before in sorted(inputs.items())
        if path.is_file()
    }
    origin: dict[str, Any] = {"read_with": read_with, "files": tuple(sorted(checksums)), "checksums": checksums}
    dataset = replace(assemble(name, source, split_seed), left_out=source.left_out, **origin)
    how.dropped["also held out, or given as false"] += max(
        source.size - sum(len(getattr(dataset, table)) for table in (*SPLITS, "withheld")), 0
    )
    return dataset


def advised_source(data: Any, **options: Any) -> Source:
    """The data as `load`'s options read it. A refusal names only the remedies with which it can be read."""

    def attempt(**changes: Any) -> str:
        changed = options | changes
        written = (changed.pop(name, None) for name in ("encoding", "separator", "read_as"))
        with reading_as(*written), collected_notices(), reported() as how:
            source = _source(data, **changed)
        examples = "".join(f", such as {sentence(fact)}" for fact in how.first_facts(source)[:1])
        return "reads it" if "read_as" in changes else f"reads {counted(source.size, 'fact')}{examples}"

    try:
        with reported(nested=True):
            return _source(data, **options)
    except RefusalError as error:
        files = [Path(given) for given in (data, *map(options.get, _TABLES)) if isinstance(given, str | Path)]
        # A pipe cannot be read again.
        can_repeat = not any(file.is_fifo() or file.is_char_device() for file in files if os.path.exists(file))  # noqa: PTH110
        remedies = working(error.remedies, attempt) if can_repeat else error.remedies
        raise RefusalError(error.cause, remedies, error.otherwise, is_tried=True) from None


def _source(
    data: Any, names: Any = None, negatives: Any = None, text: Any = None, numbers: Any = None, **reading: Any
) -> Source:
    reading.pop("leave_out", None)
    is_named = isinstance(data, str) and data.lower() in NAMED
    source = _named(data, names, **reading) if is_named else _read(data, **reading)
    if names is not None or negatives is not None or reading.get("columns") is not None:
        from kgpath.io.readers import with_names, with_negatives
        from kgpath.io.readers.headers import parse_option

        columns = parse_option(reading.get("columns"))
        skip_bad_rows = reading.get("skip_bad_rows", False)
        if names is not None:
            source = with_names(source, names, columns, skip_bad_rows)
        _check_used(columns, report())
        if negatives is not None:
            source = with_negatives(source, negatives, reading.get("columns"), skip_bad_rows)
    return _with_attributes(source, text, numbers, typed=names is not None or not is_named)


def _check_used(columns: Mapping[str, str], how: Report) -> None:
    """A column need not be in every table of a graph, but it must be in one."""
    for role, column in columns.items():
        if column != "none" and role not in ("head", "relation", "tail") and role not in how.given:
            kind = "nodes" if role.startswith("node_") else "facts"
            raise InputError(
                f"No table of {kind} has the column {column!r}, which {argument('columns')} gives as {role}. "
                "Check its spelling, or leave it out."
            )


def _with_attributes(source: Source, text: Any, numbers: Any, typed: bool) -> Source:
    """Types that restate facts of RDF are no evidence, since those facts may be held out."""
    entities = source.entities
    if source.properties or text is not None or numbers is not None:
        from kgpath.io.describing import described, read_properties, with_lone

        # Further candidates would change what the data's own test measures.
        is_open = source.test is None and not source.labelled
        properties = [*source.properties, *read_properties(text, numbers, entities, may_all_be_new=is_open)]
        if is_open:
            entities = with_lone(entities, source.relations, properties, source.unlinked)
        entities = described(entities, properties)
    typed = typed and len(set(entities.types or ())) > 1 and RDF_TYPE not in source.relations.keys
    return replace(
        source, entities=replace(entities, attributes=replace(entities.attributes, typed=typed), trained_as=None)
    )


def _as_stored(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given, as a command line would spell them."""
    stored = {}
    for option, value in options.items():
        if option in _TABLES and value is not None:
            value = str(value) if isinstance(value, str | Path) else type(value).__name__
        elif option == "columns" and value is not None and not isinstance(value, str):
            value = ",".join(map(str, value))
        if value:
            stored[option] = list(value) if isinstance(value, tuple) else value
    return stored


def _named(data: str, names: Any, **reading: Any) -> Source:
    for option in ("columns", "sql", "sparql"):
        # The columns may be those of the file of names.
        if reading.get(option) and not (option == "columns" and names is not None and "node_" in str(reading[option])):
            raise InputError(f"{data} is a named data set, and has no columns to choose. For a file, write ./{data}")
    if Path(data).exists():
        notice(f"Using the data set named {data}. To read the local path of that name, write ./{data}")
    return NAMED[data.lower()]()


def _read(data: Any, **reading: Any) -> Source:
    if is_address(data) and not reading.get("sparql"):
        raise InputError(
            f"{without_password(data)} is an address. If it is a SPARQL endpoint, add {argument('sparql', True)}. "
            "If it is a file, download it first."
        )
    if reading.get("sparql") and not is_address(data):
        raise InputError(f"{argument('sparql')} asks an endpoint. Give its address, from http on, or leave that out.")
    if isinstance(data, str | Path) and not is_address(data) and not os.path.exists(os.path.expanduser(data)):  # noqa: PTH110, PTH111
        raise InputError(
            f"{quoted([str(data)])} is not a file, a folder or a known data set. Check the path, or choose one of: "
            f"{', '.join(closest(str(data), NAMED, len(NAMED)))}."
        )
    from kgpath.io.readers import read_graph

    return read_graph(data, **reading)
