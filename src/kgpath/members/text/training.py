"""Training the towers and the phrases' network, each to pick an edge's tail."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding_bag

from kgpath.embeddings.precision import fast_products
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.members.text import towers
from kgpath.members.text.neighbourhoods import links
from kgpath.members.text.phrases import Phrases, log_odds
from kgpath.members.text.settings import TextSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats
from kgpath.numerics.softmax import softmax_losses
from kgpath.numerics.torch_tools import checkpoint_of, choose_device, reseed, seeded, threads, to_arrays, to_tensors
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.stored import Arrays

_DROPOUT = 0.1
"""In the towers' hidden layers. A customary value, not tuned."""

_DECAY = 0.05
"""AdamW's weight decay. A customary value, not tuned."""

_WARM_UP = 0.1
"""The share of the steps in which the rate rises, before it falls to 0. A customary value, not tuned."""

# The phrases' network is far smaller. These are multiples of the towers' values, and were not tuned.
_PHRASE_RATE = 7
_PHRASE_STEPS = 0.5

_LEAST_SUM = 0.01
"""A shorter sum of neighbours' vectors is what rounding has left after the only one was taken away."""

Loss = Callable[[dict[str, Tensor]], Tensor]
"""Of some weights, on a random batch."""


def train_towers(start: Arrays, vectors: Floats, data: TrainingData, settings: TextSettings) -> Arrays:
    """The weights after training from `start`. A tail competes with the batch's other tails and with random entities.

    `vectors` `[entities, size]` are zero where there is no text, and such entities' facts teach nothing.
    """
    device = choose_device(data.device)
    has_text = np.asarray(vectors.any(1))
    facts = data.facts[has_text[data.facts[:, ::2]].all(1)]
    if not len(facts):
        return start
    edges = torch.from_numpy(with_inverses(facts)).to(device)
    edges = edges[edges[:, 0].argsort(stable=True)]
    table = torch.from_numpy(vectors).to(device)
    sums = torch.from_numpy(links(with_inverses(facts)[:, ::2], len(vectors)) @ vectors).to(device)
    entities, degrees = edges[:, 0].unique(return_counts=True)
    first_edges = degrees.cumsum(0) - degrees
    batch_size = min(settings.batch_size, len(edges))
    uniform_count = min(settings.batch_size, len(entities))
    # How often an entity is among a batch's candidates. The loss allows for it, as a sampled softmax must.
    log_rate = (edges[:, 2].bincount() * batch_size / len(edges) + uniform_count / len(entities)).log()
    drop = partial(dropout, p=_DROPOUT)

    def inputs(entity: Tensor, hidden_neighbour: Tensor) -> Tensor:
        others = sums.index_select(0, entity) - table.index_select(0, hidden_neighbour)
        centres = others / others.norm(dim=1, keepdim=True).clamp_min(_LEAST_SUM)
        return towers.inputs(start, table.index_select(0, entity), centres, torch.hstack)

    def loss(weights: dict[str, Tensor]) -> Tensor:
        head, edge_type, tail = edges[torch.randint(len(edges), (batch_size,), device=device)].T
        # A random entity loses a neighbour too. Otherwise having none would mark an entity as an answer.
        drawn = torch.randint(len(entities), (uniform_count,), device=device)
        places = torch.randint(2**62, (uniform_count,), device=device) % degrees[drawn]
        uniform, _, lost = edges[first_edges[drawn] + places].T
        candidates = torch.cat([tail, uniform])
        with fast_products(device):
            queries = towers.queries(weights, inputs(head, tail), edge_type, drop)
            keys = towers.keys(weights, inputs(candidates, torch.cat([head, lost])), drop)
            logits = queries @ keys.T - log_rate[candidates]
        is_in_edge = (candidates == tail[:, None]) | (candidates == head[:, None])
        return softmax_losses(logits.diagonal()[:, None], logits.masked_fill(is_in_edge, -torch.inf)).mean()

    return _minimised(loss, start, settings.steps(len(edges)), settings.lr, data, data.checkpoint)


def train_phrases(start: Arrays, phrases: Phrases, data: TrainingData, settings: TextSettings) -> Arrays:
    """The weights after training from `start`. A tail competes with all else that its head's text names."""
    edges = with_inverses(data.facts)
    edges = edges[np.diff(phrases.starts)[edges[:, 0]] > 0]
    if not len(edges):
        return start
    batch_size = min(settings.batch_size, len(edges))
    tensor = partial(torch.as_tensor, device=choose_device(data.device))

    def loss(weights: dict[str, Tensor]) -> Tensor:
        head, edge_type, tail = edges[torch.randint(len(edges), (batch_size,)).numpy()].T
        mentions, edge = phrases.in_texts(head)
        around = embedding_bag(tensor(phrases.words[mentions]), weights["words"], mode="sum")
        odds = log_odds(weights, tensor(phrases.measures[mentions]), around, tensor(edge_type[edge])).exp()
        is_tail = phrases.named[mentions] == tail[edge]
        is_unnamed = np.bincount(edge[is_tail], minlength=batch_size) == 0
        of_tail = tensor(is_unnamed).float().index_add(0, tensor(edge), odds * tensor(is_tail))
        of_all = odds.new_ones(batch_size).index_add(0, tensor(edge), odds)
        return (of_all / of_tail).log().mean()

    steps = math.ceil(_PHRASE_STEPS * settings.steps(len(edges)))
    return _minimised(loss, start, steps, _PHRASE_RATE * settings.lr, data)


def _minimised(
    loss: Loss, start: Arrays, steps: int, rate: float, data: TrainingData, checkpoint_path: Path | None = None
) -> Arrays:
    """The weights after that many steps of AdamW."""
    module = nn.ParameterDict({name: tensor.clone() for name, tensor in to_tensors(start).items()})
    weights = dict(module.to(choose_device(data.device)))
    optimizer = torch.optim.AdamW(module.parameters(), weight_decay=_DECAY, fused=True)
    checkpoint = checkpoint_of(checkpoint_path, module, optimizer)
    done = checkpoint.restore().get("steps", 0)
    with seeded(data.seed, "text"), threads(1), torch.enable_grad(), progress("text", steps, done) as bar:
        for step in range(done, steps):
            reseed(data.seed, "text", step)
            batch_loss = loss(weights)
            if not batch_loss.isfinite():
                raise InputError("The text model diverged. Lower text.lr.")
            share = (step + 1) / (steps + 1)
            optimizer.param_groups[0]["lr"] = rate * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
            optimizer.zero_grad()
            batch_loss.backward()
            optimizer.step()
            checkpoint.save_if_due(steps=step + 1)
            bar.update()
    return to_arrays(module.state_dict())
