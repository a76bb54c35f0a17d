"""`kgpath.stats`."""

from typing import Any

import numpy as np
import pandas as pd

from kgpath.data.load import load
from kgpath.data.splits import MIN_FACTS
from kgpath.graph.path_mining import connected_share
from kgpath.support.arrays import at_most

_SAMPLED_PAIRS = 50


def stats(data: Any = None) -> pd.DataFrame:
    """One row a relation, over the distinct facts of all splits.

    The columns are `relation`, `triples`, `msr`, `mrr`, `connected` (the share of a sample of its facts that
    another short path joins) and `learnable` (whether it has enough facts, and any such path).
    """
    dataset = load(data)
    graph, rng = dataset.graph, np.random.default_rng(0)
    relations = range(len(graph.relations))
    sizes = graph.census.edges[::2]
    selection, replacement = graph.selection_and_replacement_rates()
    connected = np.array(
        [connected_share(graph, 2 * r, at_most(graph.pairs(2 * r), _SAMPLED_PAIRS, rng)) for r in relations]
    )
    enough = np.isin(relations, dataset.targets()) | ((sizes >= MIN_FACTS) & (dataset.protocol == "tasks"))
    columns = {"triples": sizes, "msr": selection, "mrr": replacement, "connected": connected}
    table = pd.DataFrame({"relation": list(graph.relations.shown), **columns, "learnable": enough & (connected > 0)})
    return table.sort_values(["triples", "relation"], ascending=[False, True], ignore_index=True)
