"""Training the towers to pick each edge's tail from among a batch's tails and random entities."""

import math
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, dropout

from kgpath.graph.knowledge_graph import with_inverses
from kgpath.members.text import towers
from kgpath.members.text.settings import TextSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats
from kgpath.numerics.torch_tools import checkpoint_of, choose_device, reseed, seeded, threads, to_arrays, to_tensors
from kgpath.support.errors import InputError
from kgpath.support.messages import progress
from kgpath.support.stored import Arrays

_DROPOUT, _DECAY, _WARM_UP = 0.1, 0.05, 0.1


def train_towers(start: Arrays, vectors: Floats, data: TrainingData, settings: TextSettings) -> Arrays:
    """`vectors` `[entities, size]` are zero where there is no text, and such entities' facts teach nothing."""
    device, has_text = choose_device(data.device), np.asarray(vectors.any(1))
    edges = torch.from_numpy(with_inverses(data.facts[has_text[data.facts[:, ::2]].all(1)])).to(device)
    if not len(edges):
        return start
    table, entities = torch.from_numpy(vectors).to(device), edges[:, 0].unique()
    size, others = min(settings.batch_size, len(edges)), min(settings.batch_size, len(entities))
    # How often an entity is among a batch's candidates. The loss allows for it, as a sampled softmax must.
    log_rate = (edges[:, 2].bincount() * size / len(edges) + others / len(entities)).log()
    steps = min(max(math.ceil(settings.epochs * len(edges) / size), settings.min_steps), settings.max_steps)

    weights = nn.ParameterDict({name: one.clone() for name, one in to_tensors(start).items()}).to(device)
    optimizer = torch.optim.AdamW(weights.parameters(), weight_decay=_DECAY)
    checkpoint = checkpoint_of(data.checkpoint, weights, optimizer)
    done, drop, own = checkpoint.restore().get("steps", 0), partial(dropout, p=_DROPOUT), dict(weights)
    with seeded(data.seed, "text"), threads(1), torch.enable_grad(), progress("text", steps, done) as bar:
        for step in range(done, steps):
            reseed(data.seed, "text", step)
            head, edge_type, tail = edges[torch.randint(len(edges), (size,), device=device)].T
            candidates = torch.cat([tail, entities[torch.randint(len(entities), (others,), device=device)]])
            logits = towers.queries(own, table[head], edge_type, drop) @ towers.keys(own, table[candidates], drop).T
            no_rival = ((candidates == tail[:, None]) | (candidates == head[:, None])).fill_diagonal_(False)
            logits = (logits - log_rate[candidates]).masked_fill(no_rival, -torch.inf)
            loss = cross_entropy(logits, torch.arange(size, device=device))
            if not loss.isfinite():
                raise InputError("The text model diverged. Lower text.lr.")
            share = (step + 1) / (steps + 1)
            optimizer.param_groups[0]["lr"] = settings.lr * min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            checkpoint.save_if_due(steps=step + 1)
            bar.update()
    return to_arrays(weights.state_dict())
