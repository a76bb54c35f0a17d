import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, REASONER_ROWS, TINY, results, staff
from members_alone import assert_parts_are_the_members

import kgpath
from kgpath import InputError
from kgpath.answering.presentation.plain_text import reasons_by_kind
from kgpath.graph.names import Names
from kgpath.io.sample import PLANTED


def table_of(data):
    rows = [(data.entities[h], data.relations[r], data.entities[t]) for h, r, t in data.facts.tolist()]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


@pytest.fixture(scope="module")
def facts(sample):
    return set(table_of(sample).itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def missing(sample_run):
    return sample_run.predict(top=12)


def test_the_reasoner_finds_the_planted_answers(sample_run):
    rows = sample_run.metrics["overall"]
    assert rows["reasoner"]["tail_mrr"] > 0.8
    assert rows["reasoner"]["head_mrr"] > 0.5
    assert rows["reasoner"]["fact_map"] > 0.85


def test_the_likeliest_missing_facts_are_the_samples_gaps(missing, facts):
    employed = {head for head, relation, _ in facts if relation == "worksFor"}
    assert missing["score"].is_monotonic_decreasing
    assert not set(missing["head"]) & employed
    assert {paths[0]["rule"] for paths in missing["paths"]} <= {" -> ".join(path) for path in PLANTED}
    assert missing["probability"].min() > 0.8


@pytest.mark.parametrize("asked", ["tail", "head"])
def test_cited_edges_are_facts_and_make_up_the_members_parts(sample_run, facts, asked):
    query = {"head": "Ada Brook"} if asked == "tail" else {"tail": "Alder Labs"}
    predictions = sample_run.predict(**query, include_known=True, top=15)
    assert predictions["known"].any()
    for row in predictions.itertuples():
        why = sample_run.explain(row.head, row.tail)
        assert why.score == pytest.approx(row.score)
        assert_parts_are_the_members(sample_run, why)
        assert why.probability == pytest.approx(1 / (1 + np.exp(-why.score)))
        for part, reasons in (("paths", why.paths), ("rules", why.rules)):
            assert sum(reason.weight for reason in reasons) == pytest.approx(why.parts[part], abs=1e-3)
            assert all(set(reason.edges) <= facts - {(row.head, "worksFor", row.tail)} for reason in reasons)
        for path in why.paths:
            assert (path.entities[0], path.entities[-1]) == (row.head, row.tail)
            assert [{h, t} for h, _, t in path.edges] == [set(path.entities[i : i + 2]) for i in range(len(path.edges))]


def test_removing_the_cited_edges_lowers_the_score_more_than_removing_others(sample_run, missing, facts):
    rng, drops = random.Random(0), []
    for row in missing.head(6).itertuples():
        cited = {tuple(edge) for path in row.paths + row.walks for edge in path["edges"]}
        # The others touch the same two entities, which is harder than any edges at all.
        near = sorted(fact for fact in facts - cited if {row.head, row.tail} & {*fact[::2]})
        graphs = (facts - removed for removed in (cited, set(rng.sample(near, len(cited)))))
        tables = (pd.DataFrame(sorted(graph), columns=["head", "relation", "tail"]) for graph in graphs)
        after = [sample_run.explain(row.head, row.tail, graph=table) for table in tables]
        drops.append([(row.score - one.score, row.parts["baseline"] - one.parts["baseline"]) for one in after])
    # The baseline cites nothing. It falls when the head loses any edge that shows it to be an employee.
    whole, baseline = np.mean(drops, axis=0).T
    for (without_cited, without_others), times in ((whole - baseline, 3), (whole, 2)):
        assert without_cited > max(times * without_others, 1)


def test_known_facts_are_left_out_and_types_restrict(sample_run, facts):
    employer = next(t for h, r, t in facts if (h, r) == ("Ada Brook", "worksFor"))
    assert not {employer, "Ada Brook"} & set(sample_run.predict("ada brook", top=10**6)["tail"])
    assert set(sample_run.predict("Ada Brook", type="country")["tail"]) == {"Avaria", "Belmark", "Corvia"}


def test_a_route_that_two_members_cite_is_listed_once(sample_run, missing):
    why = sample_run.explain(missing["head"][0], missing["tail"][0])
    assert {tuple(path.edges) for path in why.paths} & {tuple(walk.edges) for walk in why.walks}
    routes = reasons_by_kind(why.to_dict())["path"]
    assert len(routes) == len({tuple(reason.edges) for reason in why.paths + why.walks})
    assert sum(route["weight"] for route in routes) == pytest.approx(sum(one.weight for one in why.paths + why.walks))


def test_a_relation_without_a_false_pair_counts_in_no_mean_of_pairs():
    table = staff()
    table = pd.concat([table, table.query("relation == 'likes'").assign(relation="isA", tail="person")])
    metrics = kgpath.train(table, ["isA", "likes"], agent="none", without=["flow", "embedding"], settings=TINY).metrics
    assert metrics["relations"]["isA"]["chance"]["link_map"] == 1
    assert metrics["overall"]["chance"]["link_map"] == metrics["relations"]["likes"]["chance"]["link_map"] < 1


def test_an_answer_without_a_path_says_so(sample_run):
    with_an_island = sample_run.on(add=[("Nobody", "livesIn", "Nowhere")])
    why = with_an_island.explain("Avaria", "Nowhere")
    assert (why.supported, why.parts["paths"]) == (False, 0)
    assert why.probability < 0.01


def test_score_agrees_with_predict_and_reports_bad_rows(sample_run, missing, caplog):
    pairs = [*zip(missing["head"], missing["tail"], strict=True)]
    scored = sample_run.score([pairs[0], ("Ada Brok", "Alder Labs"), ("Ada Brook", ""), *pairs[1:]])
    assert scored["score"].tolist() == pytest.approx(missing["score"].tolist(), abs=1e-4)
    assert [fault["line"] for fault in scored.attrs["skipped"]] == [2, 3]
    assert "The closest are 'Ada Brook'" in caplog.text


def test_a_table_of_queries(sample_run):
    queries = pd.DataFrame({"head": ["Ada Brook", "", "nobody at all"], "tail": ["?", "Alder Labs", ""]})
    answers = sample_run.predict(queries=queries, top=2)
    assert answers["line"].tolist() == [1, 1, 2, 2]
    assert answers["head"][2:].tolist() == sample_run.predict(tail="Alder Labs", top=2)["head"].tolist()
    with pytest.raises(InputError, match="No row could be answered"):
        sample_run.predict(queries=queries[2:])


def test_a_run_answers_for_new_entities_and_relations(sample, sample_run):
    news = [
        ("Newt Comer", "memberOf", "Night shift"),
        ("Night shift", "teamOf", "New Firm"),
        ("Newt Comer", "a novelty", "x"),
    ]
    graph = pd.concat([table_of(sample), pd.DataFrame(news, columns=["head", "relation", "tail"])])
    best = sample_run.predict("Newt Comer", graph=graph).iloc[0]
    assert (best["tail"], best["paths"][0]["edges"]) == ("New Firm", [list(fact) for fact in news[:2]])
    assert best["parts"]["embedding"] == 0


def test_a_run_is_scored_on_a_graph_of_other_entities(planted, sample_run):
    renamed = replace(planted, entities=Names("entity", [f"{key} II" for key in planted.entities.keys]))
    rows = sample_run.evaluate(graph=renamed)["overall"]
    assert list(rows) == ["agent", "untrained", *REASONER_ROWS, "popularity", "chance"]
    assert rows["reasoner"]["tail_mrr"] > 0.75


def test_facts_that_a_run_learned_from_are_not_test_facts_of_another_graph(sample_run, caplog):
    sample_run.evaluate(graph=kgpath.load("sample", split_seed=1))
    assert "left out, because the run learned from them" in caplog.text
    with pytest.raises(InputError, match="no held-out facts of the run's relations"):
        sample_run.evaluate(graph="nations")


def test_evaluate_repeats_the_results(sample_run):
    again = kgpath.open_run(sample_run.path).evaluate()
    assert {key: again[key] for key in ("overall", "relations")} == results(sample_run)


def test_probabilities_are_calibrated_on_test_facts(sample_run):
    bins = sample_run.metrics["reliability"]
    assert sample_run.metrics["overall"]["reasoner"]["ece"] < 0.02
    # One bin has too few facts to tell anything. `test_known_truth.py` checks the highest on larger graphs.
    likely = pd.DataFrame(bins).query("probability >= 0.5")
    assert likely["pairs"].sum() > 25
    stated, true = np.average(likely[["probability", "true"]], axis=0, weights=likely["pairs"])
    assert stated == pytest.approx(true, abs=0.1)


def test_each_source_can_be_left_out(sample):
    def parts(*without):
        settings = {"reasoner.queries": 100, "reasoner.max_length": 3, "scored_facts": 20}
        run = kgpath.train(sample, "livesIn", agent="none", without=[*without, "flow"], settings=settings)
        rows = pd.DataFrame(run.predict("Ada Brook")["parts"].tolist())
        return set(rows.columns[rows.any()]) - {"baseline"}

    assert parts("short_paths", "embedding") == {"rules", "popularity"}
    assert parts("named_rules", "popularity", "embedding") == {"paths"}


def test_the_agents_long_paths_join_the_reasoner(planted):
    settings = QUICK | {
        "reasoner.max_length": 2,
        "policy.hidden": [64],
        "train.updates": 20,
        "train.teacher_updates": 20,
        "scored_facts": 20,
    }
    run = kgpath.train(planted, "worksFor", agent="deeppath", without=["flow", "embedding"], settings=settings)
    cited = {path["rule"] for paths in run.predict(top=20)["paths"] for path in paths}
    assert " -> ".join(PLANTED[2]) in cited


def test_a_run_of_several_relations_asks_which():
    run = kgpath.train(staff(), ["likes", "memberOf", "worksFor"], agent="none", settings=TINY)
    with pytest.raises(InputError, match="Choose one with `relation=`"):
        run.predict("person 1")
    with pytest.raises(InputError, match="has not learned 'teamOf'"):
        run.predict("person 1", relation="teamOf")
    scored = run.score([("person 1", "worksFor", "firm 1"), ("person 1", "memberOf", "team 2")])
    assert scored[["relation", "known"]].to_numpy().tolist() == [["worksFor", True], ["memberOf", False]]


def test_arguments_that_would_be_ignored_are_refused(sample_run):
    with pytest.raises(InputError, match="top -1 paths"):
        sample_run.paths(top=-1)
    with pytest.raises(InputError, match="only for a query"):
        sample_run.predict(include_known=True)
