"""A condition as the tree that DuckDB's parser makes of it, in the form of `json_serialize_sql`."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted

Node = dict[str, Any]

EXAMPLE = "country = 'ES' AND runways >= 2"

_START = "SELECT 1 WHERE "
_YEAR = re.compile(r"-?\d{1,4}")
_NEGATIVE_COMPARISONS = ("COMPARE_NOTEQUAL", "COMPARE_DISTINCT_FROM")
_NEGATIVE_FUNCTIONS = ("!~~", "!~~*", "not_like_escape", "not_ilike_escape")  # NOT LIKE and NOT ILIKE


def parsed(connection: Any, expression: str) -> Node:
    """The tree of one expression. Anything more is refused, and so is a query within it."""
    expression = re.sub(r"(?i)\A\s*where\s", "", expression)
    if not expression.strip():
        raise InputError(f"{argument('where')} is empty. Leave it out, or give a condition such as {EXAMPLE}.")
    document = _document(connection, expression)
    if document["error"]:
        raise InputError(
            f"{argument('where')} is no valid SQL: {document['error_message'].splitlines()[0][:200]}. Put text in "
            f"single quotes, as in {EXAMPLE}, and a name that has a space or is a word of SQL in double quotes."
        )
    query = document["statements"][0]["node"]
    tree = query.get("where_clause")
    is_more = len(document["statements"]) > 1 or query != _query_with(connection, tree)["statements"][0]["node"]
    if is_more or any(node["class"] in ("SUBQUERY", "STAR", "PARAMETER") for node in nodes(tree)):
        raise InputError(f"{argument('where')} must be one condition on attributes and no query, such as {EXAMPLE}.")
    return tree


def as_sql(connection: Any, tree: Node) -> str:
    document = json.dumps(_query_with(connection, tree))
    return connection.execute("SELECT json_deserialize_sql(?)", [document]).fetchall()[0][0].removeprefix(_START)


def nodes(part: Any) -> Iterator[Node]:
    """Every expression in a tree, each before those within it."""
    if isinstance(part, dict):
        if "class" in part:
            yield part
        part = list(part.values())
    if isinstance(part, list):
        for item in part:
            yield from nodes(item)


def column_name(node: Node) -> str:
    """The name that a node refers to, or "". DuckDB writes `lower(name)` also as `name.lower()`."""
    return ".".join(node["column_names"]) if node["class"] == "COLUMN_REF" else node.get("schema", "")


def names_compared_with(tree: Node) -> list[str]:
    """The names that stand where a value usually does: after an operator, or as a function's further argument."""
    by_node = [_compared(node) or [term["expression"] for term in node.get("arguments", ())] for node in nodes(tree)]
    return [column_name(operand) for operands in by_node for operand in operands[1:]]


def texts_in(tree: Node) -> list[str]:
    """Its constants that are text."""
    literals = [node["literal"] for node in nodes(tree) if node["class"] == "CONSTANT"]
    return [literal["text"] for literal in literals if literal["kind"] == "STRING"]


def is_negative(node: Node) -> bool:
    """Whether it says what a value is not, as `!=` and `NOT LIKE` do. `NOT IN` is parsed as a `NOT` of its own."""
    return node["type"] in _NEGATIVE_COMPARISONS or node.get("function_name") in _NEGATIVE_FUNCTIONS


def compare_years(connection: Any, tree: Node, dates: Collection[str]) -> None:
    """Where one of the columns `dates` is compared with years, put its year in its place.

    So `founded = 1990` holds for all of that year, and `founded > 1990` from the next one on.
    """

    def is_date(node: Node) -> bool:
        return node["class"] == "COLUMN_REF" and column_name(node).lower() in dates

    for node in list(nodes(tree)):
        operands = _compared(node)
        others = [operand for operand in operands if not _is_year(operand)]
        if len(others) == 1 < len(operands) and is_date(others[0]):
            year = parsed(connection, "year(date)")
            year["arguments"][0]["expression"] = dict(others[0])
            others[0].clear()
            others[0].update(year)
        if node.get("function_name") in ("+", "-"):
            terms = [term["expression"] for term in node["arguments"]]
            if any(map(is_date, terms)) and all(term["class"] in ("COLUMN_REF", "CONSTANT") for term in terms):
                name = next(column_name(term) for term in terms if is_date(term))
                raise InputError(
                    f"{quoted([name])} is a date, so {argument('where')} must say whether it counts years or days. "
                    "Write year(died) - year(born), date_diff('day', born, died), or born + INTERVAL 18 YEAR."
                )


def _compared(node: Node) -> list[Node]:
    """The operands, if it is a comparison."""
    if node["class"] == "COMPARISON":
        return [node["left"], node["right"]]
    if node["class"] == "BETWEEN":
        return [node["input"], node["lower"], node["upper"]]
    return node["children"] if node["type"] == "COMPARE_IN" else []


def _is_year(node: Node) -> bool:
    return node["class"] == "CONSTANT" and bool(_YEAR.fullmatch(node["literal"].get("text", "")))


def _document(connection: Any, expression: str) -> Node:
    return json.loads(connection.execute("SELECT json_serialize_sql(?)", [_START + expression]).fetchall()[0][0])


def _query_with(connection: Any, tree: Node) -> Node:
    """The document of a query that has nothing but that condition."""
    document = _document(connection, "true")
    document["statements"][0]["node"]["where_clause"] = tree
    return document
