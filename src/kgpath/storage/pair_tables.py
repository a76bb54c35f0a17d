"""What a graph has merged and keeps apart, as the tables that a run stores. Each has rows of both `kind`s of name."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.dataset import Dataset
from kgpath.graph.merged_names import MergedNames
from kgpath.graph.names import Names

PAIR_TABLES = ("merged", "apart")


def pair_tables(data: Dataset) -> dict[str, pa.Table]:
    """Those of `PAIR_TABLES` that have rows."""
    merged = []
    apart = []
    for names in (data.entities, data.relations):
        columns = {
            "key": pa.array(names.merged.keys, pa.large_string()),
            "label": pa.array(names.merged.labels, pa.large_string()),
            "into": names.merged.into,
            "inverse": names.merged.is_inverse,
        }
        merged.append(pa.table({"kind": pa.repeat(names.kind, len(names.merged)), **columns}))
        ends = {"first": names.apart[:, 0], "second": names.apart[:, 1]}
        apart.append(pa.table({"kind": pa.repeat(names.kind, len(names.apart)), **ends}))
    tables = zip(PAIR_TABLES, map(pa.concat_tables, (merged, apart)), strict=True)
    return {name: table for name, table in tables if len(table)}


def with_pairs(names: Names, tables: dict[str, pa.Table]) -> Names:
    """The names with their rows of some `pair_tables`."""
    own = {name: table.filter(pc.equal(table["kind"], names.kind)) for name, table in tables.items()}
    if "merged" in own:
        rows = own["merged"]
        keys, labels = (rows[column].to_pylist() for column in ("key", "label"))
        names = replace(names, merged=MergedNames(keys, labels, rows["into"].to_numpy(), rows["inverse"].to_numpy()))
    if "apart" in own:
        names = replace(names, apart=np.column_stack([own["apart"][end].to_numpy() for end in ("first", "second")]))
    return names
