"""Settings that hold for a block, in one thread and those that it starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")


@contextmanager
def holding(variable: ContextVar, value: Value) -> Iterator[Value]:
    """Give the variable that value until the block ends."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)
