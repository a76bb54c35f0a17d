"""The flow network in a run: its rows, its attention and its walks."""

import json

import numpy as np
import pytest
from helpers import REASONER_ROWS, TINY, staff
from members_alone import assert_parts_are_the_members

import kgpath
from kgpath.api.run import stored_run
from kgpath.cli import main
from kgpath.members.embedding import ComplEx

LEARNING = TINY | {"flow.max_queries": 3000}


@pytest.fixture(scope="module")
def run():
    return kgpath.train(staff(), settings=LEARNING)


def test_without_a_relation_all_are_learned_with_no_agent_and_no_unused_embedding(run):
    assert run.relations == ["likes", "memberOf", "teamOf", "worksFor"]
    assert list(run.metrics["overall"]) == [*REASONER_ROWS, "popularity", "chance"]
    assert {file.parent.name for file in run.path.glob("*/*")} == {"data", "predictors", "relations"}


def test_the_command_needs_no_relation_either(run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    staff().to_csv("staff.csv", index=False)
    for command in (
        ["train", "--data=staff.csv", *(f"--set={key}={value}" for key, value in LEARNING.items())],
        ["attention", "runs/staff", "person 1", "--relation=worksFor", "--of=flow"],
    ):
        capsys.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main([*command, "--json"])
    assert json.loads(capsys.readouterr().out) == run.attention("person 1", relation="worksFor").to_dict("records")


def test_the_network_beats_itself_untrained(sample_run):
    rows = sample_run.metrics["overall"]
    assert rows["flow"]["mrr"] > 5 * rows["flow_untrained"]["mrr"]
    assert rows["flow"]["mrr"] > 2 * rows["popularity"]["mrr"]


def test_attention_goes_to_the_edges_that_lead_to_answers(run):
    """Her employer is taken out: a training query never sees its answer's edge, so that edge's share is arbitrary."""
    unemployed = run.on(remove=[("person 1", "worksFor", "firm 1")])
    table = unemployed.attention("person 1", relation="worksFor").set_index("neighbor")
    assert table["weight"].sum() == pytest.approx(1)
    assert table.loc["team 1", "relations"] == ["memberOf"]
    assert table.loc["team 1", "weight"] > 0.9
    assert table.loc["firm 3", "weight"] < 0.05  # which she only likes


def test_uniform_attention_shares_the_mass_evenly_among_spans_and_stopping():
    uniform = kgpath.train(staff(), "worksFor", agent="none", settings=TINY | {"flow.attention": "uniform"})
    assert uniform.flow("person 1").query("step == 1")["mass"].tolist() == pytest.approx([1 / 4] * 3)


def test_the_flow_follows_facts_in_either_direction(run):
    facts, edges = set(staff().itertuples(index=False, name=None)), run.flow(tail="firm 1", relation="worksFor")
    assert set(edges.query("step == 1")["source"]) == {"firm 1"}
    for _, source, relation, target, _ in edges.itertuples(index=False):
        assert ((target, relation[:-3], source) if relation.endswith("^-1") else (source, relation, target)) in facts


def test_an_explanation_shares_the_flows_part_among_its_walks(run):
    why = run.explain("person 1", "firm 1", relation="worksFor")
    assert (why.walks[0].rule, why.walks[0].entities) == ("memberOf -> teamOf", ["person 1", "team 1", "firm 1"])
    assert sum(walk.weight for walk in why.walks) == pytest.approx(why.parts["flow"], abs=1e-4)
    assert_parts_are_the_members(run, why)


def test_counted_paths_are_cited_even_where_the_network_needs_none(run):
    stored = stored_run(run)
    blends = [
        stored.reasoner(relation)[0].blend(2 * relation + side) for relation in stored.relations for side in (0, 1)
    ]
    assert min(blend.mixing[0] for blend in blends) > 0


def test_the_default_attention_is_the_agents_if_there_is_one(sample_run):
    default, agent, flow = (sample_run.attention("Ada Brook", of=whose) for whose in (None, "agent", "flow"))
    assert default.equals(agent)
    assert not default.equals(flow)


def test_what_a_run_cannot_show_is_refused(run):
    plain = kgpath.train(staff(), "worksFor", agent="none", without="flow", settings=TINY)
    for ask, message in [
        (lambda: plain.attention("person 1", of="flow"), "no flow network"),
        (lambda: run.attention("person 1", relation="likes", of="agent"), "no agent"),
        (lambda: run.attention("person 1", relation="likes", of="gat"), 'Choose "agent" or "flow"'),
        (lambda: run.flow(relation="likes"), "either a head or a tail"),
    ]:
        with pytest.raises(kgpath.InputError, match=message):
            ask()


def test_a_member_that_earns_no_weight_is_not_asked(sample, monkeypatch):
    asked = []

    def noise(self, heads, edge_types):
        asked.append(len(heads))
        return np.random.default_rng(heads).normal(size=(len(heads), self.num_entities)).astype("f4")

    monkeypatch.setattr(ComplEx, "score_tails", noise)
    noisy = kgpath.train(sample, "worksFor", agent="none", without="flow", settings=TINY | {"reasoner.max_length": 2})
    stack, _ = stored_run(noisy).reasoner(sample.relations.find("worksFor"))
    asked.clear()
    assert noisy.predict("Ada Brook", top=1).loc[0, "parts"]["embedding"] == 0
    assert "embedding" in stack.members
    assert not asked
