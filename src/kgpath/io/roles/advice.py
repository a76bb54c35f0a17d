"""Refusing a table whose columns are in doubt, with the readings that its cells suggest."""

import re
from collections.abc import Mapping

import numpy as np

from kgpath.io.remedies import RefusalError, Remedy
from kgpath.io.roles import cells
from kgpath.io.roles.cells import FEWEST_ROWS, is_measured
from kgpath.io.roles.dates import named_dates
from kgpath.io.roles.headers import data_columns, recognise
from kgpath.io.roles.option import ENDS, IN_ORDER, NO_COLUMN, ROLES, Roles, columns_option
from kgpath.io.roles.words import TEXT_NAMES, is_code, word
from kgpath.io.tables.column import Column
from kgpath.io.tables.sql import column_names, identifier
from kgpath.io.tables.table import LISTED_COLUMNS, TOP, Table
from kgpath.support.arguments import argument

_REMARKS = ("keywords", "notes", "evidence", "sharedname", "name", "selected")
"""Columns of edges that LightRAG, GO and Cytoscape write, and that hold no relation."""

_ADD_HEADER = "put the header head, relation, tail above it"


def unclear_columns(table: Table, header: list[str], cause: str) -> RefusalError:
    """The error for a table without clear roles."""
    cause = f"{cause}: {table.listing()}."
    if not header and cells.starts_with_header(table, data_columns(table, 2)[:LISTED_COLUMNS]):
        table = table.under_first_row()
        header = table.header or []
    when = {2: "If all rows have one relation", 3: "If this is right"}
    remedies = [Remedy(when[len(order)], _option(table, order)) for order in _likely_orders(table, header)]
    columns = data_columns(table, 2)
    related = cells.entity_columns(table, columns[1:]) if header and recognise(header) == {} else []
    is_named_pair = len(related) == 1 and columns[0] in cells.name_columns(header)
    if is_named_pair or len(related) > 1:
        query = _unpivot(table, columns[0], related)
        wide = Remedy("If each row is an entity and each further column a relation", {"sql": query})
        if is_named_pair or cells.is_wide(table):
            remedies = [wide]
        elif not cells.linked(table, columns[:LISTED_COLUMNS]):
            remedies.append(wide)
    otherwise = (
        f"Give them by name or by position, as {argument('columns', 'HEAD,RELATION,TAIL')}; or as HEAD,TAIL if all "
        f"rows have one relation. If the columns are not told apart, give the {argument('separator')}. "
        f"For any other layout, select head, relation and tail with {argument('sql')}."
    )
    return RefusalError(cause, remedies, otherwise)


def check_order(table: Table, roles: Roles, may_lack_header: bool) -> None:
    """Refuse three unnamed columns that are plainly not head, relation and tail, or that start with a header."""
    indexes = [roles[role] for role in ROLES]
    if not table.header and not may_lack_header and cells.starts_with_header(table, indexes):
        error = unclear_columns(table, [], f"The first {table.unit} of {table.origin} is unlike the others")
        raise RefusalError(f"{error.cause} If it is a fact, {_ADD_HEADER}.", error.remedies, error.otherwise)
    first, middle, last = map(table.column, indexes)
    orders = []
    if _is_likelier_relation(first, middle, last):
        orders = [(1, 0, 2)]
    elif _is_likelier_relation(last, middle, first):
        orders = [(0, 2, 1)]
    # Pairs with a weight, a date, or NetworkX's attributes. Numbers may be ids, but hardly beside names.
    pairs: list[tuple[int, ...]] = []
    count = len(middle.values)
    if count > 1 and is_measured(last):
        is_paired = 2 * len(set(middle.values) & set(first.values)) > count > 2
        is_edge_list = is_paired and not may_lack_header and count > max(FEWEST_ROWS, len(first.values) / 2)
        has_named_ends = not is_measured(first) or (is_paired and not is_measured(middle))
        if has_named_ends or (is_measured(middle) and not cells.holds_whole_numbers(last)):
            orders = []
            pairs = [(0, 1)]
        elif orders or is_edge_list:
            pairs = [(0, 1)]
    elif is_measured(middle) and not cells.holds_whole_numbers(middle):
        orders = []
        pairs = [(0, 2)]
    when = {2: "If the rows are pairs with a weight or a date", 3: "If they are in another order"}
    remedies = [
        Remedy(when[len(order)], _option(table, [indexes[place] for place in order])) for order in [*orders, *pairs]
    ]
    if remedies:
        cause = f"Column {roles['relation'] + 1} of {table.origin} does not look like relations: {table.listing()}."
        raise RefusalError(f"{cause} If it does hold them, {_ADD_HEADER}.", remedies)


def check_lists(table: Table, roles: Roles) -> None:
    """Refuse tails that are lists in text: as pandas writes them, or with semicolons under a plural."""
    if not table.header or not table.separator:
        return
    tails = table.column(roles["tail"]).values[:TOP]
    cell = identifier(table.heading(roles["tail"]))
    if 2 * sum(bool(re.fullmatch(r"""\[(['"]).+\1\]""", tail)) for tail in tails) > len(tails):
        items = f"{cell}::VARCHAR[]"
    elif word(cell) in ("tails", "objects", "targets") and re.search("[;|]", "".join(tails)):
        items = _split(cell)
    else:
        return
    role_of = {index: role for role, index in roles.items()}
    selected = [
        f"{items if index == roles['tail'] else identifier(name)} AS {identifier(role_of.get(index, name))}"
        for index, name in enumerate(table.header)
        if name
    ]
    remedies = [
        Remedy("For a fact with each item", {"sql": f"SELECT {', '.join(selected)} FROM data"}),
        Remedy("If each is one name", columns_option({role: table.name(index) for role, index in roles.items()})),
    ]
    raise RefusalError(f"The tails of {table.origin} look like lists.", remedies, "Give each tail a row.")


def check_parallel_lists(table: Table, roles: Roles) -> None:
    """Refuse rows with several lists, whose items could go together in order, or each with each."""
    of_names = {role: index for role, index in roles.items() if role.removesuffix("_name") in ROLES}
    nested = [role for role, index in of_names.items() if table.is_nested(index)]
    if len(nested) < 2 or np.sum([table.has_several(roles[role]) for role in nested], axis=0).max() < 2:
        return
    names = column_names(table)
    role_of = {index: role for role, index in roles.items()}
    others = [f"{identifier(name)} AS {identifier(role_of.get(index, name))}" for index, name in enumerate(names)]
    others = [other for index, other in enumerate(others) if role_of.get(index) not in nested]
    lists = {role: f"{identifier(names[roles[role]])}::JSON[]" for role in nested}

    def query(item: str, joins: str = "") -> dict[str, str]:
        selected = [f"{item.format(list=lists[role], role=role)} AS {role}" for role in nested]
        return {"sql": f"SELECT {', '.join([*selected, *others])} FROM data{joins}"}

    joins = "".join(f", unnest({lists[role]}) AS {role}s(item)" for role in nested)
    remedies = [
        Remedy("If their items go together in order", query("unnest({list})")),
        Remedy("If only the first item is the name", query("({list})[1]")),
    ]
    if set(nested) == set(ENDS):
        remedies.append(Remedy("If each head goes with each tail", query("{role}s.item", joins)))
    raise RefusalError(f"Rows of {table.origin} hold several lists of names.", remedies, "Give each fact a row.")


def check_source(table: Table, roles: Roles) -> None:
    """Refuse a head `source` that follows a whole fact, since it may be where that fact was found."""
    if word(table.heading(roles["head"])) != "source" or "relation" not in roles:
        return
    start = min(roles["relation"], roles["tail"])
    before = [index for index in cells.entity_columns(table, list(range(start))) if index not in roles.values()]
    before = [index for index in before if table.heading(index) and not is_code(table.heading(index))]
    if before and roles["head"] > max(roles["relation"], roles["tail"]):
        remedies = [
            Remedy("If it says where a fact was found", _option(table, [before[-1], roles["relation"], roles["tail"]])),
            Remedy("If it is the head", _option(table, [roles[role] for role in ROLES])),
        ]
        raise RefusalError(
            f"The column {table.heading(roles['head'])!r} of {table.origin} may not be the head.", remedies
        )


def check_types(table: Table, roles: Roles, given: Mapping[str, str]) -> None:
    """Refuse to leave out types without a word, if drug 10 would become protein 10."""
    named = recognise(table.header or []) or {}
    ends = [end for end in ENDS if named.get(end) == roles[end] and f"{end}_type" in named.keys() - given]
    typed_numbers: set[tuple[str, str]] = set()
    for end in ends:
        column = table.column(roles[end]).described(None, table.column(named[f"{end}_type"]))
        typed_numbers.update((key, kind) for key, _, kind in column.entries() if key.isdecimal() and kind)
    if len({key for key, _ in typed_numbers}) < len(typed_numbers):
        types = {f"{end}_type": table.name(named[f"{end}_type"]) for end in ends}
        remedies = [
            Remedy("To keep them apart", columns_option({**given, **types})),
            Remedy("To make them one", columns_option({**given, **dict.fromkeys(types, NO_COLUMN)})),
        ]
        raise RefusalError(f"In {table.origin}, entities of different types have the same number.", remedies)


def _is_likelier_relation(column: Column, relation: Column, end: Column) -> bool:
    """Whether `column` has few names, while the supposed `relation` has many, as the other `end` does."""
    count = len(relation.values)
    if count < 10 or count <= 2 * len(column.values):
        return False
    fewer = min(count, len(end.values))
    is_shared = 2 * len(set(relation.values).intersection(end.values)) >= count
    return is_shared or fewer >= 0.9 * len(relation) or fewer > 10 * len(column.values)


def _option(table: Table, order: list[int]) -> dict[str, str]:
    """The argument that reads these columns in order, with their display names."""
    names = cells.name_columns(table.header or [])
    roles = dict(zip(IN_ORDER[len(order)], order, strict=True))
    roles |= {f"{role}_name": names[index] for role, index in roles.items() if index in names}
    direction = cells.direction_column(table)
    if direction is not None:
        roles["direction"] = direction
    roles |= {role: indexes[0] for role, indexes in named_dates(table, roles).items() if len(indexes) == 1}
    return columns_option({role: table.name(index) for role, index in roles.items()})


def _split(cell: str) -> str:
    return f"regexp_split_to_array({cell}, $$[;|]$$)"


def _unpivot(table: Table, key: int, related: list[int]) -> str:
    """The query that gives a fact for each name in the `related` columns of a wide table."""
    head = f"{identifier(table.heading(key))} AS head"
    shown = cells.name_columns(table.header or []).get(key)
    if shown:
        head += f", {identifier(table.heading(shown))} AS head_name"
    names = [identifier(table.heading(index)) for index in related]
    source = "data"
    tail = f"unnest({_split('cell')})"
    if any(map(table.is_nested, related)):
        source = f"(SELECT * REPLACE ({', '.join(f'to_json({name}) AS {name}' for name in names)}) FROM data)"
        tail = "cell"
    unpivoted = f"UNPIVOT {source} ON {', '.join(names)} INTO NAME relation VALUE cell"
    return f"SELECT {head}, relation, {tail} AS tail FROM ({unpivoted})"


def _likely_orders(table: Table, header: list[str]) -> list[list[int]]:
    """Head, relation and tail, or only head and tail: by the header's ends, by its ids, or by shared names."""
    columns = data_columns(table, 2)[:LISTED_COLUMNS]
    columns = [index for index in columns if table.column(index).equals("").mean() < 0.5]  # not notes
    columns = [index for index in columns if any(map(word, table.column(index).values))]  # nor arrows
    columns = [index for index in columns if index not in cells.name_columns(header).values()]
    of_names = [index for index in columns if not is_measured(table.column(index))]
    named = recognise(header) or {}
    ids = [index for index in columns if header and re.search(r"(?i).[_ .]id$", header[index])]
    if named.keys() >= set(ENDS):
        ends = [(named["head"], named["tail"])]
    elif len(ids) == 2:
        ends = [(ids[0], ids[1])]
    elif len(columns) == 2:
        ends = [(columns[0], columns[1])]
    else:
        ends = cells.linked(table, columns) or ([(of_names[0], of_names[-1])] if len(of_names) in (2, 3) else [])
    if len(ends) != 1:
        return []
    head, tail = ends[0]
    others = [index for index in of_names if index not in (head, tail) and _may_be_relation(header, index, ids)]
    sizes = {index: len(table.column(index).values) for index in others}
    relations = sorted(
        (index for index in others if sizes[index] < max(len(table), FEWEST_ROWS)), key=sizes.__getitem__
    )
    return [[head, relation, tail] for relation in relations[:3]] or [[head, tail]]


def _may_be_relation(header: list[str], index: int, ids: list[int]) -> bool:
    """Whether a column's name allows it. Beside two columns of ids, the name must say so."""
    if not header:
        return True
    name = word(header[index])
    if len(ids) == 2:
        return bool(re.search("relation|predicate|type$|interaction", name))
    return bool(name) and not is_code(header[index]) and name not in (*TEXT_NAMES, *_REMARKS)
