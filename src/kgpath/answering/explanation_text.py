"""Facts and their reasons as plain text."""

from collections.abc import Mapping
from typing import Any

_MARKS = {"known": "known", "held_out": "held out", "mirror": "mirrors a stored fact", "refuted": "known to be false"}


def fact_text(fact: Mapping[str, Any]) -> str:
    return f"{fact['head']} -{fact['relation']}-> {fact['tail']}"


def marks(row: Mapping[str, Any]) -> list[str]:
    """What a reader should know of a predicted fact."""
    found = [text for column, text in _MARKS.items() if row.get(column)]
    for step in row.get("also", ()):
        found.append("both ways" if step == f"{row['relation']}^-1" else f"also {step}")
    return found


def walk_text(path: Mapping[str, Any]) -> str:
    """A walk through its entities, with each arrow the way the fact points."""
    text = path["entities"][0]
    for (_, relation, tail), reached in zip(path["edges"], path["entities"][1:], strict=True):
        text += f" -{relation}-> {reached}" if tail == reached else f" <-{relation}- {reached}"
    return text


def best_walks(row: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A prediction's paths and other walks, heaviest first. A route is listed once, with all that it adds."""
    routes: dict[tuple, Mapping[str, Any]] = {}
    # A path comes first, so that a route keeps its counts.
    for reason in [*row["paths"], *row["walks"]]:
        edges = tuple(map(tuple, reason["edges"]))
        if edges in routes:
            reason = {**routes[edges], "weight": routes[edges]["weight"] + reason["weight"]}
        routes[edges] = reason
    return sorted(routes.values(), key=lambda reason: -reason["weight"])


def reasons_by_kind(row: Mapping[str, Any]) -> dict[str, list[Mapping[str, Any]]]:
    """An explanation's reasons, under the headings of their tables."""
    return {"path": best_walks(row), "rule": row["rules"], "attribute": row["attributes"]}


def reasons_text(row: Mapping[str, Any]) -> list[str]:
    return [walk_text(walk) for walk in best_walks(row)] + attributes_text(row)


def attributes_text(row: Mapping[str, Any]) -> list[str]:
    """What the text, the numbers and the types say for a fact. What a reader can check comes first."""
    supporting = (reason for reason in row.get("attributes", ()) if reason["weight"] > 0)
    return [reason["rule"] for reason in sorted(supporting, key=lambda one: one["part"] in ("text", "similarity"))]


def unsupported_text(row: Mapping[str, Any]) -> str:
    return "no path supports this" + "".join(f"; rule: {rule['rule']}" for rule in row["rules"][:1])
