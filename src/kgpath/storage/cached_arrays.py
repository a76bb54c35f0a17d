"""What is fitted when a question needs it, and kept in the user's cache."""

from collections.abc import Callable
from contextlib import suppress

from kgpath.support.cache import cached
from kgpath.support.errors import WriteError
from kgpath.support.files import cache_dir
from kgpath.support.stored import Arrays, read_arrays, write_arrays


def cached_arrays(kind: str, key: int, fit: Callable[[], Arrays]) -> Arrays:
    """The result of `fit`, from the cache if that has it. Where the cache cannot be written, it is fitted each time."""
    path = cache_dir() / kind / f"{key:x}.safetensors"
    with suppress(WriteError):
        return cached(path, lambda path: read_arrays(path)[0], lambda path: write_arrays(path, fit()))
    return fit()
