"""The two ways to move through a graph: by choosing a relation, or by choosing an edge."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from kgpath.agents.walk.edge_table import EdgeTable, is_among
from kgpath.agents.walk.interface import Options
from kgpath.agents.walk.paths import NO_STEP
from kgpath.agents.walk.sampling import draw, draw_from_rows
from kgpath.agents.walk.settings import WalkSettings
from kgpath.numerics.torch_tools import ranges

NO_OPTION = -1
"""In place of an option's position, where none was chosen."""


class Move(NamedTuple):
    """One step of W walks, `[W]` each.

    Attributes:
        option: The option that was taken, or `NO_OPTION`.
        refused: An invalid option that was chosen first, or `NO_OPTION`.
        edge_type: The edge type walked, or `NO_STEP`.
        node: Where the walk now stands.
    """

    option: Tensor
    refused: Tensor
    edge_type: Tensor
    node: Tensor


class Environment(ABC):
    """Offers options and carries out choices."""

    def __init__(self, table: EdgeTable, settings: WalkSettings) -> None:
        self.table = table
        self.settings = settings

    @abstractmethod
    def options(self, nodes: Tensor, queries: Tensor, mask_answers: bool) -> Options:
        """The options at `nodes` `[S]` for `queries` `[S, 3]`. There is always at least one."""

    @abstractmethod
    def move(self, logits: Tensor, options: Options, nodes: Tensor, rows: Tensor) -> Move:
        """Sample a step for each walk. `rows` `[W]` is the situation that each is in."""

    def as_taken(self, log_probs: Tensor, nodes: Tensor) -> Tensor:
        """The log-probabilities `[M]` with which `move` takes the options, if the policy's own are `log_probs`."""
        return log_probs


class RelationEnvironment(Environment):
    """DeepPath's and AttnPath's: a valid relation leads to a random tail, and an invalid one nowhere."""

    def options(self, nodes: Tensor, queries: Tensor, mask_answers: bool) -> Options:
        types = self.table.num_edge_types
        flat = torch.arange(len(nodes) * types, device=nodes.device)
        return Options(flat // types, flat % types, None)

    def move(self, logits: Tensor, options: Options, nodes: Tensor, rows: Tensor) -> Move:
        valid = self.table.valid_types(nodes)
        logits = logits.view_as(valid)
        first = draw_from_rows(logits, rows)
        edge_type = first
        accepted = valid[rows, first]
        if self.settings.force:
            # AttnPath's Algorithm 1, line 9: draw again among the valid relations, if there are any.
            edge_type = first.where(accepted, draw_from_rows(_only_valid(logits, valid), rows))
        moved = valid[rows, edge_type]
        offset = rows * self.table.num_edge_types
        return Move(
            option=(offset + edge_type).where(moved, NO_OPTION),
            refused=(offset + first).where(~accepted, NO_OPTION),
            edge_type=edge_type.where(moved, NO_STEP),
            node=self.table.random_tail(nodes[rows], edge_type),
        )

    def as_taken(self, log_probs: Tensor, nodes: Tensor) -> Tensor:
        """A forced walk takes a valid relation by its share among the valid ones.

        Learning must see those shares. Otherwise the entropy bonus is earned on relations that are never taken, and
        a valid relation keeps being drawn and punished however unlikely it is, until few paths are left.
        """
        if not self.settings.force:
            return log_probs
        valid = self.table.valid_types(nodes)
        return _only_valid(log_probs.view_as(valid), valid).log_softmax(1).flatten()

    def follow(self, edge_type: Tensor, node: Tensor, rows: Tensor) -> Move:
        """The step that a teacher dictates."""
        return Move(rows * self.table.num_edge_types + edge_type, torch.full_like(rows, NO_OPTION), edge_type, node)


def _only_valid(logits: Tensor, valid: Tensor) -> Tensor:
    """The others' logit is finite, with room to be multiplied, so that neither entropy nor gradient is NaN."""
    return logits.masked_fill(~valid, -1e30)


class EdgeEnvironment(Environment):
    """MINERVA's: take one of the node's edges, or stay."""

    def __init__(self, table: EdgeTable, settings: WalkSettings) -> None:
        super().__init__(table, settings)
        nodes = torch.arange(table.num_nodes, device=table.device)
        self.capped_nodes = int((table.degree(nodes) > settings.hub_cap).sum())
        kept = table.capped(settings.hub_cap) if self.capped_nodes else table
        # Staying is a loop of one more edge type, which sorts after each node's real edges.
        self.stay = table.num_edge_types
        head, order = torch.cat([kept.head, nodes]).sort(stable=True)
        edge_type = torch.cat([kept.edge_type, torch.full_like(nodes, self.stay)])[order]
        self.offers = EdgeTable(head, edge_type, torch.cat([kept.tail, nodes])[order], len(nodes), self.stay + 1)

    def options(self, nodes: Tensor, queries: Tensor, mask_answers: bool) -> Options:
        """The query's own edge and its inverse are hidden, and with `mask_answers` its other known answers."""
        edges, owner = self.offers.edges(nodes)
        edge_type = self.offers.edge_type[edges]
        tail = self.offers.tail[edges]
        head, query, target = queries.T
        hidden = (edge_type == query.where(nodes == head, NO_STEP)[owner]) & (tail == target[owner])
        hidden |= (edge_type == (query ^ 1).where(nodes == target, NO_STEP)[owner]) & (tail == head[owner])
        if mask_answers:
            answers, answer_owner = ranges(*self.table.span(head, query))
            # These keys ascend as they are, by owner and then tail.
            known = answer_owner * self.table.num_nodes + self.table.tail[answers]
            is_known = is_among(owner * self.table.num_nodes + tail, known)
            hidden |= is_known & (tail != target[owner]) & (edge_type != self.stay)
        shown = (~hidden).nonzero()[:, 0]
        return Options(owner[shown], edge_type[shown], tail[shown])

    def move(self, logits: Tensor, options: Options, nodes: Tensor, rows: Tensor) -> Move:
        assert options.tail is not None
        option = draw(logits, options.owner, len(nodes), rows)
        edge_type = options.edge_type[option]
        none = torch.full_like(option, NO_OPTION)
        return Move(option, none, edge_type.where(edge_type != self.stay, NO_STEP), options.tail[option])


ENVIRONMENTS: dict[str, type[Environment]] = {"relations": RelationEnvironment, "edges": EdgeEnvironment}
