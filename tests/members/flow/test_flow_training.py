import numpy as np
import pytest
import torch
from helpers import edge_list, write_splits

import kgpath
from kgpath.members.flow.data_parallel import has_helpers
from kgpath.members.flow.ensemble import FlowEnsemble
from kgpath.members.flow.model import shipped_model
from kgpath.members.flow.optimizer import ClippedAdamW
from kgpath.members.flow.rounds import Rounds
from kgpath.members.flow.schedule import RateSchedule
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.tables import LearnedTables
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.trainer import NetworkTrainer
from kgpath.members.flow.training import _emphasis, train_network
from kgpath.members.flow.weights import initial_weights
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.numerics.torch_tools import threads
from kgpath.parallel.threads import limited_to
from kgpath.support.stored import write_arrays

SHORT = FlowSettings(pretrained=False, depths=3, epochs=0.01, min_queries=800)


def training_data(source, **options):
    return kgpath.TrainingData.of(kgpath.load(source), None, **options)


def chains(steps, count=120):
    """`far` joins the ends of a chain of that many steps, and nothing shorter tells which end is whose."""
    rows = [(f"{i}.{step}", f"r{step}", f"{i}.{step + 1}") for i in range(count) for step in range(steps)]
    return rows, [(f"{i}.0", "far", f"{i}.{steps}") for i in range(count)]


def split(tmp_path, train, valid):
    return training_data(write_splits(tmp_path / "graph", train=train, valid=valid[1:], test=valid[:1]))


def test_the_weights_do_not_depend_on_the_number_of_threads(sample):
    def trained(count):
        with limited_to(count), threads(count):
            return train_network(training_data(sample), SHORT).weights

    for table, expected in zip(trained(1), trained(3), strict=True):
        np.testing.assert_array_equal(table, expected)


def test_interrupted_training_resumes_and_ends_the_same(sample, tmp_path, monkeypatch):
    whole, data = train_network(training_data(sample), SHORT), training_data(sample, checkpoint=tmp_path / "flow")
    rates, step = [], NetworkTrainer.step

    def failing_once(trainer, graph, batch, rate):
        if trainer.budget == Budget.of(SHORT):  # the last steps of the training itself, which a trial has not
            rates.append(rate)
            if len(rates) == 2:
                raise KeyboardInterrupt
        step(trainer, graph, batch, rate)

    monkeypatch.setattr(NetworkTrainer, "step", failing_once)
    monkeypatch.setattr(Checkpoint, "INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_network(data, SHORT)
    for table, expected in zip(train_network(data, SHORT).weights, whole.weights, strict=True):
        np.testing.assert_array_equal(table, expected)
    assert rates[0] > rates[1] == rates[2]


@pytest.mark.parametrize(("steps", "depth"), [(2, 2), (5, 5)])
def test_validation_facts_choose_the_depth(tmp_path, steps, depth):
    links, far = chains(steps)
    settings = FlowSettings(pretrained=False, depths=(2, 5), min_queries=6000)
    assert train_network(split(tmp_path, links + far[20:], far[:20]), settings).depth == depth


def test_the_rate_falls_early_once_the_validation_loss_stops_falling():
    schedule = RateSchedule(80_000)
    for schedule.seen, loss in zip(range(10_000, 60_000, 10_000), [3, 2, 2.1, 2.2, 2.1], strict=True):
        assert schedule.check_is_due
        assert schedule.rate == 1
        schedule.record(loss)
    assert not schedule.check_is_due
    schedule.seen = 100_000
    assert schedule.rate == 0


def test_the_optimizer_steps_as_torchs_class_does_after_clipping():
    ours, theirs = (LearnedTables(*initial_weights(6, 2, 8, seed=0)) for _ in range(2))
    decays = {"common": 0.0, "shared_rows": 0.02, "type_rows": 0.3}
    optimizer = ClippedAdamW(ours, decays)
    groups = [{"params": [theirs.get_parameter(name)], "weight_decay": decay} for name, decay in decays.items()]
    reference = torch.optim.AdamW(groups, lr=0.05, betas=(0.9, 0.99))
    for scale in (1, 0.001, 0.1, 1):
        optimizer.descend(scale * sum(stack.exp().sum() for stack in ours()), 0.05)
        reference.zero_grad()
        (scale * sum(stack.exp().sum() for stack in theirs())).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 2.0)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_checkpoint_of_something_else_starts_the_training_again(sample, tmp_path, caplog):
    write_arrays(tmp_path / "flow", {"state": np.zeros(3)})
    train_network(training_data(sample, checkpoint=tmp_path / "flow"), SHORT)
    assert "starts again" in caplog.text


def test_a_process_group_of_the_callers_gets_no_work(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        assert not has_helpers()
    finally:
        torch.distributed.destroy_process_group()


def test_a_round_asks_only_for_facts_that_it_hides_with_their_inverses(sample):
    data = training_data(sample)
    graph, batches = Rounds(data, SHORT).round(0, 64)
    facts = set(edge_list(data.graph))
    for batch in batches:
        for entity, edge_type, answers, _ in zip(*batch, strict=True):
            for answer in answers[answers >= 0]:
                assert (entity, edge_type, answer) in facts
                shown, owner = graph.spans.answers(np.array([entity, answer]), np.array([edge_type, edge_type ^ 1]))
                assert not (shown == np.array([answer, entity])[owner]).any()
    visible = [Rounds(data, SHORT).round(number, 64).graph.num_edges for number in range(10)]
    assert np.mean(visible) == pytest.approx((1 - SHORT.hidden_share) * len(facts), rel=0.01)


@pytest.mark.parametrize("pairs_apart", [True, False])
def test_a_pairs_facts_are_hidden_together_if_the_validation_facts_lie_so(tmp_path, pairs_apart):
    both = [(f"a{i}", relation, f"b{i % 7}") for i in range(100) for relation in ("visits", "likes")]
    valid = [(f"a{i}", "likes", f"b{(i + 1) % 7}") for i in range(10)] if pairs_apart else both[:40:4]
    data = split(tmp_path, [fact for fact in both if fact not in valid], valid)
    graph, batches = Rounds(data, SHORT).round(0, 64)
    batch = batches[0]
    neighbours = [graph.edges_of(entity)[:, 2] for entity in batch.entity]
    linked = np.mean([answer in around for answer, around in zip(batch.answers[:, 0], neighbours, strict=True)])
    assert linked == 0 if pairs_apart else linked > 0.5


def test_relations_are_asked_as_the_validation_facts_ask_them(tmp_path):
    links, far = chains(5)
    data = split(tmp_path, links + far[20:], far[:20])
    rounds = Rounds(data, SHORT)
    asked = np.concatenate([batch.edge_type for number in range(10) for batch in rounds.round(number, 64).batches])
    assert np.mean(asked >> 1 == data.graph.relations.find("far")) == pytest.approx(0.79, abs=0.08)


def test_too_high_a_rate_is_named(sample):
    with pytest.raises(kgpath.InputError, match="Lower flow.lr"):
        train_network(training_data(sample), SHORT.model_copy(update={"lr": 1e30}))


def test_validation_facts_about_unknown_entities_decide_nothing(tmp_path):
    data = split(tmp_path, chains(2)[0], [(f"new {i}", "r0", "0.1") for i in range(9)])
    settings = FlowSettings(depths=(1, 2, 3), min_queries=100, epochs=0.1)
    assert train_network(data, settings) is shipped_model()
    assert train_network(data, settings.model_copy(update={"pretrained": False})).depth == 2


def test_the_shipped_network_is_kept_where_a_brief_training_cannot_beat_it(sample):
    model = train_network(training_data(sample), SHORT.model_copy(update={"pretrained": True}))
    assert model.encoder is shipped_model().encoder


def test_training_from_nothing_wins_where_the_shipped_network_is_too_shallow(tmp_path):
    links, far = chains(shipped_model().depth + 1)
    settings = FlowSettings(depths=shipped_model().depth + 1, min_queries=6000)
    assert train_network(split(tmp_path, links + far[20:], far[:20]), settings).encoder is None


def test_a_relation_that_is_answered_well_is_asked_for_less(sample):
    rounds = Rounds(training_data(sample), SHORT)
    relations = rounds.validation.answered_types >> 1
    commonest = np.bincount(relations).argmax()
    emphasis = _emphasis(rounds, np.where(relations == commonest, 0.0, 3.0))
    assert emphasis[commonest] < 0.5
    assert (np.delete(emphasis, commonest) == 1).all()


def test_the_last_network_of_an_ensemble_takes_the_other_start(tmp_path):
    links, far = chains(4)
    forks = [(f"{i}.2", "fork", f"{i}.3b") for i in range(120)] + [(f"{i}.3b", "r3", f"{i}.4b") for i in range(120)]
    ensemble = FlowEnsemble(FlowSettings(depths=4, min_queries=4000, networks=3))
    ensemble.fit(split(tmp_path, links + forks + far[20:], far[:20]))
    first, second, last = (network.model.encoder is None for network in [ensemble, *ensemble.others])
    assert first == second != last


def test_training_adds_to_the_shipped_network_what_its_counts_cannot_tell(tmp_path):
    """Four steps lead to two ends, and only the name of the third tells which is meant."""
    links, far = chains(4)
    forks = [(f"{i}.2", "fork", f"{i}.3b") for i in range(120)] + [(f"{i}.3b", "r3", f"{i}.4b") for i in range(120)]
    decoys = [(f"{i}.4b", "far", f"{i}.9") for i in range(120)]
    data = split(tmp_path, links + forks + decoys + far[20:], far[:20])
    trainer = NetworkTrainer(data, Rounds(data, SHORT), shipped_model())
    before = trainer.validation_losses().mean()
    trainer.fit(3000, "tuning", may_stop=False)
    assert trainer.validation_losses().mean() < before / 2
    assert trainer.model().encoder is shipped_model().encoder
