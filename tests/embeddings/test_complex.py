import numpy as np
import pytest
import torch
from helpers import staff

import kgpath
from kgpath.embeddings.complex import training
from kgpath.embeddings.complex.batches import QueryStream, batch_of
from kgpath.embeddings.complex.gradients import gradients
from kgpath.embeddings.complex.training import train_complex
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.numerics.checkpoint import Checkpoint

SMALL = EmbeddingSettings(dim=8, min_steps=20, epochs=1, batch_size=32, seed=0)


def random_edges():
    """Entity 0 has more answers than one query holds."""
    edges = np.random.default_rng(0).integers(0, [90, 4, 90], (300, 3))
    edges[:40, :2] = 0
    return np.unique(edges, axis=0)


def edges_of(batch):
    heads = batch.entities[batch.head[batch.query]]
    return np.column_stack([heads, batch.edge_types[batch.edge_type[batch.query]], batch.entities[batch.answer]])


@pytest.mark.parametrize("batch_size", [2, 50, 1000])
def test_each_epoch_has_every_edge_once(batch_size):
    edges = random_edges()
    stream = QueryStream(edges, batch_size, seed=0)
    for epoch in range(2):
        steps = range(epoch * stream.steps_per_epoch, (epoch + 1) * stream.steps_per_epoch)
        drawn = np.concatenate([edges_of(batch_of([stream], step)) for step in steps])
        assert sorted(drawn.tolist()) == edges.tolist()


def test_absence_is_how_often_a_batch_lacks_an_entity():
    stream = QueryStream(random_edges(), 30, seed=0)
    named = np.concatenate([batch_of([stream], step).entities for step in range(1000)])
    np.testing.assert_allclose(stream.absence(90), 1 - np.bincount(named, minlength=90) / 1000, atol=0.06)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
def test_the_gradients_equal_those_of_the_formula(dtype, tolerance):
    torch.manual_seed(0)
    batch = batch_of([QueryStream(random_edges(), 100, seed=0)], 0)
    tables = [(0.5 * torch.randn(len(ids), 12)).requires_grad_() for ids in (batch.entities, batch.edge_types)]
    offsets = torch.rand(len(batch.entities))

    entities, edge_types = (torch.complex(table[:, ::2], table[:, 1::2]) for table in tables)
    heads = entities[batch.head[batch.query]]
    types = edge_types[batch.edge_type[batch.query]]
    scores = torch.einsum("md,md,kd->mk", heads, types, entities.conj()).real
    loss = torch.nn.functional.cross_entropy(scores + offsets, torch.from_numpy(batch.answer), reduction="sum")
    loss += 0.1 * sum((vectors.abs() ** 3).sum() for vectors in (heads, types, entities[batch.answer]))

    ours = gradients(*(table.detach() for table in tables), batch, offsets, 0.1, dtype)
    torch.testing.assert_close(ours, torch.autograd.grad(loss, tables), atol=tolerance, rtol=tolerance)


def test_only_a_dense_graph_gets_longer_vectors():
    graphs = [kgpath.load(source) for source in (staff(), "nations")]
    trained = [train_complex(data.train, len(data.relations), SMALL, "cpu") for data in graphs]
    assert [embedding.model().entity_representations[0].shape for embedding in trained] == [(8,), (16,)]


def test_interrupted_training_resumes_and_ends_the_same(tmp_path, monkeypatch):
    data = kgpath.load(staff())
    arguments = data.train, len(data.relations), SMALL, "cpu", tmp_path / "state"
    expected = train_complex(*arguments[:-1])
    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    steps = []

    def interrupted_once(streams, step):
        steps.append(step)
        if len(steps) == 8:
            raise KeyboardInterrupt
        return batch_of(streams, step)

    monkeypatch.setattr(training, "batch_of", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train_complex(*arguments)
    np.testing.assert_equal(train_complex(*arguments).weights, expected.weights)
    assert steps == [*range(8), *range(7, 20)]
