"""One fact with its reasons, as HTML: in full, or as an entry in a list."""

from collections.abc import Sequence

from kgpath.answering.presentation.html import Markup, block, faint, table, tag
from kgpath.answering.presentation.plain_text import (
    Row,
    attributes_text,
    best_walks,
    breaches_text,
    dates_text,
    has_ended,
    marks,
    percent,
    reasons_by_kind,
    remedy_text,
    steps_of,
    unsupported_text,
    verdict_text,
)
from kgpath.answering.presentation.why import part_text, record_text, share_text, weighty, why_text

_REASONS_SHOWN = 5
"""Of each kind. The rest are summed up in one row."""

_INDENT = "margin:.3em 0 0 .3em;padding-left:.7em;border-left:2px solid #2a78c288;font-size:92%"


def explanation(row: Row) -> Markup:
    """A fact with its probability, and then its `reasons`."""
    notes = ["known; judged as if it were missing"] * row["known"] + ["has ended"] * has_ended(row)
    return block(_entry(row, notes, []), reasons(row))


def reasons(row: Row, figure: str = "") -> Markup:
    """What speaks for a fact in a sentence, any `figure`, the heaviest reasons, and on request the score's parts."""
    return block(tag("p", why_text(row)), figure, *_weighed(row))


def explained_entry(row: Row, explained: Row, figure: str = "") -> Markup:
    """A fact of a list with the sentence of its whole explanation, and on request the rest of its `reasons`."""
    more = tag("details", tag("summary", "All reasons"), figure, *_weighed(explained))
    return block(_entry(row, marks(row), [tag("div", why_text(explained), more)]))


def prediction_entry(row: Row) -> Markup:
    """A fact with its probability and its best paths."""
    walks = [_walk(walk) for walk in best_walks(row)[:2]] or [faint(unsupported_text(row))]
    return _entry(row, marks(row), [*walks, *attributes_text(row)[:2]])


def forecast_entry(row: Row) -> Markup:
    """A forecast with the sentence of its heaviest reasons, which are all that it has."""
    return block(_entry({**row, "dates": None}, [], [why_text(row)]))


def audit_entry(row: Row) -> Markup:
    """A doubtful fact with its fault; and its likeliest repair with the best path for that, or else the remedy."""
    lines: list[str] = [faint(text) for text in breaches_text(row)]
    for other in row["instead"][:1]:
        walks = map(_walk, best_walks(other)[:1])
        lines.append(tag("div", faint("instead "), percent(other["probability"]), " ", fact(other), *walks))
    if not row["instead"] and remedy_text(row):
        lines.append(faint(remedy_text(row)))
    return _entry(row, [verdict_text(row)], lines)


def _entry(row: Row, notes: Sequence[str], lines: Sequence[str]) -> Markup:
    probability = tag("b", percent(row["probability"]))
    heading = tag("div", probability, " \u2002", fact(row), *(f" ({note})" for note in notes))
    return tag("div", heading, *(tag("div", line, style=_INDENT) for line in lines), style="margin:.8em 0")


def _weighed(row: Row) -> list[Markup]:
    content = []
    for kind, of_kind in reasons_by_kind(row).items():
        shown = sorted(weighty(of_kind), key=lambda reason: -abs(reason["weight"]))[:_REASONS_SHOWN]
        content += [_reason(kind, reason, row) for reason in shown]
        if rest := [reason for reason in of_kind if reason not in shown]:
            more = f"{len(rest):,} more, which add {sum(reason['weight'] for reason in rest):+.2f}"
            content.append(tag("div", faint(more), style=_INDENT))
    return [*content, _parts(row)]


def _reason(kind: str, reason: Row, row: Row) -> Markup:
    remarks = [share_text(reason, row), f"adds {reason['weight']:+.2f} to the score", record_text(reason)]
    said = _walk(reason) if kind == "path" and reason["edges"] else tag("div", reason["rule"])
    return tag("div", said, faint("; ".join(filter(None, remarks))), style=_INDENT)


def _parts(row: Row) -> Markup:
    lines = [[f"{part_text(part)} ({part})", adds] for part, adds in row["parts"].items() if adds]
    scale = faint("A score of 0 is an even chance, and each 1 that is added makes the odds 2.7 times as high.")
    summary = tag("summary", f"How its score of {row['score']:+.2f} adds up")
    return tag("details", summary, scale, table(["part", "adds"], lines), style="margin-top:.5em")


def fact(row: Row) -> Markup:
    """A fact in one line, with any dates."""
    dates = dates_text(row.get("dates"))
    return tag("span", tag("b", row["head"]), _arrow(row["relation"]), tag("b", row["tail"]), dates)


def _walk(walk: Row) -> Markup:
    content = [walk["entities"][0]]
    for relation, is_forwards, reached in steps_of(walk):
        content += [_arrow(relation, is_forwards), reached]
    return tag("div", *content)


def _arrow(relation: str, is_forwards: bool = True) -> Markup:
    """It is a box of its own, so that a line does not break between the shaft and the name."""
    arrow = f"—{relation}→" if is_forwards else f"←{relation}—"
    return faint(" ", tag("span", arrow, style="display:inline-block;word-break:break-all"), " ")
