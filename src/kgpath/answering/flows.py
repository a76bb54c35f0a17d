"""Where the flow network sends a query's mass, by name."""

import numpy as np
import pandas as pd

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Query
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.walks import Flow
from kgpath.storage.stored_run import StoredRun
from kgpath.support.errors import InputError
from kgpath.support.messages import notice


def serves(run: StoredRun, relation: int) -> bool:
    """Whether the run answers for the relation with a flow network."""
    return run.has_reasoner(relation) and any(member.name == "flow" for member in run.manifest.members)


def is_default_attention(run: StoredRun, relation: int) -> bool:
    """Whether the network's attention is the one to show, since the relation has no agent."""
    return run.model(relation).policy is None and serves(run, relation)


def edges(run: StoredRun, relation: int, entity: int, backwards: bool) -> pd.DataFrame:
    """The table of `Run.flow`."""
    flow, graph = _follow(run, relation, Query(entity, 2 * relation + backwards))
    order = np.lexsort((-flow.mass, flow.step))
    columns = {
        "step": flow.step[order],
        "source": [graph.entities[entity] for entity in flow.entity[flow.source[order]]],
        "relation": [graph.step_name(edge_type) for edge_type in flow.edge_type[order].tolist()],
        "target": [graph.entities[entity] for entity in flow.entity[flow.target[order]]],
        "mass": flow.mass[order].astype(float),
    }
    return pd.DataFrame(columns)


def first_step(run: StoredRun, relation: int, entity: int) -> list[tuple[str, list[str], float]]:
    """Each neighbour, the edge types that lead to it, and its share of the mass that leaves the entity."""
    table = edges(run, relation, entity, backwards=False).query("step == 1")
    by_target = table.groupby("target", sort=False).agg(ways=("relation", list), mass=("mass", "sum"))
    by_target["mass"] /= table["mass"].sum()
    return list(by_target.sort_values("mass", ascending=False, kind="stable").itertuples(name=None))


def stored_answers(run: StoredRun, relation: int, entity: int, backwards: bool) -> list[str]:
    """The answers to a query that the graph has."""
    _, graph = run.reasoner(relation)
    return [graph.entities[answer] for answer in graph.answers_of(entity, 2 * relation + backwards).tolist()]


def _follow(run: StoredRun, relation: int, query: Query) -> tuple[Flow, KnowledgeGraph]:
    stack, graph = run.reasoner(relation)
    network = stack.members.get("flow")
    if not isinstance(network, AttentionFlow):
        raise InputError("This run has no flow network. Train again, and do not leave `flow` out.")
    if "flow" in stack.idle_members(query.edge_type):
        notice("The flow network earned no weight for this relation, so its attention does not decide the answers.")
    return network.follow(graph, query)[0], graph
