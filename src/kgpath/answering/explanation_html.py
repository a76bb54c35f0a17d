"""Facts, walks and explanations as HTML."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from kgpath.answering.explanation_text import reasons_by_kind
from kgpath.answering.html import Markup, block, faint, table, tag

_REASONS_SHOWN, _RULE = 5, itemgetter("rule")


def fact(row: Mapping[str, Any]) -> Markup:
    return tag("span", tag("b", row["head"]), _arrow(row["relation"]), tag("b", row["tail"]))


def walk(path: Mapping[str, Any]) -> Markup:
    """A walk through its entities, with each arrow the way the fact points."""
    parts = [path["entities"][0]]
    for (_, relation, tail), reached in zip(path["edges"], path["entities"][1:], strict=True):
        parts += [_arrow(relation, forwards=tail == reached), reached]
    return tag("div", *parts)


def explanation(explained: Mapping[str, Any]) -> Markup:
    """The parts of a score, then the heaviest paths and rules."""
    parts = ", ".join(f"{name} {value:+.2f}" for name, value in explained["parts"].items())
    content = [
        tag("div", fact(explained), " (known; scored with its own edge hidden)" * explained["known"]),
        tag(
            "div", f"Probability {explained['probability']:.1%}. ", faint(f"Score {explained['score']:+.2f}: {parts}.")
        ),
    ]
    if not explained["supported"]:
        content.append(tag("div", "No path supports this answer."))
    for heading, reasons in reasons_by_kind(explained).items():
        describe = walk if heading == "path" else _RULE
        shown, rest = reasons[:_REASONS_SHOWN], reasons[_REASONS_SHOWN:]
        rows = [[describe(reason), reason["weight"], reason["confidence"] or None] for reason in shown]
        if rest:
            rows.append([faint(f"{len(rest)} more"), sum(reason["weight"] for reason in rest), None])
        if rows:
            content.append(table([heading, "adds", "confidence"], rows))
    return block(*content)


def _arrow(relation: str, forwards: bool = True) -> Markup:
    """It is a box of its own, so that a line does not break between the shaft and the name."""
    return faint(" ", tag("span", f"—{relation}→" if forwards else f"←{relation}—", style="display:inline-block"), " ")
