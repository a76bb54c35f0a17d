"""Training one model, and measuring it on validation facts."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pykeen.training import NonFiniteLossError, TrainingCallback
from tqdm import tqdm

from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.loop import ROUNDS, SharedNegativesLoop
from kgpath.embeddings.models import build_model
from kgpath.embeddings.scoring import entity_vectors, shared, tail_scorer
from kgpath.embeddings.settings import EmbeddingSettings, ModelName
from kgpath.embeddings.warm_start import WARM_STARTS
from kgpath.evaluation.ranks import Ranks
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.numerics.arrays import Ints, at_most
from kgpath.numerics.torch_tools import checkpoint_of, choose_device, old_objects_frozen, seeded, to_arrays, to_tensors
from kgpath.support.errors import InputError
from kgpath.support.messages import progress

_VALIDATION_QUERIES = 2000
"""How many facts the printed MRR is measured on. A round number."""

_SCORES_AT_ONCE = 10_000_000
"""Bounds the memory of that measurement."""


class _AdvanceBar(TrainingCallback):
    def __init__(self, bar: tqdm) -> None:
        super().__init__()
        self.bar = bar

    def post_batch(self, *_: Any, **__: Any) -> None:
        self.bar.update()


def train_embedding(
    name: ModelName,
    facts: Ints,
    relations: int,
    settings: EmbeddingSettings,
    device: str,
    checkpoint_path: Path,
    transe: Embedding | None = None,
) -> Embedding:
    """Train on `facts` `[N, 3]` and their inverses, going on from the checkpoint if there is one.

    A model among `WARM_STARTS` may be given the `transe` of the same facts to start from.
    ComplEx has `train_complex` instead.
    """
    started = time.monotonic()
    edges = torch.from_numpy(with_inverses(facts)).to(choose_device(device))
    with seeded("embeddings", settings.seed), torch.enable_grad(), old_objects_frozen():
        model = build_model(name, int(edges[:, 0].max()) + 1, relations, settings).to(edges.device)
        if transe is None:
            loop = SharedNegativesLoop(model, edges, settings.steps(len(edges)), settings)
        else:
            model.load_state_dict(to_tensors(WARM_STARTS[name].weights(transe)), strict=False)
            loop = SharedNegativesLoop(model, edges, *WARM_STARTS[name].schedule(settings, len(edges)))
        checkpoint = checkpoint_of(checkpoint_path, model, loop.optimizer)
        done = checkpoint.restore().get("rounds", 0)
        with progress(name, ROUNDS * loop.steps_per_round, done * loop.steps_per_round) as bar:
            for number in range(done, ROUNDS):
                try:
                    loop.train_round(number, callbacks=_AdvanceBar(bar), checkpoint_directory=checkpoint_path.parent)
                except NonFiniteLossError as error:
                    raise InputError(f"{name} diverged. Lower embeddings.lr and embeddings.entity_lr.") from error
                checkpoint.save_if_due(rounds=number + 1)
    return Embedding(name, settings, to_arrays(model.state_dict()), time.monotonic() - started)


def validation_mrr(embedding: Embedding, data: Dataset) -> float | None:
    """Filtered tail MRR on a seeded sample of the validation facts.

    A head with no training fact is stood in for by the mean of its relation's heads. Such a tail is a miss.
    """
    facts = at_most(data.valid, _VALIDATION_QUERIES, np.random.default_rng(0))
    if not len(facts):
        return None
    trained = len(embedding.entities)
    seen = np.concatenate([data.train, data.valid])
    known = KnowledgeGraph.from_facts(data.entities, data.relations, seen)
    model = embedding.model()
    tables = entity_vectors(model, None)
    batch_size = max(1, _SCORES_AT_ONCE // trained)
    total = 0.0
    for relation in np.intersect1d(facts[:, 1], data.train[:, 1]):
        typical = [table[data.pairs(relation, "train")[:, 0]].mean(0) for table in tables]
        pairs = facts[(facts[:, 1] == relation) & (facts[:, 2] < trained)][:, ::2]
        for start in range(0, len(pairs), batch_size):
            head, tail = pairs[start : start + batch_size].T
            heads = [table[head.clip(max=trained - 1)] for table in tables]
            for vectors, mean in zip(heads, typical, strict=True):
                vectors[head >= trained] = mean
            scores = tail_scorer(model, heads, torch.full((len(head),), 2 * relation))(tables, shared)
            for row, entity, answer in zip(scores.numpy(), head, tail[:, None], strict=True):
                answers = known.answers_of(entity, 2 * relation)
                total += Ranks.filtered(row, answer, answers[answers < trained]).reciprocal().item()
    return float(total / len(facts))
