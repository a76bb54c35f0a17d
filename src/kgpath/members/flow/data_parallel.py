"""Training the network under `torchrun`. The first process runs the command, and the others work on its gradients.

They are sent the graph, the weights and each batch, so they need no data and keep no progress.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import numpy as np

from kgpath.graph.spans import Spans
from kgpath.members.flow.gradients import KernelGradients, Shares
from kgpath.members.flow.loss import Batch
from kgpath.members.flow.weights import Weights
from kgpath.support.context import holding
from kgpath.support.errors import WorkerError
from kgpath.support.messages import notice

has_helpers = ContextVar("has helpers", default=False)

_PATIENCE = timedelta(days=30)
"""The helpers wait through every other stage of the command."""


@contextmanager
def process_group() -> Iterator[bool]:
    """Join the processes of `torchrun`. It gives True in the first, and in the others False once that is done."""
    import torch.distributed as dist

    # Imported later, it would keep the group in its default arguments, and gloo's threads could abort Python's exit.
    import torch.distributed.nn  # noqa: F401

    dist.init_process_group("gloo", timeout=_PATIENCE)
    try:
        if dist.get_rank():
            _help()
            yield False
            return
        notice(f"{dist.get_world_size()} processes share the training of the flow network.")
        try:
            with holding(has_helpers, True):
                yield True
        finally:
            with suppress(RuntimeError):
                dist.broadcast_object_list([None])
    finally:
        dist.destroy_process_group()


class SharedGradients(KernelGradients):
    """Processes take turns with a batch's shards, so the sums are those that one process would get."""

    _graph_sent: Spans | None = None

    def by_shard(self, weights: Weights[np.ndarray], spans: Spans, passable: np.ndarray, batch: Batch) -> Shares:
        import torch.distributed as dist

        setup = (self.objective, self.budget, self.shards) if self._graph_sent is None else None
        graph, self._graph_sent = None if spans is self._graph_sent else (spans, passable), spans
        size = dist.get_world_size()
        gathered: list[Any] = [None] * size
        try:
            dist.broadcast_object_list([(setup, graph, weights, batch)])
            own = self.some_shards(weights, spans, passable, batch, slice(0, None, size))
            dist.gather_object([], gathered)
        except RuntimeError as error:
            raise WorkerError("A process of torchrun was lost. Repeat the command to resume.") from error
        gathered[0] = own
        return [gathered[shard % size][shard // size] for shard in range(self.shards)]


def _help() -> None:
    import torch.distributed as dist

    own, received = slice(dist.get_rank(), None, dist.get_world_size()), list[Any]([None])
    try:
        while dist.broadcast_object_list(received) or received[0] is not None:
            setup, new_graph, weights, batch = received[0]
            if setup:
                gradients = KernelGradients(*setup)
            if new_graph:
                spans, passable = new_graph
            dist.gather_object(gradients.some_shards(weights, spans, passable, batch, own))
    except RuntimeError as error:
        raise WorkerError("The first process of torchrun was lost. Repeat the command to resume.") from error
