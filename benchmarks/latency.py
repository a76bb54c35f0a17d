"""Time start-up, demonstration sampling and explained queries on NELL-995's worksFor. Run it on an idle machine."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import kgpath
from kgpath.embeddings.cache import cached_embedding
from kgpath.rewards.demonstrations import Demonstrations, DemonstrationSettings
from kgpath.runs.config import resolve
from kgpath.runs.walker import Walker


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def main() -> None:
    data, config = kgpath.load("nell-995"), resolve({"agent": "deeppath"})
    relation = data.relations.find("worksFor")
    transe = cached_embedding("transe", data, config.embedding_settings, "cpu")
    walker = Walker(config, data.task(relation).graph, data.train[data.train[:, 1] == relation], lambda _: transe)
    run = kgpath.train(data, "worksFor", agent="none")
    heads = [data.entities[head] for head in data.pairs(relation, "test")[:200, 0]]
    actions = {
        "help": [partial(subprocess.check_output, [sys.executable, "-m", "kgpath", "--help"])] * 5,
        "demonstrations": [partial(Demonstrations, walker.context, DemonstrationSettings())] * 5,
        "explained_query": [partial(run.predict, head) for head in heads],
    }
    medians = {f"{name}_ms": round(1000 * statistics.median(map(seconds, each)), 1) for name, each in actions.items()}
    text = json.dumps({"command": "python benchmarks/latency.py", **medians}, indent=1)
    Path(__file__).with_name("results").joinpath("latency.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
