"""Whether explanations cite what scores rest on, and how long they take: python benchmarks/explanations.py RUN

For the first answer to some validation queries, it hides the edges that the prediction cites, and then as many other
edges of the query's entity and the answer. It does the same for the flow network alone, with its own walks.
"""

import argparse
from functools import partial
from itertools import pairwise
from statistics import fmean, median

import numpy as np
from common import provenance, read, seconds, write

import kgpath
from kgpath.answering.answers import CITED
from kgpath.api.run import stored_run
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.queries import Queries, Query
from kgpath.members.interface import Predictor
from kgpath.numerics.arrays import Ints, among, at_most

QUERIES = 150


def without(graph: KnowledgeGraph, edges: Ints, hidden: Ints) -> KnowledgeGraph:
    return graph.keeping(~among(edges, np.concatenate([hidden, hidden[:, ::-1] ^ [0, 1, 0]])))


def drops(
    predictor: Predictor, graph: KnowledgeGraph, query: Query, answer: int, rng: np.random.Generator
) -> list[float] | None:
    """How far the score falls without the cited edges, and without as many others; if there are that many."""
    citations = sorted(predictor.reasons(graph, query, [answer], CITED)[0], key=lambda one: -one.weight)
    steps = {
        (end, step ^ 1, start) if step & 1 else (start, step, end)
        for part in predictor.cited_parts
        for one in [one for one in citations if one.part == part and one.weight > 0][:CITED]
        for step, (start, end) in zip(one.edge_types, pairwise(one.entities), strict=True)
    }
    cited, edges = (
        np.array(sorted(steps), int).reshape(-1, 3),
        np.column_stack([graph.head, graph.edge_type, graph.tail]),
    )
    near = edges[(graph.edge_type % 2 == 0) & np.isin(edges[:, ::2], [query.entity, answer]).any(1)]
    others = near[~among(near, cited)]
    if not 0 < len(cited) <= len(others):
        return None
    graphs = graph, without(graph, edges, cited), without(graph, edges, at_most(others, len(cited), rng))
    whole, *rest = (float(predictor.score_queries(one, Queries.of(*query[:2]))[0, answer]) for one in graphs)
    return [whole - score for score in rest]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", help="the folder of a run that has all relations")
    run, rng = kgpath.open_run(parser.parse_args().run), np.random.default_rng(0)
    stored, data = stored_run(run), run.data
    found: dict[str, list] = {"reasoner": [], "flow": []}
    times: dict[str, list] = {"head": [], "tail": []}
    for entity, edge_type, _ in at_most(with_inverses(data.valid), QUERIES, rng).tolist():
        side, relation = ("head", "tail")[edge_type & 1], data.relations[edge_type >> 1]
        ask = partial(run.predict, **{side: data.entities.keys[entity]}, relation=relation)
        first = ask().iloc[0]
        times[side].append(seconds(ask))
        entity, answer = (data.entities.find(first[end]) for end in ("head_id", "tail_id"))
        stack, graph = stored.reasoner(edge_type >> 1)
        for name, predictor in (("reasoner", stack), ("flow", stack.members["flow"])):
            found[name].append(drops(predictor, graph, Query(entity, edge_type & ~1), answer, rng))
    result = provenance() | {f"median_ms_given_{side}": round(1000 * median(own), 1) for side, own in times.items()}
    for name, rows in found.items():
        cited, others = zip(*filter(None, rows), strict=True)
        result[name] = {"answers": len(cited), "cited": round(fmean(cited), 3), "others": round(fmean(others), 3)}
    write("explanations", read("explanations") | {data.name: result})
    print(result)


if __name__ == "__main__":
    main()
