"""What every predictor promises: each of kgpath's `MEMBERS`, the control, the docs' own, PyKEEN's, and a stack."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from frozen_runs import facts
from helpers import TINY, edge_list, write_examples

import kgpath
from kgpath.config.members import members_of
from kgpath.config.plugins import stored_name
from kgpath.config.resolution import resolve
from kgpath.embeddings.text import encoded
from kgpath.evaluation.protocol import HeldOut, chance, metrics, score
from kgpath.graph.candidates import CandidatePool
from kgpath.graph.queries import Queries, Query
from kgpath.io.transfer import aligned
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.interface import PerRelation
from kgpath.members.popularity import Popularity
from kgpath.members.registry import MEMBERS
from kgpath.stacking.stack import Stack
from kgpath.support.stored import read_arrays, write_arrays

PYKEEN = {
    "DistMult": {"embedding_dim": 16},
    "ConvE": {"embedding_dim": 16, "output_channels": 4, "loss": "crossentropy", "epochs": 15},
    "RGCN": {"embedding_dim": 8, "num_layers": 1, "epochs": 15},
}
PREDICTORS = [*map(stored_name, MEMBERS), "shipped flow", "popularity", "peers", *map(str.lower, PYKEEN), "stack"]
SETTINGS = TINY | {
    "agent": "none",
    "embeddings.min_steps": 150,
    "flow.max_queries": 3000,
    "text.width": 8,
    "text.min_steps": 40,
    "predictor": ["my_predictor:Peers", *(f"pykeen.models:{name}" for name in PYKEEN)],
    **{f"predictors.{name.lower()}.{key}": value for name, given in PYKEEN.items() for key, value in given.items()},
}
VARIANTS = [{}, {"flow.networks": 2, "reasoner.embedding": "transe"}]
"""Between them, these settings choose every one of the `MEMBERS`."""

TABLE = pd.DataFrame(facts(), columns=["head", "relation", "tail"])


def described(table):
    """The facts, with a text, a number and a type for each person and firm. All three bear on who works where."""
    jobs = TABLE.query("relation == 'worksFor'")
    firm_of = dict(zip(jobs["head"], jobs["tail"], strict=True)) | {firm: firm for firm in jobs["tail"]}
    ids = list(firm_of)
    numbers = [int(firm[-1]) for firm in firm_of.values()]
    trades = np.array(["volcano lava", "violin sonata", "wheat harvest", "glacier frost", "comet orbit", "coral reef"])
    data = kgpath.load(
        table,
        names=pd.DataFrame({"id": ids, "type": ["firm" if name in firm_of.values() else "person" for name in ids]}),
        text=pd.DataFrame({"id": ids, "text": trades[numbers]}),
        numbers=pd.DataFrame({"id": ids, "floor": numbers}),
    )
    return replace(data, entities=replace(data.entities, attributes=encoded(data.entities.to_encode, "ngrams")))


@pytest.fixture(scope="module")
def data():
    return described(TABLE)


@pytest.fixture(scope="module")
def task(data):
    return data.task(data.relations.find("worksFor"))


@pytest.fixture(scope="module")
def trained(data, task, tmp_path_factory):
    """By name, a fitted predictor and an unfitted twin."""
    folder = tmp_path_factory.mktemp("examples")
    write_examples(folder)
    twins = {"popularity": (Popularity(None), Popularity(None))}
    twins["shipped flow"] = AttentionFlow(FlowSettings(epochs=0)), AttentionFlow(FlowSettings(epochs=0))
    with chdir(folder):
        for variant in VARIANTS:
            config = resolve(SETTINGS | variant)
            for member in members_of(config, data.entities.attributes.kinds):
                name = member.name if member.name in config.predictors else member.predictor
                twins[name] = member.build(), member.build()
    training = kgpath.TrainingData.of(data, config.embedding_settings)
    for predictor, _ in twins.values():
        predictor.fit(training)
    members = {"linear": twins["linear"][0], "flow": twins["flow"][0], "embedding": twins["complex"][0]}
    twins["stack"] = Stack(config.reasoner, members), Stack(config.reasoner, members)
    twins["stack"][0].fit(training)
    return {
        name: (fitted.adapted(task, [], seed=0) if isinstance(fitted, PerRelation) else fitted, twin)
        for name, (fitted, twin) in twins.items()
    }


@pytest.fixture(params=PREDICTORS)
def name(request):
    return request.param


@pytest.fixture
def predictor(trained, name):
    return trained[name][0]


@pytest.fixture(scope="module")
def queries(task):
    """Both directions, with and without a hidden edge."""
    (head, tail), forwards = task.train.facts[:4].T, task.edge_type
    return Queries.of([*head, *tail, *head], np.repeat([forwards, forwards + 1, forwards], 4), [*[-1] * 8, *tail])


def test_it_ranks_unseen_facts_above_chance(predictor, data, task):
    held_out = HeldOut.of(data, task.relation, "test")
    scores = score(held_out, lambda *asked: {"own": predictor.score_queries(*asked)} | chance(*asked))
    assert metrics(held_out, scores["own"])["tail_mrr"] > 2 * metrics(held_out, scores["chance"])["tail_mrr"]


def test_a_batch_scores_as_its_queries_do_alone(predictor, task, queries):
    together = predictor.score_queries(task.graph, queries)
    assert together.shape == (len(queries), task.graph.num_entities)
    assert np.isfinite(together).all()
    alone = [predictor.score_queries(task.graph, queries[row : row + 1])[0] for row in range(len(queries))]
    np.testing.assert_allclose(together, alone, atol=1e-4)


def test_triples_score_as_queries_do_with_a_known_edge_hidden(predictor, task):
    (head, tail), edge_type = task.train.facts[0], task.edge_type
    plain, hidden = predictor.score_queries(task.graph, Queries.of(head, edge_type, [-1, tail]))
    scores = predictor.score_triples(task.graph, np.array([[head, edge_type, tail], [head, edge_type, head]]))
    np.testing.assert_allclose(scores, [hidden[tail], plain[head]], atol=1e-4)


def test_it_gives_the_parts_that_it_names(predictor, task, queries):
    assert len(predictor.score_parts(task.graph, queries)) == (len(predictor.parts) or 1)


@pytest.mark.parametrize("pool_of", [CandidatePool.whole, CandidatePool.sampled])
def test_its_proposals_score_any_entities_as_a_full_pass_does(predictor, task, queries, pool_of):
    """The sample of so small a graph has every entity, so the averages are the same."""
    asked = np.array([*range(task.graph.num_entities - 1, -1, -2), 3, 3])
    proposals = list(predictor.propose_each(pool_of(task.graph), queries))
    for proposal, parts in zip(proposals, predictor.score_parts(task.graph, queries).swapaxes(0, 1), strict=True):
        np.testing.assert_allclose(proposal.parts_of(asked), parts[:, asked], atol=1e-4)


def test_it_proposes_the_entities_that_it_has_something_to_cite_for(predictor, task, queries):
    is_cited = np.isin(predictor.parts or [""], predictor.cited_parts)
    for query, parts in zip(queries, predictor.score_parts(task.graph, queries).swapaxes(0, 1), strict=True):
        assert set(np.flatnonzero(parts[is_cited].any(0))) <= set(predictor.propose(task.graph, query).entities)


def test_entities_outside_the_pool_score_as_those_within_it_do(predictor, task, queries):
    """But for the average that they are measured from, which is the pool's."""
    graph = task.graph
    pool = CandidatePool(graph, graph.connected[::5], is_sample=True)
    full = predictor.score_parts(graph, queries).swapaxes(0, 1)
    for proposal, parts in zip(predictor.propose_each(pool, queries), full, strict=True):
        shift = proposal.parts_of(graph.connected) - parts[:, graph.connected]
        np.testing.assert_allclose(np.ptp(shift, axis=1), 0, atol=1e-4)


def test_a_hidden_edge_does_not_vouch_for_itself(predictor, name, data, task):
    """A fact that it never trained on scores alike whether the graph lacks it, or has it and hides it."""
    graph = data.evidence(task.relation, "test")
    head, tail = task.valid.facts[0]
    triple = np.array([[head, task.edge_type, tail]])
    assert graph.has(triple)
    # The linear reasoner also takes the hidden fact out of its rules' counts, as if it had been trained on.
    tolerance = 0.3 if name in ("linear", "stack") else 1e-4
    expected = predictor.score_triples(graph.lacking(triple), triple)
    assert predictor.score_triples(graph, triple) == pytest.approx(expected, abs=tolerance)


def test_it_scores_alike_once_stored_and_loaded(trained, name, task, queries, tmp_path):
    fitted, twin = trained[name]
    write_arrays(tmp_path / "file", fitted.to_arrays())
    twin.load_arrays(read_arrays(tmp_path / "file")[0])
    np.testing.assert_array_equal(twin.score_queries(task.graph, queries), fitted.score_queries(task.graph, queries))


def test_threads_may_share_it(predictor, task, queries):
    def scores(row):
        return predictor.score_queries(task.graph, queries[row : row + 2])

    rows = list(range(len(queries) - 1)) * 8
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(scores, rows)), list(map(scores, rows)))


def test_it_follows_the_entities_into_a_graph_that_numbers_them_otherwise(predictor, data, task):
    newcomer = pd.DataFrame([("a newcomer", "wears", "hat0")], columns=TABLE.columns)
    graphs = data.graph, aligned(described(pd.concat([TABLE, newcomer])), data).graph
    firms = [[graph.entities.ids[f"firm{i}"] for i in range(6)] for graph in graphs]
    assert firms[0] != firms[1]
    before, after = (
        predictor.score_queries(graph, Queries.of(graph.entities.ids["p7"], task.edge_type))[0, ids]
        for graph, ids in zip(graphs, firms, strict=True)
    )
    np.testing.assert_allclose(before - before[0], after - after[0], atol=0.05)
    new = Queries.of(graphs[1].entities.ids["a newcomer"], task.edge_type)
    assert np.isfinite(predictor.score_queries(graphs[1], new)).all()


def test_what_it_cites_is_in_the_graph_and_is_not_the_hidden_edge(predictor, task):
    head, tail = task.train.facts[0].tolist()
    (citations,) = predictor.reasons(task.graph, Query(head, task.edge_type, tail), [tail], None)
    assert bool(citations) == bool(predictor.cited_parts or predictor.reads_attributes)
    edges = set(edge_list(task.graph)) - {(head, task.edge_type, tail), (tail, task.edge_type + 1, head)}
    for cited in citations:
        assert {(a, step, b) for step, (a, b) in zip(cited.edge_types, pairwise(cited.entities), strict=True)} <= edges
        assert cited.rule or (cited.entities[0], cited.entities[-1]) == (head, tail)


@pytest.mark.parametrize("name", [stored_name(member) for member in MEMBERS])
def test_the_citations_of_a_part_add_up_to_it(predictor, task):
    head, tail = task.valid.facts[0].tolist()
    (citations,) = predictor.reasons(task.graph, Query(head, task.edge_type), [tail], None)
    parts = predictor.score_parts(task.graph, Queries.of(head, task.edge_type))[:, 0, tail]
    for part in {*predictor.cited_parts, *(citation.part for citation in citations)}:
        cited = sum(citation.weight for citation in citations if citation.part == part)
        assert cited == pytest.approx(parts[predictor.parts.index(part)], abs=1e-4)


def test_a_stacks_parts_and_rows_are_its_members_alone(trained, task, queries):
    stack, _ = trained["stack"]
    alone = {name: member.score_parts(task.graph, queries) for name, member in stack.members.items()}
    np.testing.assert_allclose(stack.score_parts(task.graph, queries), np.concatenate([*alone.values()]), atol=1e-5)
    for row, rankings in enumerate(stack.score_members(task.graph, queries)):
        for name, parts in alone.items():
            np.testing.assert_allclose(rankings[name].scores, parts[:, row].sum(0), atol=1e-4)


def test_an_ensemble_is_the_mean_of_networks_that_differ(trained, task):
    (ensemble, _), (first, _) = trained["flows"], trained["flow"]
    queries = Queries.of(task.valid.facts[:1, 0], task.edge_type)
    alone, other = (network.score_parts(task.graph, queries) for network in (first, *ensemble.others))
    assert not np.allclose(alone, other, atol=0.1)
    np.testing.assert_allclose(together := ensemble.score_parts(task.graph, queries), (alone + other) / 2, atol=1e-5)
    (cited,) = ensemble.reasons(task.graph, *queries, [answer := task.valid.facts[0, 1]], None)
    assert sum(one.weight for one in cited) == pytest.approx(together[0, 0, answer], abs=1e-4)
    assert len({one[:2] for one in cited}) == len(cited)
