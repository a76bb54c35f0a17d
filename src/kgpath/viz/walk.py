"""The figure of one walk, step by step."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from kgpath.answering.html import percent
from kgpath.api.run import inspector
from kgpath.viz.selection import OneRun, check_top, opened
from kgpath.viz.sheet import BLUE, GREEN, GREY, INK, MARGIN, ORANGE, PALE, RED, SMALL, Sheet

if TYPE_CHECKING:
    from kgpath.training.inspection import Action, Step

_ENTITIES, _COLUMN, _GAP = 2.0, 3.2, 0.25
_NEGLIGIBLE = 0.001


def plot_walk(run: OneRun, head: str, tail: str, *, relation: str | None = None, seed: int = 0, top: int = 3) -> Figure:
    """One sampled walk from `head` in search of `tail`, with the `top` actions and neighbours at each step.

    Another `seed` gives another walk. An agent without attention has the actions alone.
    """
    check_top(top)
    walk = inspector(opened(run), relation).walk(head, tail, seed)
    attends = any(step.attention for step in walk.steps)
    count = f"{len(walk.steps)} step{'s' * (len(walk.steps) > 1)}"
    note = f"It {'arrives in' if walk.success else 'has not arrived after'} {count}."
    if any(step.forced for step in walk.steps):
        note += " In a forced step the agent drew a relation that the entity lacks, and had to draw among those it has."
    room = _COLUMN if attends else 1.5 * _COLUMN
    actions, around = MARGIN + _ENTITIES + _GAP, MARGIN + _ENTITIES + _COLUMN + 2 * _GAP
    title = f"A walk for {walk.relation}, from {walk.head} to {walk.tail}"
    sheet = Sheet((around if attends else actions) + room + MARGIN, title, note)

    for x, header in ((actions, "Probability of each action"), (around, "Attention"))[: 1 + attends]:
        sheet.write(sheet.fold(header, room, SMALL, bold=True), x, sheet.y, GREY)
    sheet.y += 0.24
    spine, start = MARGIN + _ENTITIES / 2, sheet.y
    for number, step in enumerate(walk.steps):
        first = number == 0
        label = sheet.fold(step.entity, _ENTITIES - 0.2, bold=first)
        bottom = sheet.node(label, spine, sheet.y, *((INK, "white") if first else ()))
        caption = sheet.fold(f"step {number + 1}{_remark(step)}", _ENTITIES / 2 - 0.1, SMALL)
        ends = [sheet.write(caption, spine + 0.08, bottom + 0.06, ORANGE if step.forced else GREY)]
        ends.append(_actions(sheet, step, actions, room, top))
        y = sheet.y
        for neighbour in step.attention[:top]:
            y = sheet.bar(neighbour.neighbor, percent(neighbour.weight), neighbour.weight, around, y, room, GREEN)
        if rest := step.attention[top:]:
            more = f"{len(rest):,} more share {percent(sum(neighbour.weight for neighbour in rest))}"
            y = sheet.write(sheet.fold(more, room, SMALL), around, y, GREY)
        sheet.y = max(*ends, y) + 0.22
    sheet.axes.plot([spine, spine], [start + 0.1, sheet.y + 0.1], color=PALE, lw=2, zorder=1)
    label = sheet.fold(walk.steps[-1].reached, _ENTITIES - 0.2, bold=walk.success)
    sheet.y = sheet.node(label, spine, sheet.y, *((BLUE, "white") if walk.success else ()))
    return sheet.finish()


def _remark(step: "Step") -> str:
    if step.forced:
        return ", forced"
    return ", no move" * (step.entity == step.reached)


def _actions(sheet: Sheet, step: "Step", x: float, room: float, top: int) -> float:
    """The first draw, and the second if there was one. Each shows what was drawn, however unlikely it was."""
    y = sheet.y
    for rank, action in enumerate(step.actions):
        drawn = action.refused or (action.taken and not step.forced)
        if drawn or (rank < top and action.probability >= _NEGLIGIBLE):
            y = _action(sheet, action, action.probability, drawn, (x, y, room))
    if step.forced:
        valid = [action for action in step.actions if action.valid]
        y = sheet.write(sheet.fold(f"drawn again, among {len(valid)} valid", room, SMALL), x, y, ORANGE) + 0.03
        for rank, action in enumerate(valid):
            if action.taken or (rank < top and action.among_valid >= _NEGLIGIBLE):
                y = _action(sheet, action, action.among_valid, action.taken, (x, y, room))
    return y


def _action(sheet: Sheet, action: "Action", chance: float, drawn: bool, place: tuple[float, float, float]) -> float:
    if drawn:
        state, fill = ("taken, ", BLUE) if action.valid else ("refused, ", RED)
    else:
        state, fill = "" if action.valid else "no edge, ", PALE
    return sheet.bar(action.name, state + percent(chance), chance, *place, fill)
