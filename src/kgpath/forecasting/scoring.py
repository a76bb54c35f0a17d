"""Scoring forecasts one step ahead: a query sees every fact of an earlier period, and none of its own.

Only the answers that are true in the query's own period are filtered. An entity without a past ties for the last place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import scipy

from kgpath.evaluation.protocol import HeldOut, RankEach, Rankings
from kgpath.evaluation.ranks import Ranks
from kgpath.forecasting.forecaster import Forecaster
from kgpath.forecasting.listing import likeliest, most_promising_first
from kgpath.forecasting.recurrency import popularity, recurrency
from kgpath.graph.candidates import ALL_TIED, CandidateScores
from kgpath.graph.decayed_counts import HALF_LIVES
from kgpath.graph.history import History
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.past import PastGraph, asked_type, plain_type
from kgpath.graph.queries import Queries
from kgpath.graph.task import Split
from kgpath.numerics.arrays import Floats, Ints, Mask, among, distinct, no_rows
from kgpath.stacking.joining import ask_each
from kgpath.stacking.stack import Stack
from kgpath.support.messages import progress


class Ranked(NamedTuple):
    """N held-out facts and inverses.

    Attributes:
        edge_type: The history's, `[N]`.
        is_new: Whether the fact had never occurred before, `[N]`.
        ranks: By the name of a row.
    """

    edge_type: Ints
    is_new: Mask
    ranks: dict[str, Ranks]

    def take(self, rows: Mask) -> "Ranked":
        ranks = {row: Ranks(of_row.better[rows], of_row.tied[rows]) for row, of_row in self.ranks.items()}
        return Ranked(self.edge_type[rows], self.is_new[rows], ranks)


def rank_periods(history: History, ticks: Ints, rank_each: RankEach, keep: Callable[[Ints], Ints]) -> Ranked:
    """Rank, both ways, those that `keep` returns of the facts `[N, 3]` that begin in each period."""
    edges = [no_rows(3)]
    is_new = [np.empty(0, bool)]
    ranks = defaultdict(list)
    with progress("scoring", len(ticks)) as bar:
        for tick in ticks.tolist():
            facts = history.beginning(tick)
            asked = with_inverses(keep(facts))
            if len(asked):
                graph = PastGraph.of(history, tick)
                asked = asked[np.lexsort((asked[:, 0], asked[:, 1]))]
                edges.append(asked)
                is_new.append(~among(asked, graph.counts.edges))
                for row, of_query in _ranks(graph, asked, with_inverses(facts), rank_each):
                    ranks[row].append(of_query)
            bar.update()
    joined = {row: Ranks.joined(parts) for row, parts in ranks.items()}
    return Ranked(np.concatenate(edges)[:, 1], np.concatenate(is_new), joined)


def _ranks(graph: PastGraph, asked: Ints, true: Ints, rank_each: RankEach) -> Iterator[tuple[str, Ranks]]:
    """Each row's, for one query after another. The edges that are `asked` are sorted by type and entity."""
    no_split = Split(no_rows(2), no_rows(2), np.empty(0, bool), given=False)
    held_out = HeldOut(0, graph, no_split, no_rows(2)).lone_last
    edge_type, entity = distinct(asked[:, 1::-1]).T
    queries = Queries.of(entity, asked_type(edge_type))
    for query, rankings in zip(queries, rank_each(graph, queries), strict=True):
        answers, filtered = (
            edges[(edges[:, 0] == query.entity) & (edges[:, 1] == plain_type(query.edge_type)), 2]
            for edges in (asked, true)
        )
        filtered = np.union1d(filtered, query.known_answers(graph))
        for row, ranking in rankings.items():
            yield row, held_out.ranks(ranking, answers, filtered)


def rank_by_all(stack: Stack, channel: int) -> RankEach:
    """By the stack, by each member and its controls, by `recurrency` in that channel, by popularity and by chance."""
    controls = {
        f"{name}_{key}": control for name, member in stack.members.items() for key, control in member.controls().items()
    }

    def rank_each(graph: KnowledgeGraph, queries: Queries) -> Iterator[Rankings]:
        pool = stack.settings.pool(graph)
        by_controls = ask_each(controls, pool, queries)
        by_counts = _rank_by_counts({"recurrency": channel}, graph, queries)
        for query, rankings, proposals, counted in zip(
            queries, stack.score_members(graph, queries), by_controls, by_counts, strict=True
        ):
            rankings |= {row: CandidateScores.of(pool, query, proposal) for row, proposal in proposals.items()}
            yield {**rankings, **counted, "chance": ALL_TIED}

    return rank_each


def best_channel(history: History, ticks: Ints) -> int:
    """The half-life at which `recurrency` ranks best in those periods."""
    channels = {str(channel): channel for channel in range(len(HALF_LIVES))}
    ranks = rank_periods(history, ticks, partial(_rank_by_counts, channels), lambda facts: facts).ranks
    return channels[max(channels, key=lambda row: ranks[row].reciprocal().sum())]


def _rank_by_counts(channels: dict[str, int], graph: KnowledgeGraph, queries: Queries) -> Iterator[Rankings]:
    assert isinstance(graph, PastGraph)
    popularity_of = lru_cache(1)(partial(popularity, graph.counts))
    for query in queries:
        edge_type = plain_type(query.edge_type)
        popular = popularity_of(edge_type)
        scores = {row: recurrency(graph.counts, query.entity, edge_type, at, popular) for row, at in channels.items()}
        scores["popularity"] = popular
        yield {row: CandidateScores.of_every(graph, of_row) for row, of_row in scores.items()}


def checked_list(forecaster: Forecaster, history: History, tick: int, relations: Ints, top: int) -> tuple[Floats, Mask]:
    """The probabilities of the `top` facts that are forecast for a period, and whether each came true."""
    outlook = forecaster.outlook(PastGraph.of(history, tick))
    listed = likeliest(forecaster, outlook, most_promising_first(outlook, relations), top, -np.inf, no_rows(3))
    triples = np.array([fact[1:] for fact in listed], np.int64).reshape(-1, 3)
    return scipy.special.expit([fact.log_odds for fact in listed]), among(triples, history.beginning(tick))
