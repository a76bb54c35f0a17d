import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import QUICK, TINY, graph_of, staff
from pykeen.training import TrainingLoop
from pykeen.utils import project_entity

import kgpath
from kgpath.embeddings.cache import cache_path, cached_embedding
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.loop import EdgeBatch, SharedNegativesLoop
from kgpath.embeddings.models import build_model
from kgpath.embeddings.scoring import entity_vectors, paired, shared, tail_scorer
from kgpath.embeddings.settings import MODEL_NAMES, EmbeddingSettings
from kgpath.embeddings.training import train_embedding, validation_mrr
from kgpath.graph.queries import Queries
from kgpath.members.embedding import ComplEx, TransE
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.numerics.torch_tools import to_arrays

SMALL = EmbeddingSettings(dim=12, min_steps=20, epochs=1, negatives=8, seed=0)


def random_model(name):
    """With weights large enough that some vectors are clamped and some are not."""
    torch.manual_seed(0)
    model = build_model(name, 30, 3, SMALL).eval().requires_grad_(False)
    for weight in model.parameters():
        weight.normal_(std=0.3)
    return model


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_fast_scores_equal_the_models_own(name):
    model = random_model(name)
    heads, types, tails = torch.randint(30, (20,)), torch.randint(6, (20,)), torch.randint(30, (20,))
    expected = model.score_t(torch.stack([heads, types], dim=1))
    scores = tail_scorer(model, entity_vectors(model, heads), types)
    torch.testing.assert_close(scores(entity_vectors(model, None), shared), expected, atol=1e-4, rtol=1e-4)
    of_tails = expected.gather(1, tails[:, None])
    torch.testing.assert_close(scores(entity_vectors(model, tails), paired), of_tails, atol=1e-4, rtol=1e-4)


def test_transh_projects_onto_a_hyperplane():
    """Moving a tail along the normal changes no score, which holds only if the normal has length 1."""
    model = random_model("transh")
    model.post_parameter_update()
    (head, tail), relation = torch.randn(2, 12), [table()[0] for table in model.relation_representations]
    torch.testing.assert_close(*(model.interaction(head, relation, moved) for moved in (tail, tail + 3 * relation[0])))


@pytest.mark.parametrize(("name", "scale"), [("transe", 3), ("conve", 1)])
def test_a_batchs_loss_and_gradients_equal_those_of_the_models_own_scores(name, scale):
    model = random_model(name).requires_grad_()
    heads, types, tails = torch.randint(30, (20,)), torch.randint(6, (20,)), torch.randint(30, (20,))
    tails[-1] = 29
    edges = torch.stack([heads, types, tails], dim=1)
    negatives = torch.cat([tails[:3], torch.randint(30, (5,))])
    loop = SharedNegativesLoop(model, edges, 1, SMALL)
    fused = loop._process_batch(EdgeBatch(edges, negatives))

    logits = scale * model.score_t(edges[:, :2]) - loop.sampling_bias
    false = logits[:, negatives].masked_fill(negatives == tails[:, None], -torch.inf)
    plain = -torch.cat([logits.gather(1, tails[:, None]), false], dim=1).log_softmax(1)[:, 0].mean()
    torch.testing.assert_close(fused, plain)
    ours, theirs = (torch.autograd.grad(loss, list(model.parameters())) for loss in (fused, plain))
    torch.testing.assert_close([g.to_dense() for g in ours], [g.to_dense() for g in theirs], atol=1e-4, rtol=1e-3)


def test_numpy_complex_scores_equal_pykeens():
    model, predictor = random_model("complex"), ComplEx(None)
    embedding = Embedding("complex", SMALL, to_arrays(model.state_dict()), 0)
    predictor.load_arrays({"entities": embedding.entities, "edge_types": embedding.edge_types})
    expected = model.score_t(torch.tensor([[4, 3]]))
    np.testing.assert_allclose(predictor.score_tails(np.array([4]), np.array([3])), expected, atol=1e-4)


def test_small_graphs_get_more_epochs_and_large_ones_fewer_but_at_least_one():
    epochs = [EmbeddingSettings().steps(1024 * batches) / batches for batches in (10, 100, 4000, 50_000)]
    assert epochs == [30, 16, 4, 1]


def test_numpy_transe_scores_and_projection_equal_pykeens():
    transe, transd = random_model("transe"), random_model("transd")
    expected = transe.score_t(torch.tensor([[4, 3]])).numpy()
    predictor = TransE(None)
    predictor.load_arrays(to_arrays(transe.state_dict()))
    scores = predictor.score_queries(graph_of([(0, 1, 30)]), Queries.of([4, 30], 3))
    np.testing.assert_allclose(scores, [[*expected[0] - expected.mean(), 0], np.zeros(31)], atol=1e-4)

    projected = project_entity(*entity_vectors(transd, None), transd.relation_representations[1](torch.tensor([2])))
    table = Embedding("transd", SMALL, to_arrays(transd.state_dict()), 0).entity_table(32, relation=1)
    np.testing.assert_allclose(table, np.pad(projected, ((0, 2), (0, 0))), atol=1e-5)


def test_transd_starts_from_transe_and_so_needs_few_steps(tmp_path):
    data, settings = kgpath.load("umls"), EmbeddingSettings(dim=16, epochs=10, min_steps=10, seed=0)
    warm, few = cached_embedding("transd", data, settings, "cpu"), settings.model_copy(update={"epochs": 1})
    cold = train_embedding("transd", data.train, len(data.relations), few, "cpu", tmp_path / "none")
    assert cache_path("transe", data, settings).exists()
    assert validation_mrr(warm, data) > validation_mrr(cold, data) + 0.1


def test_every_model_learns():
    assert issubclass(SharedNegativesLoop, TrainingLoop)
    table = kgpath.pretrain("umls", MODEL_NAMES, settings=QUICK | {"embeddings.min_steps": 80, "embeddings.epochs": 1})
    # A guess among UMLS's 135 entities has an MRR of about 0.04.
    assert (table["valid_tail_mrr"] > 0.3).tolist() == [True] * len(MODEL_NAMES)


def test_the_cache_is_keyed_by_facts_and_settings(caplog):
    data = kgpath.load(staff())
    first = cached_embedding("transe", data, SMALL, "cpu")
    caplog.clear()
    again = cached_embedding("transe", kgpath.load(staff()[::-1]), SMALL, "cpu")
    assert (again.seconds, "Pretraining" in caplog.text) == (first.seconds, False)
    others = [(data, SMALL), (kgpath.load(staff(41)), SMALL), (data, SMALL.model_copy(update={"seed": 1}))]
    assert len({cache_path("transe", *other) for other in others}) == 3


def test_a_damaged_entry_is_trained_again(tmp_path, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    data = kgpath.load(staff())
    before, path = cached_embedding("transd", data, SMALL, "cpu"), cache_path("transd", data, SMALL)
    path.write_bytes(path.read_bytes()[:-9])
    np.testing.assert_array_equal(cached_embedding("transd", data, SMALL, "cpu").entities, before.entities)


@pytest.mark.parametrize("name", ["transd", "conve"])
def test_interrupted_pretraining_resumes_and_ends_the_same(name, tmp_path, monkeypatch):
    data = kgpath.load(staff())
    expected = cached_embedding(name, data, SMALL, "cpu")
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    cached_embedding("transe", data, SMALL, "cpu")  # which both start from
    rounds, train_round = [], SharedNegativesLoop.train_round

    def interrupted_once(self, number, **options):
        rounds.append(number)
        if rounds == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        train_round(self, number, **options)

    monkeypatch.setattr(SharedNegativesLoop, "train_round", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        cached_embedding(name, data, SMALL, "cpu")
    np.testing.assert_equal(cached_embedding(name, data, SMALL, "cpu").weights, expected.weights)
    assert rounds == [0, 1, 2, 3, *range(3, 10)]
    assert not list(tmp_path.rglob("*.checkpoint"))


def test_two_processes_share_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KGPATH_CACHE", str(tmp_path))
    settings = [f"--set={key}={value}" for key, value in TINY.items()]
    command = [sys.executable, "-m", "kgpath", "pretrain", "--data=nations", "--model=transe", "--json", *settings]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    (first, first_log), (second, second_log) = (process.communicate() for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert first == second
    assert (first_log + second_log).count("Pretraining") == 1
