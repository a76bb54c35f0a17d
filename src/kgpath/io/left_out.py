"""Facts that the user gave and that are not in the graph. They are kept by name, so that a download lacks none."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgpath.graph.names import Names
from kgpath.graph.spelling import local_names, normalized
from kgpath.io.dates.columns import DATE_COLUMNS, date_columns
from kgpath.numerics.arrays import Ints

ROLES = ["head", "relation", "tail"]
SCHEMA = pa.schema([*((role, pa.large_string()) for role in ROLES), ("refuted", pa.bool_())])


def by_name(entities: Names, relations: Names, true: Ints, false: Ints) -> pa.Table:
    """A table of `SCHEMA` for two sets of facts, `[N, 3]` each. True ones may go on with dates, and so does it."""
    facts = np.concatenate([true[:, :3], false[:, :3]])
    entity_keys = pa.array(entities.keys, pa.large_string())
    relation_keys = pa.array(relations.keys, pa.large_string())
    columns = [entity_keys.take(facts[:, 0]), relation_keys.take(facts[:, 1]), entity_keys.take(facts[:, 2])]
    table = pa.table([*columns, np.arange(len(facts)) >= len(true)], schema=SCHEMA)
    for role, texts in (date_columns(true[:, 3:]) if true.shape[1] > 3 else {}).items():
        table = table.append_column(
            role, pa.array([text or None for text in texts] + [None] * len(false), pa.large_string())
        )
    return table


def false_by_name(columns: Sequence[Sequence[str]]) -> pa.Table:
    """A table of `SCHEMA` for the heads, relations and tails of false facts."""
    return pa.table([*columns, np.ones(len(columns[0]), bool)], schema=SCHEMA)


def joined(earlier: pa.Table | None, further: pa.Table) -> pa.Table:
    """Each row of both once, in an order that no file's rows decide. One that either calls false is false."""
    table = further if earlier is None else pa.concat_tables([earlier, further], promote_options="default")
    dates = [name for name in DATE_COLUMNS if name in table.column_names]
    table = table.group_by(ROLES + dates).aggregate([("refuted", "any")]).rename_columns({"refuted_any": "refuted"})
    return table.select(SCHEMA.names + dates).sort_by([(role, "ascending") for role in ROLES + dates])


def spells_left_out(table: pa.Table | None, typed: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a name spells a relation that was left out: one that was `typed`, or that of a fact in `table`."""
    keys = [] if table is None else table.filter(pc.invert(table["refuted"]))["relation"].unique().to_pylist()
    in_full = {normalized(name) for name in (*typed, *keys)}
    without_namespace = {normalized(local) for key in keys for local in local_names(key)}

    def is_left_out(name: str) -> bool:
        return normalized(name) in without_namespace or not in_full.isdisjoint(
            map(normalized, (name, *local_names(name)))
        )

    return is_left_out


def false_facts(refuted: Ints, labelled: dict[str, Ints]) -> Ints:
    """The facts that are given as false, or labelled so in any split, `[N, 3]`."""
    return np.concatenate([refuted, *(rows[rows[:, 3] == 0, :3] for rows in labelled.values())])
