"""Small graphs, and slow but obvious references."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from safetensors.numpy import load_file, save

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names

QUICK = {
    "embeddings.dim": 32,
    "embeddings.min_steps": 150,
    "flow.max_queries": 8000,
    "flow.depths": 4,
    "flow.frontier": 48,
}
ATTNPATH = QUICK | {"train.updates": 40, "policy.hidden": [128], "policy.lstm_size": 32, "train.lr": 0.003}
TINY = {"embeddings.dim": 8, "embeddings.min_steps": 10, "embeddings.epochs": 1, "embeddings.negatives": 8}
TINY_FLOW = {
    "flow.max_queries": 300,
    "flow.depths": 3,
    "flow.frontier": 16,
    "flow.edges": 128,
    "flow.pretrained": False,
}
TINY |= TINY_FLOW
REASONER_ROWS = ["reasoner", "linear", "flow", "flow_pretrained", "flow_untrained", "embedding"]
TINY_AGENTS = {
    "none": {},
    "attnpath": {"policy.hidden": [16], "policy.lstm_size": 8, "policy.attention_size": 8, "train.updates": 4},
    "deeppath": {"policy.hidden": [16], "train.updates": 4, "train.teacher_updates": 2},
    "minerva": {"policy.relation_size": 8, "policy.lstm_size": 8, "policy.hidden": 8, "train.updates": 4},
}


def graph_of(facts, entities=None, relations=None):
    facts = np.array(facts, dtype=np.int64).reshape(-1, 3)
    entities, relations = entities or facts[:, ::2].max() + 1, relations or facts[:, 1].max() + 1
    names = Names("entity", [f"e{i}" for i in range(entities)]), Names("relation", [f"r{i}" for i in range(relations)])
    return KnowledgeGraph.from_facts(*names, facts)


def graphs(entities=9, relations=3, max_facts=28):
    """Random graphs, with loops, parallel edges and lone entities."""
    node = st.integers(0, entities - 1)
    facts = st.lists(st.tuples(node, st.integers(0, relations - 1), node), min_size=3, max_size=max_facts)
    return facts.map(partial(graph_of, entities=entities, relations=relations))


def edge_list(graph):
    return list(zip(graph.head.tolist(), graph.edge_type.tolist(), graph.tail.tolist(), strict=True))


def all_walks(edges, start, path):
    """Every sequence of entities that follows `path` from `start`."""
    walks = [[start]]
    for step in path:
        walks = [[*walk, t] for walk in walks for h, r, t in edges if h == walk[-1] and r == step]
    return walks


def staff(people=40, names=()):
    """Facts in which people work for the company of their team. `names` renames the first people."""
    rows = [(f"team {i}", "teamOf", f"firm {i % 4}") for i in range(8)]
    for i, person in enumerate([*names, *(f"person {i}" for i in range(len(names), people))]):
        rows += [(person, "memberOf", f"team {i % 8}"), (person, "worksFor", f"firm {i % 4}")]
        rows.append((person, "likes", f"firm {(i * 7 + i // 4) % 4}"))
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


def write_splits(folder, **splits):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in splits.items():
        (folder / f"{name}.txt").write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return folder


def run_files(run):
    """The bytes of everything that a run learned. An embedding's header is left out, since it holds a time."""
    files = {path.relative_to(run.path).as_posix(): path for path in run.path.glob("*/*")}
    return {
        name: save(load_file(path)) if name.startswith("embeddings/") else path.read_bytes()
        for name, path in files.items()
        if not name.startswith("data/")
    }


def results(run):
    return {key: run.metrics[key] for key in ("overall", "relations")}


def write_examples(folder):
    """Save the classes of docs/extending.md, each under the name in its first line."""
    page = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
    for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", page, re.DOTALL):
        (folder / name).write_text(code)
