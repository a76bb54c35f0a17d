"""Figures of training."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.viz.selection import Relations, Runs, Subject, subjects, trained
from kgpath.viz.sheet import COLOURS, MARGIN, Sheet, colour

_WIDTH = 4.8  # inches
_DASHES = ("-", "--", ":", "-.")


def plot_success(runs: Runs, *, relation: Relations = None) -> Figure:
    """Success while training, in total and over the last ten episodes (AttnPath, Figure 2)."""
    chosen = trained(subjects(runs, relation))
    sheet = Sheet(
        _WIDTH, "Success rate in training", "An episode is one walk, which succeeds if it ends on the answer."
    )
    panels = {"success_total": "Over all episodes so far", "success_last_10": "Over the last ten episodes"}
    for axes in _curves(sheet, chosen, _histories(chosen), "episodes", panels):
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return sheet.finish()


def plot_divine(runs: Runs, *, relation: Relations = None) -> Figure:
    """A learned reward's critic loss and payout, and the paths found beyond its demonstrations (DIVINE, Figure 2)."""
    chosen = trained(subjects(runs, relation))
    histories = _histories(chosen)
    for subject, history in zip(chosen, histories, strict=True):
        if "critic_loss" not in history:
            raise InputError(
                f"{subject.label!r} learned no reward, so it has no critic. "
                f"Drop it, or train with {argument('reward', 'divine')}."
            )
    sheet = Sheet(_WIDTH, "The learned reward")
    _curves(sheet, chosen, histories, "update", {"critic_loss": "Critic loss", "reward": "Mean reward of a walk"})
    counts = [run.metrics["relations"].get(name, {}).get("agent", {}).get("new_paths") for _, run, name in chosen]
    if known := [count for count in counts if count is not None]:
        sheet.paragraph("New paths: found by the agent, and not demonstrated")
        for number, (subject, count) in enumerate(zip(chosen, counts, strict=True)):
            if count is not None:
                share = count / max(*known, 1)
                sheet.y = sheet.bar(subject.label, f"{count:,.0f}", share, MARGIN, sheet.y, sheet.inner, colour(number))
    return sheet.finish()


def _histories(chosen: list[Subject]) -> list[pd.DataFrame]:
    return [run.history(relation=name) for _, run, name in chosen]


def _curves(
    sheet: Sheet, chosen: list[Subject], histories: list[pd.DataFrame], x: str, panels: dict[str, str]
) -> list[Any]:
    """A legend, then a chart for each column in `panels` with a line for each history."""
    styles = [
        {"color": colour(number), "ls": _DASHES[number // len(COLOURS) % len(_DASHES)], "lw": 1.4}
        for number in range(len(chosen))
    ]
    sheet.legend([(subject.label, style) for subject, style in zip(chosen, styles, strict=True)])
    charts = []
    for column, title in panels.items():
        axes = sheet.chart(title, 1.4, x)
        for history, style in zip(histories, styles, strict=True):
            axes.plot(history[x], history[column], marker="o" if len(history) == 1 else "", **style)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        charts.append(axes)
    return charts
