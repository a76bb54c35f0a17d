"""The figure of an explanation: a small graph from the head down to the answer."""

from matplotlib.figure import Figure

from kgpath.answering.explanation import Explanation
from kgpath.answering.presentation.plain_text import Row, attributes_text, best_walks, dates_text, percent, steps_of
from kgpath.answering.presentation.why import record_text, share_text, weighty
from kgpath.support.errors import InputError
from kgpath.viz.selection import check_top
from kgpath.viz.sheet import BLUE, GREY, INK, MARGIN, PALE, SMALL, Label, Sheet

_LANE = 2.4  # inches across, for each path
_BEND = 0.45  # inches down, in which a path turns into its lane or out of it
_EDGE = 0.44
"""The least length of an edge, beyond its label."""


def plot_explanation(explanation: Explanation, *, top: int = 3) -> Figure:
    """The `top` paths that support a fact, each as thick as what it adds. Arrows point the way the facts do."""
    check_top(top)
    if not isinstance(explanation, Explanation):
        raise InputError(f"Expected an explanation, and got {type(explanation).__name__}. Make one with run.explain.")
    row = explanation.to_dict()
    supporting = [walk for walk in best_walks(row) if walk["weight"] > 0 and walk["edges"]]
    paths = weighty(supporting)[:top]
    title = f"{explanation.head} —{explanation.relation}→ {explanation.tail}{dates_text(row.get('dates'))}"
    sheet = Sheet(2 * MARGIN + _LANE * max(len(paths), 2), title, _note(row, len(supporting), len(paths), top))

    middle = sheet.width / 2
    start = sheet.node(sheet.fold(explanation.head, sheet.inner - 0.2, bold=True), middle, sheet.y, INK)
    lanes = [_labels(sheet, path) for path in paths]
    length = max(map(_least_length, lanes), default=0)
    end = start + length + 2 * _BEND
    places = [middle + _LANE * (number - (len(paths) - 1) / 2) for number in range(len(paths))]
    for x, path, labels in zip(places, paths, lanes, strict=True):
        line = {"color": BLUE, "lw": 1 + 2.5 * path["weight"] / paths[0]["weight"]}
        sheet.curve((middle, start), (x, start + _BEND), across=False, **line)
        sheet.curve((x, start + _BEND), (x, end - _BEND), across=False, **line)
        sheet.curve((x, end - _BEND), (middle, end), across=False, **line)
        _lane(sheet, path, labels, x, start + _BEND, length)
    if not paths:
        sheet.curve((middle, start), (middle, end), across=False, color=PALE, ls="--")
        _on_line(sheet, sheet.fold("No path supports this answer.", _LANE, SMALL), middle, start + _BEND - 0.07)
    sheet.y = sheet.node(sheet.fold(explanation.tail, sheet.inner - 0.2, bold=True), middle, end, BLUE) + 0.12

    top_of_captions = sheet.y
    for x, path in zip(places, paths, strict=True):
        y = sheet.write(sheet.fold(share_text(path, row), _LANE - 0.1, bold=True), x, top_of_captions, align="center")
        for text in filter(None, [f"adds {path['weight']:+.2f} to the score", record_text(path)]):
            y = sheet.caption(text, _LANE - 0.1, x, y, align="center")
        sheet.y = max(sheet.y, y)
    return sheet.finish()


def _note(row: Row, supporting: int, drawn: int, top: int) -> str:
    note = f"Probability {percent(row['probability'])}."
    if row["known"]:
        note += " The graph has this fact, so it is judged as if it were missing."
    if supporting > drawn:
        note += f" Of {supporting:,} chains of facts that speak for it, the picture has the strongest {drawn}."
    return note + "".join(f" Also, {text}." for text in attributes_text(row)[:top])


def _labels(sheet: Sheet, path: Row) -> list[Label]:
    """A relation, an entity, a relation and so on."""
    labels = []
    for relation, _, reached in steps_of(path):
        labels += [sheet.fold(relation, _LANE - 0.2, SMALL + 0.5), sheet.fold(reached, _LANE - 0.35)]
    return labels[:-1]


def _least_length(labels: list[Label]) -> float:
    return sum(label.height for label in labels) + _EDGE * len(labels[::2]) + 0.16 * len(labels[1::2])


def _lane(sheet: Sheet, path: Row, labels: list[Label], x: float, y: float, length: float) -> None:
    """Spread a path over `length`, however many steps it has."""
    gap = (_EDGE + (length - _least_length(labels)) / len(path["edges"])) / 2
    for step, (_, forwards, _) in enumerate(steps_of(path)):
        above = y + gap
        below = _on_line(sheet, labels[2 * step], x, above)
        level = below + 0.11 if forwards else above - 0.11
        sheet.axes.plot(x, level, marker="v" if forwards else "^", ms=12, color=BLUE, mec="none")
        y = below + gap
        if step + 1 < len(path["edges"]):
            y = sheet.node(labels[2 * step + 1], x, y)


def _on_line(sheet: Sheet, label: Label, x: float, top: float) -> float:
    """Set a label in a gap of the line at `x`, and return where it ends."""
    sheet.patch(x - 0.1, top - 0.01, 0.2, label.height + 0.02, "white")
    return sheet.write(label, x, top, GREY, "center")
