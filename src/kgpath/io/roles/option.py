"""The roles that a column can have, and the option `columns` that gives them."""

from collections.abc import Mapping, Sequence

from kgpath.io.tables.column import clean
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

ROLES = ("head", "relation", "tail")
ENDS = ("head", "tail")
TIME_ROLES = ("time", "start", "end")
FACT_ROLES = (
    *ROLES,
    *("head_name", "tail_name", "relation_name", "head_type", "tail_type", "label", "direction"),
    *TIME_ROLES,
)
NODE_ROLES = ("node_id", "node_name", "node_type")

NO_COLUMN = "none"
"""In `columns`, it says that a role has no column, whatever the table suggests."""

IN_ORDER = {1: ("head",), 2: ENDS, 3: ROLES}
"""The roles of so many columns that have no other description."""

Columns = str | Sequence[str] | Mapping[str, str] | None

Roles = dict[str, int]
"""Column numbers by role."""


def columns_text(columns: Columns) -> str:
    """The option as a command line spells it."""
    return ",".join(_parts(columns))


def parse_columns(columns: Columns, sizes: Sequence[int] = (3, 2)) -> dict[str, str]:
    """The columns that the option gives, by role. Of those that it gives in order there must be one of `sizes`."""
    if columns is None:
        return {}
    parts = [clean(part) for part in _parts(columns)]
    in_order = [part for part in parts if "=" not in part]
    given = dict(zip(IN_ORDER.get(len(in_order), ()), in_order, strict=False))
    for part in parts:
        role, equals, column = part.partition("=")
        if equals:
            given[role.strip().lower()] = column.strip()
    is_sound = len(given) == len(parts) > 0 and all(given.values()) and given.keys() <= {*FACT_ROLES, *NODE_ROLES}
    if not is_sound or len(in_order) not in (0, *sizes):
        forms = " or ".join(",".join(IN_ORDER[size]).upper() for size in sizes)
        raise InputError(
            f"{argument('columns')} takes {forms}, or each ROLE=COLUMN once, and not {columns!r}. A column is a name "
            f"or a position from 1. The roles are {', '.join((*FACT_ROLES, *NODE_ROLES))}."
        )
    return given


def columns_option(given: Mapping[str, str]) -> dict[str, str]:
    """The argument of `load` that `parse_columns` reads as `given`, in its shortest form."""
    in_order = [role for role in ROLES if role in given] if given.keys() >= set(ENDS) else []
    named = [f"{role}={column}" for role, column in given.items() if role not in in_order]
    return {"columns": ",".join([*(given[role] for role in in_order), *named])}


def _parts(columns: Columns) -> list[str]:
    if isinstance(columns, Mapping):
        return [f"{role}={column}" for role, column in columns.items()]
    return columns.split(",") if isinstance(columns, str) else [str(part) for part in columns or ()]
