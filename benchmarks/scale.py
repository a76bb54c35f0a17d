"""Train and predict on generated graphs, from nothing cached: python benchmarks/scale.py [FACTS ...] [--agent A]

Each graph has a tenth as many entities as facts, degrees that follow a power law, one hub with 1.5% of the facts, and
two planted rules: worksFor <= memberOf, partOf and worksFor <= mentoredBy, memberOf, partOf.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import measure, provenance, read, write
from pyarrow import csv

SIZES = (150_000, 1_500_000, 10_000_000)
NOISE_RELATIONS = 40
HUB_SHARE = 0.015
RECORDED = 0.85
WITHOUT_FLOW = "--without flow --set reasoner.embedding=transe"


def generate(path: Path, facts: int) -> None:
    rng, entities = np.random.default_rng(0), facts // 10
    hub, firms, teams, people, _ = np.split(np.arange(entities), np.cumsum([1, *entities // np.array([500, 50, 5])]))

    def skewed(choices: np.ndarray, count: int) -> np.ndarray:
        """The k-th choice is drawn in proportion to k to the power of -2/3."""
        return choices[(rng.random(count) ** 3 * len(choices)).astype(np.int64)]

    firm_of, team_of = np.zeros((2, entities), np.int64)
    firm_of[teams], team_of[people] = skewed(firms, len(teams)), skewed(teams, len(people))
    juniors, seniors = np.split(people, [len(people) // 4])
    mentors = rng.choice(seniors, len(juniors))
    team_of[juniors] = team_of[mentors]
    planted = {
        "partOf": (teams, firm_of[teams]),
        "memberOf": (seniors, team_of[seniors]),
        "mentoredBy": (juniors, mentors),
        "worksFor": (people, firm_of[team_of[people]]),
    }
    rows = {name: np.stack(pairs)[:, rng.random(len(pairs[0])) < RECORDED] for name, pairs in planted.items()}
    spokes = rng.choice(np.arange(1, entities), round(HUB_SHARE * facts), replace=False)
    rows["basedIn"] = np.stack([spokes, hub.repeat(len(spokes))])
    each = (facts - sum(pairs.shape[1] for pairs in rows.values())) // NOISE_RELATIONS
    by_fame = rng.permutation(np.arange(1, entities))
    rows |= {f"noise{i}": np.stack([rng.choice(by_fame, each), skewed(by_fame, each)]) for i in range(NOISE_RELATIONS)}

    names = pa.array([f"e{i}" for i in range(entities)])
    tables = [
        pa.table({"head": names.take(heads), "relation": pa.repeat(name, len(heads)), "tail": names.take(tails)})
        for name, (heads, tails) in rows.items()
    ]
    csv.write_csv(pa.concat_tables(tables), path, csv.WriteOptions(delimiter="\t", quoting_style="none"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("facts", nargs="*", type=int, default=SIZES)
    parser.add_argument("--agent", default="attnpath")
    arguments = parser.parse_args()
    for facts in arguments.facts:
        row = provenance()
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            maker = multiprocessing.Process(target=generate, args=(Path(folder, "graph.tsv"), facts))
            maker.start()
            maker.join()
            command = f"train --data graph.tsv --relation worksFor --agent {arguments.agent} {WITHOUT_FLOW}"
            row["train"], printed = measure(command, folder, KGPATH_CACHE=str(Path(folder, "cache")))
            row["predict"], _ = measure(f"predict run --head e{facts // 100}", folder)
        kept = ("tail_mrr", "link_map", "success_rate")
        row |= {name: {key: m[key] for key in kept if key in m} for name, m in printed["overall"].items()}
        print(facts, row)
        write("scale", read("scale") | {f"{arguments.agent}, {facts} facts": row})


if __name__ == "__main__":
    main()
