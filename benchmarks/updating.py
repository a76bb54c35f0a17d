"""What `update` costs and keeps, against a new training.

python benchmarks/updating.py DATA [STEP ...] [--config PRESET] [--folder FOLDER]

base       trains on 95% of the training and validation facts
update     updates that run with the rest
new        trains on all of them
stability  updates `base` with a change of 3%, and compares the first 100 suggestions
chain      updates `base` ten times, to the whole graph. Each adds 0.5% and removes 0.2%, which return two updates
           later. One relation leaves in the first, and comes back under another name in the fifth

Times are the CPU seconds of a whole process with an empty cache. Neither a training nor an update scores the test facts
within that time: the reasoner's test MRR is measured afterwards. A step that has a result is not repeated, and one that
was interrupted resumes in the folder, and then has no time.
"""

import argparse
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from common import provenance, read, write

import kgpath
from kgpath.api.run import stored_run
from kgpath.evaluation.protocol import HeldOut, score_rankings
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.candidates import CandidateScores
from kgpath.graph.dataset import SPLITS, Dataset
from kgpath.graph.facts import Facts
from kgpath.io.assemble import as_source, assemble
from kgpath.numerics.arrays import stable_hashes

BASE = 0.95
UPDATES = 10


def draws(data: Dataset, facts: Facts) -> np.ndarray:
    """A number from 0 to 1 for each fact, by its names."""
    entities = stable_hashes(1, data.entities.keys)
    relations = stable_hashes(1, data.relations.keys)
    ticket = (2 * entities[facts.head] + 1) * (2 * (entities[facts.tail] ^ relations[facts.relation]) + 1)
    return ticket * np.uint64(0x9E3779B97F4A7C15) / 2.0**64


def part_of(data: Dataset, below: float, gap: tuple[float, float] = (0, 0)) -> Dataset:
    """With the training and validation facts whose draws are `below` that, and outside the `gap`."""
    parts = {}
    for split in ("train", "valid"):
        drawn = draws(data, data.parts[split])
        parts[split] = data.parts[split].take((drawn < below) & ((drawn < gap[0]) | (drawn >= gap[1])))
    data = assemble(data.name, as_source(data.with_parts(parts)), data.seed)
    named = max(data.parts[split].pairs.max(initial=-1) for split in SPLITS) + 1
    parts = {name: facts.take(facts.pairs.max(1) < named) for name, facts in data.parts.items()}
    return replace(data, entities=data.entities.take(range(named)), parts=parts)


def chain_graph(data: Dataset, number: int) -> Dataset:
    """The graph of that update, from 1. The relation that moves has the median number of test facts."""
    sizes = data.sizes(data.test)
    tested = np.flatnonzero(sizes)
    key = data.relations.keys[tested[np.argsort(sizes[tested], kind="stable")[len(tested) // 2]]]
    gap = (0.002 * max(number - 2, 0), 0.002 * min(number, UPDATES - 2))
    graph = part_of(data, BASE + (1 - BASE) * number / UPDATES, gap)
    relation = graph.relations.ids[key]
    if number < UPDATES // 2:
        return graph.with_parts({name: facts.take(facts.relation != relation) for name, facts in graph.parts.items()})
    keys = [f"new {name}" if name == key else name for name in graph.relations.keys]
    return replace(graph, relations=replace(graph.relations, keys=keys, labels=None))


def learn(name: str, preset: str | None, folder: Path, run: str) -> float:
    """Make one of the runs, and return the CPU seconds of this process."""
    os.environ["KGPATH_CACHE"] = str(folder / f"cache-{run}")
    data = kgpath.load(name)
    out = folder / run
    if run in ("base", "new"):
        kgpath.train(part_of(data, BASE if run == "base" else 1), config=preset, out=out, _is_scored=False)
    elif run == "update":
        kgpath.update(folder / "base", data=part_of(data, 1), out=out)
    elif run == "stability":
        kgpath.update(folder / "base", data=part_of(data, BASE + 0.02, gap=(0, 0.01)), out=out)
    else:
        number = int(run.removeprefix("chain-"))
        before = f"chain-{number - 1}" if number > 1 else "base"
        kgpath.update(folder / before, data=chain_graph(data, number), out=out)
    return time.process_time()


def reasoner_mrr(path: Path) -> float:
    """On the test facts, both ways, as in a run's metrics."""
    run = stored_run(kgpath.open_run(path))
    ranks = []
    for relation in np.unique(run.data.test[:, 1]).tolist():
        stack = run.stacks.adapted(run.model(relation))

        def rank_each(graph, queries, stack=stack) -> Iterator[dict]:
            for scored in stack.score_each(graph, queries):
                yield {"reasoner": CandidateScores(scored.entities, scored.log_odds(), scored.log_odds)}

        held_out = HeldOut.of(run.data, relation, "test").facts_only.lone_last
        for side in (held_out, held_out.backwards):
            ranks += score_rankings(side, rank_each)["reasoner"].ranks
    return round(float(Ranks.joined(ranks).reciprocal().mean()), 4)


def suggestions_kept(before: Path, after: Path) -> dict:
    """Of the first 100 suggestions that the change did not make facts, how many are among the first 100 after it."""
    old = kgpath.open_run(before)
    new = kgpath.open_run(after)
    entities = new.data.entities.keys
    evidence = new.data.joined(*new.data.visibility().predict.parts).triples.tolist()
    stored = {(entities[head], new.data.relations[relation], entities[tail]) for head, relation, tail in evidence}

    def first(run: kgpath.Run) -> set[tuple[str, str, str]]:
        return set(run.complete(top=100)[["head_id", "relation", "tail_id"]].itertuples(index=False, name=None))

    still_open = first(old) - stored
    return {"open": len(still_open), "kept": len(still_open & first(new))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("steps", nargs="*", default=["base", "update", "new", "stability", "chain"])
    parser.add_argument("--config")
    parser.add_argument("--folder", type=Path, default=Path("runs/updating"))
    arguments = parser.parse_args()
    name = f"{arguments.data}-{arguments.config or 'default'}"
    folder = arguments.folder.resolve() / name
    results = read(f"updating-{name}")

    def record(run: str, **figures: object) -> None:
        results[run] = results.get(run, {}) | figures
        write(f"updating-{name}", results)
        print(run, results[run], flush=True)

    def make(run: str) -> None:
        if (folder / run).exists():
            return
        is_resumed = (folder / f"cache-{run}").exists() or (folder / f"{run}.partial").exists()
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds = pool.submit(learn, arguments.data, arguments.config, folder, run).result()
        record(run, cpu_seconds=None if is_resumed else round(seconds, 1), **provenance())

    for step in arguments.steps:
        runs = [f"chain-{number}" for number in range(1, UPDATES + 1)] if step == "chain" else [step]
        if results.get(runs[-1], {}).keys() & {"mrr", "kept"}:
            continue
        for run in runs if step == "new" else ["base", *runs]:
            make(run)
        if step == "stability":
            record(step, **suggestions_kept(folder / "base", folder / step))
        else:
            record(runs[-1], mrr=reasoner_mrr(folder / runs[-1]))


if __name__ == "__main__":
    main()
