"""Probabilities after 100 decisions, for docs/results.md: python benchmarks/decisions.py [PATTERN ...]

2% or 40% of a graph's facts are removed. A simulated reviewer decides on the first 100 facts of `complete`, and takes
the removed facts for the true ones. The next 500 listed facts are then checked against those too. *Before* is the list
that the decisions give as further evidence (`--add`), and *after* is that of the run that `update` makes of them.

A real graph lacks facts of its own, which count as false here, for the reviewer and for the check alike.
"""

import argparse
import fnmatch
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import worlds
from common import provenance, read, write
from probabilities import real

import kgpath
from kgpath.storage.review_file import Reviews
from kgpath.storage.reviews import Decisions, default_reviews
from kgpath.support.messages import collected_notices

DECIDED = 100
CHECKED = 500
BANDS = 5
FEWEST_IN_BAND = 50
ROLES = ["head", "relation", "tail"]

GRAPHS = {
    "staff": partial(worlds.staff, people=800),
    "library": partial(worlds.library, books=600),
    "air_routes": partial(worlds.air_routes, airports=400),
    "colleagues": partial(worlds.colleagues, people=600),
    "staff.csv": partial(real, str(Path(__file__).parents[1] / "examples" / "staff.csv")),
    "umls": partial(real, "umls"),
    "nations": partial(real, "nations"),
    "kinships": partial(real, "kinships"),
    "codex-s": partial(real, "codex-s"),
}
"""Their seeds 0 and 1 served to choose the prior, with parts of FB15k-237 and NELL-995."""

CASES = {f"{name}-{percent}": (graph, percent / 100) for name, graph in GRAPHS.items() for percent in (2, 40)}

REVIEWERS = {
    "both": (1, (True, False)),
    "accepts": (1, (True,)),
    "rejects": (1, (False,)),
    "spread": (6, (True, False)),
}
"""Each looks at one listed fact in so many, and records a decision if it has one of those truths."""


def with_truth(listed: pd.DataFrame, removed: set[worlds.Fact]) -> pd.DataFrame:
    is_true = [fact in removed for fact in listed[ROLES].itertuples(index=False, name=None)]
    return listed[[*ROLES, "probability"]].assign(true=is_true)


def lists(case: str, seed: int, config: str, reviewer: str, folder: Path) -> dict[str, pd.DataFrame]:
    """The facts that were reviewed, and the next ones before and after the update."""
    graph, share = CASES[case]
    rng = np.random.default_rng(seed)
    kept, removed = worlds.without_facts(graph(rng), share, rng)
    worlds.table(kept).to_csv(folder / "graph.csv", index=False)
    step, recorded = REVIEWERS[reviewer]
    listed = kgpath.complete(folder / "graph.csv", top=step * DECIDED, config=config, save=folder / "run")
    reviewed = with_truth(listed[::step], removed)
    decided = reviewed[reviewed["true"].isin(recorded)]

    run = kgpath.open_run(folder / "run")
    decisions = Decisions(Reviews(default_reviews(run.path)), run.data)
    for *fact, is_true in decided[[*ROLES, "true"]].itertuples(index=False):
        decisions.decide(tuple(fact), "accepted" if is_true else "rejected", None)
    evidence = {"add": decided[ROLES].assign(label=decided["true"].astype(int))} if len(decided) else {}
    before = run.complete(top=CHECKED, **evidence)
    kgpath.update(run.path)
    after = kgpath.open_run(run.path).complete(top=CHECKED)
    return {"reviewed": reviewed, "before": with_truth(before, removed), "after": with_truth(after, removed)}


def summary(listed: pd.DataFrame) -> dict:
    stated = round(listed["probability"].mean(), 3)
    return {"facts": len(listed), "stated": stated, "true": round(listed["true"].mean(), 3)}


def check(listed: pd.DataFrame) -> dict:
    """Over all facts, and in each fifth of the probabilities."""
    band_of_each = (listed["probability"] * BANDS).astype(int).clip(upper=BANDS - 1)
    bands = [{"from": band / BANDS} | summary(rows) for band, rows in listed.groupby(band_of_each)]
    gaps = [abs(band["stated"] - band["true"]) for band in bands if band["facts"] >= FEWEST_IN_BAND]
    return summary(listed) | {"worst_band": round(max(gaps, default=0), 3), "bands": bands}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], help=f"among {', '.join(CASES)}")
    parser.add_argument("--config", default="instant")
    parser.add_argument("--reviewer", choices=REVIEWERS, default="both")
    parser.add_argument("--seed", type=int, default=8, help="decides the facts; those below 8 chose the method")
    arguments = parser.parse_args()
    for case in (case for pattern in arguments.patterns for case in fnmatch.filter(CASES, pattern)):
        with tempfile.TemporaryDirectory() as folder, collected_notices():
            listed = lists(case, arguments.seed, arguments.config, arguments.reviewer, Path(folder))
        figures = {name: check(facts) for name, facts in listed.items()}
        told = "{}: stated {stated:.3f}, true {true:.3f}, worst band {worst_band:.3f}"
        print(case, *(told.format(name, **found) for name, found in figures.items()), sep=" | ", flush=True)
        key = f"{case} {arguments.config} {arguments.reviewer} {arguments.seed}"
        write("decisions", read("decisions") | {key: provenance() | figures})


if __name__ == "__main__":
    main()
