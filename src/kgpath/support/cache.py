"""Files in the user's cache, each of which is made once."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from kgpath.support.files import writing

Content = TypeVar("Content")


def cached(path: Path, read: Callable[[Path], Content], write: Callable[[Path], None]) -> Content:
    """Read `path`, after writing it if it is missing or damaged. A second process that wants it waits for the first."""
    with suppress(ValueError, KeyError):
        return read(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            with suppress(ValueError, KeyError):
                return read(path)
            write(path)
            return read(path)


def on_gpu(device: str) -> bool:
    """What a cache's key needs to know of "auto", "cpu" or "cuda"."""
    if device == "cpu":
        return False
    from kgpath.support.torch_tools import choose_device

    return choose_device(device).type == "cuda"
