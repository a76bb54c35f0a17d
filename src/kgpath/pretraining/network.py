"""The network that is pretrained, as torch parameters: the encoder, and the tables that all edge types share."""

import numpy as np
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
from kgpath.members.flow.model import FlowModel
from kgpath.members.flow.tensor_search import dense_scores
from kgpath.members.flow.tensor_tables import TensorSpans
from kgpath.members.flow.trace import Budget
from kgpath.members.flow.weights import LAYOUTS, Weights, initial_weights
from kgpath.numerics.torch_tools import to_arrays
from kgpath.pretraining.episodes import Step

DEPTH = 4
WIDTH = 32
_ROW_WIDTH = 64
_INNER_WIDTH = 128
_BLOCKS = 2


class PretrainedNetwork(nn.Module):
    """Each computed vector has a fixed gain, so that one learning rate suits those of every size."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        shared, _ = initial_weights(0, DEPTH, WIDTH, seed)
        common = {name: shared[name] for name, layout in LAYOUTS._asdict().items() if "T" not in layout.axes}
        self.common = nn.ParameterDict({name: torch.from_numpy(table) for name, table in common.items()})

        own_gain, row_gain = _gains()
        self.own_gain = nn.Buffer(own_gain, persistent=False)
        self.row_gain = nn.Buffer(row_gain, persistent=False)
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
        self.encoder = nn.ParameterDict(encoder._asdict())

    def forward(self, step: Step, budget: Budget) -> BatchScores:
        """The scores of the step's queries. A query's negatives are the other entities of its episode."""
        device = self.own_gain.device

        def on_device(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array).to(device)

        first_row = on_device(step.computed.first_row)
        owner = torch.repeat_interleave(first_row.diff())
        inverse = torch.arange(len(owner), device=device) ^ 1
        inputs = on_device(step.features), on_device(step.summary), owner, first_row[:-1] + OWN_ROW, inverse
        own, by_row = encode(self._scaled_encoder(), *inputs)

        first, start, edge_type, tail = (on_device(column).long() for column in step.spans[:4])
        graph = TensorSpans(first, start, edge_type, tail, passable=torch.ones_like(first[1:]))
        entity, asked, answers = map(on_device, step.queries[:3])
        computed = step.computed._replace(own=own, by_row=by_row)
        dense = dense_scores(self._weights(step.edge_types), computed, graph, budget, entity, asked)

        lowest, beyond = on_device(step.own_entities).T[..., None]
        every = torch.arange(len(first) - 1, device=device)
        is_no_negative = (every < lowest) | (every >= beyond) | (first.diff() == 0)
        is_no_negative[tuple(on_device(step.known).T)] = True
        return dense.of_answers(answers, is_no_negative)

    def model(self) -> FlowModel:
        """A copy of it, as it is shipped."""
        weights = Weights(**to_arrays(self._weights(edge_types=0)._asdict()))
        return FlowModel(weights, Encoder(**to_arrays(self._scaled_encoder()._asdict())))

    def _weights(self, edge_types: int) -> Weights[Tensor]:
        """The learned tables, in which every edge type's rows are zero."""
        sizes = {"T": edge_types, "L": DEPTH, "D": WIDTH}
        zeros = {
            name: self.own_gain.new_zeros([sizes[axis] for axis in layout.axes])
            for name, layout in LAYOUTS._asdict().items()
            if name not in self.common
        }
        return Weights(**self.common, **zeros)

    def _scaled_encoder(self) -> Encoder[Tensor]:
        encoder: Encoder[Tensor] = Encoder(**self.encoder)
        to_own = encoder.to_own * self.own_gain.repeat_interleave(WIDTH)
        to_row = encoder.to_row * self.row_gain.repeat_interleave(WIDTH)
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
