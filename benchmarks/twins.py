"""Splitting a graph's entities in two, for `duplicates.py`. The names are varied otherwise than kgpath varies them."""

import string
from pathlib import Path

import numpy as np
import pandas as pd

from kgpath.graph.dataset import SPLITS, Dataset

FEWEST_FACTS = 6


def mistyped(name: str, rng: np.random.Generator) -> str:
    """With one letter left out, added, replaced or swapped, and three times in ten with a second."""
    for _ in range(1 + (rng.random() < 0.3)):
        at = rng.integers(max(len(name) - 1, 1))
        letter = rng.choice(list(string.ascii_lowercase))
        endings = name[at + 1 :], letter + name[at:], letter + name[at + 1 :], name[at : at + 2][::-1] + name[at + 2 :]
        name = name[:at] + endings[rng.integers(len(endings))]
    return name


def varied(name: str, rng: np.random.Generator) -> str:
    """Mistyped, reordered or shortened, a third each. A name of one word is mistyped."""
    words = name.split()
    way = rng.integers(3) if len(words) > 1 else 0
    if way == 0:
        return mistyped(name, rng)
    if way == 1:
        return f"{words[-1]}, {' '.join(words[:-1])}"
    shortened = [f"{words[0][0]}.", *words[1:]], words[1:], words[:-1]
    return " ".join(shortened[rng.integers(len(shortened))])


def write_split(data: Dataset, count: int, seed: int, folder: Path) -> set[frozenset[str]]:
    """Write the data with that many entities split, with a nodes file of names. Returns the twins' pairs of ids.

    Each end of each fact goes to either twin by the toss of a coin, in all three splits.
    """
    rng = np.random.default_rng(seed)
    entities = data.entities
    labels = entities.labels or entities.keys
    is_eligible = (data.training_graph.degree >= FEWEST_FACTS) & np.array(list(map(bool, labels)))
    chosen = rng.permutation(np.flatnonzero(is_eligible))[:count]
    twin_of = np.arange(len(entities))
    twin_of[chosen] = len(entities) + np.arange(len(chosen))
    keys = np.array([f"e{number}" for number in rng.permutation(len(entities) + len(chosen))])
    names = [*labels, *(varied(labels[entity], rng) for entity in chosen)]

    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"id": keys, "name": names}).to_csv(folder / "nodes.csv", index=False)
    for split in SPLITS:
        facts = getattr(data, split)
        ends = facts[:, ::2]
        ends = np.where(rng.random(ends.shape) < 0.5, twin_of[ends], ends)
        relations = np.array(data.relations.keys)[facts[:, 1]]
        table = pd.DataFrame({"head": keys[ends[:, 0]], "relation": relations, "tail": keys[ends[:, 1]]})
        table.to_csv(folder / f"{split}.tsv", sep="\t", index=False)
    return {frozenset(keys[[entity, twin_of[entity]]].tolist()) for entity in chosen}
