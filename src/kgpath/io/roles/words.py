"""The usual names of columns, as `word` spells them."""

import re
import unicodedata
from functools import lru_cache

ID_NAMES = (
    *("id", "nodeid", "entityid", "identifier", "key", "curie", "iri", "uri"),
    *("entity", "node", "nodeindex", "index"),
)
LABEL_NAMES = ("name", "displayname", "nodename", "entityname", "label", "title")
TYPE_NAMES = ("type", "category", "kind", "nodetype", "entitytype", "class", "labels", "types", "categories")
"""In these three, the best come first."""

TEXT_NAMES = (
    *("text", "description", "definition", "desc", "def", "comment", "abstract", "summary", "gloss", "bio"),
    *("blurb", "overview", "synopsis", "plot", "about"),
)

VERDICT_NAMES = ("label", "truth", "istrue", "correct", "iscorrect", "valid", "isvalid", "verdict")
MAYBE_VERDICT_NAMES = (*VERDICT_NAMES, "class", "target", "y", "polarity", "holds")
"""Some data uses the further ones for verdicts, and other data for anything."""

VERDICTS = dict.fromkeys(("1", "+1", "1.0", "true", "yes", "positive", "pos"), True)
VERDICTS |= dict.fromkeys(("0", "-1", "0.0", "-1.0", "false", "no", "negative", "neg"), False)

_NEO4J_ROLE = re.compile(r"^.*:((?:START_|END_)?ID|TYPE)(\(.*\))?$")
_NEO4J_TYPE = re.compile(r":(int|long|float|double|boolean|string|date|datetime)(\(\w+\))?(\[\])?$", re.IGNORECASE)
_MEASURE = re.compile(r".*(weight|score|confidence|probability)|count|date|time|timestamp")
_CODE = re.compile(r"(?i)(.*[^a-z])?(id|pmid|zip|phone|unnamed.*)|.*(code|isbn\d*|(?-i:[a-z]I[dD]))|(node.?)?index")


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


def is_code(name: str) -> bool:
    """Whether numbers of that name identify, and do not measure."""
    return bool(_CODE.fullmatch(name))


def are_twins(first: str, second: str) -> bool:
    """As `protein1` and `protein2` are, or `gene_a` and `gene_b`."""
    first = word(first)
    second = word(second)
    return len(first) > 2 and first[:-1] == second[:-1] and first[-1] + second[-1] in ("12", "ab")


def id_space(name: str) -> str:
    """The type that Neo4j puts in a column's name, as in `:START_ID(Person)`."""
    match = re.search(r":(?:START_|END_)?ID\((.+)\)$", name)
    return match[1] if match else ""


def local_name(iri: str) -> str:
    """The last part of an IRI."""
    return re.split("[#/]", iri.strip("<>").rstrip("#/"))[-1]
