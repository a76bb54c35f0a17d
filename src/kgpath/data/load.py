"""`kgpath.load`: one door for names, files and objects."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgpath.data.assemble import assemble
from kgpath.data.benchmarks import BENCHMARKS
from kgpath.data.dataset import Dataset
from kgpath.data.sample import sample_source
from kgpath.data.source import RDF_TYPE, Source
from kgpath.support.arguments import argument
from kgpath.support.cache import checksum
from kgpath.support.dialect import reading_as
from kgpath.support.errors import InputError, closest, quoted
from kgpath.support.files import noted_inputs, stamp
from kgpath.support.messages import notice

NAMED = {"sample": sample_source, **BENCHMARKS}


def load(
    data: Any = None,
    *,
    columns: str | Sequence[str] | None = None,
    names: Any = None,
    skip_bad_rows: bool = False,
    leave_out: Sequence[str] = (),
    split_seed: int = 0,
    negatives: Any = None,
    text: Any = None,
    numbers: Any = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Dataset:
    """Read a graph, and split it unless it brings its own split.

    Args:
        data: A data set's name, a file or folder, a DataFrame, a PyG `Data` or `HeteroData`, or a PyKEEN
            factory or data set. By default `$KGPATH_DATA`, or else "sample".
        columns: The head, relation and tail columns, by name or by position from 1; or only head and tail.
        names: A file or DataFrame of the entities' display names and types.
        skip_bad_rows: Drop rows with a missing field instead of refusing them.
        leave_out: Relations to drop, such as a near copy of the one to be learned.
        split_seed: Decides which facts are held out.
        negatives: A file, DataFrame or list of facts that are known to be false.
        text: A file or DataFrame of entity and text.
        numbers: One of entity, attribute and value, or with a column for each attribute. Dates are numbers.
        encoding: That of the text files that are not Unicode. By default it is Windows-1252.
        separator: That of delimited text, if it is not to be detected.
    """
    leave_out = [leave_out] if isinstance(leave_out, str) else list(leave_out)
    read_with = _options(
        columns, skip_bad_rows, leave_out, names=names, negatives=negatives, text=text, numbers=numbers
    )
    if isinstance(data, Dataset):
        if read_with or encoding or separator or split_seed not in (0, data.seed):
            raise InputError(f"{data.name} is already read and split. Give these options with its file or its name.")
        return data
    if data is None and not (data := os.environ.get("KGPATH_DATA")):
        notice(f"Using the built-in sample graph. Choose other data with {argument('data')} or KGPATH_DATA.")
        data = "sample"
    with reading_as(encoding, separator) as dialect, noted_inputs() as inputs:
        source = _read(data, columns, skip_bad_rows)
        if names is not None or negatives is not None:
            from kgpath.data.readers import with_names, with_negatives

            source = source if names is None else with_names(source, names)
            source = source if negatives is None else with_negatives(source, negatives, columns)
        is_named = isinstance(data, str) and data.lower() in NAMED
        source = _with_attributes(source, text, numbers, typed=names is not None or not is_named)
    read_with |= {option: value for option, value in dialect._asdict().items() if value}
    if leave_out:
        source = source.without([source.relations.find(name) for name in leave_out])
    name = str(data) if isinstance(data, str | Path) else type(data).__name__
    # A file that was written while it was read gets no checksum that it could ever match.
    checksums = {
        str(path): checksum(path) if stamp(path) == before else ""
        for path, before in sorted(inputs.items())
        if path.is_file()
    }
    origin: dict[str, Any] = {"read_with": read_with, "files": tuple(sorted(checksums)), "checksums": checksums}
    return replace(assemble(name, source, split_seed), left_out=source.left_out, **origin)


def _with_attributes(source: Source, text: Any, numbers: Any, typed: bool) -> Source:
    """Types that restate facts of RDF are no evidence, since those facts may be held out."""
    entities = source.entities
    if source.properties or text is not None or numbers is not None:
        from kgpath.data.describing import described, read_properties, with_lone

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


def _options(
    columns: str | Sequence[str] | None, skip_bad_rows: bool, leave_out: list[str], **tables: Any
) -> dict[str, Any]:
    """Those that were given, as a command line would spell them."""
    options = {
        "columns": columns if columns is None or isinstance(columns, str) else ",".join(map(str, columns)),
        **{
            option: str(table) if isinstance(table, str | Path) else type(table).__name__
            for option, table in tables.items()
            if table is not None
        },
        "skip_bad_rows": bool(skip_bad_rows),
        "leave_out": list(map(str, leave_out)),
    }
    return {option: value for option, value in options.items() if value}


def _read(data: Any, columns: str | Sequence[str] | None, skip_bad_rows: bool) -> Source:
    if isinstance(data, str) and data.lower() in NAMED:
        if columns is not None:
            raise InputError(f"{data} is a named data set, and has no columns to choose. For a file, write ./{data}")
        if Path(data).exists():
            notice(f"Using the data set named {data}. To read the local path of that name, write ./{data}")
        return NAMED[data.lower()]()
    if isinstance(data, str | Path) and not os.path.exists(os.path.expanduser(data)):  # noqa: PTH110, PTH111
        raise InputError(
            f"{quoted([str(data)])} is not a file, a folder or a known data set. Check the path, or choose one of: "
            f"{', '.join(closest(str(data), NAMED, len(NAMED)))}."
        )
    from kgpath.data.readers import read_graph

    return read_graph(
        Path(data).expanduser() if isinstance(data, str | Path) else data,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
    )
