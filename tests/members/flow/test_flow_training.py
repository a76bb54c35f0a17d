import numpy as np
import pytest
import torch
from helpers import edge_list, write_splits

import kgpath
from kgpath.members.flow.network import TensorGradients
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.training import NetworkTrainer, Schedule, train_network
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.parallel.threads import limited_to

SHORT = FlowSettings(depths=3, epochs=0.01, min_queries=800)


def training_data(source, **options):
    return kgpath.TrainingData.of(kgpath.load(source), None, **options)


def chains(steps, count=120):
    """`far` joins the ends of a chain of that many steps, and nothing shorter tells which end is whose."""
    rows = [(f"{i}.{step}", f"r{step}", f"{i}.{step + 1}") for i in range(count) for step in range(steps)]
    return rows, [(f"{i}.0", "far", f"{i}.{steps}") for i in range(count)]


def split(tmp_path, train, valid):
    return training_data(write_splits(tmp_path / "graph", train=train, valid=valid[1:], test=valid[:1]))


def test_the_weights_do_not_depend_on_the_number_of_threads(sample):
    def trained(threads):
        with limited_to(threads):
            return train_network(training_data(sample), SHORT)

    for one, other in zip(trained(1), trained(3), strict=True):
        np.testing.assert_array_equal(one, other)


def test_interrupted_training_resumes_and_ends_the_same(sample, tmp_path, monkeypatch):
    whole, data = train_network(training_data(sample), SHORT), training_data(sample, checkpoint=tmp_path / "flow")
    steps, step = [], NetworkTrainer.step

    def failing_once(*arguments):
        steps.append(1)
        if len(steps) == 9:
            raise KeyboardInterrupt
        step(*arguments)

    monkeypatch.setattr(NetworkTrainer, "step", failing_once)
    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_network(data, SHORT)
    for one, other in zip(train_network(data, SHORT), whole, strict=True):
        np.testing.assert_array_equal(one, other)
    assert len(steps) < 9 + 8


@pytest.mark.parametrize(("steps", "depth"), [(2, 2), (5, 5)])
def test_validation_facts_choose_the_depth(tmp_path, steps, depth):
    links, far = chains(steps)
    settings = FlowSettings(depths=(2, 5), min_queries=6000)
    assert len(train_network(split(tmp_path, links + far[20:], far[:20]), settings).transform) == depth


def test_the_rate_falls_early_once_the_validation_loss_stops_falling():
    schedule = Schedule(80_000, [])
    for schedule.seen, loss in zip(range(10_000, 60_000, 10_000), [3, 2, 2.1, 2.2, 2.1], strict=True):
        assert schedule.check_is_due
        assert schedule.rate == 1
        schedule.record(loss)
    assert not schedule.check_is_due
    schedule.seen = 100_000
    assert schedule.rate == 0


def test_the_tensor_version_trains_too(tmp_path):
    links, far = chains(2)
    data = split(tmp_path, links + far[20:], far[:20])
    trainer = NetworkTrainer(data, Rounds(data, SHORT), 2)
    trainer.gradients, before = TensorGradients(trainer.objective, trainer.budget, "cpu"), trainer.validation_loss()
    trainer.fit(2000, "flow")
    assert trainer.validation_loss() < before / 4


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_trains_weights_that_the_kernels_can_use(sample):
    losses = []
    for device in ("cpu", "cuda"):
        data = training_data(sample, device=device)
        (trainer := NetworkTrainer(data, Rounds(data, SHORT), 3)).fit(5000, "flow")
        losses.append(trainer.validation_loss())
    assert losses[1] == pytest.approx(losses[0], rel=0.15)


def test_a_round_asks_only_for_facts_that_it_hides_with_their_inverses(sample):
    data = training_data(sample)
    graph, batches = Rounds(data, SHORT)[0]
    facts = set(edge_list(data.graph))
    for batch in batches:
        for entity, edge_type, answers, _ in zip(*batch, strict=True):
            for answer in answers[answers >= 0]:
                assert (entity, edge_type, answer) in facts
                shown, owner = graph.spans.answers(np.array([entity, answer]), np.array([edge_type, edge_type ^ 1]))
                assert not (shown == np.array([answer, entity])[owner]).any()
    assert len(graph.tail) == pytest.approx(0.9 * len(facts), rel=0.02)


@pytest.mark.parametrize("pairs_apart", [True, False])
def test_a_pairs_facts_are_hidden_together_if_the_validation_facts_lie_so(tmp_path, pairs_apart):
    both = [(f"a{i}", relation, f"b{i % 7}") for i in range(100) for relation in ("visits", "likes")]
    valid = [(f"a{i}", "likes", f"b{(i + 1) % 7}") for i in range(10)] if pairs_apart else both[:40:4]
    data = split(tmp_path, [fact for fact in both if fact not in valid], valid)
    graph, batches = Rounds(data, SHORT)[0]
    batch = batches[0]
    neighbours = [graph.edges_of(one)[:, 2] for one in batch.entity]
    linked = np.mean([answer in around for answer, around in zip(batch.answers[:, 0], neighbours, strict=True)])
    assert linked == 0 if pairs_apart else linked > 0.5


def test_relations_are_asked_as_the_validation_facts_ask_them(tmp_path):
    links, far = chains(5)
    data = split(tmp_path, links + far[20:], far[:20])
    asked = np.concatenate([one.edge_type for number in range(10) for one in Rounds(data, SHORT)[number].batches])
    assert np.mean(asked >> 1 == data.graph.relations.find("far")) == pytest.approx(0.79, abs=0.08)


def test_too_high_a_rate_is_named(sample):
    with pytest.raises(kgpath.InputError, match="Lower flow.lr"):
        train_network(training_data(sample), SHORT.model_copy(update={"lr": 1e30}))


def test_validation_facts_about_unknown_entities_decide_nothing(tmp_path):
    data = split(tmp_path, chains(2)[0], [(f"new {i}", "r0", "0.1") for i in range(9)])
    assert len(train_network(data, FlowSettings(depths=(1, 2, 3), min_queries=100, epochs=0.1)).transform) == 2
