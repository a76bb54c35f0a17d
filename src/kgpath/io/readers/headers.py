"""Which column is the head, the relation and the tail: by the usual names, or as `--columns` says."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from kgpath.io.readers.column import clean
from kgpath.io.readers.table import Table
from kgpath.io.report import report
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

ROLES = ("head", "relation", "tail")

TIME_ROLES = ("time", "start", "end")
FACT_ROLES = (*ROLES, "head_name", "tail_name", "relation_name", "head_type", "tail_type", "label", *TIME_ROLES)
NODE_ROLES = ("node_id", "node_name", "node_type")
NO_COLUMN = "none"
"""In `columns`, it says that a role has no column, whatever the table suggests."""

IN_ORDER = {1: ("head",), 2: ("head", "tail"), 3: ROLES}
"""The roles of so many columns that have no other description."""

Columns = str | Sequence[str] | None
Roles = dict[str, int]
"""Column numbers by role."""

# Sets that win over any other reading, in tiers.
_COMPLETE = (
    ("subject predicate object", "head relation tail"),
    ("startid type endid", "node1 label node2", "source relation target", "h r t", "s p o", "s r o"),
)
_ENDS = (
    *[("head", "tail"), ("subject", "object"), ("subj", "obj"), ("from", "to"), ("start", "end")],
    *[("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "dest"), ("src", "tgt")],
    *[("node1", "node2"), ("entity1", "entity2"), ("e1", "e2"), ("x", "y")],
)
# What may follow one of `_ENDS`, best first.
_KEYS = ("", "entity", "node", "id", "entityid", "nodeid", "curie", "iri", "uri", "name", "label", "index")
_STEMS = {stem + ending: stem for pair in _ENDS for stem in pair for ending in _KEYS}
_DETAILS = {
    end: {f"{end}_name": ("name", "label"), f"{end}_type": ("type", "category", "kind", "class")}
    for end in ("head", "tail")
}
# The names of a relation column, in tiers. The last are also common as the names of relations.
_RELATIONS = (
    "relation predicate relationship",
    "relationtype relationshiptype edgetype reltype metaedge rel pred relationname edgelabel labele",
    "relationid predicateid",
    "relationlabel predicatelabel",
    "type label edge interaction property link verb kind",
)
_TIMES = {"time": "time date timestamp", "start": "start startdate validfrom", "end": "end enddate validto"}

VERDICT_NAMES = ("label", "truth", "istrue", "correct", "iscorrect", "valid", "isvalid", "verdict")
MAYBE_VERDICT_NAMES = ("class", "target", "y", "polarity", "holds")
"""Some data uses these for verdicts, and other data for anything."""

VERDICTS = dict.fromkeys(("1", "+1", "1.0", "true", "yes", "positive", "pos"), True)
VERDICTS |= dict.fromkeys(("0", "-1", "0.0", "-1.0", "false", "no", "negative", "neg"), False)

_NEO4J_ROLE = re.compile(r"^.*:((?:START_|END_)?ID|TYPE)(\(.*\))?$")
_NEO4J_TYPE = re.compile(r":(int|long|float|double|boolean|string|date|datetime)(\(\w+\))?(\[\])?$", re.IGNORECASE)
_MEASURE = re.compile(r".*(weight|score|confidence|probability)|count|date|time|timestamp")


@lru_cache(maxsize=4096)
def word(name: str) -> str:
    """A column's name without case, punctuation or a note in brackets.

    Neo4j's `personId:START_ID(Person)` is its role, "startid", and `since:int` is "since".
    """
    name = _NEO4J_TYPE.sub("", _NEO4J_ROLE.sub(r"\1", name))
    return re.sub(r"\([^()]*\)|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def is_measure(name: str) -> bool:
    """Whether a column of that name says something about a fact, and is no part of it."""
    return bool(_MEASURE.fullmatch(word(name)))


def are_twins(first: str, second: str) -> bool:
    """As `protein1` and `protein2` are, or `gene_a` and `gene_b`."""
    first, second = word(first), word(second)
    return len(first) > 2 and first[:-1] == second[:-1] and first[-1] + second[-1] in ("12", "ab")


def id_space(name: str) -> str:
    """The type that Neo4j puts in a column's name, as in `:START_ID(Person)`."""
    match = re.search(r":(?:START_|END_)?ID\((.+)\)$", name)
    return match[1] if match else ""


def recognise(header: Sequence[str]) -> Roles | None:
    """The roles that the header names, or None if it names one in several ways."""
    # Gremlin and APOC mark their own columns, beside which a property may have any name.
    marked = "~label" if "~from" in header else "_type" if "_start" in header else None
    words = ["relation" if name == marked else word(name) for name in header]
    roles: Roles = {}
    for role, stems in _choices(set(words)).items():
        if len(stems) > 1:
            return None
        endings: dict[str, Sequence[str]] = {role: _KEYS[:1] if role == "relation" else _KEYS, **_DETAILS.get(role, {})}
        for detail, options in endings.items():
            name = next((stem + e for stem in stems for e in options if stem + e in words), None)
            if name is not None and words.index(name) not in roles.values():
                if words.count(name) > 1:
                    return None
                roles[detail] = words.index(name)
    stem = words[roles["relation"]].removesuffix("id") if "relation" in roles else None
    for name in (f"{stem}label", f"{stem}name"):
        if name in words and words.index(name) not in roles.values():
            roles.setdefault("relation_name", words.index(name))
    for role, names in _TIMES.items():
        found = [index for index, name in enumerate(words) if name in names.split() and index not in roles.values()]
        if len(found) == 1 and roles.keys() >= {"head", "tail"}:
            roles[role] = found[0]
    return roles


def _choices(present: set[str]) -> dict[str, list[str]]:
    """The best of the words that could give each role."""
    for tier in _COMPLETE:
        if complete := [names.split() for names in tier if present.issuperset(names.split())]:
            return {role: [names[i] for names in complete] for i, role in enumerate(ROLES)}
    # A bare x or y is more likely an entity than a column's name.
    used = {_STEMS[name] for name in present if len(name) > 1 and name in _STEMS}
    ends = [pair for pair in _ENDS if used.issuperset(pair)] or _ENDS
    heads, tails = (sorted(used.intersection(stems)) for stems in zip(*ends, strict=True))
    relations = (sorted(present.intersection(tier.split())) for tier in _RELATIONS)
    return {"head": heads, "relation": next(filter(None, relations), []), "tail": tails}


def names_facts(row: list[str], top: list[list[str]]) -> bool:
    """Whether `row` is a header, and not a fact such as `start next end` or `node1 likes node2`."""
    if any(re.fullmatch(r"(?i)type\(\w+\)", cell) for cell in row):  # a Cypher query's result
        return True
    if len(row) > 1 and all(re.fullmatch(r"[abr]\.\w\w+", cell) for cell in row):  # Kuzu's export
        return True
    if any(cell and f"{cell}Label" in row for cell in row):  # Wikidata's query service
        return True
    if row == ["node1", "label", "node2"]:  # KGTK has a relation "label" too
        return True
    if len(row) > 2 and are_twins(*row[:2]) and any(map(is_measure, row[2:])):
        return True
    is_labelled = len(row) > 3 and word(row[-1]) in (*VERDICT_NAMES, *MAYBE_VERDICT_NAMES)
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


def parse_option(columns: Columns, sizes: Sequence[int] = (3, 2)) -> dict[str, str]:
    """The columns that `--columns` gives, by role. Of those that it gives in order there must be one of `sizes`."""
    if columns is None:
        return {}
    parts = [clean(str(part)) for part in (columns.split(",") if isinstance(columns, str) else columns)]
    in_order = [part for part in parts if "=" not in part]
    pairs = list(zip(IN_ORDER.get(len(in_order), ()), in_order, strict=False))
    for part in parts:
        role, equals, column = part.partition("=")
        if equals:
            pairs.append((role.strip().lower(), column.strip()))
    given = dict(pairs)
    is_sound = len(given) == len(parts) > 0 and all(given.values()) and given.keys() <= {*FACT_ROLES, *NODE_ROLES}
    if not is_sound or len(in_order) not in (0, *sizes):
        forms = " or ".join(",".join(IN_ORDER[size]).upper() for size in sizes)
        raise InputError(
            f"{argument('columns')} takes {forms}, or each ROLE=COLUMN once, and not {columns!r}. A column is a name "
            f"or a position from 1. The roles are {', '.join((*FACT_ROLES, *NODE_ROLES))}."
        )
    return given


def as_option(given: Mapping[str, str]) -> str:
    """The text that `parse_option` reads as `given`."""
    in_order = IN_ORDER[3 if "relation" in given else 2] if given.keys() >= {"head", "tail"} else ()
    named = [f"{role}={column}" for role, column in given.items() if role not in in_order]
    return ",".join([*(given[role] for role in in_order), *named])


def holds_names(row: list[str], given: Mapping[str, str]) -> bool:
    """Whether `row` has the columns that `--columns` gives by name: those of a fact, or else any."""
    names = {role: name for role, name in given.items() if not name.isdecimal() and name != NO_COLUMN}
    needed = [name for role, name in names.items() if role in ROLES]
    return all(_named(row, name) for name in needed) and any(_named(row, name) for name in names.values())


def chosen(table: Table, given: Mapping[str, str]) -> Roles:
    """The columns that `--columns` asks for. Only those of a fact must be there, since tables of one graph differ."""
    roles = {}
    for role, name in given.items():
        found = _named(table.header or [], name)
        if not found and name.isdecimal() and len(name) < 10 and 1 <= int(name) <= table.width:
            found = [int(name) - 1]
        if name == NO_COLUMN and role not in ("head", "tail"):
            continue
        if len(found) == 1:
            roles[role] = found[0]
            report().given.add(role)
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
    if table.width <= wanted or table.width > 20:
        return columns
    values = [table.column(i).take(~table.malformed).values for i in columns]
    columns = [i for i in columns if any(values[i])]
    if len(columns) <= wanted:
        return columns
    if table.header:
        return [i for i in columns if not re.fullmatch(r"|index|unnamed\d+|indexlevel\d+", word(table.header[i]))]
    # An index counts the rows. If the last column is numbers too, that one could be the extra column.
    first, last, size = set(values[columns[0]]), values[columns[-1]], len(table)
    counts = any(first == set(map(str, range(start, start + size))) for start in (0, 1))
    return columns[1:] if counts and not all(re.fullmatch(r"[-+.,\deE]*", v) for v in last) else columns
