"""Training the network to forecast: each period's facts are asked of the graph of its past."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from kgpath.graph.history import History
from kgpath.graph.knowledge_graph import KnowledgeGraph, with_inverses
from kgpath.graph.past import BANDS, PastGraph, asked_type
from kgpath.graph.spans import Spans
from kgpath.members.flow.batch import QueryBatch
from kgpath.members.flow.computed import Computed
from kgpath.members.flow.fused_search import FusedSearch
from kgpath.members.flow.loss import flow_loss
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.optimizer import ClippedAdamW
from kgpath.members.flow.packing import PackedWeights, unpacked
from kgpath.members.flow.rounds import as_queries
from kgpath.members.flow.schedule import RateSchedule
from kgpath.members.flow.settings import FlowSettings
from kgpath.members.flow.shards import Shards
from kgpath.members.flow.tables import LearnedTables
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.weights import Weights, initial_weights
from kgpath.members.forecast_data import ForecastData
from kgpath.numerics.arrays import Ints, evenly, stable_hash
from kgpath.numerics.torch_tools import threads, to_arrays
from kgpath.support.messages import progress

_SHARDS = 2

_DECAYS = {"common": 0.02, "shared_rows": 0.02, "type_rows": 0.1, "band_gain": 0.02, "band_rows": 0.02}
"""Round numbers, not tuned."""

_MOST_OCCURRENCES = 30_000_000
"""In the graphs of all periods together, which keeps those under a gigabyte."""


class AgedTables(LearnedTables):
    """An edge type's row at an age is its relation's row, times a gain for the band, plus a row for the band."""

    def __init__(self, relations: int, depth: int, width: int, seed: int) -> None:
        super().__init__(*initial_weights(2 * relations, depth, width, seed))
        shape = len(self.type_rows), 1, BANDS, 1, width
        self.band_gain = nn.Parameter(torch.zeros(shape))
        self.band_rows = nn.Parameter(torch.zeros(shape))

    def forward(self) -> PackedWeights[Tensor]:
        by_type, common = super().forward()
        by_relation = by_type.unflatten(1, (-1, 1, 2))
        return PackedWeights(torch.addcmul(self.band_rows, by_relation, 1 + self.band_gain).flatten(1, 3), common)


@threads(1)
@torch.enable_grad()
def train_aged(data: ForecastData, settings: FlowSettings, periods: int) -> FlowModel:
    """A network with a row for each edge type of the history's `PastGraph`s."""
    history = data.history
    (depth,) = settings.depths
    tables = AgedTables(len(history.relations), depth, settings.width, data.seed)
    optimizer = ClippedAdamW(tables, _DECAYS)
    search = FusedSearch(Shards(_bounding_spans(history), Budget.of(settings, 1), settings.negatives), _SHARDS)
    ticks = evenly(data.training_ticks(periods), max(_MOST_OCCURRENCES // len(history.triples), 1))
    rounds = [_round(history, tick) for tick in ticks.tolist()]
    rounds = [(graph, edges) for graph, edges in rounds if len(edges)]
    queries = settings.queries(sum(len(edges) for _, edges in rounds)) if rounds else 0

    schedule = RateSchedule(peak_end=math.ceil(queries / 2))
    batches = _batches(rounds, settings.batch_size, np.random.default_rng(stable_hash(data.seed, "aged flow")))
    with progress("flow", queries) as bar:
        while schedule.seen < queries:
            graph, batch = next(batches)
            count = len(batch.entity)
            scores = search(tables(), graph, batch, Computed.zero(depth, settings.width, count))
            optimizer.descend(flow_loss(scores, batch, settings.guidance) / count, settings.lr * schedule.rate)
            schedule.seen += count
            bar.update(count)
    return FlowModel(Weights(**to_arrays(unpacked(tables())._asdict())))


def _round(history: History, tick: int) -> tuple[KnowledgeGraph, Ints]:
    """A period's graph, and its new edges `[N, 3]` but for those whose answer has no past."""
    past = PastGraph.of(history, tick)
    edges = with_inverses(history.beginning(tick))
    edges[:, 1] = asked_type(edges[:, 1])
    return KnowledgeGraph(past.entities, past.relations, past.spans), edges[past.degree[edges[:, 2]] > 0]


def _batches(
    rounds: list[tuple[KnowledgeGraph, Ints]], size: int, rng: np.random.Generator
) -> Iterator[tuple[KnowledgeGraph, QueryBatch]]:
    """Without end, and in a random order. Each is of one period."""
    while True:
        batches = []
        for graph, edges in rounds:
            queries = as_queries(edges, rng)
            order = rng.permutation(len(queries.entity))
            batches += [(graph, queries.take(rows)) for rows in np.array_split(order, math.ceil(len(order) / size))]
        yield from (batches[position] for position in rng.permutation(len(batches)))


def _bounding_spans(history: History) -> Spans:
    """Edges that take as much room in a search as any period's: each fact in every band.

    Band 0 would mark known answers, so one more relation stands in for it.
    """
    facts = history.triples * np.array([1, BANDS, 1])
    bands = [facts + np.array([0, band, 0]) for band in range(1, BANDS)]
    bands.append(history.triples + np.array([0, BANDS * len(history.relations), 0]))
    return Spans.of(bands, len(history.entities), 2 * (BANDS + 1) * len(history.relations))
