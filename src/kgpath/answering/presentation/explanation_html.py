"""One fact with its reasons, as HTML: in full, or as an entry in a list."""

from collections.abc import Sequence

from kgpath.answering.presentation.html import Markup, block, faint, table, tag
from kgpath.answering.presentation.plain_text import (
    Row,
    attributes_text,
    best_walks,
    breaches_text,
    marks,
    percent,
    reasons_by_kind,
    remedy_text,
    steps_of,
    unsupported_text,
    verdict_text,
)

_REASONS_SHOWN = 5
"""Of each kind. The rest are summed up in one row."""

_INDENT = "margin:.3em 0 0 .3em;padding-left:.7em;border-left:2px solid #2a78c288;font-size:92%"


def explanation(row: Row) -> Markup:
    """The parts of a score, then the heaviest paths and rules."""
    known = " (known; scored with its own edge hidden)" if row["known"] else ""
    parts = ", ".join(f"{name} {value:+.2f}" for name, value in row["parts"].items())
    score = faint(f"Score {row['score']:+.2f}: {parts}.")
    content = [tag("div", _fact(row), known), tag("div", f"Probability {row['probability']:.1%}. ", score)]
    if not row["supported"]:
        content.append(tag("div", "No path supports this answer."))
    content += [_reason_table(kind, reasons) for kind, reasons in reasons_by_kind(row).items() if reasons]
    return block(*content)


def prediction_entry(row: Row) -> Markup:
    """A fact with its probability and its best paths."""
    walks = [_walk(walk) for walk in best_walks(row)[:2]] or [faint(unsupported_text(row))]
    return _entry(row, marks(row), [*walks, *attributes_text(row)[:2]])


def audit_entry(row: Row) -> Markup:
    """A doubtful fact with its fault; and its likeliest repair with the best path for that, or else the remedy."""
    lines: list[str] = [faint(text) for text in breaches_text(row)]
    for other in row["instead"][:1]:
        walks = map(_walk, best_walks(other)[:1])
        lines.append(tag("div", faint("instead "), percent(other["probability"]), " ", _fact(other), *walks))
    if not row["instead"] and remedy_text(row):
        lines.append(faint(remedy_text(row)))
    return _entry(row, [verdict_text(row)], lines)


def _entry(row: Row, notes: Sequence[str], lines: Sequence[str]) -> Markup:
    probability = tag("b", percent(row["probability"]))
    heading = tag("div", probability, " \u2002", _fact(row), *(f" ({note})" for note in notes))
    return tag("div", heading, *(tag("div", line, style=_INDENT) for line in lines), style="margin:.8em 0")


def _reason_table(kind: str, reasons: Sequence[Row]) -> Markup:
    lines = [
        [_walk(reason) if kind == "path" else reason["rule"], reason["weight"], reason["confidence"] or None]
        for reason in reasons[:_REASONS_SHOWN]
    ]
    if rest := reasons[_REASONS_SHOWN:]:
        lines.append([faint(f"{len(rest)} more"), sum(reason["weight"] for reason in rest), None])
    return table([kind, "adds", "confidence"], lines)


def _fact(row: Row) -> Markup:
    return tag("span", tag("b", row["head"]), _arrow(row["relation"]), tag("b", row["tail"]))


def _walk(walk: Row) -> Markup:
    content = [walk["entities"][0]]
    for relation, is_forwards, reached in steps_of(walk):
        content += [_arrow(relation, is_forwards), reached]
    return tag("div", *content)


def _arrow(relation: str, is_forwards: bool = True) -> Markup:
    """It is a box of its own, so that a line does not break between the shaft and the name."""
    arrow = f"—{relation}→" if is_forwards else f"←{relation}—"
    return faint(" ", tag("span", arrow, style="display:inline-block"), " ")
