from dataclasses import replace
from typing import ClassVar

import pytest
import torch
from helpers import edge_list, graph_of, graphs
from hypothesis import given

import kgpath
from kgpath.agents.rewards.handmade import Arrival
from kgpath.agents.walk.beam import beam_search
from kgpath.agents.walk.edge_table import EdgeTable
from kgpath.agents.walk.environment import ENVIRONMENTS
from kgpath.agents.walk.gathering import found_paths, homed
from kgpath.agents.walk.paths import NO_STEP
from kgpath.agents.walk.rollout import roll_out, sample_walks
from kgpath.agents.walk.sampling import draw, draw_from_rows, log_softmax
from kgpath.agents.walk.settings import TrainSettings, WalkSettings
from kgpath.agents.walk.teacher import Teacher
from kgpath.agents.walk.trainer import policy_loss, train_agent


class Fixed(kgpath.Agent):
    """Prefers edge types by a table. Its memory counts the types taken, and shifts later preferences."""

    chooses, sees_target = "edges", False
    seen: ClassVar[list] = []

    def __init__(self, preferences=(0.3, -1, 0.8, 0, 1.2, -0.4, 0.1)):
        super().__init__(None, None)
        self.preferences = torch.nn.Parameter(torch.tensor(preferences, dtype=torch.float))

    def forward(self, observation, options, memory):
        self.seen.append(observation)
        memory = observation.last.float() + (0 if memory is None else memory)
        return self.preferences[options.edge_type] * (1 + memory[options.owner] / 10), memory


class FixedRelations(Fixed):
    chooses, sees_target = "relations", True


def environment(graph, chooses, **settings):
    return ENVIRONMENTS[chooses](EdgeTable.of(graph), WalkSettings(**settings))


def steps_of(rollout):
    nodes, types = rollout.walks.nodes.tolist(), rollout.walks.edge_types.tolist()
    return [[(n[i], t[i], n[i + 1]) for i in range(len(t))] for n, t in zip(nodes, types, strict=True)]


def every_walk(agent, edges, node, steps, last=6, memory=0.0):
    """(end, log-probability) of each walk, one at a time."""
    if not steps:
        return [(node, 0.0)]
    options, memory = [(r, t) for h, r, t in edges if h == node] + [(6, node)], memory + last
    log_probs = (agent.preferences[[r for r, _ in options]] * (1 + memory / 10)).log_softmax(0).tolist()
    return [
        (end, log_prob + rest)
        for (r, t), log_prob in zip(options, log_probs, strict=True)
        for end, rest in every_walk(agent, edges, t, steps - 1, r, memory)
    ]


def test_sampling_follows_the_softmax_of_each_group():
    torch.manual_seed(0)
    logits, owner = torch.tensor([0.0, 1, 2, 500, -1000, -1000]), torch.tensor([0, 0, 0, 1, 3, 3])
    expected = torch.cat([logits[:3].softmax(0), torch.tensor([1, 0.5, 0.5])])
    torch.testing.assert_close(log_softmax(logits, owner, 4).exp(), expected)
    drawn = draw(logits, owner, 4, torch.tensor([0, 1, 3]).repeat(5000)).bincount() / 5000
    torch.testing.assert_close(drawn, expected, atol=0.02, rtol=0)


def test_sampling_from_rows_follows_the_softmax_and_skips_the_impossible():
    torch.manual_seed(0)
    logits = torch.tensor([[0.0, 1, 2], [-1e30, 5, -1e30]])
    drawn = draw_from_rows(logits, torch.tensor([0, 1]).repeat(5000)).view(-1, 2)
    torch.testing.assert_close(drawn[:, 0].bincount() / 5000, logits[0].softmax(0), atol=0.02, rtol=0)
    assert drawn[:, 1].unique().tolist() == [1]


def test_the_relative_baseline_climbs_the_log_of_each_querys_success_rate():
    torch.manual_seed(0)
    graph, agent = graph_of([(0, 0, 1), (0, 1, 2), (3, 0, 4), (3, 1, 5), (3, 1, 6)], relations=3), Fixed()
    walked = environment(graph, "edges", max_steps=1)
    rollout, choices = roll_out(agent, walked, torch.tensor([[0, 4, 1], [3, 4, 6]]), 20_000)
    settings = TrainSettings(baseline="relative", standardise=False)
    loss = policy_loss(rollout, choices, rollout.spread(rollout.success.float()), settings)
    scaled = agent.preferences * 1.6
    exact = -(scaled[[0, 2, 6]].log_softmax(0)[0] + scaled[[0, 2, 2, 6]].log_softmax(0)[2]) / 2
    estimate, expected = (torch.autograd.grad(value, agent.preferences)[0] for value in (loss, exact))
    torch.testing.assert_close(estimate, expected, atol=0.02, rtol=0)


@given(graphs())
def test_a_training_query_never_walks_its_own_edge_nor_ends_on_another_answer(graph):
    edges = edge_list(graph)
    rollout, _ = roll_out(Fixed(), environment(graph, "edges"), torch.tensor(edges), 8)
    for index, steps, success in zip(rollout.query_index, steps_of(rollout), rollout.success, strict=True):
        h, r, t = edges[index]
        assert all(step in edges if step[1] != NO_STEP else step[0] == step[2] for step in steps)
        assert not {(h, r, t), (t, r ^ 1, h)} & set(steps)
        assert success == (steps[-1][2] == t)
        assert success or steps[-1][1] == NO_STEP or (h, r, steps[-1][2]) not in edges


@given(graphs())
def test_shared_situations_give_each_walk_its_own_probability(graph):
    graph, agent = graph.without(2), Fixed()
    rollout, choices = roll_out(agent, environment(graph, "edges"), torch.tensor([[0, 4, 8]]), 30)
    possible = every_walk(agent, edge_list(graph), 0, 3)
    for end, log_prob in zip(rollout.walks.nodes[:, -1].tolist(), choices.log_prob.sum(1).tolist(), strict=True):
        assert min(abs(log_prob - p) for e, p in possible if e == end) < 1e-4


@given(graphs())
def test_a_wide_beam_scores_every_walk(graph):
    graph, agent, best, total = graph.without(0), Fixed(), torch.zeros(2, 9), torch.zeros(2, 9)
    for head in (0, 1):
        for end, log_prob in every_walk(agent, edge_list(graph), head, 3):
            best[head, end] = max(best[head, end], torch.tensor(log_prob).exp())
            total[head, end] += torch.tensor(log_prob).exp()
    for score, expected in (("best", best), ("total", total)):
        walked = environment(graph, "edges", beam_width=10**4, beam_score=score)
        found = beam_search(agent, walked, torch.tensor([[0, 0, -1], [1, 0, -1]]))
        torch.testing.assert_close(found.probability, expected[found.query, found.entity])
        assert len(found.query) == expected.count_nonzero()


def test_a_narrow_beam_keeps_only_the_best_prefix():
    graph = graph_of([(0, 0, 1), (0, 2, 2), (1, 0, 3), (2, 0, 4)])
    found = beam_search(Fixed(), environment(graph, "edges", beam_width=1, max_steps=2), torch.tensor([[0, 0, -1]]))
    assert found.entity.tolist() == [0, 2, 4]


def test_an_agent_that_does_not_see_the_target_is_never_shown_it():
    Fixed.seen.clear()
    roll_out(Fixed(), environment(graph_of([(0, 0, 1), (1, 2, 2)]), "edges"), torch.tensor([[0, 2, 2]]), 4)
    assert [observation.target for observation in Fixed.seen] == [None] * 3


@pytest.mark.parametrize("force", [True, False])
def test_an_invalid_relation_is_noted_and_forcing_moves_on(force):
    torch.manual_seed(0)
    graph, agent = graph_of([(0, 0, 1), (1, 0, 2), (3, 2, 4)]), FixedRelations([-200, -400, 0, -400, -400, -400])
    rollout, choices = roll_out(
        agent, environment(graph, "relations", force=force, max_steps=4), torch.tensor([[0, 4, 2]]), 1
    )
    assert rollout.walks.nodes.tolist() == ([[0, 1, 2]] if force else [[0] * 5])
    assert rollout.success.item() == force
    assert (choices.refused == 2).all()
    assert choices.log_prob.isfinite().all()

    # With no reward, the penalty alone must lower the invalid relation.
    agent.preferences.data[0] = -1
    rollout, choices = roll_out(agent, environment(graph, "relations", force=force), torch.tensor([[0, 4, 2]]), 20)
    policy_loss(rollout, choices, torch.zeros(rollout.active.shape), TrainSettings()).backward()
    assert agent.preferences.grad[2] > 0 > agent.preferences.grad[0]


def test_an_entity_without_edges_stands_still():
    walked = environment(graph_of([(0, 2, 1)], entities=3), "relations")
    rollout, _ = roll_out(FixedRelations(), walked, torch.tensor([[2, 0, 1]]), 3)
    assert rollout.walks.nodes.unique().tolist() == [2]


def test_action_dropout_lets_unlikely_options_through():
    torch.manual_seed(0)
    walked, agent = (
        environment(graph_of([(0, 0, 1), (0, 1, 2)], relations=3), "edges", max_steps=1),
        Fixed([9, 0, 0, 0, 0, 0, -9]),
    )
    queries = torch.tensor([[0, 4, 2]] * 400)
    shares = [roll_out(agent, walked, queries, 1, action_dropout=rate)[0].success.float().mean() for rate in (0, 0.5)]
    assert shares == pytest.approx([0, 0.25], abs=0.07)


@pytest.mark.parametrize("detour", [False, True])
def test_teacher_paths_are_simple_and_arrive(detour):
    torch.manual_seed(0)
    graph = graph_of([(i, i % 3, (i + 1) % 7) for i in range(7)], entities=8)
    queries = torch.tensor([[0, 0, 2], [1, 0, 7], [3, 0, 6]])
    teacher = Teacher(
        environment(graph, "relations", max_steps=6), queries, TrainSettings(teacher_detour=detour, teacher_paths=20)
    )
    assert teacher.owner.unique().tolist() == [0, 2]
    assert teacher.paths.nodes[:, -1].tolist() == queries[teacher.owner, 2].tolist()
    assert set(teacher.paths.lengths.tolist()) == ({2, 3, 4, 5} if detour else {2, 3})
    assert teacher.loss(FixedRelations(), torch.tensor([0, 1]), all_paths=False) > 0


def test_difficulty_scales_the_three_regularisers():
    scaled = TrainSettings(l2=0.005, dropout=0.1, action_dropout=0.5).scaled(2.0)
    assert (scaled.l2, scaled.dropout, scaled.action_dropout) == (0.01, 0.2, 0.9)


@given(graphs())
def test_a_homed_walk_ends_at_the_first_relation_that_could_reach_the_target(graph):
    torch.manual_seed(0)
    edges, queries = set(edge_list(graph)), torch.tensor([[head, 0, 8] for head in range(8)])
    world = environment(graph, "relations", max_steps=4, force=False)
    rollout, _ = roll_out(FixedRelations(), world, queries, 5)
    expected = []
    for walk in steps_of(rollout):
        for count, (start, edge_type, _) in enumerate(walk):
            if (start, edge_type, 8) in edges:
                expected.append([*walk[:count], (start, edge_type, 8), *[(8, NO_STEP, 8)] * (len(walk) - count - 1)])
                break
    assert steps_of(replace(rollout, walks=homed(rollout, world.table))) == expected


def test_only_homing_finds_one_tail_among_many():
    world = environment(graph_of([(0, 0, tail) for tail in range(1, 101)]), "relations", max_steps=1)
    torch.manual_seed(0)
    rollout, _ = roll_out(FixedRelations([0, 0]), world, torch.tensor([[0, 0, 7]]), 50)
    plain, homing = (found_paths([rollout], world, homing=on)[(0,)] for on in (False, True))
    assert plain < 5 < 50 == homing


def test_a_forced_step_has_the_probability_and_entropy_with_which_it_is_drawn():
    torch.manual_seed(0)
    world = environment(graph_of([(0, 0, 1), (0, 1, 2), (3, 2, 4)]), "relations", max_steps=1)
    rollout, choices = roll_out(FixedRelations([0, 0, 1, 0, 3, 0]), world, torch.tensor([[0, 4, 2]]), 4000)
    taken = rollout.walks.edge_types
    shares = taken.flatten().bincount() / 4000
    torch.testing.assert_close(choices.log_prob.exp(), shares[taken], atol=0.03, rtol=0)
    assert choices.entropy.mean().item() == pytest.approx(torch.special.entr(shares).sum().item(), abs=0.03)


def test_training_with_forced_steps_keeps_a_path_that_serves_few_pairs():
    """Relation 0 leads 9 heads to their targets and relation 1 only the tenth. The other 19 are never valid."""
    facts = [(head, relation, 10 + relation) for head in range(10) for relation in (0, 1)]
    world = environment(graph_of(facts, relations=21), "relations", max_steps=1, training_paths=True)
    queries = torch.tensor([[head, 40, 10 + (head == 9)] for head in range(10)])
    agent = FixedRelations([0] * 42)
    settings = TrainSettings(updates=150, lr=0.05, entropy=1.0, invalid_penalty=0.01)
    training = train_agent(agent, [Arrival(None, None)], world, queries, settings, seed=0)
    torch.manual_seed(0)
    found = found_paths(sample_walks(agent, world, queries, 500), world, homing=False)
    assert found[(0,)] > 0.7 * 4500
    assert found[(2,)] > 0.03 * 500
    assert training.paths.total() == training.history[-1]["successes"]
