"""Lists and probabilities on graphs of 60 to 150 facts, for docs/results.md.

    python benchmarks/small_graphs.py [--graphs 120] [--config instant]

Each graph of `small_worlds` lacks 3 to 10 of its facts, and kgpath is told neither which nor how many. It reports:

    leading         of the hidden facts, the share among the first n of `complete`, for a graph that lacks n
    first_is_true   the share of lists that begin with a hidden fact
    judged          the share of stored facts that `audit` gives a row
    bands           stated and true probability over all lists, in bands of a fifth from 10% up
    highest         the highest probability on any random graph
"""

import argparse
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import small_worlds
import worlds
from common import provenance, write
from worlds import Fact

import kgpath

WORLDS = small_worlds.family, small_worlds.team, small_worlds.school
HIDDEN = 3, 10
BAND_EDGES = 0.1, 0.3, 0.5, 0.7, 0.9, 1
LISTED = 60
AUDITED_GRAPHS = 5
"""Of each world, since an audit explains every fact."""


class Trial(NamedTuple):
    """A run on a graph's `kept` facts, and its list. The column `found` counts a row's `hidden` facts."""

    run: kgpath.Run
    kept: list[Fact]
    hidden: set[Fact]
    listed: pd.DataFrame

    @property
    def leading(self) -> int:
        """How many hidden facts are named before the list has offered as many facts as are hidden."""
        offered = self.listed["found"].clip(lower=1).cumsum()
        return int(self.listed["found"][offered <= len(self.hidden)].sum())


def trial(world: Callable[[np.random.Generator], list[Fact]], rng: np.random.Generator, config: str) -> Trial:
    facts = small_worlds.small(world, rng)
    count = rng.integers(HIDDEN[0], HIDDEN[1] + 1)
    hidden = {facts[position] for position in rng.choice(len(facts), count, replace=False)}
    kept = [fact for fact in facts if fact not in hidden]
    run = kgpath.train(worlds.table(kept), config=config)
    listed = run.complete(top=LISTED)
    listed["found"] = [len(hidden & named_facts(row)) for row in listed.itertuples()]
    return Trial(run, kept, hidden, listed)


def named_facts(row: NamedTuple) -> set[Fact]:
    """A row's fact, and those that it stands for too, such as its mirror."""
    facts = {(row.head, row.relation, row.tail)}
    for other in row.also:
        relation = other.removesuffix("^-1")
        facts.add((row.head, relation, row.tail) if relation == other else (row.tail, relation, row.head))
    return facts


def bands(listed: pd.DataFrame) -> list[dict]:
    by_band = listed.groupby(pd.cut(listed["probability"], BAND_EDGES), observed=True)
    return [
        {
            "from": band.left,
            "facts": len(rows),
            "stated": round(rows["probability"].mean(), 3),
            "true": round((rows["found"] > 0).mean(), 3),
        }
        for band, rows in by_band
    ]


def summary(trials: list[Trial]) -> dict:
    hidden = sum(len(each.hidden) for each in trials)
    found = bands(pd.concat([each.listed for each in trials]))
    return {
        "hidden": hidden,
        "leading": round(sum(each.leading for each in trials) / hidden, 3),
        "first_is_true": round(np.mean([each.listed["found"][:1].any() for each in trials]), 3),
        "worst_band": round(max((abs(band["stated"] - band["true"]) for band in found), default=0), 3),
        "bands": found,
    }


def judged_share(trials: list[Trial]) -> float:
    judged = sum(len(each.run.audit(top=len(each.kept))) for each in trials)
    return judged / sum(len(each.kept) for each in trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", type=int, default=120, help="of each world")
    parser.add_argument("--config", default="instant")
    parser.add_argument("--seed", type=int, default=5, help="decides the graphs; 0 to 4 served to choose the method")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    figures = provenance() | vars(arguments)
    every_trial = []
    for world in WORLDS:
        trials = [trial(world, rng, arguments.config) for _ in range(arguments.graphs)]
        figures[world.__name__] = summary(trials) | {"judged": judged_share(trials[:AUDITED_GRAPHS])}
        print(world.__name__, json.dumps(figures[world.__name__]))
        every_trial += trials
    figures["all"] = summary(every_trial)
    lists = [trial(small_worlds.random, rng, arguments.config).listed for _ in range(arguments.graphs)]
    figures["random"] = {"highest": round(pd.concat(lists)["probability"].max(), 3)}
    print("all", json.dumps(figures["all"]))
    print("random", json.dumps(figures["random"]))
    write("small-graphs", figures)


if __name__ == "__main__":
    main()
