"""The figures of docs/performance.md: python benchmarks/speed.py [SECTION ...]

Run it on an idle machine, after `kgpath pretrain --data nell-995`. Each rate stands beside a reference from the same
run, so the ratios carry over to other machines.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial

from common import measure, provenance, read, seconds, write

WORKS_FOR = "train --data nell-995 --relation worksFor"


def median_ms(actions: list) -> float:
    return round(1000 * statistics.median(map(seconds, actions)), 1)


def commands() -> dict:
    """Start-up and peak memory of whole commands."""
    rows = {"--help": {"ms": median_ms([partial(subprocess.check_output, [sys.executable, "-m", "kgpath", "-h"])] * 5)}}
    with tempfile.TemporaryDirectory() as folder:
        for command in ("pretrain", "train --relation worksFor"):
            # As on a first day: no embeddings, and no compiled kernels.
            rows[command] = measure(command, folder, KGPATH_CACHE=folder, NUMBA_CACHE_DIR=folder)[0]
        repeated = measure(command, folder, KGPATH_CACHE=folder, NUMBA_CACHE_DIR=folder)[0]
        rows["the same, with compiled kernels"] = repeated
        for command in (f"{WORKS_FOR} --agent none", "predict run --head concept_ceo_elon_musk"):
            rows[command] = measure(command, folder)[0]
    return rows


def queries() -> dict:
    """The ten best answers with their explanations, from a loaded run."""
    import kgpath

    data = kgpath.load("nell-995")
    run = kgpath.train(data, "worksFor", agent="none")
    heads = [data.entities[head] for head in data.pairs(data.relations.find("worksFor"), "test")[:200, 0]]
    return {"explained_query_ms": median_ms([partial(run.predict, head) for head in heads])}


def flow() -> dict:
    """A training query of the default network on `fb15k-237-qa`, with four layers, once its attention has settled."""
    import kgpath
    from kgpath.members.flow.rounds import Rounds
    from kgpath.members.flow.settings import FlowSettings
    from kgpath.members.flow.trainer import NetworkTrainer, SearchWidths
    from kgpath.numerics.torch_tools import threads
    from kgpath.parallel.threads import limited_to

    data = kgpath.TrainingData.of(kgpath.load("fb15k-237-qa"), None)
    rounds = Rounds(data, FlowSettings(batch_size=64))
    trainer = NetworkTrainer(data, rounds, 4, widths=SearchWidths(3 / 4, 3 / 4))
    graph, batches = rounds.round(-1, 64)
    trainer.fit(5000, "flow", may_stop=False)
    taken = dict.fromkeys((1, 2), 0.0)
    for batch in batches[:100]:
        for cores in taken:
            with limited_to(cores), threads(1):
                taken[cores] += seconds(partial(trainer.step, graph, batch, 0.001))
    asked = sum(len(batch.entity) for batch in batches[:100])
    figures = {"query_ms": round(1000 * taken[1] / asked, 2), "times_faster_on_2_cores": round(taken[1] / taken[2], 2)}
    return figures | forward_pass(graph, trainer.model(), trainer.budget, batches[:20])


def forward_pass(graph, model, budget, batches) -> dict:
    """What a search does in its time, beside the rate of one large matrix product on the same core."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    from kgpath.graph.queries import Query
    from kgpath.members.flow.computed import Computed
    from kgpath.members.flow.network import Network
    from kgpath.members.flow.scoring import QuerySearch

    net = Network.of(graph.spans, graph.passable, model.weights, budget)
    width = model.width
    search = partial(QuerySearch, graph, model, net, computed=Computed.zero(model.depth, width, queries=1))
    queries = [Query(a, b) for batch in batches for a, b in zip(batch.entity, batch.edge_type, strict=True)]
    rows = []
    for query in queries:
        found = search(query)
        trace, reached = found.trace, len(found.reached)
        senders = int(trace.senders_by_layer[-1])
        options = int(trace.senders[senders]["first_option"])
        arrivals = int(trace.arrivals_by_step[-1])
        edges = int(trace.edges_by_layer[-1])
        flop = width * (2 * width * (senders + reached) + 4 * options + edges + 8 * arrivals)
        rows.append((edges, flop, 4 * width * arrivals))
    edges, flop, state_bytes = np.mean(rows, axis=0)
    taken = seconds(lambda: [len(search(query).reached) for query in queries]) / len(queries)
    with threadpool_limits(1):
        square = np.ones((1024, 1024), "f4")
        peak = 2 * 1024**3 / min(seconds(lambda: square @ square) for _ in range(5))
    return {
        "search_ms": round(1000 * taken, 3),
        "edges": round(edges),
        "states_kb": round(state_bytes / 1000),
        "share_of_matrix_product_rate": round(float(flop / taken / peak), 2),
    }


def bfs() -> dict:
    """Shortest paths between each relation's training pairs, in the graph without that relation."""
    import networkx as nx
    from speed_agents import walker_for

    import kgpath
    from kgpath.agents.rewards.demonstrations import Demonstrations, DemonstrationSettings
    from kgpath.agents.walk.bfs import shortest_paths

    rows = {}
    for name, relation in (("nell-995", "worksFor"), ("fb15k-237", "nationality")):
        walker = walker_for(kgpath.load(name), relation, {"agent": "deeppath"})
        heads, _, tails = walker.context.queries.T
        plain = nx.Graph(walker.graph.edge_index.T.tolist())

        def networkx(plain=plain, pairs=walker.context.queries[:, ::2].tolist()) -> None:  # noqa: B008
            for head, tail in pairs:
                with contextlib.suppress(nx.NetworkXException):
                    nx.bidirectional_shortest_path(plain, head, tail)

        # NetworkX has no limit on the length, so ours is one that no path here reaches.
        ours = median_ms([partial(shortest_paths, walker.context.table, heads, tails, 20)] * 5)
        theirs = median_ms([networkx] * 3)
        rows[f"{name} {relation}"] = {
            "pairs": len(heads),
            "ms": ours,
            "networkx_ms": theirs,
            "times_networkx": round(theirs / ours, 1),
            "demonstrations_ms": median_ms([partial(Demonstrations, walker.context, DemonstrationSettings())] * 3),
        }
    return rows


def agents() -> dict:
    import speed_agents

    import kgpath

    return speed_agents.agents(kgpath.load("nell-995"))


def pretraining() -> dict:
    import speed_pretraining

    import kgpath

    return speed_pretraining.pretraining(kgpath.load("nell-995-qa"))


# Commands come first, and imports late, since a child's peak memory starts from its parent's.
SECTIONS = {section.__name__: section for section in (commands, queries, flow, bfs, agents, pretraining)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"among {', '.join(SECTIONS)}; by default all")
    asked = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(asked) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    for name in (name for name in SECTIONS if name in asked):
        figures = provenance() | SECTIONS[name]()
        print(name, json.dumps(figures, indent=1))
        write("speed", read("speed") | {name: figures})


if __name__ == "__main__":
    main()
