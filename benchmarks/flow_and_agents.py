"""Whether the flow network and the papers' methods help each other: python benchmarks/flow_and_agents.py WHICH

teacher         AttnPath first imitates the network's heaviest walks, shortest paths, or nothing
demonstrations  the network's attention first learns to follow DIVINE's shortest paths, or does not

All figures are on validation facts, since these are choices of method.
"""

import argparse
from functools import partial
from statistics import fmean
from unittest.mock import patch

import numpy as np
import torch
from common import provenance, read, write

import kgpath
from kgpath.agents.walk.bfs import shortest_paths
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.environment import Environment
from kgpath.agents.walk.paths import NO_STEP, Paths
from kgpath.agents.walk.settings import TrainSettings
from kgpath.agents.walk.teacher import Teacher
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.queries import Queries, Query
from kgpath.members.flow.computed import Computed
from kgpath.members.flow.loss import LEAST_MASS
from kgpath.members.flow.packing import unpacked
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.tensor_search import dense_scores
from kgpath.members.flow.tensor_tables import TensorSpans
from kgpath.members.flow.trainer import NetworkTrainer

RELATIONS = ("athletePlaysSport", "athleteHomeStadium", "athletePlaysForTeam")
TEACHER_UPDATES = 40
DEPTH, WARM_UP_STEPS, QUERIES, SEEDS = 6, 50, 30_000, (0, 1)


class FlowTeacher(Teacher):
    """Shows the walks that carry most of the network's mass to each answer, in the graph that the agent walks."""

    def __init__(
        self,
        network: AttentionFlow,
        graph: KnowledgeGraph,
        environment: Environment,
        queries: torch.Tensor,
        settings: TrainSettings,
    ) -> None:
        self.environment, self.queries = environment, queries
        depth, rows = network.model.depth, []
        for position in torch.randperm(len(queries))[: settings.teacher_pairs].sort().values.tolist():
            head, edge_type, tail = queries[position].tolist()
            followed, _ = network.follow(graph, Query(head, edge_type))
            for walk in followed.heaviest_walks([tail], settings.teacher_paths)[0]:
                rest = depth - len(walk.edge_types)
                rows.append((position, [*walk.entities, *[tail] * rest], [*walk.edge_types, *[NO_STEP] * rest]))
        self.owner, *walks = map(torch.tensor, zip(*rows, strict=True))
        self.paths = Paths(*walks)


def teacher() -> dict:
    data, network = kgpath.load("nell-995"), AttentionFlow(FlowSettings())
    network.fit(kgpath.TrainingData.of(data, None, device="auto"))

    def agent(relation: str, taught_by: str) -> dict:
        updates = 0 if taught_by == "nothing" else TEACHER_UPDATES
        settings = {"reasoner.enabled": False, "evaluate_on": "valid", "train.teacher_updates": updates}
        by_flow = partial(FlowTeacher, network, data.task(data.relations.find(relation)).background)
        with patch("kgpath.agents.walk.trainer.Teacher", by_flow if taught_by == "flow" else Teacher):
            return kgpath.train(data, relation, settings=settings).metrics["overall"]["agent"]

    rows = {kind: [agent(relation, kind) for relation in RELATIONS] for kind in ("nothing", "shortest paths", "flow")}
    return {
        kind: {
            metric: round(fmean(row[metric] for row in own), 4) for metric in ("success_rate", "link_map", "fact_map")
        }
        for kind, own in rows.items()
    }


def imitate(trainer: NetworkTrainer) -> None:
    """Send mass through every entity of each answer's shortest path."""
    table, budget = EdgeTable.of(trainer.data.graph, "cpu"), trainer.budget
    graph, batches = trainer.rounds.round(-1, 64)
    for batch in batches[:WARM_UP_STEPS]:
        entity, asked, answer = map(torch.from_numpy, (batch.entity, batch.edge_type, batch.answers[:, 0].copy()))
        shown = shortest_paths(table, entity, answer, DEPTH, hidden_types=asked)
        weights = unpacked(trainer.tables())
        computed = Computed.zero(DEPTH, trainer.settings.width, len(entity))
        mass = dense_scores(weights, computed, TensorSpans.of(graph, table.device), budget, entity, asked).mass
        loss = -(mass.gather(1, shown.nodes[:, 1:])[shown.edge_types != NO_STEP] + LEAST_MASS).log().mean()
        trainer.optimizer.descend(loss, trainer.settings.lr)


def validation_figures(trainer: NetworkTrainer, data: Dataset) -> tuple[float, float]:
    """MRR, and the share of answers that the mass reaches."""
    network, graph, ranks, reached = AttentionFlow(trainer.settings), trainer.data.graph, [], []
    network.model, valid = trainer.model(), with_inverses(data.valid)
    for entity, edge_type, answer in valid.tolist():
        by_flow, by_signature = network.score_parts(graph, Queries.of(entity, edge_type))[:, 0]
        known = np.union1d(graph.answers_of(entity, edge_type), valid[(valid[:, :2] == (entity, edge_type)).all(1), 2])
        ranks.append(Ranks.filtered(by_flow + by_signature, np.array([answer]), known).reciprocal().item())
        reached.append(by_flow[answer] != 0)
    return round(fmean(ranks), 4), round(fmean(reached), 4)


def demonstrations() -> dict:
    data = kgpath.load("wn18rr")

    def figures(seed: int, imitating: bool) -> tuple[float, float]:
        seen = kgpath.TrainingData.of(data, None, seed)
        trainer = NetworkTrainer(seen, Rounds(seen, FlowSettings()), DEPTH)
        if imitating:
            imitate(trainer)
        trainer.fit(QUERIES, "flow", may_stop=False)
        return validation_figures(trainer, data)

    return {
        kind: dict(
            zip(("mrr", "reached"), zip(*(figures(seed, imitating) for seed in SEEDS), strict=True), strict=True)
        )
        for kind, imitating in (("without", False), ("with", True))
    }


def main() -> None:
    experiments = {"teacher": teacher, "demonstrations": demonstrations}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("which", choices=experiments)
    which = parser.parse_args().which
    result = provenance() | experiments[which]()
    write("flow-and-agents", read("flow-and-agents") | {which: result})
    print(result)


if __name__ == "__main__":
    main()
