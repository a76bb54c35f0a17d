"""How long mining takes, and how much of a list of missing facts breaks what the graph obeys.

    python benchmarks/constraints.py mining fb15k-237 nell-995
    python benchmarks/constraints.py lists codex-s sample

`lists` completes each graph twice: as it is, so that its constraints are only weighed, and with all of them declared.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import kgpath
from kgpath.answering.constraint_rows import minable_graph
from kgpath.graph.constraints.guard import Guard
from kgpath.graph.constraints.mining import mined

LISTED = 300


def mining(name):
    data = kgpath.load(name)
    graph = minable_graph(data)
    started = time.process_time()
    found = mined(graph)
    kinds = Counter(checked.constraint.kind for checked in found)
    print(f"{name}: {graph!r}, {time.process_time() - started:.1f} s of CPU, {len(found)} constraints {dict(kinds)}")


def lists(name):
    data = kgpath.load(name)
    graph = minable_graph(data)
    guard = Guard(graph, [checked.constraint for checked in mined(graph)])
    with tempfile.TemporaryDirectory() as folder:
        shapes = Path(folder, "shapes.ttl")
        kgpath.constraints(data, out=shapes)
        run = kgpath.train(data, config="instant", out=Path(folder, "run"), _is_scored=False)
        run.complete(top=1)  # fits what both lists need
        for label, asked in (("weighed", run), ("declared", run.on(constraints=shapes))):
            started = time.process_time()
            table = asked.complete(top=LISTED)
            seconds = time.process_time() - started
            broken = Counter()
            likeliest = 0
            for row in table.itertuples():
                pair = np.array([[data.entities.ids[row.head_id], data.entities.ids[row.tail_id]]])
                checks = guard.would_break(data.relations.ids[row.relation], pair)
                if kinds := sorted({constraint.kind for constraint, is_broken in checks if is_broken[0]}):
                    broken[kinds[0]] += 1
                    likeliest = max(likeliest, row.probability)
            print(
                f"{name}, {label}: {broken.total()} of {len(table)} break one {dict(broken)}, "
                f"the likeliest at {likeliest:.2f}; {seconds:.1f} s of CPU"
            )


if __name__ == "__main__":
    for name in sys.argv[2:]:
        {"mining": mining, "lists": lists}[sys.argv[1]](name)
