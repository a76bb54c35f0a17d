"""Train all relations of generated graphs, and ask them: python benchmarks/scale.py [FACTS ...] [--keep FOLDER]

Each graph has a tenth as many entities as facts, degrees that follow a power law, one hub with 1.5% of the facts, and
two planted rules: worksFor <= memberOf, partOf and worksFor <= mentoredBy, memberOf, partOf.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import measure, provenance, read, write
from pyarrow import csv

import kgpath

SIZES = (1_000_000, 10_000_000, 100_000_000)
NOISE_RELATIONS = 40
HUB_SHARE = 0.015
RECORDED = 0.85
QUERIES = 200

# The smallest graph would just escape the shortlist.
TRAIN = "train --data graph.tsv --config large --set reasoner.shortlist_above=0"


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
    schema = pa.schema(dict.fromkeys(("head", "relation", "tail"), pa.string()))
    with csv.CSVWriter(
        path, schema, write_options=csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
    ) as file:
        for name, (heads, tails) in rows.items():
            file.write(pa.table([names.take(heads), pa.repeat(name, len(heads)), names.take(tails)], schema=schema))


def query_milliseconds(path: Path, heads: list[str]) -> float:
    """The median for ten explained answers, from a run that is open."""
    run, taken = kgpath.open_run(path), []
    for head in heads:
        started = time.perf_counter()
        run.predict(head, relation="worksFor")
        taken.append(time.perf_counter() - started)
    return round(1000 * float(np.median(taken)), 1)


def figures(facts: int, folder: Path) -> dict:
    row = provenance()
    os.environ["KGPATH_CACHE"] = str(folder / "cache")
    people = [f"e{person}" for person in range(facts // 100, facts // 100 + QUERIES)]
    # In processes of their own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as apart:
        if not (folder / "graph.tsv").exists():
            apart.submit(generate, folder / "graph.tsv", facts).result()
        row["train"], printed = measure(TRAIN, folder)
        asked = (measure(f"predict run --relation worksFor --head {one}", folder)[0] for one in people[:3])
        row["predict"] = min(asked, key=lambda cost: cost["wall_seconds"])
        row["query_ms"] = apart.submit(query_milliseconds, folder / "run", people).result()
    return row | {"worksFor": {name: own["tail_mrr"] for name, own in printed["relations"]["worksFor"].items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("facts", nargs="*", type=int, default=SIZES)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to keep each graph and its run")
    arguments = parser.parse_args()
    for facts in arguments.facts:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := (arguments.keep or Path(scratch)).resolve() / str(facts)).mkdir(parents=True, exist_ok=True)
            print(facts, row := figures(facts, folder), flush=True)
        write("scale", read("scale") | {f"{facts} facts": row})


if __name__ == "__main__":
    main()
