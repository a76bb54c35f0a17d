"""Which row is a header, and which columns it or the user gives a role."""

import re
from collections.abc import Mapping, Sequence

from kgpath.io.report import Report
from kgpath.io.roles.option import ENDS, NO_COLUMN, ROLES, Roles
from kgpath.io.roles.words import MAYBE_VERDICT_NAMES, VERDICTS, are_twins, is_measure, word
from kgpath.io.tables.table import LISTED_COLUMNS, Shape, Table
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

# Sets that win over any other reading, in tiers.
_COMPLETE = (
    ("subject predicate object", "head relation tail"),
    ("startid type endid", "node1 label node2", "source relation target", "h r t", "s p o", "s r o"),
)
_END_PAIRS = (
    *[("head", "tail"), ("subject", "object"), ("subj", "obj"), ("from", "to"), ("start", "end")],
    *[("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "dest"), ("src", "tgt")],
    *[("node1", "node2"), ("entity1", "entity2"), ("e1", "e2"), ("x", "y")],
)
# What may follow one of `_END_PAIRS`, best first.
_KEYS = ("", "entity", "node", "id", "entityid", "nodeid", "curie", "iri", "uri", "name", "text", "label", "index")
_STEMS = {stem + ending: stem for pair in _END_PAIRS for stem in pair for ending in _KEYS}
_DETAILS = {
    end: {f"{end}_name": ("name", "label"), f"{end}_type": ("type", "category", "kind", "class")} for end in ENDS
}
# The names of a relation column, in tiers. The last are also common as the names of relations.
_RELATIONS = (
    "relation predicate relationship",
    "relationtype relationshiptype edgetype reltype metaedge rel pred relationname edgelabel labele",
    "relationid predicateid",
    "relationlabel predicatelabel",
    "type label edge interaction property link verb kind",
)


def recognise(header: Sequence[str]) -> Roles | None:
    """The roles that the header names, or None if it names one in several ways."""
    # Gremlin and APOC mark their own columns, beside which a property may have any name.
    marked = [relation for relation, head in (("~label", "~from"), ("_type", "_start")) if head in header]
    words = ["relation" if name in marked else word(name) for name in header]
    roles: Roles = {}
    for role, stems in _choices(set(words)).items():
        if len(stems) > 1:
            return None
        endings: dict[str, Sequence[str]] = {role: _KEYS[:1] if role == "relation" else _KEYS, **_DETAILS.get(role, {})}
        for detail, options in endings.items():
            name = next((stem + ending for stem in stems for ending in options if stem + ending in words), None)
            if name is not None and words.index(name) not in roles.values():
                if words.count(name) > 1:
                    return None
                roles[detail] = words.index(name)
    stem = words[roles["relation"]].removesuffix("id") if "relation" in roles else None
    for name in (f"{stem}label", f"{stem}name"):
        if name in words and words.index(name) not in roles.values():
            roles.setdefault("relation_name", words.index(name))
    return roles


def _choices(present: set[str]) -> dict[str, list[str]]:
    """The best of the words that could give each role."""
    for tier in _COMPLETE:
        if complete := [names.split() for names in tier if present.issuperset(names.split())]:
            return {role: [names[i] for names in complete] for i, role in enumerate(ROLES)}
    # A bare x or y is more likely an entity than a column's name.
    used = {_STEMS[name] for name in present if len(name) > 1 and name in _STEMS}
    ends = [pair for pair in _END_PAIRS if used.issuperset(pair)] or _END_PAIRS
    heads, tails = (sorted(used.intersection(stems)) for stems in zip(*ends, strict=True))
    relations = (sorted(present.intersection(tier.split())) for tier in _RELATIONS)
    return {"head": heads, "relation": next(filter(None, relations), []), "tail": tails}


def names_facts(row: list[str], top: list[list[str]]) -> bool:
    """Whether `row` is a header, and not a fact such as `start next end` or `node1 likes node2`."""
    if any(re.fullmatch(r"(?i)type\(\w+\)", cell) for cell in row):  # a Cypher query's result
        return True
    if len(row) > 1 and all(re.fullmatch(r"[abr]\.\w\w+", cell) for cell in row):  # Kuzu's export
        return True
    if not set(row).isdisjoint(f"{cell}Label" for cell in row if cell):  # Wikidata's query service
        return True
    if row == ["node1", "label", "node2"]:  # KGTK has a relation "label" too
        return True
    if len(row) > 2 and are_twins(*row[:2]) and any(map(is_measure, row[2:])):
        return True
    is_labelled = len(row) > 3 and word(row[-1]) in MAYBE_VERDICT_NAMES
    if is_labelled and any(other[-1].lower() in VERDICTS for other in top if other):
        return True
    choices = _choices({word(cell) for cell in row})
    heads, relations, tails = (choices[role] for role in ROLES)
    both_ends = bool(heads and tails and (relations or heads[0].isalpha()))
    unmistakable = bool(relations) and relations[0] not in _RELATIONS[-1].split()
    if both_ends and (unmistakable or (len(row) > 3 and bool(relations))):
        return True
    # The names in a fact come again in other rows, and those of columns do not.
    names = set(filter(None, row))
    return (both_ends or unmistakable) and all(other == row or names.isdisjoint(other) for other in top)


def facts_shape(given: Mapping[str, str]) -> Shape:
    """That of a table of facts, of whose columns the user has named some."""
    fields = 2 if "head" in given and "relation" not in given else 3
    return Shape(lambda row, top: holds_names(row, given) or names_facts(row, top), fields)


def query_shape(query: str) -> Shape:
    """That of a table for SQL. Its first row is the header if the query uses one of its cells as a name."""
    tokens = re.findall(r"""'(?:[^']|'')*'|\$\$.*?\$\$|\bas\s+\w+|"((?:[^"]|"")+)"|(\w+)""", query, re.IGNORECASE)
    names = {(in_quotes.replace('""', '"') or bare).casefold() for in_quotes, bare in tokens} - {""}
    if any(re.fullmatch(r"column\d+", name) for name in names):
        names = set()

    def is_header(row: list[str], top: list[list[str]]) -> bool:
        full_rows = (other for other in top if len(other) >= len(top[-1]) and all(other[1:]))
        is_used = any(cell.casefold() in names and not cell.isdecimal() for cell in row)
        return (is_used and row == next(full_rows, row)) or names_facts(row, top)

    return Shape(is_header, fields=2)


def holds_names(row: list[str], given: Mapping[str, str]) -> bool:
    """Whether `row` has the columns that `--columns` gives by name: those of a fact, or else any."""
    names = {role: name for role, name in given.items() if not name.isdecimal() and name != NO_COLUMN}
    needed = [name for role, name in names.items() if role in ROLES]
    return all(_named(row, name) for name in needed) and any(_named(row, name) for name in names.values())


def chosen(table: Table, given: Mapping[str, str], report: Report) -> Roles:
    """The columns that `--columns` asks for. Only those of a fact must be there, since tables of one graph differ."""
    roles = {}
    for role, name in given.items():
        found = _named(table.header or [], name)
        if not found and name.isdecimal() and len(name) < 10 and 1 <= int(name) <= table.width:
            found = [int(name) - 1]
        if name == NO_COLUMN and role not in ENDS:
            continue
        if len(found) == 1:
            roles[role] = found[0]
            report.given.add(role)
        elif found or role in ROLES:
            raise InputError(
                f"{table.origin} has {'several columns' if found else 'no column'} {name!r}. "
                f"Give {argument('columns')} names or positions from these: {table.listing()}."
            )
    used = [roles[role] for role in ROLES if role in roles]
    if len(set(used)) < len(used):
        raise InputError(f"{argument('columns')} gives one column twice. Choose different ones from {table.listing()}.")
    return roles


def _named(header: list[str], name: str) -> list[int]:
    exact = [i for i, other in enumerate(header) if other == name]
    return exact or [i for i, other in enumerate(header) if word(name) and word(other) == word(name)]


def data_columns(table: Table, wanted: int) -> list[int]:
    """The columns other than empty ones and an index, as far as there are more than `wanted`."""
    columns = list(range(table.width))
    if table.width <= wanted or table.width > LISTED_COLUMNS:
        return columns
    values = [table.column(i).take(~table.malformed).values for i in columns]
    columns = [i for i in columns if any(values[i])]
    if len(columns) <= wanted:
        return columns
    if table.header:
        return [i for i in columns if not re.fullmatch(r"|index|unnamed\d+|indexlevel\d+", word(table.header[i]))]
    # An index counts the rows. If the last column is numbers too, that one could be the extra column.
    counts_rows = any(set(values[columns[0]]) == set(map(str, range(start, start + len(table)))) for start in (0, 1))
    ends_in_numbers = all(re.fullmatch(r"[-+.,\deE]*", value) for value in values[columns[-1]])
    return columns[1:] if counts_rows and not ends_in_numbers else columns
