"""How far a run's probabilities are borne out by held-out facts: in numbers, in words and as a figure."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kgpath.support.errors import InputError
from kgpath.viz.selection import OneRun, opened
from kgpath.viz.sheet import BLUE, GREY, Sheet

_WIDTH = 4.8  # inches
_UNLIKELY = 0.1
"""Nearly all candidates lie below it, and are false. They would bring any error over all of them close to 0."""

FEWEST_FACTS = 30
"""Held-out facts that a figure needs, for its standard error to be under a fifth of it."""

_ESTIMATED = "candidate"
"""No one has said which of those are true. Of labelled pairs and of forecasts, the true ones can be counted."""

_TAILS = np.array([0.025, 0.975])


class Band(NamedTuple):
    """The candidates in a stretch of the probability scale.

    Attributes:
        pairs: How many they are.
        stated: Their mean probability.
        true: The share of them that is true, by the held-out facts.
        interval: The 95% interval of that share, unless the run is too old to have what it takes.
    """

    pairs: float
    stated: float
    true: float
    interval: tuple[float, float] | None


def plot_reliability(run: OneRun) -> Figure:
    """How often held-out answers are true, against the probability that the reasoner gave them.

    Above 10%, neighbouring tenths of the scale share a point until it can expect 30 held-out facts.
    """
    metrics = opened(run).metrics
    if not metrics["reliability"]:
        raise InputError("This run scored no probabilities. Train with reasoner.enabled=true and held-out facts.")
    return reliability_figure(metrics, reliability_text(metrics))


def reliability_figure(metrics: Mapping[str, Any], note: str = "") -> Figure:
    """Of metrics that have a `reliability`."""
    bands = bands_of(metrics)
    sheet = Sheet(_WIDTH, "Reliability", f"Exact probabilities lie on the diagonal. {note}".strip())
    has_intervals = any(band.interval for band in bands)
    axes = sheet.chart("Share that is true" + ", with its 95% range" * has_intervals, 2.3, "stated probability")
    axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1)
    for band in bands:
        if band.interval:
            axes.vlines(band.stated, *band.interval, color=BLUE, alpha=0.35, lw=4)
    axes.plot([band.stated for band in bands], [band.true for band in bands], color=BLUE, marker="o", ms=6, ls="")
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return sheet.finish()


def reliability_text(metrics: Mapping[str, Any]) -> str:
    """What the figure's points above 10% say, taken together."""
    bands = [band for band in bands_of(metrics) if band.stated >= _UNLIKELY]
    checked = what_is_checked(metrics)
    is_counted = checked != _ESTIMATED
    if not bands:
        return f"No {checked} that was checked reached {_UNLIKELY:.0%}, so higher probabilities are unchecked."
    whole = _band(_tenths(metrics).query("is_likely"), is_counted)
    text = (
        f"The {checked}s from {_UNLIKELY:.0%} up were given {whole.stated:.0%} on average, "
        f"and {'' if is_counted else 'an estimated '}{whole.true:.0%} of them are true"
    )
    text += " (95% range: {:.0%} to {:.0%}).".format(*whole.interval) if whole.interval else ", which may be far off."
    if len(bands) == 1:
        return f"{text} There are too few held-out facts to check more finely."
    gap = np.average([abs(band.stated - band.true) for band in bands], weights=[band.pairs for band in bands])
    return f"{text} Their points lie {100 * gap:.0f} percentage points off the diagonal, on average."


def bands_of(metrics: Mapping[str, Any]) -> list[Band]:
    """The figure's points, the lowest first. They are cut by what was stated, and never by what came true."""
    tenths = _tenths(metrics)
    likely = tenths.query("is_likely")
    cuts = [len(likely)]
    expected = likely["stated"].to_numpy() / _weight_of_a_fact(likely)
    for start in reversed(range(1, len(likely))):
        if expected[start : cuts[0]].sum() >= FEWEST_FACTS <= expected[:start].sum():
            cuts.insert(0, start)
    groups = [tenths.query("~is_likely"), *(likely[start:stop] for start, stop in pairwise([0, *cuts]))]
    return [_band(group, what_is_checked(metrics) != _ESTIMATED) for group in groups if group["pairs"].sum()]


def what_is_checked(metrics: Mapping[str, Any]) -> str:
    """What the probabilities in the metrics are of: a "forecast", a "labelled pair" or a "candidate"."""
    if "recurrency" in metrics["overall"]:
        return "forecast"
    return "labelled pair" if "accuracy" in metrics["overall"].get("reasoner", {}) else _ESTIMATED


def _tenths(metrics: Mapping[str, Any]) -> pd.DataFrame:
    """The sums of `pairs`, of what was `stated`, of what was `found` and of its `variance`, by tenth of the scale."""
    tenths = pd.DataFrame(metrics["reliability"], columns=["pairs", "probability", "true", "found", "variance"])
    return tenths.assign(
        stated=tenths["pairs"] * tenths["probability"],
        found=tenths["found"].fillna(tenths["pairs"] * tenths["true"]),
        is_likely=tenths["probability"] >= _UNLIKELY,
    )


def _weight_of_a_fact(tenths: pd.DataFrame) -> float:
    """How many missing facts a held-out one stands for, or 1 if that cannot be told."""
    variance = tenths["variance"].sum()
    return variance / tenths["found"].sum() if variance else 1.0


def _band(tenths: pd.DataFrame, is_counted: bool) -> Band:
    pairs, stated, found = tenths[["pairs", "stated", "found"]].sum()
    # Both are Jeffreys intervals: of a binomial share, and of a weighted Poisson count.
    if is_counted:
        ends = scipy.special.betaincinv(found + 0.5, pairs - found + 0.5, _TAILS)
    else:
        weight = _weight_of_a_fact(tenths)
        ends = scipy.special.gammaincinv(found / weight + 0.5, _TAILS) * weight / pairs
    true = min(found / pairs, 1.0)
    has_interval = is_counted or tenths["variance"].notna().all()
    interval = (min(ends[0], true), min(max(ends[1], true), 1.0)) if has_interval else None
    return Band(pairs, stated / pairs, true, interval)
