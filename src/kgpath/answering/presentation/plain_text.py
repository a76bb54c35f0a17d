"""Facts and their reasons as plain text. A row is an `Explanation` as a dict, perhaps with the marks of `rows`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

Row = Mapping[str, Any]

_MARKS = {"known": "known", "held_out": "held out", "mirror": "mirrors a stored fact", "refuted": "known to be false"}

_FAULTS = {
    "wrong_tail": "wrong tail",
    "wrong_head": "wrong head",
    "reversed": "turned round",
    "wrong_relation": "wrong relation",
    "one_tail": "one tail too many",
    "one_head": "one head too many",
    "head_type": "head of the wrong type",
    "tail_type": "tail of the wrong type",
    "symmetric": "its mirror is missing",
    "inverse_of": "its inverse is missing",
    "acyclic": "closes a cycle",
    "asymmetric": "stored both ways",
    "irreflexive": "joins an entity to itself",
    "disjoint_with": "excluded by another relation",
    "ends_before_start": "ends before it starts",
}

_OF_OVERLAP = ("one_tail", "one_head", "asymmetric", "acyclic", "disjoint_with")
"""The faults that other dates would mend, since they need facts that hold at once."""

_COMPLETED_BY = {"symmetric": "mirror", "inverse_of": "inverse"}
"""The faults that one more fact would mend."""


def percent(share: float | None) -> str:
    """A share, with enough digits to tell a hub's neighbours apart. It is empty where there is none."""
    if share is None or math.isnan(share):
        return ""
    if share <= 0:
        return "0%"
    if share < 1e-5:
        return "<0.001%"
    if share < 0.001:
        return f"{share:.3%}"
    return f"{share:.2%}" if share < 0.01 else f"{share:.1%}"


def dates_text(dates: object) -> str:
    """When a fact held or happened, such as " (since 2001)". It is empty for anything but a fact's `dates`."""
    return f" ({dates['text']})" if isinstance(dates, Mapping) else ""


def has_ended(fact: Row) -> bool:
    """Whether the fact is history."""
    dates = fact.get("dates")
    return isinstance(dates, Mapping) and dates["ended"]


def fact_text(fact: Row) -> str:
    return f"{fact['head']} -{fact['relation']}-> {fact['tail']}{dates_text(fact.get('dates'))}"


def marks(row: Row) -> list[str]:
    """What a reader should know of a predicted fact."""
    found = [text for column, text in _MARKS.items() if row.get(column)]
    if has_ended(row):
        found.append("has ended")
    for step in row.get("also", ()):
        found.append("both ways" if step == f"{row['relation']}^-1" else f"also {step}")
    return found


def fault_text(row: Row) -> str:
    """An audited fact's fault, in words."""
    return _FAULTS[row["fault"]]


def verdict_text(row: Row) -> str:
    """An audited fact's verdict, with its fault unless it is supported."""
    if row["verdict"] == "supported":
        return "supported"
    return f"{row['verdict']}{':' if row['verdict'] == 'contradicted' else '; if false:'} {fault_text(row)}"


def breaches_text(row: Row) -> list[str]:
    """Lines for the facts that an audited one overlaps, and for the constraints that its fault does not name."""
    lines = [f"at the same time as {fact_text(fact)}" for fact in row.get("overlaps", ())]
    if others := [_FAULTS[kind] for kind in row["breaks"] if kind != row["fault"]]:
        lines.append(f"against the relation's constraints: {'; '.join(others)}")
    return lines


def remedy_text(row: Row) -> str:
    """What to do about an audited fact that has nothing `instead`. It is empty for a supported one."""
    if row["verdict"] == "supported":
        return ""
    if row["fault"] == "ends_before_start":
        return "correct its dates"
    if row["fault"] in _OF_OVERLAP and dates_text(row.get("dates")):
        return "correct its dates, or remove it"
    if row["fault"] in _COMPLETED_BY:
        return f"add its {_COMPLETED_BY[row['fault']]}, or remove it"
    action = "remove it" if row["verdict"] == "contradicted" else "if false, remove it"
    return f"{action}: no new fact is likely in its place"


def edge_dates(walk: Row) -> list[str]:
    """The `dates_text` of each of its facts."""
    return [dates_text(dates) for dates in walk.get("dates") or [None] * len(walk["edges"])]


def steps_of(walk: Row) -> Iterator[tuple[str, bool, str]]:
    """Each step's relation with its dates, whether its fact points the way that is walked, and where it leads."""
    for (_, relation, tail), dates, reached in zip(walk["edges"], edge_dates(walk), walk["entities"][1:], strict=True):
        yield relation + dates, tail == reached, reached


def walk_text(walk: Row) -> str:
    """A walk through its entities, with each arrow the way the fact points."""
    text = walk["entities"][0]
    for relation, is_forwards, reached in steps_of(walk):
        text += f" -{relation}-> {reached}" if is_forwards else f" <-{relation}- {reached}"
    return text


def best_walks(row: Row) -> list[Row]:
    """A prediction's paths and other walks, heaviest first. A route is listed once, with all that it adds."""
    routes: dict[tuple, Row] = {}
    # A path comes first, so that a route keeps its counts.
    for reason in [*row["paths"], *row["walks"]]:
        edges = tuple(map(tuple, reason["edges"]))
        if edges in routes:
            reason = {**routes[edges], "weight": routes[edges]["weight"] + reason["weight"]}
        routes[edges] = reason
    return sorted(routes.values(), key=lambda reason: -reason["weight"])


def reasons_by_kind(row: Row) -> dict[str, list[Row]]:
    """An explanation's reasons, under the headings of their tables."""
    return {"path": best_walks(row), "rule": row["rules"], "attribute": row["attributes"]}


def attributes_text(row: Row) -> list[str]:
    """What the text, the numbers and the types say for a fact. What a reader can check comes first."""
    supporting = [reason for reason in row["attributes"] if reason["weight"] > 0]
    supporting.sort(key=lambda reason: reason["part"] in ("text", "similarity"))
    return [reason["rule"] for reason in supporting]


def unsupported_text(row: Row) -> str:
    text = "no path supports this"
    return f"{text}; rule: {row['rules'][0]['rule']}" if row["rules"] else text
