"""`kgpath.stats`."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kgpath.graph.calendar import NO_END, moment_text
from kgpath.graph.dataset import Dataset
from kgpath.graph.eras import has_dates
from kgpath.graph.path_mining import connected_share
from kgpath.graph.timeline import END, END_UNIT, START, START_UNIT
from kgpath.io.assemble import prepared_for
from kgpath.io.load import load
from kgpath.numerics.arrays import Ints, at_most, distinct
from kgpath.support.errors import InputError

_SAMPLED_PAIRS = 50
"""Facts of a relation from which `connected` is estimated. A round number, not tuned."""


def stats(data: Any = None, **options: Any) -> pd.DataFrame:
    """One row a relation, over the distinct facts of all splits. The `options` are those of `load`.

    The columns are `relation`, `triples`, `msr`, `mrr`, `connected` (the share of a sample of its facts that
    another short path joins) and `learnable` (whether `train` takes it). Dated data also has the `dated` rows
    of each relation, its `ended` facts, which `triples` leaves out, and its `first` and `last` date.
    """
    dataset = load(data, **options)
    graph = dataset.graph
    rng = np.random.default_rng(0)
    connected = []
    for edge_type in range(0, graph.num_edge_types, 2):
        pairs = at_most(graph.pairs(edge_type), _SAMPLED_PAIRS, rng)
        connected.append(connected_share(graph, edge_type, pairs))
    selection_rates, replacement_rates = graph.selection_and_replacement_rates()
    table = pd.DataFrame(
        {
            "relation": list(graph.relations.shown),
            "triples": graph.type_counts.edges[::2],
            "msr": selection_rates,
            "mrr": replacement_rates,
            "connected": np.array(connected),
            "learnable": _learnable(dataset),
        }
    )
    if dataset.timeline is not None:
        timeline = dataset.timeline
        by_relation = pd.Series(range(len(timeline))).groupby(timeline.facts.relation).indices
        spans = [_span(timeline.facts.dates[by_relation.get(relation, [])]) for relation in range(len(table))]
        table["dated"] = dataset.sizes(timeline.triples[has_dates(timeline.facts)])
        table["ended"] = dataset.sizes(dataset.ended.triples)
        table[["first", "last"]] = spans
    return table.sort_values(["triples", "relation"], ascending=[False, True], ignore_index=True)


def summary_of_dates(data: Dataset) -> dict[str, Any] | None:
    """None for undated data.

    Returns:
        The `period` in which time passes; the `first` and the `last` date; the `present`; and how many facts are
        `dated`, how many `occurrences` those have, how many have `ended`, and how many end before they start
        (`backward`).
    """
    timeline = data.timeline
    if timeline is None:
        return None
    first, last = _span(timeline.facts.dates)
    return {
        "period": timeline.calendar.period,
        "first": first,
        "last": last,
        "present": timeline.present_text,
        "dated": len(distinct(timeline.triples)),
        "occurrences": len(timeline),
        "ended": len(data.ended),
        "backward": int(timeline.is_backward.sum()),
    }


def _span(dates: Ints) -> tuple[str, str]:
    """The first and the last of all that dates `[N, 6]` give, or "" if there is none."""
    given = np.concatenate([dates[:, [START, START_UNIT]], dates[:, [END, END_UNIT]]])
    given = given[np.abs(given[:, 0]) != NO_END]
    if not len(given):
        return "", ""
    return moment_text(*given[given[:, 0].argmin()].tolist()), moment_text(*given[given[:, 0].argmax()].tolist())


def _learnable(data: Dataset) -> list[bool]:
    """For each relation, whether it passes the check that `train` makes."""
    learnable = [False] * len(data.relations)
    # The check may split the data further. The largest relation goes first, so that this is done once.
    for relation in np.argsort(-data.graph.type_counts.edges[::2]).tolist():
        with suppress(InputError):
            data = prepared_for(data, [relation])
            learnable[relation] = True
    return learnable
