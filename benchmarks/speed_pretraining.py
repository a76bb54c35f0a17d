"""Time to the same validation MRR, for PyKEEN's stock loop and for kgpath's."""

import tempfile
import time
from pathlib import Path

import torch
from pykeen.models import TransE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

import kgpath
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.embeddings.training import train_embedding, validation_mrr
from kgpath.graph.knowledge_graph import with_inverses
from kgpath.numerics.torch_tools import to_arrays

STOCK_SECONDS = 60  # how long PyKEEN's loop may train


def stock(data: kgpath.Dataset) -> tuple[float, float]:
    """The best MRR in a minute's training, and the seconds to it.

    PyKEEN's defaults (margin loss, normalised entities), with kgpath's size, norm and batch, 4 negatives a fact,
    and Adam at 0.01.
    """
    edges = torch.from_numpy(with_inverses(data.train))
    factory = CoreTriplesFactory(edges, int(edges[:, 0].max()) + 1, 2 * len(data.relations))
    model = TransE(triples_factory=factory, embedding_dim=100, scoring_fct_norm=2, random_seed=0)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer="adam",
        optimizer_kwargs={"lr": 0.01},
        negative_sampler_kwargs={"num_negs_per_pos": 4},
        automatic_memory_optimization=False,
    )
    taken = 0.0
    reached = []
    while taken < STOCK_SECONDS:
        started = time.perf_counter()
        loop.train(factory, len(reached) + 1, 1024, continue_training=bool(reached), use_tqdm=False)
        taken += time.perf_counter() - started
        embedding = Embedding("transe", EmbeddingSettings(), to_arrays(model.state_dict()), taken)
        reached.append((validation_mrr(embedding, data), -taken))
    mrr, before = max(reached)
    return mrr, -before


def pretraining(data: kgpath.Dataset) -> dict:
    """kgpath's loop starts afresh with more and more epochs, until one run passes the stock loop."""
    target, stock_seconds = stock(data)
    with tempfile.TemporaryDirectory() as folder:
        for epochs in (0.25, 0.5, 1, 1.5, 2, 3, 4, 8, 16):
            settings = EmbeddingSettings(epochs=epochs, min_steps=1, seed=0)
            ours = train_embedding("transe", data.train, len(data.relations), settings, "cpu", Path(folder, "state"))
            mrr = validation_mrr(ours, data)
            if mrr >= target:
                break
            Path(folder, "state").unlink(missing_ok=True)
    return {
        "stock": {"valid_tail_mrr": round(target, 3), "seconds": round(stock_seconds, 1)},
        "kgpath": {"valid_tail_mrr": round(mrr, 3), "seconds": round(ours.seconds, 1), "epochs": epochs},
        "times_sooner": round(stock_seconds / ours.seconds, 1),
    }
