"""The models' own scores, rearranged so that a batch meets its shared tails in matrix products.

Each function takes a batch's heads and relations and returns a function of the tails. That one is called
with `shared` for K tails that every row is scored against, and with `paired` for one tail a row.
"""

from collections.abc import Callable
from typing import Any

import torch
from pykeen.models import ComplEx, ConvE, ERModel, TransD, TransE, TransH, TransR
from pykeen.utils import clamp_norm, project_entity
from torch import Tensor, nn

Dot = Callable[[Tensor, Tensor], Tensor]
TailScores = Callable[[list[Tensor], Dot], Tensor]


def shared(rows: Tensor, tails: Tensor) -> Tensor:
    """`[B, D]` by `[K, D]` to `[B, K]`."""
    return rows @ tails.T


def paired(rows: Tensor, tails: Tensor) -> Tensor:
    """`[B, D]` by `[B, D]` to `[B, 1]`."""
    return (rows * tails).sum(-1, keepdim=True)


def entity_vectors(model: ERModel, entities: Tensor | None) -> list[Tensor]:
    """Each of the model's representations of `entities`, or of all entities."""
    return [table(entities) for table in model.entity_representations]


def tail_scorer(model: ERModel, heads: list[Tensor], edge_types: Tensor) -> TailScores:
    """Prepare the queries (head, edge type, ?) from the heads' `entity_vectors` and `edge_types` `[B]`."""
    return _SCORERS[type(model)](model, heads, edge_types)


def _relation_vectors(model: ERModel, edge_types: Tensor) -> list[Tensor]:
    return [table(edge_types) for table in model.relation_representations]


def _square(vectors: Tensor) -> Tensor:
    return paired(vectors, vectors)


def _closeness(query: Tensor, tails: Tensor, dot: Dot) -> Tensor:
    """-|q - t|^2 as one product, of [2q, -|q|^2, -1] with [t, 1, |t|^2]."""
    left = torch.cat([2 * query, -_square(query), -torch.ones_like(query[:, :1])], dim=1)
    return dot(left, torch.cat([tails, torch.ones_like(tails[:, :1]), _square(tails)], dim=1))


class _NegativeRoot(torch.autograd.Function):
    """From -d^2 to -d, in place wherever autograd would copy."""

    @staticmethod
    def forward(context: Any, closeness: Tensor) -> Tensor:
        root = closeness.neg().clamp_min_(1e-9).sqrt_().neg_()
        context.save_for_backward(root)
        return root

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return (gradient / context.saved_tensors[0]).mul_(-0.5)


def _clamped_closeness(query: Tensor, product: Tensor, tail_square: Tensor) -> Tensor:
    """-|q - t'|^2, where t' is t clamped into the unit ball, from q.t and |t|^2."""
    return torch.addcmul(-_square(query), product, tail_square.clamp_min(1).rsqrt(), value=2) - tail_square.clamp_max(1)


def _transe(model: ERModel, head: list[Tensor], edge_types: Tensor) -> TailScores:
    """-|h + r - t| (Bordes et al. 2013)."""
    query = head[0] + _relation_vectors(model, edge_types)[0]
    return lambda tail, dot: _NegativeRoot.apply(_closeness(query, tail[0], dot))


def _transd(model: ERModel, head: list[Tensor], edge_types: Tensor) -> TailScores:
    """-|h' + r - t'|^2, where e' = e + r_p (e_p . e), clamped to the unit ball (Ji et al. 2015)."""
    relation, axis = _relation_vectors(model, edge_types)
    query = project_entity(head[0], head[1], axis) + relation
    ones = torch.ones_like(query[:, :1])

    def scores(tail: list[Tensor], dot: Dot) -> Tensor:
        # The projected tail is t + shift * axis.
        vector = tail[0]
        shift = paired(vector, tail[1])
        product = dot(torch.cat([query, paired(query, axis)], 1), torch.cat([vector, shift], 1))
        square = dot(
            torch.cat([2 * axis, _square(axis), ones], 1),
            torch.cat([shift * vector, shift**2, _square(vector)], 1),
        )
        return _clamped_closeness(query, product, square)

    return scores


def _transh(model: ERModel, head: list[Tensor], edge_types: Tensor) -> TailScores:
    """-|h' + r - t'|, where e' = e - w (w . e) lies in the relation's hyperplane (Wang et al. 2014)."""
    normal, relation = _relation_vectors(model, edge_types)
    query = head[0] - paired(head[0], normal) * normal + relation

    def scores(tail: list[Tensor], dot: Dot) -> Tensor:
        height = dot(normal, tail[0])
        correction = height * (height * (2 - _square(normal)) - 2 * paired(query, normal))
        return _NegativeRoot.apply(_closeness(query, tail[0], dot) + correction)

    return scores


def _transr(model: ERModel, head: list[Tensor], edge_types: Tensor) -> TailScores:
    """-|h' + r - t'|^2, where e' = e M_r, clamped to the unit ball (Lin et al. 2015)."""
    # Each matrix is applied once to a run of rows that share it, and not copied for every row.
    types, counts = edge_types.unique_consecutive(return_counts=True)
    relations, matrices = _relation_vectors(model, types)
    sizes = counts.tolist()

    def project(vectors: Tensor, matrix: Tensor) -> Tensor:
        return clamp_norm(vectors @ matrix, maxnorm=1, p=2, dim=-1)

    queries = [project(h, m) + r for h, m, r in zip(head[0].split(sizes), matrices, relations, strict=True)]

    def scores(tail: list[Tensor], dot: Dot) -> Tensor:
        tails = tail[0].split(sizes) if dot is paired else [tail[0]] * len(sizes)
        runs = zip(queries, tails, matrices, strict=True)
        return torch.cat([_closeness(query, project(t, matrix), dot) for query, t, matrix in runs])

    return scores


def _complex(model: ERModel, head: list[Tensor], edge_types: Tensor) -> TailScores:
    """Re <h, r, conj(t)> (Trouillon et al. 2016)."""
    # Re(q conj(t)) is the dot product of their real and imaginary parts.
    query = torch.view_as_real(head[0] * _relation_vectors(model, edge_types)[0]).flatten(1)
    return lambda tail, dot: dot(query, torch.view_as_real(tail[0]).flatten(1))


def _conve(model: Any, head: list[Tensor], edge_types: Tensor) -> TailScores:
    """A convolution of h and r, then a linear layer, times t, plus t's bias (Dettmers et al. 2018)."""
    layers = model.interaction
    shape = layers.shape_info
    image = torch.cat([head[0], _relation_vectors(model, edge_types)[0]], dim=1)
    features = _convolve(image, shape.image_width, layers.hr2d[0]).relu_()
    # The features come row by row, not channel by channel. Reordering the weights is the cheaper copy.
    linear = layers.hr1d[0]
    rows = 2 * shape.image_height - shape.kernel_height + 1
    weight = linear.weight.view(len(linear.weight), shape.output_channels, rows, -1).transpose(1, 2).flatten(1)
    query = layers.hr1d[1:](nn.functional.linear(features.view(len(image), -1), weight, linear.bias))
    return lambda tail, dot: dot(query, tail[0]).add_(tail[1] if dot is shared else tail[1][:, None])


def _convolve(images: Tensor, width: int, conv: nn.Conv2d) -> Tensor:
    """`conv` of flat one-channel images, as a matrix product, `[images * rows, channels * columns]`.

    Torch's own gradient is several times slower for a single input channel.
    """
    size = conv.kernel_size[0] * width
    impulses = torch.eye(size, device=images.device).view(size, 1, -1, width)
    band = nn.functional.conv2d(impulses, conv.weight)
    assert conv.bias is not None
    strips = images.unfold(1, size, width).flatten(0, 1)
    return torch.addmm(conv.bias.repeat_interleave(band.shape[-1]), strips, band.flatten(1))


_SCORERS = {TransE: _transe, TransD: _transd, TransH: _transh, TransR: _transr, ConvE: _conve, ComplEx: _complex}
