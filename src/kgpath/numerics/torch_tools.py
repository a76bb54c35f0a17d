"""Devices, seeds and checkpoints for the code that trains."""

import gc
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn

from kgpath.numerics.arrays import stable_hash
from kgpath.numerics.checkpoint import Checkpoint
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.stored import Arrays, nest, unnest_all

TORCH_STATE = threading.RLock()
"""Torch has one random state for all threads, so whoever draws from it holds this."""


def choose_device(name: str) -> torch.device:
    """The device for "auto", "cpu" or "cuda"."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"PyTorch finds no CUDA device. Use {argument('device', 'cpu')}, or install a CUDA build of torch."
        )
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.init()  # so that `seeded` covers it
    return torch.device("cuda")


def reseed(*parts: object) -> None:
    """Seed torch from the name of a stage, so that it draws alike whatever ran before it."""
    seed = stable_hash(*parts)
    # Not torch.manual_seed, which records a stack trace for every kind of device that is not in use.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


@contextmanager
def seeded(*parts: object) -> Iterator[None]:
    """`reseed` for a block, after which the caller's random state is as it was."""
    # A GPU that is not in use is left alone: with an outdated driver it is counted, but cannot start.
    in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with TORCH_STATE, torch.random.fork_rng(devices=in_use):
        reseed(*parts)
        yield


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Torch's threads for a block. Their number decides the order of sums, and so the last bits of results."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """Let this thread round denormal numbers to 0, since many processors are very slow at them."""
    before = sys.float_info.min / 2 == 0  # torch has no way to ask
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


@contextmanager
def old_objects_frozen() -> Iterator[None]:
    """PyKEEN collects garbage in every round. Sweeping all that was imported would take seconds."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def to_arrays(tensors: Mapping[str, torch.Tensor]) -> Arrays:
    """A state dict as NumPy copies, free of any device."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    """The reverse of `to_arrays`."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def checkpoint_of(path: Path | None, module: nn.Module, optimizer: torch.optim.Optimizer) -> Checkpoint:
    """Of a module and its optimizer."""

    def state() -> Arrays:
        arrays = nest("module", to_arrays(module.state_dict()))
        for index, moments in optimizer.state_dict()["state"].items():
            arrays |= nest(str(index), to_arrays(moments))
        return arrays

    def load(arrays: Arrays) -> None:
        groups = {prefix: to_tensors(group) for prefix, group in unnest_all(arrays).items()}
        module.load_state_dict(groups.pop("module"))
        moments = {int(index): group for index, group in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

    return Checkpoint(path, state, load)


def ranges(starts: torch.Tensor, stops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Every position in the ranges `[starts, stops)`, and the range that each belongs to."""
    sizes = stops - starts
    owner = torch.repeat_interleave(sizes)
    return torch.arange(len(owner), device=owner.device) + (stops - sizes.cumsum(0))[owner], owner
