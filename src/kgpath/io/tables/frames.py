"""Tables whose cells have types: DataFrames, Parquet and lists of records."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kgpath.io import limits
from kgpath.io.tables.column import clean
from kgpath.io.tables.content import parsing
from kgpath.io.tables.table import Table


def frame_table(frame: pd.DataFrame, origin: str = "the DataFrame") -> Table:
    """A named index counts as a column, and columns that are only numbered have no header."""
    limits.ROWS.check(origin, len(frame))
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def cells(index: int) -> Any:
        column = frame.iloc[:, index]
        if isinstance(column.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(column):
            return pa.array(column)
        return column.astype(object).where(column.notna(), None).tolist()

    header = None if pd.api.types.is_integer_dtype(frame.columns) else [clean(str(name)) for name in frame.columns]
    return Table(origin, "row", header, frame.shape[1], cells, np.arange(len(frame)) + 1)


def records_table(origin: str, records: list[dict[str, Any]]) -> Table:
    """A table with a column for each key that any record has."""
    return frame_table(pd.DataFrame(records, dtype=object), origin)


def parquet_table(origin: str, content: bytes) -> Table:
    with parsing(origin, "Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        names = file.schema_arrow.names
        count = file.metadata.num_rows
        limits.ROWS.check(origin, count)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.FILE_BYTES.check(origin, sum(group.total_byte_size for group in groups))
        # As dictionaries, repeated names take no more memory than they do in the file.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(file.metadata.num_columns))

    def cells(index: int) -> Any:
        with parsing(origin, "Parquet"):
            column = file.read([names[index]], use_threads=False)[names[index]]
            column.validate(full=True)
            if len(column) != count:
                raise ValueError("its columns differ in length")
            is_plain = pa.types.is_dictionary(column.type) or pa.types.is_integer(column.type)
            return column if is_plain else column.to_pylist()

    return Table(origin, "row", [clean(name) for name in names], len(names), cells, np.arange(count) + 1)
