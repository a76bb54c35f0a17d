"""Figures of the attention that an agent, or the flow network, pays to an entity's neighbours."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from kgpath.answering.presentation.plain_text import percent
from kgpath.viz.selection import (
    OneRun,
    Relations,
    Runs,
    Whose,
    attender,
    attending,
    attention_tables,
    check_top,
    entity_name,
    joined,
    opened,
    relation_name,
)
from kgpath.viz.sheet import BLUE, GREY, INK, MARGIN, PALE, SMALL, Label, Sheet

_THICKEST = 13.0  # points, for the edge with most attention
_EDGE_ENDS = 3.65  # inches from the left, where the edges end and the neighbours' names begin
_NAMES = 3.2  # inches for the names in a comparison
_COLUMN = 1.35  # inches for each of its columns
_SHADES = LinearSegmentedColormap.from_list("attention", ["#f4f8fd", "#17599b"])


class _NeighbourRow(NamedTuple):
    name: Label
    caption: Label
    weight: float
    ink: str

    @property
    def height(self) -> float:
        return self.name.height + self.caption.height


def plot_attention(run: OneRun, entity: str, *, relation: str | None = None, top: int = 10, of: Whose = None) -> Figure:
    """An entity and its `top` neighbours, joined by edges as thick as their attention. The rest share one edge."""
    check_top(top)
    run = opened(run)
    table = run.attention(entity, relation=relation, of=of)
    title = f"The {attender(run, relation, of)}'s attention under {relation_name(run, relation)}"
    sheet = Sheet(7.6, title, _note(len(table)))

    def row_of(name: str, caption: str, weight: float, ink: str) -> _NeighbourRow:
        return _NeighbourRow(sheet.fold(name, 3.0), sheet.fold(caption, 3.0, SMALL), weight, ink)

    rows = [row_of(row.neighbor, ", ".join(row.relations), row.weight, BLUE) for row in table.head(top).itertuples()]
    rest = table["weight"][top:]
    if len(rest):
        rows.append(row_of(f"{len(rest):,} more", f"none over {percent(rest.max())}", rest.sum(), PALE))

    centre = sheet.fold(entity_name(run, entity), 1.9, bold=True)
    left = MARGIN + centre.width + 0.16
    height = sum(row.height + 0.09 for row in rows)
    tall = max(height, centre.height + 0.25)
    middle = sheet.y + tall / 2 - 0.045
    y = sheet.y + (tall - height) / 2
    for row in rows:
        level = y + row.height / 2
        # On a hub the rest outweigh any one neighbour, and would leave the others hair-thin.
        thickness = max(_THICKEST * min(row.weight / rows[0].weight, 1), 0.5)
        sheet.curve((left - 0.02, middle), (_EDGE_ENDS, level), across=True, color=row.ink, lw=thickness, alpha=0.75)
        sheet.write(sheet.fold(percent(row.weight), 1), _EDGE_ENDS + 0.66, level - 0.085, align="right")
        y = sheet.write(row.name, _EDGE_ENDS + 0.76, y)
        y = sheet.write(row.caption, _EDGE_ENDS + 0.76, y, GREY) + 0.09
    sheet.node(centre, left - centre.width / 2 - 0.08, middle - centre.height / 2 - 0.08, INK)
    sheet.y += tall
    return sheet.finish()


def plot_attention_comparison(
    runs: Runs, entity: str, *, relation: Relations = None, top: int = 5, of: Whose = None
) -> Figure:
    """One entity under several relations or runs (AttnPath, Table 5): the `top` neighbours of each, under all."""
    check_top(top)
    tables = attention_tables(runs, entity, relation, of)
    first = attending(runs, relation, of)[0]
    wide = joined(tables)
    leading = {name for table in tables.values() for name in table["neighbor"][:top]}
    shown = wide[wide.index.isin(leading)]
    sheet = Sheet(
        2 * MARGIN + _NAMES + _COLUMN * max(len(tables), 2),
        f"The {attender(first.run, first.relation, of)}'s attention at {entity_name(first.run, entity)}",
        f"{len(shown)} of its {len(wide):,} neighbours. A dash marks one that is not seen there.",
    )
    pitch = (sheet.inner - _NAMES) / len(tables)
    lefts = MARGIN + _NAMES + pitch * np.arange(len(tables))
    headers = [sheet.fold(label, pitch - 0.08, SMALL) for label in tables]
    sheet.y += max(header.height for header in headers)
    for left, header in zip(lefts, headers, strict=True):
        sheet.write(header, left + pitch / 2, sheet.y - header.height, align="center")
    sheet.y += 0.06

    heaviest = shown.max(axis=None)
    for name, weights in zip(shown.index, shown.to_numpy(), strict=True):
        label = sheet.fold(name, _NAMES - 0.1)
        height = label.height + 0.12
        sheet.write(label, MARGIN, sheet.y + 0.06)
        for left, weight in zip(lefts, weights, strict=True):
            shade = np.nan_to_num(weight / heaviest)
            sheet.patch(left + 0.015, sheet.y + 0.015, pitch - 0.03, height - 0.03, _SHADES(shade))
            value = sheet.fold("—" if np.isnan(weight) else percent(weight), pitch)
            ink = "white" if shade > 0.65 else INK
            sheet.write(value, left + pitch / 2, sheet.y + (height - value.height) / 2, ink, "center")
        sheet.y += height
    return sheet.finish()


def _note(neighbours: int) -> str:
    if neighbours < 2:
        return f"It sees {'one' if neighbours else 'no'} neighbour here."
    return f"{neighbours:,} neighbours. Equal weights would be {percent(1 / neighbours)} each."
