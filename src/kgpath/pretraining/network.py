"""The network that is pretrained, as torch parameters: the encoder, and the tables that all edge types share."""

import torch
from torch import Tensor, nn

from kgpath.members.flow.batch import BatchScores
from kgpath.members.flow.computed import (
    BY_CLUE,
    BY_SIZE,
    ENTRY,
    FILM,
    FOCUS,
    KEY,
    ORIGIN,
    PER_LAYER,
    RELATION,
    SIGNATURE,
)
from kgpath.members.flow.counts.profile import FEATURES, SUMMARY
from kgpath.members.flow.counts.rules import OWN_ROW
from kgpath.members.flow.encoder import Encoder, encode
from kgpath.members.flow.fused_search import FusedSearch
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.packing import PackedWeights, packed, unpacked
from kgpath.members.flow.shards import Shards
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.weights import LAYOUTS, Weights, for_edge_types, initial_weights
from kgpath.numerics.torch_tools import to_arrays
from kgpath.pretraining.episodes import Episode

DEPTH = 5
WIDTH = 32
_ROW_WIDTH = 64
_INNER_WIDTH = 128
_BLOCKS = 2
_NEGATIVES = 32


class PretrainedNetwork(nn.Module):
    """Each computed vector has a fixed gain, so that one learning rate suits those of every size."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        shared, _ = initial_weights(0, DEPTH, WIDTH, seed)
        by_type, common = packed(shared)
        self._tables_by_type = len(by_type)
        self.common = nn.Parameter(torch.from_numpy(common))

        own_gain, row_gain = _gains()
        self._own_gain = own_gain.repeat_interleave(WIDTH)
        self._row_gain = row_gain.repeat_interleave(WIDTH)
        own_shift = torch.zeros(len(own_gain), WIDTH)
        own_shift[ENTRY] = LAYOUTS.entry.mean
        own_shift[FILM::PER_LAYER] = LAYOUTS.film.mean
        generator = torch.Generator().manual_seed(seed)

        def matrix(*shape: int) -> Tensor:
            return torch.randn(shape, generator=generator) / shape[-2] ** 0.5

        encoder = Encoder(
            by_feature=matrix(FEATURES, _ROW_WIDTH),
            by_summary=matrix(SUMMARY, _ROW_WIDTH) / 4,
            shift=torch.zeros(_ROW_WIDTH),
            by_self=matrix(_BLOCKS, _ROW_WIDTH, _INNER_WIDTH),
            by_inverse=matrix(_BLOCKS, _ROW_WIDTH, _INNER_WIDTH) / 2,
            by_asked=matrix(_BLOCKS, _ROW_WIDTH, _INNER_WIDTH) / 2,
            inner_shift=torch.zeros(_BLOCKS, _INNER_WIDTH),
            back=matrix(_BLOCKS, _INNER_WIDTH, _ROW_WIDTH),
            to_own=matrix(_ROW_WIDTH, len(own_gain) * WIDTH),
            own_shift=own_shift,
            to_row=matrix(_ROW_WIDTH, len(row_gain) * WIDTH),
            row_shift=torch.zeros(len(row_gain), WIDTH),
        )
        # Muon takes matrices only.
        self._shapes = {name: table.shape for name, table in encoder._asdict().items()}
        matrices = {name: table.view(-1, table.shape[-1]) for name, table in encoder._asdict().items()}
        self.encoder = nn.ParameterDict(matrices)

    def forward(self, episode: Episode, budget: Budget) -> BatchScores:
        """The scores of the episode's queries."""
        first_row = torch.from_numpy(episode.computed.first_row)
        owner = torch.repeat_interleave(first_row.diff())
        inverse = torch.arange(len(owner)) ^ 1
        counts = torch.from_numpy(episode.features), torch.from_numpy(episode.summary)
        own, by_row = encode(self._scaled_encoder(), *counts, owner, first_row[:-1] + OWN_ROW, inverse)
        computed = episode.computed._replace(own=own, by_row=by_row)
        search = FusedSearch(Shards(episode.known, budget, _NEGATIVES), shard_count=1)
        return search(self._weights(episode.graph.num_edge_types), episode.graph, episode.queries, computed)

    def model(self) -> FlowModel:
        """A copy of it, as it is shipped."""
        weights = Weights(**to_arrays(unpacked(self._weights(edge_types=1))._asdict()))
        return FlowModel(for_edge_types(weights, 0), Encoder(**to_arrays(self._scaled_encoder()._asdict())))

    def _weights(self, edge_types: int) -> PackedWeights[Tensor]:
        """The learned tables, in which every edge type's rows are zero."""
        return PackedWeights(torch.zeros(self._tables_by_type, edge_types, WIDTH), self.common)

    def _scaled_encoder(self) -> Encoder[Tensor]:
        encoder: Encoder[Tensor] = Encoder(*(self.encoder[name].view(shape) for name, shape in self._shapes.items()))
        to_own = encoder.to_own * self._own_gain
        to_row = encoder.to_row * self._row_gain
        return encoder._replace(to_own=to_own, to_row=to_row)


def _gains() -> tuple[Tensor, Tensor]:
    """Of a query's own vectors and of a row's. They are round numbers near the spreads in `LAYOUTS`."""
    own = torch.full([FILM + PER_LAYER * DEPTH], 0.1)
    own[ORIGIN] = 0.5
    own[BY_SIZE:BY_CLUE] = 0.2
    own[BY_CLUE:FILM] = 0.25
    own[FOCUS::PER_LAYER] = 0.2
    row = torch.empty(KEY + PER_LAYER * DEPTH)
    row[SIGNATURE] = 0.5
    row[KEY::PER_LAYER] = 0.05
    row[RELATION::PER_LAYER] = 0.7
    return own, row
