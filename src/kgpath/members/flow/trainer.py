"""The training loop of one network."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries
from kgpath.graph.spans import NOTHING
from kgpath.members.flow.batch import BatchScores, QueryBatch, Search
from kgpath.members.flow.computing import compute
from kgpath.members.flow.data_parallel import DistributedShards, has_helpers
from kgpath.members.flow.fused_search import FusedSearch
from kgpath.members.flow.loss import flow_loss
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.optimizer import ClippedAdamW
from kgpath.members.flow.packing import PackedWeights, unpacked
from kgpath.members.flow.rounds import Rounds, batch_rows
from kgpath.members.flow.schedule import RateSchedule
from kgpath.members.flow.shards import Shards
from kgpath.members.flow.tables import LearnedTables
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.weights import Weights, initial_weights, parts_of, summed_parts
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.numerics.softmax import softmax_losses
from kgpath.numerics.torch_tools import choose_device, threads, to_arrays
from kgpath.support.messages import progress

_WIDE_BELOW_RATE = 0.3
"""The last steps, whose rate is below this share of the highest, search with the whole `frontier` and `edges`.

The network reads how many messages arrive, and that depends on the width. On FB15k-237 this lowers the validation
loss as much as half as many queries again would.
"""

_TUNING_RATE = 0.3
"""A pretrained network learns at this share of `flow.lr`. On three small graphs, a tenth validated as well."""

_SHARED_DECAY = 0.02
"""The weight decay of what all edge types share. A round number, not tuned."""

_MOST_DECAY = 0.5
"""Bounds the decay of an edge type's rows, which `flow.memory` would raise without limit on tiny graphs. Not tuned."""

_SHARD_QUERIES = 32
"""A shard's size where it can be, so that a default batch has four. Shards change a result only by rounding."""

_FEWEST_SHARDS = 4  # so that a small batch still occupies a few threads
_MOST_SHARDS = 64  # since each has a gradient of all the tables


class SearchWidths(NamedTuple):
    """The shares of the budgets with which `most` steps search, and the `last` steps and validation.

    On FB15k-237, an eighth for most steps validated worse for its time.
    """

    most: float = 3 / 8
    last: float = 1.0


WIDENING = SearchWidths()
NARROW = SearchWidths(last=WIDENING.most)
WIDE = SearchWidths(most=WIDENING.last)


class NetworkTrainer:
    """A network's tables, the search that reads them, and AdamW on them.

    Torch works on one thread, since the number of its threads decides the order of its sums.

    Args:
        start: The depth of a network that starts from nothing, or a pretrained one, whose encoder stays as it is.
        in_tensors: Whether to search in tensors on the data's device, and not with the fused kernels on the CPU.
    """

    def __init__(
        self,
        data: TrainingData,
        rounds: Rounds,
        start: int | FlowModel,
        in_tensors: bool = False,
        widths: SearchWidths = WIDENING,
    ) -> None:
        settings = rounds.settings
        self.data = data
        self.rounds = rounds
        self.settings = settings
        if isinstance(start, FlowModel):
            parts = parts_of(start.weights, data.graph.num_edge_types)
            self.lr = _TUNING_RATE * settings.lr
        else:
            parts = initial_weights(data.graph.num_edge_types, start, settings.width, data.seed)
            self.lr = settings.lr
        self._start = start if isinstance(start, FlowModel) else FlowModel(summed_parts(*parts))
        self._widths = widths
        self._new_search = self._tensor_search if in_tensors else self._fused_search
        self.budget = Budget.of(settings, widths.most)
        self.search = self._new_search()
        self.tables = LearnedTables(*parts)
        self.tables.to(choose_device(data.device) if in_tensors else "cpu")
        # A small graph is seen many times over, and so needs more decay in each step.
        memory_steps = settings.memory * data.graph.num_edges / settings.batch_size
        type_decay = min(1 / (settings.lr * memory_steps), _MOST_DECAY)
        decays = {"common": _SHARED_DECAY, "shared_rows": _SHARED_DECAY, "type_rows": type_decay}
        self.optimizer = ClippedAdamW(self.tables, decays)

    def model(self) -> FlowModel:
        """A copy of the network as it is now."""
        return FlowModel(Weights(**to_arrays(unpacked(self.tables())._asdict())), self._start.encoder)

    @threads(1)
    def fit(self, queries: int, label: str, checkpoint_path: Path | None = None, may_stop: bool = True) -> None:
        """Train on that many queries, or with `may_stop` on fewer if the validation loss stops falling."""
        checkpoint = Checkpoint(checkpoint_path, self.optimizer.to_arrays, self.optimizer.load_arrays)
        saved = checkpoint.restore()
        schedule = RateSchedule(**saved["schedule"]) if saved else RateSchedule(peak_end=math.ceil(queries / 2))
        with progress(label, queries, schedule.seen) as bar:
            for graph, batch in self._batches(schedule, self.settings.batch_size_for(queries)):
                is_ending = schedule.seen > schedule.peak_end and schedule.rate < _WIDE_BELOW_RATE
                self._search_with(self._widths.last if is_ending else self._widths.most)
                self.step(graph, batch, self.lr * schedule.rate)
                schedule.seen += len(batch.entity)
                if may_stop and schedule.check_is_due and len(self.rounds.validation.entity):
                    schedule.record(self.validation_losses().mean())
                checkpoint.save_if_due(schedule=asdict(schedule))
                bar.total = max(2 * schedule.peak_end, schedule.seen)
                bar.update(len(batch.entity))

    @torch.enable_grad()
    def step(self, graph: KnowledgeGraph, batch: QueryBatch, rate: float) -> None:
        scores = self._scores(self.tables(), graph, batch)
        loss = flow_loss(scores, batch, self.settings.guidance) / len(batch.entity)
        self.optimizer.descend(loss, rate)

    @torch.no_grad()
    @threads(1)
    def validation_losses(self, first_type: int = 0) -> Floats:
        """The softmax loss of each validation answer, of the edge types from `first_type` on."""
        queries = self.rounds.validation
        queries = queries.take(np.flatnonzero(queries.edge_type >= first_type))
        self._search_with(self._widths.last)
        weights = self.tables()
        losses = np.zeros(queries.answers.shape)
        for rows in batch_rows(np.argsort(queries.edge_type, kind="stable"), self.settings.batch_size):
            scores = self._scores(weights, self.data.graph.walkable, queries.take(rows))
            losses[rows] = softmax_losses(scores.answers, scores.negatives).cpu().numpy()
        return losses[queries.answers != NOTHING]

    def _scores(self, weights: PackedWeights[torch.Tensor], graph: KnowledgeGraph, batch: QueryBatch) -> BatchScores:
        computed = compute(graph, self._start, Queries.of(batch.entity, batch.edge_type))
        return self.search(weights, graph, batch, computed)

    def _search_with(self, share: float) -> None:
        budget = Budget.of(self.settings, share)
        if budget != self.budget:
            self.budget = budget
            self.search = self._new_search()

    def _fused_search(self) -> Search:
        shards_class = DistributedShards if has_helpers() else Shards
        shards = shards_class(self.data.graph.spans, self.budget, self.settings.negatives)
        shard_count = min(max(self.settings.batch_size // _SHARD_QUERIES, _FEWEST_SHARDS), _MOST_SHARDS)
        return FusedSearch(shards, shard_count)

    def _tensor_search(self) -> Search:
        from kgpath.members.flow.tensor_search import TensorSearch  # PyG takes seconds to import

        return TensorSearch(self.data.graph.spans, self.budget, choose_device(self.data.device))

    def _batches(self, schedule: RateSchedule, size: int) -> Iterator[tuple[KnowledgeGraph, QueryBatch]]:
        """Those that the schedule has yet to see, each with its round's graph."""
        while True:
            graph, batches = self.rounds.round(schedule.round_number, size)
            for batch in batches[schedule.batches :]:
                if schedule.rate <= 0:
                    return
                schedule.batches += 1
                yield graph, batch
            schedule.round_number += 1
            schedule.batches = 0
