"""Fitting the weights of `probability.shipped` across many graphs whose missing facts are known.

An *episode* is a graph, generated or cut out of a real one, from which some facts are hidden. Every other absent
fact counts as false, so generated graphs are drawn whole, and real ones get their missing mirrors. The cardinality
model learns how many answers each entity lacks, by Poisson regression. The network then answers the queries that
lack one and a sample of the others, and the facts' model learns which answers are hidden, by logistic regression.

The sizes here are budgets that fit into four CPU minutes. The mix of graphs and the optimizer's settings were chosen
on seed 0 of `benchmarks/small_graphs.py`, whose graphs come from other code.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from kgpath.graph.candidates import CandidatePool
from kgpath.graph.companions import companions
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.names import Names
from kgpath.graph.queries import NOTHING, Queries
from kgpath.members.interface import Predictor
from kgpath.numerics.arrays import Floats, Ints, Mask, at_most, distinct, ranges
from kgpath.pretraining.corpus import renumbered
from kgpath.pretraining.generated.family import family
from kgpath.pretraining.generated.geography import geography
from kgpath.pretraining.generated.ontology import ontology
from kgpath.pretraining.generated.organisation import organisation
from kgpath.pretraining.generated.relations import numbered
from kgpath.pretraining.generated.schema import PLAIN, schema, styled
from kgpath.pretraining.generated.unstructured import unstructured
from kgpath.probability.calibration import sample_heads
from kgpath.probability.distribution import AnswerDistribution, answer_distributions
from kgpath.probability.missing_share import FALLBACK_SHARE, usual_companions
from kgpath.probability.perceptron import Perceptrons
from kgpath.probability.rules import Predictions, regularity
from kgpath.probability.shipped import (
    FITTED_SHARES,
    SHIPPED_FILE,
    ShippedCardinality,
    ShippedWeights,
    cardinality_features,
    fact_features,
    judged_answers,
    share_features,
)
from kgpath.stacking.blend import Blend
from kgpath.stacking.scored import Scored, Scorer
from kgpath.support.messages import progress
from kgpath.support.stored import write_arrays

EPISODES = 1500

_SMALL = 40, 200
_LARGE = 200, 10_000
"""The facts of a small graph, and of a large one."""

_SMALL_SHARE = 0.75
"""Of the episodes."""

_ASSUMED_SHARES = 0.02, 0.2
"""What is taken to be missing where no pattern tells, evenly on a log scale: a tenth at most, two times in three."""

_USUAL = 0.8
"""A companion that has its fact beside it so often is taken to imply it."""

_TOGETHER = 0.3
"""The share of episodes in which all facts that join a pair are hidden together."""

_RELATIONS = 10  # of an episode, at most
_LACKING_HEADS = 6  # of a relation, at most, that are asked
_OTHER_HEADS = 6  # likewise, of those that lack nothing
_ENTITIES = 10  # likewise, of each stratum for the cardinality model
_OTHER_ANSWERS = 2  # of a query, drawn at random, so that any answer can be judged
_LEAST_KEPT = 0.05  # the chance of a false answer to be kept
_HEAVIEST = 300  # the weight that thinning gives a row, at most
_FULL_WEIGHT = 30  # facts of a relation. A larger one counts for no more

_SHARPNESS = 0.6, 1.6
"""What the network's scores are multiplied by. On other graphs than these it is less sure, or a stack weighs it."""

_MEMBERS = 4
_BATCH = 512
_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.07


class _Episode(NamedTuple):
    """A graph, the (entity, edge type, answer) edges that it lacks, their share, and the relations to ask about."""

    graph: KnowledgeGraph
    hidden: Ints
    share: float
    relations: list[int]

    def lacks(self, edge_type: int) -> Ints:
        """The hidden (entity, answer) pairs, `[N, 2]`."""
        return self.hidden[self.hidden[:, 1] == edge_type, ::2]

    def weight(self, edge_type: int) -> float:
        return min(_FULL_WEIGHT / self.graph.type_counts.edges[edge_type], 1.0)


class _Examples(NamedTuple):
    """N inputs `[N, K]`; and each one's target, its weight in the loss, and a fixed log of a factor, `[N]`."""

    inputs: Floats
    targets: np.ndarray
    weights: Floats
    offsets: Floats

    @classmethod
    def joined(cls, parts: Iterator["_Examples"]) -> "_Examples":
        return cls(*(np.concatenate(column, dtype=np.float32) for column in zip(*parts, strict=True)))


def fit_calibration(
    network: Predictor, real_graphs: Sequence[Ints], path: Path = SHIPPED_FILE, seed: int = 0, episodes: int = EPISODES
) -> ShippedWeights:
    """Fit the weights, write them to `path`, and return them.

    Args:
        network: It answers on any graph, and its parts add up to the log of an answer's share.
        real_graphs: The facts of each, `[N, 3]`.
    """
    rng = np.random.default_rng(seed)
    real_graphs = [_with_companions(facts) for facts in real_graphs]
    drawn = [_episode(real_graphs, rng) for _ in range(episodes)]
    counts = _Examples.joined(part for episode in drawn for part in _cardinality_examples(episode, rng))
    cardinality = _fit(counts, _poisson_loss, width=24, epochs=6, seed=seed)

    def fact_examples() -> Iterator[_Examples]:
        with progress("calibrating", episodes) as bar:
            while drawn:
                yield from _fact_examples(drawn.pop(), network, cardinality, rng)  # its tables are freed with it
                bar.update()

    facts = _fit(_Examples.joined(fact_examples()), _logistic_loss, width=64, epochs=6, seed=seed)
    weights = ShippedWeights(cardinality, facts)
    write_arrays(path, weights.to_arrays(), seed=seed, episodes=episodes)
    return weights


def _episode(real_graphs: Sequence[Ints], rng: np.random.Generator) -> _Episode:
    is_small = rng.random() < _SMALL_SHARE
    facts = _drawn_facts(real_graphs, _SMALL if is_small else _LARGE, rng)
    chance = _log_uniform(_ASSUMED_SHARES if rng.random() < (0.85 if is_small else 0.3) else FITTED_SHARES, rng)
    tickets = np.arange(len(facts))
    if rng.random() < _TOGETHER:
        _, tickets = np.unique(np.sort(facts[:, ::2], axis=1), axis=0, return_inverse=True)
    # A share of the tickets, and no coin for each, so that every episode lacks something.
    count = tickets.max() + 1
    is_hidden = rng.permutation(count)[tickets.ravel()] < max(round(chance * count), 1)

    graph = _graph(facts, ~is_hidden)
    hidden = with_inverses(facts[is_hidden])
    hidden = hidden[graph.degree[hidden[:, ::2]].all(1)]
    asked = at_most(np.flatnonzero(graph.type_counts.edges[::2]), _RELATIONS, rng)
    return _Episode(graph, hidden, float(is_hidden.mean()), asked.tolist())


def _graph(facts: Ints, is_kept: Mask | slice = slice(None)) -> KnowledgeGraph:
    """The graph of those of the facts `[N, 3]` that are kept, with the ids of all."""
    entities = Names("entity", [""] * (facts[:, ::2].max() + 1))
    relations = Names("relation", [""] * (facts[:, 1].max() + 1))
    return KnowledgeGraph.from_facts(entities, relations, facts[is_kept])


def _drawn_facts(real_graphs: Sequence[Ints], sizes: tuple[int, int], rng: np.random.Generator) -> Ints:
    """The facts of one graph of about those `sizes`, with ids from 0, `[N, 3]`. Some relations are turned round."""
    is_small = sizes == _SMALL
    odds: dict[Callable[[np.random.Generator], Ints], float] = {
        partial(family, is_whole=True): 3,
        partial(organisation, is_whole=True): 4,
        partial(geography, is_whole=True): 1,
        partial(ontology, is_whole=True): 0 if is_small else 1,
        _small_schema if is_small else partial(schema, is_whole=True): 6,
        unstructured: 2.5 if is_small else 1,
        partial(_real, real_graphs, sizes): (1 if is_small else 4) * bool(real_graphs),
    }
    source = list(odds)[int(rng.choice(len(odds), p=np.array(list(odds.values())) / sum(odds.values())))]
    facts = source(rng)
    while not sizes[0] <= len(facts) <= 1.25 * sizes[1]:
        facts = source(rng)

    is_turned = (rng.random(facts[:, 1].max() + 1) < 0.25)[facts[:, 1]]
    return renumbered(np.where(is_turned[:, None], facts[:, ::-1], facts))


def _small_schema(rng: np.random.Generator) -> Ints:
    return numbered(rng, styled(rng, replace(PLAIN, facts=_SMALL), is_whole=True))


def _real(real_graphs: Sequence[Ints], sizes: tuple[int, int], rng: np.random.Generator) -> Ints:
    """The facts of a part of a real graph, `[N, 3]`."""
    return _neighbourhood(real_graphs[int(rng.integers(len(real_graphs)))], _log_uniform(sizes, rng), rng)


def _with_companions(facts: Ints) -> Ints:
    """The distinct facts, and those that a mirror, an inverse or a copy implies, `[N, 3]`."""
    graph = _graph(facts)
    implied = [
        np.insert(graph.pairs(companion.edge_type), 1, relation, axis=1)
        for relation in np.unique(facts[:, 1]).tolist()
        for companion in companions(graph, 2 * relation)
        if companion.implies >= _USUAL
    ]
    return distinct(np.concatenate([facts, *implied]))


def _neighbourhood(facts: Ints, size: float, rng: np.random.Generator) -> Ints:
    """About `size` facts: all those among some entities, which are found by spreading out from a few."""
    edges = np.concatenate([facts[:, ::2], facts[:, ::-2]])
    edges = edges[np.argsort(edges[:, 0])]
    first = edges[:, 0].searchsorted(np.arange(edges.max() + 2))
    is_in = np.zeros(len(first), bool)
    is_inside = np.zeros(len(facts), bool)
    while is_inside.sum() < min(size, len(facts)):
        members = np.flatnonzero(is_in)
        positions, owner = ranges(first[members], first[members + 1])
        # Each member votes for its neighbours, and a hub no more than any other.
        votes = np.bincount(edges[positions, 1], 1 / np.diff(first)[members][owner], len(is_in)) * ~is_in
        reached = np.flatnonzero(votes)
        if len(reached):
            waiting_times = rng.exponential(size=len(reached)) / votes[reached]
            is_in[reached[np.argsort(waiting_times)[: 1 + len(members) // 5]]] = True
        else:
            is_in[rng.choice(edges[~is_in[edges[:, 0]], 0])] = True
        is_inside = is_in[facts[:, 0]] & is_in[facts[:, 2]]
    return facts[is_inside]


def _log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def _cardinality_examples(episode: _Episode, rng: np.random.Generator) -> Iterator[_Examples]:
    """For each edge type, some entities that lack an answer, some that have one, and some others."""
    graph = episode.graph
    for relation in episode.relations:
        for edge_type in (2 * relation, 2 * relation + 1):
            lacking = np.bincount(episode.lacks(edge_type)[:, 0], minlength=graph.num_entities)
            stratum_of = (graph.degree > 0).astype(int)
            stratum_of[graph.heads_of(edge_type)] = 2
            stratum_of[lacking > 0] = 3
            strata = [np.flatnonzero(stratum_of == number) for number in (1, 2, 3)]
            samples = [at_most(stratum, _ENTITIES, rng) for stratum in strata]
            sizes = np.array([len(sample) for sample in samples])
            weights = (np.array([len(stratum) for stratum in strata]) / sizes.clip(1)).repeat(sizes)
            entities = np.concatenate(samples)
            inputs = cardinality_features(graph, edge_type, entities, np.full(len(entities), NOTHING))
            offsets = np.full(len(entities), np.log(episode.share / (1 - episode.share)))
            yield _Examples(inputs, lacking[entities], weights * episode.weight(edge_type), offsets)


def _fact_examples(
    episode: _Episode, network: Predictor, perceptrons: Perceptrons, rng: np.random.Generator
) -> Iterator[_Examples]:
    """The answers of each query that is asked. Each comes with the share, or without it, or once in either way."""
    graph = episode.graph
    scorer = _scorer(network, _log_uniform(_SHARPNESS, rng))
    of_graph = regularity(graph)
    # An estimate of the share rests on a count of exceptions, which is the surer the more facts are missing.
    error = rng.normal(0, 0.05 + 1 / np.sqrt(len(episode.hidden) + 4))
    stated_share = np.clip(episode.share * np.exp(error), *FITTED_SHARES)
    may_be_assumed = _ASSUMED_SHARES[0] / 2 <= episode.share <= _ASSUMED_SHARES[1]
    for relation in episode.relations:
        edge_type = 2 * relation
        implying = usual_companions(graph, relation, FALLBACK_SHARE if may_be_assumed else stated_share)
        cardinality = ShippedCardinality(edge_type, implying, perceptrons)
        hidden = episode.lacks(edge_type)
        heads, weights = _asked_heads(graph, cardinality, np.unique(hidden[:, 0]), rng)
        distributions = answer_distributions(graph, Queries.of(heads, edge_type), scorer, cardinality)
        for head, weight, distribution in zip(heads, weights, distributions, strict=True):
            others = np.setdiff1d(rng.choice(graph.connected, _OTHER_ANSWERS), distribution.scored.known)
            answers = np.union1d(judged_answers(distribution), others)
            features = fact_features(distribution, answers, of_graph)
            is_hidden = np.isin(answers, hidden[hidden[:, 0] == head, 1])
            rows, row_weights = _thinned(distribution, answers, is_hidden, weight * episode.weight(edge_type), rng)
            for is_assumed in (False, True)[: 1 + may_be_assumed]:
                of_share = share_features(np.full(len(rows), stated_share), np.full(len(rows), is_assumed))
                inputs = np.hstack([features.rate[rows], of_share], dtype=np.float32)
                yield _Examples(inputs, is_hidden[rows], row_weights, features.log_weight[rows])


def _scorer(network: Predictor, sharpness: float) -> Scorer:
    blend = Blend(np.full(len(network.parts) or 1, sharpness, np.float32), np.array([1.0, 0, -1, 0, 0]))

    def score_each(graph: KnowledgeGraph, queries: Queries) -> Iterator[Scored]:
        pool = CandidatePool.whole(graph)
        for query, proposal in zip(queries, network.propose_each(pool, queries), strict=True):
            yield Scored.proposed(pool, query, proposal, blend)

    return score_each


def _asked_heads(
    graph: KnowledgeGraph, cardinality: ShippedCardinality, lacking: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Some of the `lacking` heads and some others, and how many each stands for, `[N]` each."""
    sample = at_most(lacking, _LACKING_HEADS, rng)
    others, weights = sample_heads(graph, cardinality, _OTHER_HEADS + len(sample), rng)
    is_other = ~np.isin(others, lacking)
    sample_weights = np.full(len(sample), len(lacking) / max(len(sample), 1))
    return np.append(sample, others[is_other]), np.append(sample_weights, weights[is_other])


def _thinned(
    distribution: AnswerDistribution, answers: Ints, is_hidden: Mask, weight: float, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The rows that are kept, and their weights, for a query of that `weight`. Most false answers are plainly so."""
    scored = distribution.scored
    log_shares = (scored.mixed_of(answers) - distribution.log_normalizer).clip(max=0)
    is_predicted = np.isin(answers, Predictions.of(distribution.graph, scored.query, scored.known).surest(2))
    ratios = weight * np.exp(distribution.log_ratio + log_shares)
    chances = np.where(is_hidden, 1, np.clip(np.sqrt(ratios) + is_predicted / 2 + weight / _HEAVIEST, _LEAST_KEPT, 1))
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return rows, weight / chances[rows]


Loss = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]
"""From outputs `[M, B]`, targets `[B]` and offsets `[B]` to each one's loss, `[M, B]`."""


def _poisson_loss(log_ratios: torch.Tensor, counts: torch.Tensor, log_odds_missing: torch.Tensor) -> torch.Tensor:
    log_means = log_ratios + log_odds_missing
    return log_means.exp() - counts * log_means


def _logistic_loss(log_odds: torch.Tensor, labels: torch.Tensor, log_weights: torch.Tensor) -> torch.Tensor:
    """For the probability weight * sigmoid(log_odds)."""
    log_true = functional.logsigmoid(log_odds)
    log_false = (torch.sigmoid(-log_odds) - log_weights.expm1() * log_true.exp() + 1e-9).log()
    return -labels * log_true - (1 - labels) * log_false


def _fit(examples: _Examples, loss: Loss, width: int, epochs: int, seed: int) -> Perceptrons:
    """Perceptrons that start from different weights, fitted side by side by AdamW on standardized inputs."""
    generator = torch.Generator().manual_seed(seed)
    mean = examples.inputs.mean(0, dtype=np.float64)
    spread = examples.inputs.std(0, dtype=np.float64) + 0.05  # an input that hardly varies is not blown up
    inputs = torch.from_numpy(examples.inputs - mean.astype(np.float32)).div_(torch.from_numpy(spread))
    targets, weights, offsets = map(torch.from_numpy, examples[1:])
    weights = weights / (weights * targets).mean()

    shapes = list(pairwise([inputs.shape[1], width, width, 1]))
    matrices = [torch.randn(_MEMBERS, *shape, generator=generator) / shape[0] ** 0.5 for shape in shapes]
    biases = [torch.zeros(_MEMBERS, 1, columns) for _, columns in shapes]
    biases[-1] -= 4  # few facts are missing
    for parameter in matrices + biases:
        parameter.requires_grad_()
    groups = [{"params": matrices, "weight_decay": _WEIGHT_DECAY}, {"params": biases, "weight_decay": 0.0}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    batches = max(len(inputs) // _BATCH, 1)
    steps = epochs * batches
    for step in range(steps):
        if step % batches == 0:
            order = torch.randperm(len(inputs), generator=generator).tensor_split(batches)
        rows = order[step % batches]
        for group in optimizer.param_groups:
            group["lr"] = _LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
        hidden = inputs[rows].expand(_MEMBERS, -1, -1)
        for matrix, bias in zip(matrices[:-1], biases[:-1], strict=True):
            hidden = torch.baddbmm(bias, hidden, matrix).relu()
        outputs = torch.baddbmm(biases[-1], hidden, matrices[-1])[..., 0]
        optimizer.zero_grad()
        (loss(outputs, targets[rows], offsets[rows]) * weights[rows]).mean().backward()
        torch.nn.utils.clip_grad_norm_(matrices + biases, 5.0)
        optimizer.step()

    first, second, last = (matrix.detach().numpy().astype(np.float64) for matrix in matrices)
    first_bias, second_bias, last_bias = (bias.detach().numpy().astype(np.float64) for bias in biases)
    first /= spread[:, None]
    first_bias -= mean[None] @ first
    low = examples.inputs.min(0)
    high = examples.inputs.max(0)
    return Perceptrons(low, high, first, first_bias, second, second_bias, last, last_bias)
