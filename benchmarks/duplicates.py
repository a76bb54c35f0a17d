"""How well `kgpath duplicates` finds them, and what it costs.

python benchmarks/duplicates.py [reverb] [twins] [merged] [relations] [million] [--seed 7] [--folder FOLDER]

reverb     ReVerb45K's true clusters: all pairs, and each half. The method was worked out on the development half.
twins      500 entities of FB15k-237 split in two, and its namesakes. And the graph as it is, which has few duplicates.
merged     The test MRR of `instant` on FB15k-237 as it is, split, and with the listed pairs merged.
relations  A relation's facts dealt to a second one of an unlike name, which half of the time is its inverse.
million    A generated graph of a million entities, 10,000 of them split.
"""

import argparse
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import common
import numpy as np
import pandas as pd
from twins import write_split

import kgpath
from kgpath.graph.names import Names
from kgpath.io.assemble import assemble
from kgpath.io.source import Source
from kgpath.numerics.arrays import stable_hash
from kgpath.support.messages import collected_notices

BANDS = (0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 1.0)
DECISIONS = 200


def quality(probabilities: pd.Series, is_true: pd.Series, true_pairs: int, first: int) -> dict:
    """Of a list, likeliest first. A true pair that it lacks counts as missed."""
    hits = is_true.to_numpy(bool)
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    by_band = pd.DataFrame({"stated": probabilities, "true": is_true}).groupby(
        pd.cut(probabilities, BANDS), observed=True
    )
    bands = by_band.mean().round(3).assign(pairs=by_band.size())
    return {
        "true_pairs": true_pairs,
        "average_precision": round(precisions[hits].sum() / max(true_pairs, 1), 3),
        "first": {
            "pairs": first,
            "true": hits[:first].mean().round(3),
            "stated": probabilities[:first].mean().round(3),
        },
        "bands": bands.to_dict("records"),
    }


def listed(options: str, folder: Path) -> tuple[dict, pd.DataFrame]:
    """What the command costs from the shell, and its table."""
    cost, rows = common.measure(f"duplicates {options}", folder)
    return cost, pd.DataFrame(rows)


def is_among(table: pd.DataFrame, pairs: set[frozenset[str]]) -> pd.Series:
    return pd.Series([frozenset(pair) in pairs for pair in zip(table.first_id, table.second_id, strict=True)])


def reverb_clusters() -> pd.DataFrame:
    """By name: an entity's `number`, its `cluster`, and the `half` that the cluster is in."""
    folder = Path(os.environ["KGPATH_DATA_DIR"]) / "reverb45k"
    rows = [line.split("\t") for line in (folder / "ent2id.txt").read_text().splitlines()[1:]]
    names = {int(number): name for name, number in rows}
    rows = [list(map(int, line.split())) for line in (folder / "gold_npclust.txt").read_text().splitlines()]
    clusters = pd.DataFrame({"number": [row[0] for row in rows], "cluster": [min(row[2:]) for row in rows]})
    clusters["half"] = [("development", "test")[stable_hash("half", cluster) % 2] for cluster in clusters.cluster]
    return clusters.set_index(clusters.number.map(names))


def reverb(folder: Path, seed: int) -> dict:
    clusters = reverb_clusters()

    def judged(table: pd.DataFrame) -> pd.DataFrame:
        """A pair is in the half of the entity whose name comes first in the alphabet."""
        is_true = clusters.cluster[table.first_id].to_numpy() == clusters.cluster[table.second_id].to_numpy()
        halves = clusters.half[table[["first_id", "second_id"]].min(axis=1)].to_numpy()
        return table.assign(true=is_true, half=halves)

    def scores(table: pd.DataFrame, halves: list[str]) -> dict:
        sizes = clusters[clusters.half.isin(halves)].cluster.value_counts()
        table = table[table.half.isin(halves)].reset_index(drop=True)
        return quality(table.probability, table.true, int((sizes * (sizes - 1) // 2).sum()), 500 * len(halves))

    def by_half(table: pd.DataFrame) -> dict:
        halves = {"all": ["development", "test"], "development": ["development"], "test": ["test"]}
        return {name: scores(table, chosen) for name, chosen in halves.items()}

    results = {}
    for name, option in (("default", ""), ("without a text model", "--text-model ngrams")):
        cost, table = listed(f"reverb45k --top 30000 {option}", folder)
        table = judged(table)
        results[name] = cost | by_half(table)

    # Decisions on pairs of the development half, spread evenly over those of 20% and more, judged on the other half.
    likely = table[(table.half == "development") & (table.probability >= 0.2)]
    decided = likely.sample(DECISIONS, random_state=seed)
    decided.assign(verdict=decided.true)[["first_id", "second_id", "verdict"]].to_csv(
        folder / "decided.csv", index=False
    )
    _, table = listed("reverb45k --top 30000 --text-model ngrams --reviews decided.csv", folder)
    results[f"after {DECISIONS} decisions"] = {"test": scores(judged(table), ["test"])}
    return results


def twins(folder: Path, seed: int) -> dict:
    """Few of the data set's names are the same, since many end in a bracket such as "(1984 film)". So also without."""
    data = kgpath.load("fb15k-237-qa")
    titles = [re.sub(r"\s*\([^()]*\)$", "", label) for label in data.entities.labels]
    results = {}
    for name, labels in (("as named", data.entities.labels), ("without brackets", titles)):
        planted = write_split(
            replace(data, entities=replace(data.entities, labels=labels)), 500, seed, folder / "named"
        )
        cost, table = listed("named --top 20000", folder)
        is_true = is_among(table, planted)
        names = pd.read_csv(folder / "named" / "nodes.csv", keep_default_na=False).query("name != ''")
        namesakes = {frozenset(pair) for _, ids in names.groupby("name").id for pair in combinations(ids, 2)} - planted
        # The nodes file has the entities in their order, and then the twins.
        is_film = pd.Series(data.entities.labels).str.contains(r"\(\d{4} film\)$")
        films = set(names.id[is_film.reindex(names.index, fill_value=False)])
        remakes = {pair for pair in namesakes if pair <= films}
        is_listed = table.probability >= 0.5
        results[name] = {
            **cost,
            **quality(table.probability, is_true, len(planted), 100),
            "listed": {"pairs": int(is_listed.sum()), "planted": int((is_listed & is_true).sum())},
            "namesakes": {"pairs": len(namesakes), "listed": int((is_listed & is_among(table, namesakes)).sum())},
            "films_of_one_title": {"pairs": len(remakes), "listed": int((is_listed & is_among(table, remakes)).sum())},
        }
    _, clean = listed("fb15k-237-qa", folder)
    return results | {"listed_without_twins": [f"{row.first} = {row.second}" for row in clean.itertuples()]}


def merged(folder: Path, seed: int) -> dict:
    data = kgpath.load("fb15k-237-qa")
    write_split(data, 0, seed, folder / "whole")
    write_split(data, 500, seed, folder / "split")
    common.measure("duplicates split --out pairs.csv --overwrite", folder)
    mrr = {}
    for name, source in (("whole", "whole"), ("split", "split"), ("merged", "split --merge pairs.csv")):
        _, metrics = common.measure(f"train --data {source} --config instant", folder)
        mrr[name] = metrics["overall"]["reasoner"]["mrr"]
    return {"mrr": mrr, "won_back": round((mrr["merged"] - mrr["split"]) / (mrr["whole"] - mrr["split"]), 2)}


def relations(folder: Path, seed: int) -> dict:
    """Each of the ten largest relations in turn gives 30% of its facts to a new one, or shares them with it."""
    rng = np.random.default_rng(seed)
    results = {}
    for name in ("codex-s", "wn18rr", "umls"):
        data = kgpath.load(name)
        names = Names("relation", [*data.relations.keys, "zzyzx"])
        for way in ("divided", "shared"):
            found = []
            for turn, relation in enumerate(np.argsort(-data.sizes(data.train))[:10].tolist()):
                share = 0.3 if way == "divided" else 0.8
                is_moved = (data.train[:, 1] == relation) & (rng.random(len(data.train)) < share)
                moved = data.train[is_moved][:, :: -1 if turn % 2 else 1].copy()
                moved[:, 1] = len(data.relations)
                kept = data.train if way == "shared" else data.train[~is_moved]
                changed = assemble(name, Source(data.entities, names, np.concatenate([kept, moved])))
                table = kgpath.duplicates(changed, of="relations", top=1000, text_model="ngrams")
                is_true = is_among(table, {frozenset((names.keys[relation], "zzyzx"))})
                found.append((is_true[0], table.probability[is_true].sum()))
            is_first, probabilities = np.array(found).T
            results[f"{name}, {way}"] = {
                "first": int(is_first.sum()),
                "median_probability": np.median(probabilities).round(2),
            }
    return results


def million(folder: Path, seed: int) -> dict:
    """Names are two or three of 200,000 made-up words, by Zipf's law. Facts stay within groups, or lead to hubs."""
    rng = np.random.default_rng(seed)
    count = 1_000_000
    syllables = np.array(
        [onset + vowel for onset in "bdfghklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "ar", "en")]
    )
    words = np.array(["".join(rng.choice(syllables, rng.integers(2, 5))).title() for _ in range(200_000)])
    frequencies = 1 / (np.arange(len(words)) + 50)
    drawn = rng.choice(words, (count, 3), p=frequencies / frequencies.sum()).tolist()
    labels = [" ".join(name[:length]) for name, length in zip(drawn, rng.integers(2, 4, count), strict=True)]
    heads = rng.integers(count, size=4 * count)
    kinds = rng.integers(20, size=len(heads))
    tails = np.where(
        kinds < 4, rng.zipf(1.3, len(heads)) % count, heads // 200 * 200 + rng.integers(200, size=len(heads))
    )
    entities = Names("entity", list(map(str, range(count))), labels)
    source = Source(
        entities, Names("relation", [f"r{kind}" for kind in range(20)]), np.column_stack([heads, kinds, tails])
    )
    planted = write_split(assemble("million", source), 10_000, seed, folder / "million")
    cost, table = listed("million --top 20000 --text-model ngrams", folder)
    return cost | quality(table.probability, is_among(table, planted), len(planted), 1000)


EXPERIMENTS: dict[str, Callable[[Path, int], dict]] = {
    experiment.__name__: experiment for experiment in (reverb, twins, merged, relations, million)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS))
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--folder", type=Path, help="keep the graphs and runs here")
    arguments = parser.parse_args()
    for name in arguments.experiments:
        provenance = common.provenance()
        with tempfile.TemporaryDirectory() as scratch, collected_notices():
            result = EXPERIMENTS[name](arguments.folder or Path(scratch), arguments.seed)
        common.write("duplicates", common.read("duplicates") | {name: provenance | {"seed": arguments.seed} | result})
        print(name, result, flush=True)


if __name__ == "__main__":
    main()
