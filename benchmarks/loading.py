"""Time and peak memory of loading a large TSV file: python benchmarks/loading.py [--facts N]"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import provenance, write

RELATIONS = 200
FACTS_PER_ENTITY = 10
BATCH = 200_000


def generate(path: Path, facts: int) -> None:
    """Write random facts in which, as in real graphs, a few tails and relations are very common."""
    rng = np.random.default_rng(0)
    entities = max(facts // FACTS_PER_ENTITY, 1)
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, facts, BATCH):
            draws = rng.random((min(BATCH, facts - start), 3)) ** [1, 2, 3]
            rows = (draws * [entities, RELATIONS, entities]).astype(np.int64).tolist()
            file.writelines(f"entity_{h:08}\trelation_{r:03}\tentity_{t:08}\n" for h, r, t in rows)


def load(path: Path) -> dict:
    """Load the file, and say what it cost. Imports are not timed."""
    from kgpath.io.assemble import assemble
    from kgpath.io.readers.graphs import read_graph
    from kgpath.io.reading import Reading

    start = time.perf_counter()
    source = read_graph(path, Reading())
    read = time.perf_counter()
    data = assemble(path.name, source)
    done = time.perf_counter()
    # macOS counts bytes, and Linux kibibytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "facts": len(source.facts),
        "entities": len(data.entities),
        "file_mb": round(path.stat().st_size / 1e6),
        "seconds": round(done - start, 1),
        "reading_seconds": round(read - start, 1),
        "peak_gb": round(peak / 1e9, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=10_000_000, help="rows to generate (%(default)s)")
    facts = parser.parse_args().facts
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "facts.tsv"
        generate(path, facts)
        # A fresh process, so that generating the file counts towards neither figure.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            figures = provenance() | pool.submit(load, path).result()
    print(figures)
    write("loading", figures)


if __name__ == "__main__":
    main()
