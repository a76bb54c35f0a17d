"""`kgpath.stats`."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kgpath.graph.dataset import Dataset
from kgpath.graph.path_mining import connected_share
from kgpath.io.assemble import prepared_for
from kgpath.io.load import load
from kgpath.numerics.arrays import at_most
from kgpath.support.errors import InputError

_SAMPLED_PAIRS = 50
"""Facts of a relation from which `connected` is estimated. A round number, not tuned."""


def stats(data: Any = None, **options: Any) -> pd.DataFrame:
    """One row a relation, over the distinct facts of all splits. The `options` are those of `load`.

    The columns are `relation`, `triples`, `msr`, `mrr`, `connected` (the share of a sample of its facts that
    another short path joins) and `learnable` (whether `train` takes it).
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
    return table.sort_values(["triples", "relation"], ascending=[False, True], ignore_index=True)


def _learnable(data: Dataset) -> list[bool]:
    """For each relation, whether it passes the check that `train` makes."""
    learnable = [False] * len(data.relations)
    # The check may split the data further. The largest relation goes first, so that this is done once.
    for relation in np.argsort(-data.graph.type_counts.edges[::2]).tolist():
        with suppress(InputError):
            data = prepared_for(data, [relation])
            learnable[relation] = True
    return learnable
