"""Refusing input that other options may read. A remedy is tried before it is printed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError

_MOST_STEPS = 3
"""Remedies in a row: a file may need its encoding, then its columns, and then its bad rows skipped."""


class Remedy(NamedTuple):
    """Arguments of `load`, with the start of a sentence that says when they are right and what they then give."""

    when: str
    options: Mapping[str, Any]
    result: str = "should read it"

    def __str__(self) -> str:
        flags = " ".join(argument(name, value) for name, value in self.options.items())
        return f"{self.when}, {flags} {self.result}."

    def followed_by(self, other: "Remedy") -> "Remedy":
        when = f"{self.when}, and {other.when[0].lower()}{other.when[1:]}"
        return Remedy(when, {**self.options, **other.options})


class RefusalError(InputError):
    """Input that other options may read. Its message names the remedies only once they have been tried.

    Attributes:
        otherwise: What to do if no remedy works.
    """

    def __init__(self, cause: str, remedies: Sequence[Remedy] = (), otherwise: str = "", is_tried: bool = False):
        advice = " ".join(map(str, remedies)) if is_tried and remedies else otherwise
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause
        self.remedies = remedies
        self.otherwise = otherwise


def working(remedies: Sequence[Remedy], attempt: Callable[..., str], steps: int = _MOST_STEPS) -> list[Remedy]:
    """The remedies with which `attempt` reads the input, each with its result. One may need a further option."""
    if not steps:
        return []
    found = []
    for remedy in remedies:
        try:
            found.append(remedy._replace(result=attempt(**remedy.options)))
        except RefusalError as error:
            longer = [remedy.followed_by(further) for further in error.remedies]
            found += working([other for other in longer if other.options != remedy.options], attempt, steps - 1)
        except InputError:
            continue
    return found
