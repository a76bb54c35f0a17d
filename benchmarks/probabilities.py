"""Stated against true probability, for docs/results.md: python benchmarks/probabilities.py [PATTERN ...]

Facts are removed from a graph, kgpath lists what the rest lacks, and each band of a tenth is checked against the
removed facts. The list is that of `complete`, or where it would be long, that of a sample of the queries. A real graph
lacks facts of its own, which count as false here. So where kgpath estimates that more is missing than was removed,
the stated probabilities are scaled down to the removed facts' part of that.
"""

import argparse
import fnmatch
from functools import partial

import numpy as np
import pandas as pd
import worlds
from common import provenance, read, write
from scipy.special import expit

import kgpath
from kgpath.answering.answers import Ranker
from kgpath.api.run import stored_run
from kgpath.graph.queries import Queries
from kgpath.probability.calibration import sample_heads

LEAST_PROBABILITY, FEWEST_IN_BAND, QUERIES = 0.1, 50, 8000


def real(name: str, _rng: np.random.Generator) -> list[worlds.Fact]:
    data = kgpath.load(name)
    entities, relations = data.entities.keys, data.relations.keys
    return [(entities[head], relations[relation], entities[tail]) for head, relation, tail in data.facts.tolist()]


# Each case has its graph, the share to remove, and the symmetric relation to remove it from, if not from all.
CASES = {
    **{
        f"{world.__name__}-{percent}": (world, percent / 100, None)
        for world in (worlds.staff, worlds.library)
        for percent in (0, 2, 10, 40)
    },
    "air_routes-pairs": (worlds.air_routes, 0.1, "route"),
    "colleagues-pairs": (worlds.colleagues, 0.1, "worksWith"),
    **{
        f"{name}-{percent}": (partial(real, name), percent / 100, None)
        for name in ("codex-s", "wn18rr")
        for percent in (10, 40)
    },
}


def bands(listed: pd.DataFrame) -> list[dict]:
    by_band = listed.groupby(np.minimum(listed["probability"] // 0.1, 9))
    return [
        {"facts": len(rows), "stated": round(rows["stated"].mean(), 3), "true": round(rows["true"].mean(), 3)}
        for _, rows in by_band
    ]


def sampled_list(run: kgpath.Run, rng: np.random.Generator) -> pd.DataFrame:
    """The likely facts of some queries, of which those that seem to lack an answer are drawn more often."""
    stored, names, rows, shares = stored_run(run), run.data.entities.keys, [], {}
    for relation in stored.answerable:
        ranker, name = Ranker.of(stored, relation), run.data.relations.keys[relation]
        shares[name] = float(ranker.model.missing.share)
        count = 2 * QUERIES * ranker.graph.type_counts.edges[2 * relation] // ranker.graph.num_edges
        heads, _ = sample_heads(ranker.graph, ranker.model.cardinality_models[0], count, rng)
        for head, rated in zip(heads, ranker.rate_each(Queries.of(heads, 2 * relation)), strict=True):
            answers = ranker.likeliest(rated, np.ones(len(rated.scored.entities), bool), top=30)
            rows += [(names[head], name, names[answer.entity], expit(answer.log_odds)) for answer in answers]
    listed = pd.DataFrame(rows, columns=["head", "relation", "tail", "probability"])
    listed.attrs["missing_share"] = shares
    return listed[listed["probability"] >= LEAST_PROBABILITY].copy()


def listed_facts(case: str, seed: int, config: str) -> pd.DataFrame:
    """With the columns `true` and `stated`."""
    world, share, symmetric = CASES[case]
    rng = np.random.default_rng(seed)
    facts = world(rng)
    kept, removed = (
        worlds.without_pairs(facts, symmetric, share, rng) if symmetric else worlds.without_facts(facts, share, rng)
    )
    run = kgpath.train(worlds.table(kept), config=config, settings={"scored_facts": 5})
    is_real = isinstance(world, partial)
    is_long = share >= 0.1 and not symmetric
    listed = sampled_list(run, rng) if is_long else run.complete(min_probability=LEAST_PROBABILITY)
    listed["true"] = [fact in removed for fact in zip(listed["head"], listed["relation"], listed["tail"], strict=True)]
    listed["stated"] = listed["probability"]
    if is_real:
        missing = listed["relation"].map(listed.attrs["missing_share"])
        listed["stated"] *= np.minimum(share / (1 - share) / (missing / (1 - missing)), 1)
    return listed


def check(listed: pd.DataFrame) -> dict:
    found = bands(listed)
    errors = [abs(band["stated"] - band["true"]) for band in found if band["facts"] >= FEWEST_IN_BAND]
    shares = {name: round(share, 3) for name, share in listed.attrs["missing_share"].items()}
    return {"worst_band": round(max(errors, default=0), 3), "bands": found, "missing_share": shares}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], help=f"among {', '.join(CASES)}")
    parser.add_argument("--config", default="quick")
    parser.add_argument("--seed", type=int, default=5, help="decides the facts; 0 to 4 served to choose the method")
    arguments = parser.parse_args()
    for case in (case for pattern in arguments.patterns for case in fnmatch.filter(CASES, pattern)):
        figures = provenance() | check(listed_facts(case, arguments.seed, arguments.config))
        print(case, figures["worst_band"], figures["bands"])
        write("probabilities", read("probabilities") | {case: figures})


if __name__ == "__main__":
    main()
