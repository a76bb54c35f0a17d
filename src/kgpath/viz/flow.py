"""The figure of a query's mass, flowing from its entity down to its answers one step at a time."""

import pandas as pd
from matplotlib.figure import Figure

from kgpath.answering import flows
from kgpath.answering.presentation.plain_text import percent
from kgpath.api.run import Run, current_run
from kgpath.viz.flow_layout import ACROSS, FlowLayout, lay_out
from kgpath.viz.selection import OneRun, check_top, opened
from kgpath.viz.sheet import BLUE, GREEN, GREY, INK, MARGIN, PALE, SMALL, TINT, Sheet

_LANE = 1.8  # inches across, for each entity
_GUTTER = 0.55  # inches for the number of the step
_DROP = 0.62  # inches between two rows
_THICKEST = 11.0  # points, for an edge that carries all the mass
_LEAST_SHARE = 0.01
"""Of the best answer's probability, for another answer to be shown."""

_LEAST_PROBABILITY = 0.001
"""For a new answer to be shown at all. A round number."""


def plot_flow(
    run: OneRun, head: str | None = None, tail: str | None = None, *, relation: str | None = None, top: int = 3
) -> Figure:
    """How the flow network's mass gets from `head` to its `top` new tails, or from `tail` to its heads.

    Given both, it shows how the mass gets from `head` to that `tail`. Answers that the graph has are marked too.
    Each step shows its heaviest entity, those on the heaviest walks to the answers, and then others by their mass.
    An answer below 0.1%, or a hundred times less likely than the best, is left out.
    """
    check_top(top)
    run = opened(run)
    stored = current_run(run)
    relation, head, tail = stored.data.relations.oriented(relation, head, tail)
    backwards = head is None
    edges = run.flow(head, tail if backwards else None, relation=relation)
    relation_id = stored.relation(relation)
    name = stored.data.relations[relation_id]
    start_id = stored.data.entities.find(str(tail if backwards else head))
    start = stored.data.entities[start_id]
    known = flows.stored_answers(stored, relation_id, start_id, backwards)
    new, said = _new_answers(run, head, name, tail, top)

    sheet = Sheet(2 * MARGIN + _GUTTER + ACROSS * _LANE, f"? —{name}→ {start}" if backwards else f"{start} —{name}→ ?")
    sheet.paragraph(" ".join(filter(None, [said, _known_text(known, top)])))
    sheet.paragraph(
        f"The flow network starts with all of its attention on {start}, and passes it on along facts. Under a name "
        "stand the share that reached it in that step, and the relation that brought most along the lines shown.",
        GREY,
        size=SMALL,
    )
    sheet.y += 0.12
    reached = edges[edges["target"].isin(known)].groupby("target")["mass"].sum().nlargest(top).index
    fills = dict.fromkeys(new, BLUE) | dict.fromkeys(known, GREEN)
    _draw_rows(sheet, edges, lay_out(edges, start, [*new, *reached]), fills)
    return sheet.finish()


def _new_answers(run: Run, head: str | None, relation: str, tail: str | None, top: int) -> tuple[list[str], str]:
    """The answers that are painted blue, and a sentence about them."""
    if head is not None and tail is not None:
        (fact,) = run.score([(head, tail)], relation=relation).to_dict("records")
        if fact["known"]:
            return [fact["tail"]], ""
        return [fact["tail"]], f"Blue: {fact['tail']} ({percent(fact['probability'])})."
    predicted = run.predict(head, tail, relation=relation, top=top)
    best = predicted["probability"].max()
    shown = predicted[predicted["probability"] >= max(_LEAST_SHARE * best, _LEAST_PROBABILITY)]
    if shown.empty:
        return [], f"No new answer reaches {_LEAST_PROBABILITY:.1%}."
    answers = shown["head" if head is None else "tail"].tolist()
    listed = [f"{answer} ({percent(share)})" for answer, share in zip(answers, shown["probability"], strict=True)]
    return answers, f"Blue, the best new answers: {', '.join(listed)}."


def _known_text(known: list[str], top: int) -> str:
    if not known:
        return ""
    more = f" and {len(known) - top:,} more" if len(known) > top else ""
    return f"Green, already in the graph: {', '.join(known[:top])}{more}."


def _draw_rows(sheet: Sheet, edges: pd.DataFrame, layout: FlowLayout, fills: dict[str, str]) -> None:
    """The entities and the lines between them. A line has the colour of the answer that it leads to."""
    middle = MARGIN + _GUTTER + ACROSS * _LANE / 2
    (start,) = layout.rows[0]
    sheet.y = sheet.node(sheet.fold(start, sheet.inner - 1, bold=True), middle, sheet.y, INK)
    above = {start: (middle, sheet.y)}
    for step, names in enumerate(layout.rows[1:], 1):
        level = sheet.y + _DROP
        followed = edges[(edges["step"] == step) & edges["target"].isin(names)]
        drawn = followed[followed["source"].isin(above)]
        # Each entity goes below its heaviest source, so that few lines cross.
        parents = drawn.drop_duplicates("target").set_index("target")["source"]
        names = sorted(names, key=lambda entity: above[parents[entity]])
        places = {entity: middle + _LANE * (number - (len(names) - 1) / 2) for number, entity in enumerate(names)}
        for (source, target), mass in drawn.groupby(["source", "target"])["mass"].sum().items():
            answer = layout.leads_to.get((step, source, target))
            line = {"color": PALE if answer is None else fills[answer], "lw": max(_THICKEST * mass**0.5, 0.6)}
            sheet.curve(above[source], (places[target], level), across=False, alpha=0.7, **line)
        sheet.caption(f"step {step}", _GUTTER, MARGIN, level + 0.09)
        above = {}
        for entity, x in places.items():
            y = sheet.node(
                sheet.fold(entity, _LANE - 0.3, SMALL + 0.5, bold=entity in fills), x, level, fills.get(entity, TINT)
            )
            caption = _arrival(followed[followed["target"] == entity], drawn[drawn["target"] == entity])
            y = sheet.write(sheet.fold(caption, _LANE - 0.12, SMALL - 0.5), x, y + 0.02, GREY, "center")
            above[entity] = x, y + 0.03
        sheet.y = max(y for _, y in above.values())
    sheet.y += 0.08


def _arrival(arriving: pd.DataFrame, drawn: pd.DataFrame) -> str:
    """The mass of an entity's `arriving` edges, and the heaviest relation among those that are `drawn`."""
    way = drawn.groupby("relation")["mass"].sum().idxmax()
    total = arriving["mass"].sum()
    has_others = arriving["mass"][arriving["relation"] == way].sum() < 0.95 * total
    named = f"{way.removesuffix('^-1')} (backwards)" if way.endswith("^-1") else way
    return f"{percent(total)} by {named}{' and others' if has_others else ''}"
