"""A user's query over the tables that kgpath has read, through DuckDB. It can reach nothing else."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.io import limits
from kgpath.io.tables.table import TOP, Table
from kgpath.support.errors import InputError

_SANDBOX = (
    # DuckDB lets a query read its folder for spills, and the files of its database, even without external access.
    "temp_directory = ''",
    "allowed_directories = []",
    "python_enable_replacements = false",  # or a table's name could mean a variable of the caller
    "autoinstall_known_extensions = false",
    "autoload_known_extensions = false",
    "allow_community_extensions = false",
    "allow_persistent_secrets = false",
    "enable_progress_bar = false",
    "enable_external_access = false",
    "disabled_filesystems = 'LocalFileSystem'",
    "lock_configuration = true",
)
_BATCH_ROWS = 1 << 12
"""Rows that are fetched between two checks of a result's size."""

_MEASURED_SHARE = 1 / 64
"""A result's size is estimated from this share of the limit. Measuring all 8 GiB takes half a minute."""


def identifier(name: str) -> str:
    """A table's or a column's name as SQL."""
    return '"{}"'.format(name.replace('"', '""'))


def run_query(origin: str, query: str, tables: Mapping[str, Table]) -> Table:
    """The result of one SELECT statement."""
    import duckdb

    try:
        with sandbox(origin) as connection:
            for name, table in tables.items():
                _register(connection, name, table)
            statements = connection.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError(f"The query over {origin} must be one SELECT statement, which gives head and tail.")
            result = connection.sql(statements[0])
            _check_size(f"The result of the query over {origin}", result)
            return _result_table(origin, result)
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        reason = reason_of(error)
        listing = "; ".join(f"{name} ({', '.join(column_names(table)[:20])})" for name, table in tables.items())
        raise InputError(
            f"The query over {origin} failed: {reason}. It sees only these tables, whose cells are text: {listing}."
        ) from None


def reason_of(error: Exception) -> str:
    """DuckDB's message as one short line, without its copy of the query."""
    return " ".join(str(error).split("\n\n")[0].split())[:400].rstrip(".")


@contextmanager
def sandbox(origin: str) -> Iterator[Any]:
    """A connection that can open no file, address or extension, and that is stopped at the limit of time."""
    import duckdb

    with duckdb.connect(":memory:") as connection:
        connection.execute(f"SET memory_limit = '{limits.QUERY_BYTES.most} bytes'")
        for setting in _SANDBOX:
            connection.execute(f"SET {setting}")
        timer = threading.Timer(limits.QUERY_SECONDS.most, connection.interrupt)
        timer.start()
        try:
            yield connection
        except (duckdb.Error, OSError) as error:
            if timer.finished.is_set() or isinstance(error, duckdb.InterruptException):
                limits.QUERY_SECONDS.refuse(f"The query over {origin}")
            if "Out of Memory" in str(error):
                limits.QUERY_BYTES.refuse(f"The query over {origin}")
            raise
        finally:
            timer.cancel()


def column_names(table: Table) -> list[str]:
    """What a query calls the columns."""
    return [name or f"column{number}" for number, name in enumerate(table.header or [""] * table.width, 1)]


def _register(connection: Any, name: str, table: Table) -> None:
    """As a view in which a cell is text, an empty one is NULL, and a column with nested values is JSON."""
    arrays = {}
    selected = []
    for index, column_name in enumerate(column_names(table)):
        if table.is_nested(index):
            texts = [None if cell is None else json.dumps(cell, default=_as_json) for cell in table.cells(index)]
            arrays[f"c{index}"] = pa.array(texts, pa.large_string())
            selected.append(f"c{index}::JSON AS {identifier(column_name)}")
        else:
            column = table.column(index)
            values = pa.array([value or None for value in column.values], pa.large_string())
            arrays[f"c{index}"] = values.take(column.codes)
            selected.append(f"c{index} AS {identifier(column_name)}")
    if arrays:
        connection.register(f"{name} (cells)", pa.table(arrays))
        source = identifier(f"{name} (cells)")
        connection.execute(f"CREATE TEMP VIEW {identifier(name)} AS SELECT {', '.join(selected)} FROM {source}")


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _check_size(origin: str, result: Any) -> None:
    """Refuse a result that is over the limits, by its count and its first rows, before it is held."""
    count = result.limit(limits.ROWS.most + 1).count("*").fetchall()[0][0]
    limits.ROWS.check(origin, count)
    sizes = "strlen(COLUMNS(*)::VARCHAR)"
    sample = result.limit(TOP).project(sizes).fetchall()
    sample_bytes = sum(size or 0 for row in sample for size in row)
    # Measuring runs the query once more, which only a result that looks too large is worth.
    if sample_bytes * count > limits.FILE_BYTES.most * len(sample) / 10:
        rows = 1 + int(_MEASURED_SHARE * limits.FILE_BYTES.most * len(sample) / sample_bytes)
        means = result.limit(rows).project(sizes).aggregate("avg(coalesce(COLUMNS(*), 0))").fetchall()[0]
        limits.FILE_BYTES.check(origin, int(sum(means) * count))


def _result_table(origin: str, result: Any) -> Table:
    reader = result.to_arrow_reader(_BATCH_ROWS)
    batches = []
    size = 0
    for batch in reader:
        size += batch.nbytes
        limits.FILE_BYTES.check(f"The result of the query over {origin}", size)
        batches.append(batch)
    rows = pa.Table.from_batches(batches, reader.schema)
    kinds = [str(kind) for kind in result.types]
    for column in rows.columns:
        if pa.types.is_string(column.type):
            longest = pc.max(pc.binary_length(column)).as_py() or 0
            limits.LINE_BYTES.check(f"A row of the query over {origin}", longest)

    def cells(index: int) -> Any:
        if kinds[index] == "JSON":
            return [json.loads(text or "null", parse_int=str, parse_float=str) for text in rows[index].to_pylist()]
        return rows[index].to_pylist() if pa.types.is_nested(rows[index].type) else rows[index]

    return Table(origin, "result row", list(result.columns), rows.num_columns, cells, np.arange(len(rows)) + 1)
