"""Which of a flow's thousands of entities are drawn. `edges` is a table of `Run.flow`."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

import pandas as pd

ACROSS = 5
"""The most entities in a row."""

_LEAST_STEPS = 3  # shown even if the answers are nearer
_WALKS = 3  # the most that are drawn to one answer

Walk = list[str]


class FlowLayout(NamedTuple):
    """What is drawn of a flow.

    Attributes:
        rows: The entities after each number of steps, from 0. Each has an edge from the row before it.
        leads_to: The answer that each (step, source, target) is on a walk to, if it is on any.
    """

    rows: list[list[str]]
    leads_to: dict[tuple[int, str, str], str]


def lay_out(edges: pd.DataFrame, start: str, answers: Sequence[str]) -> FlowLayout:
    """The first answer's heaviest walk, each step's heaviest entity, the answers' other walks, and then by mass."""
    between = edges.groupby(["step", "source", "target"], sort=False)["mass"].sum().sort_values(ascending=False)
    pairs = between.reset_index()
    arrived = between.groupby(["step", "target"]).sum().sort_values(ascending=False, kind="stable")
    feeding = pairs.drop_duplicates(["step", "target"]).set_index(["step", "target"])["source"]

    def traced(step: int, entity: str) -> Walk:
        walk = [entity]
        for earlier in range(step, 0, -1):
            walk.insert(0, feeding[earlier, walk[0]])
        return walk

    def walks_to(answer: str) -> list[Walk]:
        """Mass also goes to and fro, and a walk that comes back to an entity explains nothing."""
        last = pairs[pairs["target"] == answer]
        walks = ([*traced(step - 1, source), answer] for step, source in zip(last["step"], last["source"], strict=True))
        return list(islice((walk for walk in walks if len(set(walk)) == len(walk)), _WALKS))

    # Every answer gets its heaviest walk before any gets a second.
    to_answers = [walk for same_place in zip_longest(*map(walks_to, answers)) for walk in same_place if walk]
    layout = FlowLayout([[start]], {})
    for walk in to_answers[:1]:
        _add(layout.rows, walk)
    heaviest = dict(reversed(arrived.index))
    for step in sorted(heaviest)[: max(len(layout.rows) - 1, _LEAST_STEPS)]:
        _add(layout.rows, traced(step, heaviest[step]))
    for walk in to_answers:
        # A longer walk opens new rows, which need their heaviest entities too.
        opened = [traced(step, heaviest[step]) for step in range(len(layout.rows), len(walk))]
        if _add(layout.rows, walk, *opened):
            for step in range(1, len(walk)):
                layout.leads_to.setdefault((step, walk[step - 1], walk[step]), walk[-1])

    for step, row in enumerate(layout.rows[1:], 1):
        onward = pairs[(pairs["step"] == step) & pairs["source"].isin(layout.rows[step - 1])]
        by_mass = arrived[step].index
        row += list(by_mass[by_mass.isin(onward["target"]) & ~by_mass.isin(row)][: ACROSS - len(row)])
    return layout


def _add(rows: list[list[str]], *walks: Walk) -> bool:
    """Put the walks' entities into their rows, if all of them fit. Returns whether they do."""
    widened = [list(row) for row in rows]
    for walk in walks:
        widened += [[] for _ in range(len(walk) - len(widened))]
        for row, entity in zip(widened, walk, strict=False):
            if entity not in row:
                row.append(entity)
    fits = all(len(row) <= ACROSS for row in widened)
    if fits:
        rows[:] = widened
    return fits
