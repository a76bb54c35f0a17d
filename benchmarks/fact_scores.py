"""Why the agents' fact MAP differs from the papers': the same agents under other readings of the fact score.

    python benchmarks/fact_scores.py nell-995.attnpath.seed0 ...

It reads the runs that `kgpath reproduce --out benchmarks/results/papers` leaves, and scores their test pairs.
"""

import argparse
from collections import Counter

import numpy as np
from common import RESULTS, commit, read, write

import kgpath
from kgpath.api.run import inspector, stored_run
from kgpath.evaluation.metrics import Ranking
from kgpath.evaluation.protocol import HeldOut
from kgpath.walk.path_classifier import path_features


def readings(run: kgpath.Run, relation: str) -> dict[str, float]:
    """One relation's fact MAP under each reading, and the number of paths behind it."""
    agent, index = inspector(run, relation), run.data.relations.find(relation)
    plain = agent.walker.fact_paths(agent.agent, run.data.task(index))
    wide = stored_run(run).model(index).found["agent"]
    held_out = HeldOut.of(run.data, index, "test")
    labels = held_out.split.labels

    def fact_map(scores: np.ndarray) -> float:
        return Ranking(scores, labels, np.zeros(len(labels), int)).mean_average_precision()

    as_published, by_walks, of_wide = scores(held_out, [Counter(plain.keys()), plain, Counter(wide.keys())])
    return {
        "paths": len(plain),
        "as_published": fact_map(as_published),
        "weighted_by_walks": fact_map(by_walks),
        "true_pairs_win_ties": fact_map(2 * np.unique(as_published, return_inverse=True)[1] + labels),
        "wide_paths": len(wide),
        "on_wide_paths": fact_map(of_wide),
    }


def scores(held_out: HeldOut, votes: list[Counter]) -> np.ndarray:
    """For each way of voting, every labelled pair's sum of votes / length over the paths that join it."""
    graph, pairs = held_out.graph.without(held_out.edge_type // 2), held_out.split.pairs
    paths = sorted(set().union(*votes))
    weights = np.array([[vote[path] / len(path) for path in paths] for vote in votes])
    return (path_features(graph, held_out.edge_type, paths, pairs) @ weights.T).T.astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", help="names of folders in benchmarks/results/papers/runs")
    for name in parser.parse_args().runs:
        run = kgpath.open_run(RESULTS / "papers" / "runs" / name)
        rows = [readings(run, relation) for relation in run.relations]
        means = {key: round(float(np.mean([row[key] for row in rows])), 4) for key in rows[0]}
        write("fact-scores", read("fact-scores") | {name: {"commit": commit(), **means}})
        print(name, means)


if __name__ == "__main__":
    main()
