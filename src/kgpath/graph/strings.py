"""Attributes that are neither numbers nor descriptions, such as a country or a code. Nothing learns from them.

They are one Arrow table with a row for each value, since an entity may have several or none.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.numerics.arrays import Ints

SCHEMA = pa.schema({"attribute": pa.large_string(), "entity": pa.int64(), "value": pa.large_string()})

NO_STRINGS = pa.Table.from_batches([], SCHEMA)


def in_order(strings: pa.Table) -> pa.Table:
    """Its distinct rows, sorted."""
    distinct = strings.group_by(SCHEMA.names).aggregate([])
    return distinct.sort_by([(name, "ascending") for name in SCHEMA.names])


def taken(strings: pa.Table, ids: Ints) -> pa.Table:
    """The rows of the entities `ids`, each numbered by its position there."""
    if not len(strings):
        return strings
    positions = pa.table({"entity": np.asarray(ids, np.int64), "position": np.arange(len(ids))})
    rows = strings.join(positions, "entity", join_type="inner")
    return in_order(rows.select(["attribute", "position", "value"]).rename_columns(SCHEMA.names))


def laid_over(newer: pa.Table, older: pa.Table) -> pa.Table:
    """The rows of both. An entity's `newer` values of an attribute take the place of its `older` ones."""
    if not len(newer) or not len(older):
        return newer if len(newer) else older
    kept = older.join(newer, ["attribute", "entity"], join_type="left anti")
    return in_order(pa.concat_tables([newer, kept]))


def attribute_names(strings: pa.Table) -> list[str]:
    return pc.unique(strings["attribute"]).to_pylist()


def values_of(strings: pa.Table, attribute: str) -> pa.Table:
    """One attribute's rows of `entity` and `value`."""
    return strings.filter(pc.equal(strings["attribute"], attribute)).drop_columns("attribute")
