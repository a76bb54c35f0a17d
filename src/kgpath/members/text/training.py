"""Training the towers to pick each edge's tail from among a batch's tails and random entities."""

import math
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.functional import dropout

from kgpath.graph.knowledge_graph import with_inverses
from kgpath.members.text import towers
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


def train_towers(start: Arrays, vectors: Floats, data: TrainingData, settings: TextSettings) -> Arrays:
    """The weights after training from `start`.

    `vectors` `[entities, size]` are zero where there is no text, and such entities' facts teach nothing.
    """
    device = choose_device(data.device)
    has_text = np.asarray(vectors.any(1))
    facts = data.facts[has_text[data.facts[:, ::2]].all(1)]
    if not len(facts):
        return start
    edges = torch.from_numpy(with_inverses(facts)).to(device)
    table = torch.from_numpy(vectors).to(device)
    entities = edges[:, 0].unique()
    batch_size = min(settings.batch_size, len(edges))
    uniform_count = min(settings.batch_size, len(entities))
    # How often an entity is among a batch's candidates. The loss allows for it, as a sampled softmax must.
    log_rate = (edges[:, 2].bincount() * batch_size / len(edges) + uniform_count / len(entities)).log()
    steps = math.ceil(settings.epochs * len(edges) / batch_size)
    steps = min(max(steps, settings.min_steps), settings.max_steps)

    module = nn.ParameterDict({name: tensor.clone() for name, tensor in to_tensors(start).items()}).to(device)
    weights = dict(module)
    drop = partial(dropout, p=_DROPOUT)

    def loss_of_random_batch() -> torch.Tensor:
        head, edge_type, tail = edges[torch.randint(len(edges), (batch_size,), device=device)].T
        uniform = entities[torch.randint(len(entities), (uniform_count,), device=device)]
        candidates = torch.cat([tail, uniform])
        queries = towers.queries(weights, table[head], edge_type, drop)
        keys = towers.keys(weights, table[candidates], drop)
        logits = queries @ keys.T - log_rate[candidates]
        is_in_edge = (candidates == tail[:, None]) | (candidates == head[:, None])
        return softmax_losses(logits.diagonal()[:, None], logits.masked_fill(is_in_edge, -torch.inf)).mean()

    optimizer = torch.optim.AdamW(module.parameters(), weight_decay=_DECAY)
    checkpoint = checkpoint_of(data.checkpoint, module, optimizer)
    done = checkpoint.restore().get("steps", 0)
    with seeded(data.seed, "text"), threads(1), torch.enable_grad(), progress("text", steps, done) as bar:
        for step in range(done, steps):
            reseed(data.seed, "text", step)
            loss = loss_of_random_batch()
            if not loss.isfinite():
                raise InputError("The text model diverged. Lower text.lr.")
            share = (step + 1) / (steps + 1)
            optimizer.param_groups[0]["lr"] = settings.lr * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            checkpoint.save_if_due(steps=step + 1)
            bar.update()
    return to_arrays(module.state_dict())
