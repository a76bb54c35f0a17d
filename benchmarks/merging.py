"""What `merge` adds to reading a graph: the CPU seconds of `load` with and without a file of pairs.

python benchmarks/merging.py [--pairs 1000000] [--chain]

The graph has two facts for each of twice as many entities as there are pairs. The file has the columns of `duplicates`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kgpath
from kgpath.support.messages import collected_notices


def write_inputs(folder: Path, count: int, is_chain: bool) -> None:
    rng = np.random.default_rng(0)
    keys = np.array([f"entity {number}" for number in rng.permutation(2 * count)], object)
    heads = np.tile(keys, 2)
    relations = rng.choice([f"relation {number}" for number in range(20)], len(heads))
    facts = pd.DataFrame({"head": heads, "relation": relations, "tail": rng.permutation(heads)})
    facts.to_csv(folder / "graph.csv", index=False)
    first = keys[:count]
    second = keys[1 : count + 1] if is_chain else keys[count:]
    columns = {"first": first, "second": second, "first_id": first, "second_id": second}
    pairs = pd.DataFrame(columns | {"probability": rng.random(count).round(4), "for": "similar names", "against": ""})
    pairs.to_csv(folder / "pairs.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--chain", action="store_true", help="link all pairs into one chain")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, collected_notices():
        folder = Path(scratch)
        write_inputs(folder, arguments.pairs, arguments.chain)
        kgpath.load("sample")  # compiles the kernels
        for label, merge in (("without", None), ("with", folder / "pairs.csv")):
            started = time.process_time()
            data = kgpath.load(folder / "graph.csv", merge=merge)
            seconds = time.process_time() - started
            print(f"{label} merge: {seconds:.1f} s, {len(data.entities):,} entities, {len(data.facts):,} facts")


if __name__ == "__main__":
    main()
