"""The attention and the walks that are shown are those of the trained policy."""

import shutil

import numpy as np
import pytest
import torch
from torch_geometric.nn import GATConv

import kgpath
from kgpath import InputError, viz
from kgpath.api.run import inspector
from kgpath.storage.folder import RunFolder


def test_the_weights_are_those_that_the_policy_uses_while_it_is_scored(run, names):
    """Listens to every `GATConv` during `evaluate`, which shares no code with `attention` above the agent."""
    used = []

    def listen(module, given, returned):
        if isinstance(module, GATConv):
            used.append((module.att_src.detach().clone(), given[1], given[3], returned[1]))

    with torch.nn.modules.module.register_module_forward_hook(listen):
        run.evaluate(relation=names.works)
    layer = inspector(run, names.works).layer
    trained = [call[1:] for call in used if torch.equal(call[0], layer.conv.att_src)]
    assert 0 < len(trained) < len(used), "the untrained control must have other weights"

    # A question also sees the test facts.
    is_same = run.data.graph.degree == run.data.shared_evidence("test").degree
    compared = [(call, at) for call in trained for at in is_same[call[0].numpy()].nonzero()[0]]
    assert len({id(call) for call, _ in compared}) >= 2, "several steps of the walks are compared"
    for (nodes, owner, weight), position in compared:
        entity = run.data.entities[int(nodes[position])]
        shown = run.attention(entity, relation=names.works)["weight"]
        assert shown.tolist() == pytest.approx(sorted(weight[owner == position].tolist())[::-1], abs=1e-6)
        assert shown.sum() == pytest.approx(1, abs=1e-5)


def test_each_neighbour_has_the_weight_of_the_papers_equations(run, names):
    layer, ids = inspector(run, names.works).layer, run.data.entities.ids
    table = run.attention(names.city, relation=names.works)
    with torch.no_grad():
        centre = layer.conv.lin(layer.vectors[ids[names.city]])
        around = layer.conv.lin(layer.vectors[[ids[name] for name in table["neighbor"]]])
        scores = around @ layer.conv.att_src.flatten() + centre @ layer.conv.att_dst.flatten()
    expected = torch.nn.functional.leaky_relu(scores, 0.2).softmax(0)
    assert table["weight"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert table["weight"].is_monotonic_decreasing


def test_every_neighbour_is_listed_once_with_its_relations(run, names):
    data, expected = run.data, {}
    for head, relation, tail in data.facts:
        head, relation, tail = data.entities[head], data.relations[relation], data.entities[tail]
        if relation != names.works and head == names.person:
            expected.setdefault(tail, set()).add(relation)
        if relation != names.works and tail == names.person:
            expected.setdefault(head, set()).add(f"{relation}^-1")
    table = run.attention(names.person, relation=names.works)
    assert list(table.columns) == ["neighbor", "relations", "weight"]
    assert len(table) == len(expected)
    assert {row.neighbor: set(row.relations) for row in table.itertuples()} == expected
    assert expected[names.city] >= {names.lives, "bornIn"}


def test_an_entity_known_only_through_the_learned_relation_has_no_neighbours(run, names):
    assert run.attention("loner", relation=names.works).empty


def test_a_reopened_run_gives_the_same_weights(run, names):
    again = kgpath.open_run(run.path).attention(names.firm, relation=names.works)
    assert again.equals(run.attention(names.firm, relation=names.works))


def test_the_control_weighs_all_neighbours_alike(divine_run, names):
    weights = divine_run.attention(names.city)["weight"]
    assert np.allclose(weights, 1 / len(weights))


def test_relations_and_runs_stand_side_by_side(run, divine_run, names):
    within = viz.compare_attention(run, names.city)
    assert set(within.columns) == {names.works, names.lives}
    assert within.sum().tolist() == pytest.approx([1, 1], abs=1e-5)
    # Those who only live in the city are no neighbours for the agent that learns where people live.
    assert within[names.lives].isna().any()
    assert within.max(axis=1).is_monotonic_decreasing

    across = viz.compare_attention({"learned": run, "uniform": divine_run.path}, names.city, relation=names.works)
    own = run.attention(names.city, relation=names.works).set_index("neighbor")["weight"]
    assert list(across.columns) == ["learned", "uniform"]
    assert across["learned"].to_dict() == own.to_dict()
    assert viz.compare_attention([run, run], names.city).shape[1] == 4


@pytest.mark.parametrize("fixture", ["minerva_run", "agentless_run"])
def test_a_run_without_attention_says_which_agent_has_it(request, fixture, names):
    with pytest.raises(InputError, match="agent='attnpath'"):
        request.getfixturevalue(fixture).attention(names.person, of="agent")


def test_bad_questions_are_refused(run, divine_run, graph_file, names):
    with pytest.raises(InputError, match="holds 2 relations"):
        run.attention(names.person)
    with pytest.raises(InputError, match=r"Unknown entity.*'Dev Dunmore'"):
        divine_run.attention("Dev Dunmor")
    with pytest.raises(InputError, match="has not learned 'knows'"):
        viz.compare_attention(run, names.person, relation="knows")
    with pytest.raises(InputError, match=r"not run\.on"):
        divine_run.on(graph_file).attention(names.person)
    with pytest.raises(InputError, match="no run to show"):
        viz.compare_attention([], names.person)
    with pytest.raises(InputError, match="Expected a run"):
        viz.compare_attention(run.data, names.person)


def test_a_custom_agent_is_built_only_when_trusted(divine_run, names, tmp_path):
    folder = shutil.copytree(divine_run.path, tmp_path / "run")
    files, manifest = RunFolder.open(folder)
    manifest.settings["agent"] = "kgpath.agents.attnpath:AttnPath"
    files.write_manifest(manifest)
    with pytest.raises(InputError, match="trust=True"):
        kgpath.open_run(folder).attention(names.person)
    with pytest.raises(InputError, match="trust=True"):
        viz.plot_walk(folder, names.person, names.firm)
    assert "with `trust=True`" in viz.write_report(folder).read_text()
    assert kgpath.open_run(folder, trust=True).attention(names.person).equals(divine_run.attention(names.person))


def test_a_traced_walk_follows_edges_and_shows_the_same_attention(run, names):
    walks = [inspector(run, names.works).walk(names.person, names.firm, seed) for seed in range(8)]
    assert walks[0] == inspector(run, names.works).walk(names.person, names.firm, 0)
    assert any(walk != walks[0] for walk in walks)
    assert any(step.forced for walk in walks for step in walk.steps)
    for walk in walks:
        assert [step.entity for step in walk.steps] == [names.person, *(step.reached for step in walk.steps[:-1])]
        assert walk.success == (walk.steps[-1].reached == names.firm)
        for step in walk.steps:
            table = run.attention(step.entity, relation=names.works)
            assert [neighbour.weight for neighbour in step.attention] == pytest.approx(table["weight"].tolist())
            assert sum(action.probability for action in step.actions) == pytest.approx(1, abs=1e-5)
            assert sum(action.among_valid for action in step.actions if action.valid) == pytest.approx(1)
            (taken,) = (action for action in step.actions if action.taken)
            assert taken.name in table.set_index("neighbor")["relations"][step.reached]
            assert {action.name for action in step.actions if action.valid} == set(table["relations"].sum())
            assert not any(action.valid for action in step.actions if action.refused)


def test_an_agent_that_chooses_edges_can_be_traced(minerva_run, names):
    walk = inspector(minerva_run, None).walk(names.person, names.firm)
    assert len(walk.steps) == minerva_run.settings["walk"]["max_steps"]
    for step in walk.steps:
        (taken,) = (action for action in step.actions if action.taken)
        assert taken.name == "stay" or taken.name.endswith(f" → {step.reached}")
        assert not step.attention
        assert not step.forced
