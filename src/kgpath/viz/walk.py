"""The figure of one walk, step by step."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from kgpath.answering.presentation.plain_text import percent
from kgpath.api.run import inspector
from kgpath.viz.selection import OneRun, check_top, opened
from kgpath.viz.sheet import BLUE, GREEN, GREY, INK, MARGIN, ORANGE, PALE, RED, SMALL, TINT, Sheet

if TYPE_CHECKING:
    from kgpath.training.inspection import Action, SampledWalk, Step

_ENTITIES = 2.0  # inches for the entities that are walked through
_COLUMN = 3.2  # inches for the actions, and again for the attention
_GAP = 0.25  # inches between those
_NEGLIGIBLE = 0.001  # a less likely action is shown only if it was drawn


def plot_walk(run: OneRun, head: str, tail: str, *, relation: str | None = None, seed: int = 0, top: int = 3) -> Figure:
    """One sampled walk from `head` in search of `tail`, with the `top` actions and neighbours at each step.

    Another `seed` gives another walk. An agent without attention has the actions alone.
    """
    check_top(top)
    walk = inspector(opened(run), relation).walk(head, tail, seed)
    attends = any(step.attention for step in walk.steps)
    room = _COLUMN if attends else 1.5 * _COLUMN
    actions_x = MARGIN + _ENTITIES + _GAP
    attention_x = actions_x + _COLUMN + _GAP
    title = f"A walk for {walk.relation}, from {walk.head} to {walk.tail}"
    sheet = Sheet((attention_x if attends else actions_x) + room + MARGIN, title, _note(walk))

    sheet.write(sheet.fold("Probability of each action", room, SMALL, bold=True), actions_x, sheet.y, GREY)
    if attends:
        sheet.write(sheet.fold("The agent's attention", room, SMALL, bold=True), attention_x, sheet.y, GREY)
    sheet.y += 0.24
    spine = MARGIN + _ENTITIES / 2
    start = sheet.y
    for number, step in enumerate(walk.steps, 1):
        label = sheet.fold(step.entity, _ENTITIES - 0.2, bold=number == 1)
        bottom = sheet.node(label, spine, sheet.y, INK if number == 1 else TINT)
        ink = ORANGE if step.forced else GREY
        ends = [
            sheet.caption(f"step {number}{_remark(step)}", _ENTITIES / 2 - 0.1, spine + 0.08, bottom + 0.06, ink),
            _actions(sheet, step, actions_x, room, top),
            _attention(sheet, step, attention_x, room, top),
        ]
        sheet.y = max(ends) + 0.22
    sheet.axes.plot([spine, spine], [start + 0.1, sheet.y + 0.1], color=PALE, lw=2, zorder=1)
    label = sheet.fold(walk.steps[-1].reached, _ENTITIES - 0.2, bold=walk.success)
    sheet.y = sheet.node(label, spine, sheet.y, BLUE if walk.success else TINT)
    return sheet.finish()


def _note(walk: "SampledWalk") -> str:
    steps = "1 step" if len(walk.steps) == 1 else f"{len(walk.steps)} steps"
    note = f"It arrives in {steps}." if walk.success else f"It has not arrived after {steps}."
    if any(step.forced for step in walk.steps):
        note += " In a forced step the agent drew a relation that the entity lacks, and had to draw among those it has."
    return note


def _remark(step: "Step") -> str:
    if step.forced:
        return ", forced"
    return ", no move" if step.entity == step.reached else ""


def _attention(sheet: Sheet, step: "Step", x: float, room: float, top: int) -> float:
    """The `top` neighbours, and the share of the rest. Returns where they end."""
    y = sheet.y
    for neighbour in step.attention[:top]:
        y = sheet.bar(neighbour.neighbor, percent(neighbour.weight), neighbour.weight, x, y, room, GREEN)
    if rest := step.attention[top:]:
        share = sum(neighbour.weight for neighbour in rest)
        y = sheet.caption(f"{len(rest):,} more share {percent(share)}", room, x, y)
    return y


def _actions(sheet: Sheet, step: "Step", x: float, room: float, top: int) -> float:
    """The first draw, and the second if there was one. Each shows what was drawn, however unlikely it was."""
    y = sheet.y
    for rank, action in enumerate(step.actions):
        drawn = action.refused or (action.taken and not step.forced)
        if drawn or (rank < top and action.probability >= _NEGLIGIBLE):
            y = _action(sheet, action, action.probability, drawn, (x, y, room))
    if step.forced:
        valid = [action for action in step.actions if action.valid]
        y = sheet.caption(f"drawn again, among {len(valid)} valid", room, x, y, ORANGE) + 0.03
        for rank, action in enumerate(valid):
            if action.taken or (rank < top and action.among_valid >= _NEGLIGIBLE):
                y = _action(sheet, action, action.among_valid, action.taken, (x, y, room))
    return y


def _action(sheet: Sheet, action: "Action", chance: float, drawn: bool, place: tuple[float, float, float]) -> float:
    if drawn:
        state = "taken, " if action.valid else "refused, "
        fill = BLUE if action.valid else RED
    else:
        state = "" if action.valid else "no edge, "
        fill = PALE
    return sheet.bar(action.name, state + percent(chance), chance, *place, fill)
