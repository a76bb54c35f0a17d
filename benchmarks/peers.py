"""Other ways to train a link predictor, each measured on validation facts as its CPU seconds pass.

Their clocks count training alone: no imports, no loading and no measuring.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from pykeen.pipeline import pipeline
from pykeen.training import TrainingCallback
from pykeen.triples import CoreTriplesFactory
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

import kgpath
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.numerics.arrays import at_most

Scorer = Callable[[Tensor], Tensor]
"""From (entity, edge type) rows to every entity's score."""

# The losses, regulariser and optimizers are those of the models' papers, at sizes that suit a CPU.
PYKEEN = {
    "ComplEx": {
        "model_kwargs": {
            "embedding_dim": 100,
            **dict.fromkeys(("entity_initializer", "relation_initializer"), partial(nn.init.normal_, std=0.01)),
            "regularizer": "powersum",
            "regularizer_kwargs": {"p": 3.0, "weight": 0.05, "apply_only_once": True},
        },
        "training_loop": "lcwa",
        "loss": "crossentropy",
        "optimizer": "adagrad",
        "optimizer_kwargs": {"lr": 0.3},
        "batch_size": 256,
    },
    "RotatE": {
        "model_kwargs": {"embedding_dim": 100},
        "loss": "nssa",
        "loss_kwargs": {"margin": 3.0, "adversarial_temperature": 1.0},
        "negative_sampler_kwargs": {"num_negs_per_pos": 16},
        "optimizer": "adam",
        "optimizer_kwargs": {"lr": 0.01},
        "batch_size": 1024,
    },
}


class TimeIsUp(Exception):  # noqa: N818
    pass


class Curve:
    """Takes the filtered MRR of a seeded sample of validation facts, in both directions, at some CPU seconds."""

    def __init__(self, data: kgpath.Dataset, facts: int, seconds: tuple[int, ...]) -> None:
        self.asked = with_inverses(at_most(data.valid, facts, np.random.default_rng(0)))
        self.known = KnowledgeGraph.from_facts(data.entities, data.relations, np.concatenate([data.train, data.valid]))
        self.due, self.points, self.spent, self.since = list(seconds), [], 0.0, None

    def after_step(self, scorer: Scorer, batch_size: int) -> None:
        self.spent += time.process_time() - (self.since or time.process_time())
        if self.spent >= self.due[0]:
            self.points.append({"cpu_seconds": round(self.spent), "mrr": round(self._mrr(scorer, batch_size), 4)})
            if not (self.due.pop(0) and self.due):
                raise TimeIsUp
        self.since = time.process_time()

    @torch.no_grad()
    def _mrr(self, scorer: Scorer, batch_size: int) -> float:
        ranks = [
            Ranks.filtered(scores.numpy(), np.array([answer]), self.known.answers_of(entity, edge_type))
            for batch in torch.from_numpy(self.asked).split(batch_size)
            for scores, (entity, edge_type, answer) in zip(scorer(batch[:, :2]), batch.tolist(), strict=True)
        ]
        return float(Ranks.joined(ranks).reciprocal().mean())


def by_pykeen(model: str, data: kgpath.Dataset) -> dict:
    """PyKEEN's `pipeline`, with inverse relations."""
    curve, options = Curve(data, 500, (25, 50, 100, 200)), dict(PYKEEN[model])

    class Measure(TrainingCallback):
        def post_batch(self, *_: object, **__: object) -> None:
            curve.after_step(self.model.score_t, 4 if model == "RotatE" else 100)

    edges = CoreTriplesFactory(torch.from_numpy(with_inverses(data.train)), len(data.entities), 2 * len(data.relations))
    training = {"num_epochs": 10_000, "batch_size": options.pop("batch_size"), "callbacks": Measure()}
    with suppress(TimeIsUp):
        pipeline(
            training=edges,
            testing=edges,
            model=model,
            training_kwargs=training,
            training_loop_kwargs={"automatic_memory_optimization": False},
            random_seed=0,
            use_tqdm=False,
            device="cpu",
            **options,
        )
    return {"facts": len(curve.asked) // 2, "points": curve.points}


class Layer(MessagePassing):
    """NBFNet's layer (Zhu et al. 2021): DistMult messages over every edge, summed with the boundary."""

    def __init__(self, edge_types: int, width: int) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.relation, self.update_state = nn.Embedding(edge_types, width), nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, state: Tensor, boundary: Tensor, edge_index: Tensor, relation: Tensor) -> Tensor:
        received = self.propagate(edge_index, x=state, relation=self.relation(relation)) + boundary
        return state + self.norm(self.update_state(torch.cat([state, received], -1))).relu()

    def message(self, x_j: Tensor, relation: Tensor) -> Tensor:
        return x_j * relation


class Propagation(nn.Module):
    def __init__(self, graph: KnowledgeGraph, width: int = 32, depth: int = 4) -> None:
        super().__init__()
        self.graph, self.query = graph.data, nn.Embedding(graph.num_edge_types, width)
        self.layers = nn.ModuleList(Layer(graph.num_edge_types, width) for _ in range(depth))
        self.readout = nn.Sequential(nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1))

    def forward(self, entity: Tensor, edge_type: Tensor, edges: Tensor | slice = slice(None)) -> Tensor:
        query = self.query(edge_type).expand(self.graph.num_nodes, -1)
        state = boundary = query * (torch.arange(len(query)) == entity)[:, None]
        for layer in self.layers:
            state = layer(state, boundary, self.graph.edge_index[:, edges], self.graph.edge_type[edges])
        return self.readout(torch.cat([state, query], -1))[:, 0]


def by_propagation(data: kgpath.Dataset) -> dict:
    """A query is a step, with every edge between its pair hidden. Answers are slow too, so few are measured."""
    torch.manual_seed(0)
    network, curve = Propagation(graph := data.training_graph), Curve(data, 100, (200,))
    optimizer, (head, tail) = torch.optim.Adam(network.parameters(), 0.005), graph.data.edge_index
    with suppress(TimeIsUp):
        for steps, edge in enumerate(torch.randperm(len(head))):  # noqa: B007
            entity, answer = head[edge], tail[edge]
            visible = ((head != entity) | (tail != answer)) & ((head != answer) | (tail != entity))
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(entity, graph.data.edge_type[edge], visible), answer).backward()
            optimizer.step()
            curve.after_step(lambda queries: network(*queries[0])[None], 1)
    return {"facts": len(curve.asked) // 2, "points": curve.points, "training_queries": steps}


PEERS = {f"PyKEEN {model}": partial(by_pykeen, model) for model in PYKEEN} | {"PyG propagation": by_propagation}
