"""Softmax and sampling over flat options, grouped by the situation that owns them."""

import torch
from torch import Tensor
from torch_geometric.utils import segment


def pointers(owner: Tensor, groups: int) -> Tensor:
    """Where each group starts in the ascending `owner` `[M]`, and where the last ends, `[groups + 1]`."""
    return torch.searchsorted(owner, torch.arange(groups + 1, device=owner.device))


def log_softmax(logits: Tensor, owner: Tensor, groups: int) -> Tensor:
    """`[M]` to `[M]`, within groups. Unlike the log of a softmax, it stays finite for a hopeless option."""
    ptr = pointers(owner, groups)
    shifted = logits - segment(logits.detach(), ptr, "max")[owner]
    return shifted - segment(shifted.exp(), ptr, "sum").log().index_select(0, owner)


def draw(logits: Tensor, owner: Tensor, groups: int, rows: Tensor) -> Tensor:
    """Sample one option from each of the groups in `rows` `[W]`, by inverting the cumulative distribution."""
    ptr = pointers(owner, groups)
    cumulative = torch.nn.functional.pad(log_softmax(logits, owner, groups).exp().double().cumsum(0), (1, 0))
    first = ptr[rows]
    last = ptr[rows + 1]
    share = torch.rand(len(rows), dtype=torch.double, device=rows.device)
    points = torch.lerp(cumulative[first], cumulative[last], share)
    return (torch.searchsorted(cumulative, points, right=True) - 1).clamp(first, last - 1)


def draw_from_rows(logits: Tensor, rows: Tensor) -> Tensor:
    """`draw` for groups of one size, `[groups, size]`. It returns columns, `[W]`, and never waits for the device."""
    cumulative = logits.softmax(1).cumsum(1)[rows]
    # A point in (0, total] falls on an option whose probability is not zero. A NaN is left for the loss to report.
    points = (1 - torch.rand(len(rows), 1, device=rows.device)) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points)[:, 0].clamp(max=logits.shape[1] - 1)
