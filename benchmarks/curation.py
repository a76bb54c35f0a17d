"""The figures of docs/results.md on a curator's jobs: python benchmarks/curation.py JOB DATA [--config PRESET]

complete    holds out a tenth of DATA's facts, and checks the first 1,000 that `complete` lists from the rest
trained     times `complete`, `audit` and `relate` on the run DATA, and ranks relations for its test facts
"""

import argparse
import json
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import measure, provenance, read, seconds, write

import kgpath
from kgpath.api.run import stored_run
from kgpath.evaluation.metrics import calibration_error, reliability
from kgpath.numerics.arrays import among, at_most
from kgpath.training.relation_ranking import relation_mrr


def named(data: kgpath.Dataset, facts: np.ndarray) -> pd.DataFrame:
    names = {"head": data.entities, "relation": data.relations, "tail": data.entities}
    return pd.DataFrame(
        {role: np.array(own.keys)[ids] for (role, own), ids in zip(names.items(), facts.T, strict=True)}
    )


def numbered(data: kgpath.Dataset, table: pd.DataFrame) -> np.ndarray:
    names = {"head": data.entities, "relation": data.relations, "tail": data.entities}
    return np.column_stack([table[role].map(own.ids) for role, own in names.items()])


def complete(name: str, config: str, seed: int, folder: Path) -> dict:
    """Its time is that of one command from a file, with compiled kernels and an empty cache."""
    data = kgpath.load(name)
    is_held = np.random.default_rng(seed).random(len(data.facts)) < 0.1
    named(data, data.facts[~is_held]).to_csv(folder / "graph.csv", index=False)
    cost, _ = measure(f"complete graph.csv --save run --config {config}", folder, KGPATH_CACHE=str(folder))
    listed = kgpath.complete(folder / "run", top=1000)
    true, stated = among(numbered(data, listed), data.facts[is_held]), listed["probability"].to_numpy()
    return cost | {
        "facts": int((~is_held).sum()),
        "precision@100": true[:100].mean(),
        "precision@1000": true.mean(),
        "mean_probability": stated.mean(),
        "calibration_error": calibration_error(reliability(stated, true)),
        "mirrors": listed["mirror"].mean(),
    }


def trained(path: str, _config: str, seed: int, folder: Path) -> dict:
    costs = {job: measure(f"{job} {Path(path).resolve()} --top 1000", folder)[0] for job in ("complete", "audit")}
    run = kgpath.open_run(path)
    data, stored = run.data, stored_run(run)
    pairs = named(data, at_most(data.test, 300, np.random.default_rng(seed)))[["head", "tail"]].to_numpy()
    first, *times = (seconds(partial(run.relate, *pair)) for pair in pairs)
    models = {relation: stored.calibrated(relation)[0] for relation in stored.answerable}
    return costs | {
        "relate_first_seconds": first,
        "relate_median_ms": 1000 * statistics.median(times),
        "relation_mrr": relation_mrr(data, "test", models, sample=3000),
    }


def main() -> None:
    jobs = {job.__name__: job for job in (complete, trained)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--config", default="quick")
    parser.add_argument("--seed", type=int, default=5, help="decides which facts; 0 to 4 served to choose the method")
    arguments = parser.parse_args()
    for data in arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            figures = provenance() | jobs[arguments.job](data, arguments.config, arguments.seed, Path(folder))
        about = kgpath.open_run(data).data.name if arguments.job == "trained" else f"{data} {arguments.config}"
        figures = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
        print(about, json.dumps(figures, indent=1))
        write("curation", read("curation") | {f"{arguments.job} {about}": figures})


if __name__ == "__main__":
    main()
