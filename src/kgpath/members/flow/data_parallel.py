"""Training the network under `torchrun`. The first process runs the command, and the others help with its searches.

They are sent the graph, the weights and their shards of each batch, so they need no data and keep no progress.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np
import torch.distributed as dist

from kgpath.graph.spans import Spans
from kgpath.members.flow.packing import PackedWeights
from kgpath.members.flow.shards import ShardGradient, ShardQueries, Shards, ShardScores
from kgpath.members.flow.trace import Budget
from kgpath.support.errors import WorkerError
from kgpath.support.messages import notice

_TIMEOUT = timedelta(days=30)
"""The helpers wait through every other stage of the command."""

_HELPERS_KEY = "kgpath helpers"
"""Tells kgpath's process group from that of a program that calls kgpath, whose processes would never answer."""


@contextmanager
def process_group() -> Iterator[bool]:
    """Join the processes of `torchrun`. It gives True in the first, and in the others False once that is done."""
    # Imported later, it would keep the group in its default arguments, and gloo's threads could abort Python's exit.
    import torch.distributed.nn  # noqa: F401

    dist.init_process_group("gloo", timeout=_TIMEOUT)
    try:
        if dist.get_rank():
            _help()
            yield False
            return
        notice(f"{dist.get_world_size()} processes share the training of the flow network.")
        _group_store().set(_HELPERS_KEY, "waiting")
        try:
            yield True
        finally:
            with suppress(RuntimeError):
                dist.broadcast_object_list([None])
    finally:
        dist.destroy_process_group()


def has_helpers() -> bool:
    """Whether other processes wait in `process_group` for work from this one."""
    return dist.is_available() and dist.is_initialized() and _group_store().check([_HELPERS_KEY])


class DistributedShards(Shards):
    """Of P processes, number p works on the shards p, p + P, and so on."""

    def __init__(self, known: Spans, budget: Budget, negatives: int) -> None:
        super().__init__(known, budget, negatives)
        self._sent_spans: Spans | None = None
        _send("start", (known, budget, negatives))

    def forward(
        self, weights: PackedWeights[np.ndarray], spans: Spans, passable: np.ndarray, batches: list[ShardQueries]
    ) -> list[ShardScores]:
        if spans is not self._sent_spans:
            _send("graph", (spans, passable))
            self._sent_spans = spans
        _send("forward", (weights, batches))
        return _gather(super().forward(weights, spans, passable, _share_of(batches)), len(batches))

    def backward(self, gradients: list[ShardScores]) -> list[ShardGradient]:
        _send("backward", gradients)
        return _gather(super().backward(_share_of(gradients)), len(gradients))


def _help() -> None:
    """Do what the first process asks, until it sends None."""
    received: list[Any] = [None]
    with _noticing_loss("The first process"):
        while True:
            dist.broadcast_object_list(received)
            match received[0]:
                case "start", arguments:
                    shards = Shards(*arguments)
                case "graph", graph:
                    spans, passable = graph
                case "forward", (weights, batches):
                    dist.gather_object(shards.forward(weights, spans, passable, _share_of(batches)))
                case "backward", gradients:
                    dist.gather_object(shards.backward(_share_of(gradients)))
                case None:
                    return


def _share_of(by_shard: list) -> list:
    return by_shard[dist.get_rank() :: dist.get_world_size()]


def _send(request: str, content: object) -> None:
    with _noticing_loss("A process"):
        dist.broadcast_object_list([(request, content)])


def _gather(first_share: list, shard_count: int) -> list:
    """The results of all shards in their order, given those of the first process."""
    processes = dist.get_world_size()
    shares: list[Any] = [None] * processes
    with _noticing_loss("A process"):
        dist.gather_object([], shares)
    shares[0] = first_share
    return [shares[shard % processes][shard // processes] for shard in range(shard_count)]


def _group_store() -> Any:
    assert dist.group.WORLD is not None
    return dist.group.WORLD.get_group_store()


@contextmanager
def _noticing_loss(who: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise WorkerError(f"{who} of torchrun was lost. Repeat the command to resume.") from error
