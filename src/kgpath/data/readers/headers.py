"""Which column is the head, the relation and the tail: by the usual names, or as `--columns` says."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from kgpath.data.readers.column import clean
from kgpath.data.readers.table import Table
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

ROLES = ("head", "relation", "tail")

Roles = dict[str, int]
"""Column numbers by role: those of `ROLES`, each also with "_label", and the two ends with "_type"."""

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
    end: {f"{end}_label": ("name", "label"), f"{end}_type": ("type", "category", "kind", "class")}
    for end in ("head", "tail")
}
# The names of a relation column, in tiers. The last are also common as the names of relations.
_RELATIONS = (
    "relation predicate relationship",
    "relationtype relationshiptype edgetype reltype metaedge rel pred relationname edgelabel labele",
    "relationid predicateid",
    "relationlabel predicatelabel",
    "type label edge interaction property link verb",
)

VERDICT_NAMES = (
    "label",
    "negated",
    "truth",
    "istrue",
    "correct",
    "iscorrect",
    "valid",
    "verdict",
    "class",
    "target",
    "y",
)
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
    own = "~label" if "~from" in header else "_type" if "_start" in header else None
    words = ["relation" if name == own else word(name) for name in header]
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
    if "relation" in roles and (label := re.sub("(id)?$", "label", words[roles["relation"]], count=1)) in words:
        roles["relation_label"] = words.index(label)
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
    if row == ["node1", "label", "node2"]:  # KGTK has a relation "label" too
        return True
    if len(row) > 2 and are_twins(*row[:2]) and any(map(is_measure, row[2:])):
        return True
    if len(row) > 3 and word(row[-1]) in VERDICT_NAMES and any(other[-1].lower() in VERDICTS for other in top if other):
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


def parse_option(columns: str | Sequence[str] | None, sizes: Sequence[int]) -> list[str] | None:
    """The parts of `--columns`, of which there must be one of `sizes`."""
    if columns is None:
        return None
    parts = [clean(str(part)) for part in (columns.split(",") if isinstance(columns, str) else columns)]
    if len(parts) not in sizes or not all(parts):
        forms = " or ".join({1: "HEAD", 2: "HEAD,TAIL", 3: "HEAD,RELATION,TAIL"}[size] for size in sizes)
        raise InputError(f"{argument('columns')} takes {forms}, as names or as positions from 1, not {columns!r}.")
    return parts


def holds_names(row: list[str], parts: list[str]) -> bool:
    """Whether `row` has every column that `--columns` gives by name."""
    names = [part for part in parts if not part.isdecimal()]
    return bool(names) and all(_named(row, name) for name in names)


def chosen(table: Table, parts: list[str]) -> list[int]:
    """The columns that `--columns` asks for."""
    columns = []
    for part in parts:
        found = _named(table.header or [], part)
        if not found and part.isdecimal() and len(part) < 10 and 1 <= int(part) <= table.width:
            found = [int(part) - 1]
        if len(found) != 1:
            raise InputError(
                f"{table.origin} has {'several columns' if found else 'no column'} {part!r}. "
                f"Give {argument('columns')} names or positions from these: {table.listing()}."
            )
        columns += found
    if len(set(columns)) < len(columns):
        raise InputError(f"{argument('columns')} gives one column twice. Choose different ones from {table.listing()}.")
    return columns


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
