"""The figure of a query's mass, flowing from its entity down to its answers one step at a time."""

from itertools import zip_longest

import pandas as pd
from matplotlib.figure import Figure

from kgpath.answering.presentation.plain_text import percent
from kgpath.api.run import current_run
from kgpath.viz.selection import OneRun, check_top, opened, relation_name
from kgpath.viz.sheet import BLUE, GREY, INK, MARGIN, PALE, SMALL, TINT, Sheet

_ACROSS = 5  # the most entities in a row
_LANE = 1.8  # inches across, for each of them
_GUTTER = 0.55  # inches for the number of the step
_DROP = 0.62  # inches between two rows
_THICKEST = 11.0  # points, for an edge that carries all the mass
_LEAST_STEPS = 3  # shown even if the answers are nearer
_WALKS = 3  # the most that are drawn to one answer
_LEAST_SHARE = 0.01
"""Of the best answer's probability, for another answer to be shown."""


def plot_flow(
    run: OneRun, head: str | None = None, tail: str | None = None, *, relation: str | None = None, top: int = 3
) -> Figure:
    """How the flow network's mass gets from `head` to its `top` new tails, or from `tail` to its heads.

    Each step shows the entities on the heaviest walks to those answers, and then others with most mass. An answer
    that is a hundred times less likely than the best is left out.
    """
    check_top(top)
    run = opened(run)
    edges = run.flow(head, tail, relation=relation)
    name = relation_name(run, relation)
    entities = current_run(run).data.entities
    start = entities[entities.find(str(head if tail is None else tail))]
    predicted = run.predict(head, tail, relation=relation, top=top)
    predicted = predicted[predicted["probability"] >= _LEAST_SHARE * predicted["probability"].max()]
    answers = dict(zip(predicted["tail" if tail is None else "head"], predicted["probability"], strict=True))
    listed = ", ".join(f"{answer} ({percent(probability)})" for answer, probability in answers.items())
    sheet = Sheet(
        2 * MARGIN + _GUTTER + _ACROSS * _LANE,
        f"{start} —{name}→ ?" if tail is None else f"? —{name}→ {start}",
        f"The best new answers are blue: {listed or 'there is none'}. Under an entity stand the mass that reached it "
        f"and the relation that brought most. The search followed {len(edges):,} edges.",
    )
    middle = MARGIN + _GUTTER + _ACROSS * _LANE / 2
    sheet.y = sheet.node(sheet.fold(start, sheet.inner - 1, bold=True), middle, sheet.y, INK)
    # Every answer gets its heaviest walk before any gets a second.
    by_place = zip_longest(*(_walks_to(edges, answer) for answer in answers))
    rows, on_walks = _rows(edges, start, [walk for same_place in by_place for walk in same_place if walk])
    above = {start: (middle, sheet.y)}
    for step, names in enumerate(rows[1:], 1):
        level = sheet.y + _DROP
        followed = edges[edges["step"] == step]
        shown = followed[followed["source"].isin(above) & followed["target"].isin(names)]
        # Each entity goes below its heaviest source, so that few lines cross.
        parents = shown.drop_duplicates("target").set_index("target")["source"]
        names = sorted(names, key=lambda entity: above[parents[entity]])
        places = {entity: middle + _LANE * (number - (len(names) - 1) / 2) for number, entity in enumerate(names)}
        for (source, target), mass in shown.groupby(["source", "target"])["mass"].sum().items():
            ink = BLUE if (step, source, target) in on_walks else PALE
            width = max(_THICKEST * mass**0.5, 0.6)
            sheet.curve(above[source], (places[target], level), across=False, color=ink, lw=width, alpha=0.7)
        sheet.caption(f"step {step}", _GUTTER, MARGIN, level + 0.09)
        above = {}
        for entity, x in places.items():
            arriving = followed[followed["target"] == entity]
            above[entity] = x, _entity(sheet, entity, arriving, x, level, entity in answers)
        sheet.y = max(y for _, y in above.values())
    sheet.y += 0.08
    return sheet.finish()


def _walks_to(edges: pd.DataFrame, answer: str) -> list[list[str]]:
    """The heaviest edges into the answer, each traced back to the start along the heaviest edges before it."""
    feeding = edges.drop_duplicates(["step", "target"]).set_index(["step", "target"])["source"]
    last = edges[edges["target"] == answer].drop_duplicates(["step", "source"]).nlargest(_WALKS, "mass")
    walks = []
    for step, source in zip(last["step"], last["source"], strict=True):
        walk = [source, answer]
        for earlier in range(step - 1, 0, -1):
            walk.insert(0, feeding[earlier, walk[0]])
        walks.append(walk)
    return walks


def _rows(edges: pd.DataFrame, start: str, walks: list[list[str]]) -> tuple[list[list[str]], set[tuple[int, str, str]]]:
    """The entities to show after each number of steps, and the (step, source, target) on the walks that fit."""
    rows: dict[int, list[str]] = {0: [start]}
    on_walks: set[tuple[int, str, str]] = set()
    for walk in walks:
        if all(entity in rows.get(step, []) or len(rows.get(step, [])) < _ACROSS for step, entity in enumerate(walk)):
            for step, entity in enumerate(walk):
                rows[step] = list(dict.fromkeys([*rows.get(step, []), entity]))
            on_walks.update((step, walk[step - 1], walk[step]) for step in range(1, len(walk)))
    for step in range(1, max(len(rows), _LEAST_STEPS + 1)):
        onward = edges[(edges["step"] == step) & edges["source"].isin(rows[step - 1])]
        rows[step] = list(dict.fromkeys([*rows.get(step, []), *onward["target"]]))[:_ACROSS]
    return [names for names in rows.values() if names], on_walks


def _entity(sheet: Sheet, name: str, arriving: pd.DataFrame, x: float, top: float, is_answer: bool) -> float:
    """Draw an entity over the mass of its `arriving` edges, and return where that ends."""
    label = sheet.fold(name, _LANE - 0.3, SMALL + 0.5, bold=is_answer)
    y = sheet.node(label, x, top, BLUE if is_answer else TINT)
    by_relation = arriving.groupby("relation")["mass"].sum()
    way = by_relation.idxmax()
    if by_relation.max() < 0.95 * by_relation.sum():
        way += " and others"
    caption = sheet.fold(f"{percent(arriving['mass'].sum())} by {way}", _LANE - 0.12, SMALL - 0.5)
    return sheet.write(caption, x, y + 0.02, GREY, "center") + 0.03
