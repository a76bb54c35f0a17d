"""What every predictor promises. Add a new one to `PREDICTORS`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from frozen_runs import facts
from helpers import TINY, edge_list, write_examples

import kgpath
from kgpath.config.members import members_of
from kgpath.config.resolution import resolve
from kgpath.evaluation.protocol import HeldOut, chance, metrics, score
from kgpath.graph.queries import Queries, Query
from kgpath.io.transfer import aligned
from kgpath.members.embedding import EmbeddingPredictor, TransE
from kgpath.members.flow.ensemble import FlowEnsemble
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.interface import PerRelation
from kgpath.members.popularity import Popularity
from kgpath.stacking.stack import Stack
from kgpath.support.stored import read_arrays, write_arrays

PREDICTORS = [
    "linear",
    "flow",
    "embedding",
    "flows",
    "transe",
    "popularity",
    "peers",
    "distmult",
    "conve",
    "rgcn",
    "stack",
]
PYKEEN = {
    "DistMult": {"embedding_dim": 16},
    "ConvE": {"embedding_dim": 16, "output_channels": 4, "loss": "crossentropy"},
    "RGCN": {"embedding_dim": 8, "num_layers": 1},
}
SETTINGS = TINY | {
    "agent": "none",
    "embeddings.min_steps": 150,
    "flow.max_queries": 3000,
    "predictor": ["my_predictor:Peers", *(f"pykeen.models:{name}" for name in PYKEEN)],
    **{f"predictors.{name.lower()}.{key}": value for name, own in PYKEEN.items() for key, value in own.items()},
}
TABLE = pd.DataFrame(facts(), columns=["head", "relation", "tail"])


@pytest.fixture(scope="module")
def data():
    return kgpath.load(TABLE)


@pytest.fixture(scope="module")
def task(data):
    return data.task(data.relations.find("worksFor"))


@pytest.fixture(scope="module")
def trained(data, task, tmp_path_factory):
    """By name, a fitted predictor and an unfitted twin."""
    write_examples(folder := tmp_path_factory.mktemp("examples"))
    with chdir(folder):
        config = resolve(SETTINGS)
        twins = {member.name: (member.build(), member.build()) for member in members_of(config)}
    twins["flows"] = [FlowEnsemble(config.flow.model_copy(update={"networks": 2})) for _ in range(2)]
    twins["transe"] = TransE(None), TransE(None)
    twins["popularity"] = Popularity(None), Popularity(None)
    training = kgpath.TrainingData.of(data, config.embedding_settings)
    for predictor, _ in twins.values():
        predictor.fit(training)
    twins["stack"] = [Stack(config.reasoner, {name: twins[name][0] for name in PREDICTORS[:3]}) for _ in range(2)]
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


def test_its_parts_add_up(predictor, task, queries):
    parts = predictor.score_parts(task.graph, queries)
    assert len(parts) == (len(predictor.parts) or 1)
    if not isinstance(predictor, Stack):
        np.testing.assert_allclose(parts.sum(0), predictor.score_queries(task.graph, queries), atol=1e-4)


def test_its_proposal_scores_any_entity_as_a_full_pass_does(predictor, task, queries):
    every = np.arange(task.graph.num_entities)
    for query, parts in zip(queries, predictor.score_parts(task.graph, queries).swapaxes(0, 1), strict=True):
        proposal = predictor.propose(task.graph, query)
        np.testing.assert_allclose(proposal.parts_of(every[::-1]), parts[:, ::-1], atol=1e-4)
        cited = parts[np.isin(predictor.parts, predictor.cited_parts)].any(0) if predictor.cited_parts else []
        assert set(np.flatnonzero(cited)) <= set(proposal.entities)


def test_a_hidden_edge_does_not_vouch_for_itself(predictor, data, task):
    """A fact that it never trained on scores alike whether the graph lacks it, or has it and hides it."""
    graph, (head, tail) = data.evidence(task.relation, "test"), task.valid.facts[0]
    kept = graph.pairs(task.edge_type)
    smaller = graph.without(task.relation, keeping=kept[(kept != (head, tail)).any(1)])
    triple = np.array([[head, task.edge_type, tail]])
    exact = isinstance(predictor, EmbeddingPredictor | Popularity | AttentionFlow)
    # The linear reasoner also takes the hidden fact out of its rules' counts, as if it had been trained on.
    assert predictor.score_triples(graph, triple) == pytest.approx(
        predictor.score_triples(smaller, triple), abs=1e-4 if exact else 0.3
    )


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
    newcomer = pd.DataFrame([(f"a newcomer{'!' * i}", "wears", f"a hat{i}") for i in range(3)], columns=TABLE.columns)
    graphs = data.graph, aligned(kgpath.load(pd.concat([TABLE, newcomer])), data).graph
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
    assert bool(citations) == bool(predictor.cited_parts)
    edges = set(edge_list(task.graph)) - {(head, task.edge_type, tail), (tail, task.edge_type + 1, head)}
    for cited in citations:
        assert {(a, step, b) for step, (a, b) in zip(cited.edge_types, pairwise(cited.entities), strict=True)} <= edges
        assert cited.rule or (cited.entities[0], cited.entities[-1]) == (head, tail)


def test_an_ensemble_is_the_mean_of_networks_that_differ(trained, task):
    (ensemble, _), (first, _) = trained["flows"], trained["flow"]
    queries = Queries.of(task.valid.facts[:1, 0], task.edge_type)
    alone, other = (network.score_parts(task.graph, queries) for network in (first, *ensemble.others))
    assert not np.allclose(alone, other, atol=0.1)
    np.testing.assert_allclose(together := ensemble.score_parts(task.graph, queries), (alone + other) / 2, atol=1e-5)
    (cited,) = ensemble.reasons(task.graph, *queries, [answer := task.valid.facts[0, 1]], None)
    assert sum(one.weight for one in cited) == pytest.approx(together[0, 0, answer], abs=1e-4)
    assert len({one[:2] for one in cited}) == len(cited)
