"""The one place that gives the columns of a table of facts their roles."""

from kgpath.io.reading import Reading
from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.roles import advice, cells
from kgpath.io.roles.dates import date_roles, named_dates
from kgpath.io.roles.headers import chosen, data_columns, recognise
from kgpath.io.roles.option import ENDS, ROLES, Roles
from kgpath.io.roles.verdicts import holds_verdicts, label_column
from kgpath.io.roles.words import are_twins, is_measure, word
from kgpath.io.tables.table import Table


def roles_of(table: Table, reading: Reading) -> Roles:
    """The table's columns by role. An edge list has no "relation".

    If the user has named the head and the tail, no other column gets a role.
    """
    given = reading.fact_columns
    roles = chosen(table, given, reading.report)
    if roles.keys() >= set(ENDS):
        advice.check_types(table, roles, given)
    else:
        # What the user did not speak of is found among the other columns.
        dates = named_dates(table, roles)
        of_dates = [index for indexes in dates.values() for index in indexes]
        found = _inferred(table, roles, of_dates, reading.is_partial)
        roles = {role: index for role, index in found.items() if role not in given} | roles
        roles |= date_roles(table, dates, roles, reading.columns)
    advice.check_parallel_lists(table, roles)
    label = None if "label" in given else label_column(table, roles, given)
    return roles if label is None else roles | {"label": label}


def _inferred(table: Table, taken: Roles, of_dates: list[int], may_lack_header: bool) -> Roles:
    header = list(table.header or ())
    direction = cells.direction_column(table)
    for index in range(len(header)):
        is_taken = index == direction or (index in taken.values() and taken.keys().isdisjoint(ROLES))
        if is_taken or index in of_dates or _holds_no_relation(table, index):
            header[index] = ""
    roles = _by_header(table, header, taken) if header else _by_position(table)
    if roles is None:
        cause = f"Cannot tell the head, relation and tail among the columns of {table.origin}"
        raise advice.unclear_columns(table, header, cause)
    if header and "relation" in roles and "relation" not in taken and holds_verdicts(table, roles["relation"]):
        head, label, tail = (table.name(roles[role]) for role in ROLES)
        remedies = [
            Remedy("If so", {"columns": f"{head},{tail},label={label}"}),
            Remedy("If not", {"columns": f"{head},{label},{tail}"}),
        ]
        cause = f"In {table.origin}, {label!r} seems to say which pairs are true, not their relation."
        raise RefusalError(cause, remedies, "Give it the header head, relation, tail.")
    if "head" not in (recognise(header) or {}) and "relation" in roles:
        advice.check_order(table, roles, may_lack_header)
    if direction is not None:
        roles["direction"] = direction
    for end in ENDS:
        if f"{end}_name" in roles and _holds_kinds(table, roles[f"{end}_name"], roles[end]):
            del roles[f"{end}_name"]
    advice.check_source(table, roles)
    advice.check_lists(table, roles)
    return roles


def _holds_no_relation(table: Table, index: int) -> bool:
    """Whether a column that could be the relation by its name is empty, or only says which edges are directed."""
    name = word(table.heading(index))
    if name not in ("type", "kind", "label"):
        return False
    others = {""} if name == "label" else {"", "directed", "undirected"}
    return others.issuperset(value.lower() for value in table.column(index).values)


def _holds_kinds(table: Table, index: int, end: int) -> bool:
    """Whether a column of labels has a few for many entities, as PERSON is no display name."""
    labels = set(table.column(index).values) - {""}
    labelled = table.column(end).take(~table.column(index).equals(""))
    return word(table.heading(index)).endswith("label") and 0 < 2 * len(labels) <= len(labelled.values)


def _by_header(table: Table, header: list[str], taken: Roles) -> Roles | None:
    """In `header`, the name of a column that can have no role is blank."""
    named = recognise(header)
    if named is None:
        return None
    named |= taken
    has_ends = named.keys() >= set(ENDS)
    # Without :TYPE, all other columns of Neo4j's are properties.
    if has_ends and ("relation" in named or ":START_ID" in header[named["head"]]):
        return named
    columns = [index for index in data_columns(table, 3) if header[index] == table.heading(index)]
    if len(columns) > 3 and not has_ends:  # what an object beside the fact holds is no part of it
        columns = [index for index in columns if "." not in header[index]] or columns
    if len(columns) == 4 and holds_verdicts(table, columns[-1]):
        named = {role: index for role, index in named.items() if index != columns[-1]}
        columns = columns[:-1]
    plain = [index for index in columns if not is_measure(header[index]) and word(header[index]) != "id"]
    if named.keys() >= set(ENDS) and set(plain) <= set(named.values()):
        return named
    if len(plain) == len(columns) == 3:
        # Three columns are head, relation and tail, or the two beside a relation's are its ends.
        relation = named["relation"] if named.keys() == {"relation"} else columns[1]
        head, tail = (index for index in columns if index != relation)
        roles = {"head": head, "relation": relation, "tail": tail}
        return roles if named.items() <= roles.items() and (named or not cells.is_wide(table)) else None
    if not named and len(plain) == 2 and are_twins(header[plain[0]], header[plain[1]]):
        return dict(zip(ENDS, plain, strict=True))
    return None


def _by_position(table: Table) -> Roles | None:
    columns = data_columns(table, 3)
    if len(columns) == 3:
        return dict(zip(ROLES, columns, strict=True))
    if columns[:3] == [0, 1, 2] and cells.is_annotated(table):
        # Among numbers alone, only a verdict shows which column is the extra one.
        is_verdict = table.width == 4 and set(table.column(3).values) <= {"1", "-1"}
        if is_verdict or not (cells.is_measured(table.column(0)) or cells.is_measured(table.column(2))):
            return dict(zip(ROLES, range(3), strict=True))
    return None
