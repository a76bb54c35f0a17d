"""What the user is told of a reading: how it went, or why it stopped and which options would read the file."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from kgpath.graph.names import Names
from kgpath.numerics.arrays import Ints
from kgpath.support.arguments import argument
from kgpath.support.context import holding
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

FIRST_FACTS = 5
"""How many a preview shows."""

_MOST_STEPS = 3
"""Remedies in a row: a file may need its encoding, then its columns, and then its bad rows skipped."""


Fact = tuple[str, str, str]


class Named(Protocol):
    @property
    def entities(self) -> Names: ...
    @property
    def relations(self) -> Names: ...
    @property
    def facts(self) -> Ints: ...


@dataclass
class Report:
    """How a graph was read.

    Attributes:
        tables: For each table of facts, its columns by role. A column is given as `columns` takes it.
        nodes: The same for each table of nodes.
        given: The roles whose columns the user named, and some table has.
        ignored: The columns that have no role.
        dropped: How many rows, statements or facts were left out, by reason.
        layout: The tool whose layout was recognised, if any.
        first: The first facts of the files, by their ids.
    """

    tables: list[dict[str, str]] = field(default_factory=list)
    nodes: list[dict[str, str]] = field(default_factory=list)
    given: set[str] = field(default_factory=set)
    ignored: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    layout: str = ""
    first: list[Fact] = field(default_factory=list)

    def first_facts(self, graph: Named) -> list[Fact]:
        """Those of `first` whose names the graph still has, or else its own first ones, by their display names."""
        facts = []
        for head, relation, tail in self.first:
            with suppress(ValueError):
                facts.append(
                    (_shown(graph.entities, head), _shown(graph.relations, relation), _shown(graph.entities, tail))
                )
        if facts:
            return facts
        rows = graph.facts[:FIRST_FACTS].tolist()
        return [
            (graph.entities[head], graph.relations[relation], graph.entities[tail]) for head, relation, tail in rows
        ]


def _shown(names: Names, key: str) -> str:
    """A search, since an index of millions of names would take longer."""
    index = names.keys.index(key)
    return key if names.labels is None else names.labels[index] or key


def sentence(fact: Fact) -> str:
    return "{} -{}-> {}".format(*(name[:100] for name in fact))


_current: ContextVar[Report | None] = ContextVar("report", default=None)


def reported(nested: bool = False) -> AbstractContextManager[Report]:
    """The report of what a block reads. If `nested`, it is that of an outer block, where there is one."""
    return holding(_current, report() if nested else Report())


def report() -> Report:
    """The report that is being written, or else one that nobody reads."""
    return _current.get() or Report()


def dropped(reason: str, count: int, text: str) -> None:
    """Count what is left out, and if there is any, say `text`."""
    if count:
        report().dropped[reason] += int(count)
        notice(text)


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


class Remedy(NamedTuple):
    """Arguments of `load`, with the start of a sentence that says when they are right and what they then give."""

    when: str
    options: Mapping[str, Any]
    result: str = ""

    def __str__(self) -> str:
        flags = " ".join(argument(name, value) for name, value in self.options.items())
        return f"{self.when}, {flags} {self.result or 'should read it'}."


class RefusalError(InputError):
    """Input that other options may read. Its message names only the remedies that were tried, and worked.

    Attributes:
        otherwise: What to do if none does.
    """

    def __init__(self, cause: str, remedies: Sequence[Remedy] = (), otherwise: str = "", is_tried: bool = False):
        advice = [str(remedy) for remedy in remedies if is_tried] or [otherwise]
        super().__init__(" ".join([cause, *advice]).strip())
        self.cause = cause
        self.remedies = remedies
        self.otherwise = otherwise


def working(remedies: Sequence[Remedy], attempt: Callable[..., str], steps: int = _MOST_STEPS) -> list[Remedy]:
    """The remedies with which `attempt` reads the input, each with its result. One may need a further option."""
    found = []
    for remedy in remedies if steps else ():
        try:
            found.append(remedy._replace(result=attempt(**remedy.options)))
        except RefusalError as error:
            further = [
                Remedy(
                    f"{remedy.when}, and {other.when[0].lower()}{other.when[1:]}", {**remedy.options, **other.options}
                )
                for other in error.remedies
            ]
            found += working([other for other in further if other.options != remedy.options], attempt, steps - 1)
        except InputError:
            continue
    return found


def refuse_or_skip(origin: str, count: int, first: str, skip: bool, rows: int | None = None) -> None:
    """Deal with `count` bad `rows`. `first` is a clause such as "line 3 has no tail"."""
    if skip:
        dropped("bad rows", count, f"Skipped {counted(count, 'bad row')} of {origin}; the first: {first}.")
        return
    others = f" ({counted(count, 'bad row')} in all)" if count > 1 else ""
    if rows and count > 2 and 2 * count > rows:
        raise InputError(
            f"In {origin}, {first}{others}. That is most of them, so check its columns and its {argument('separator')}."
        )
    skipping = Remedy("If such rows can be spared", {"skip_bad_rows": True})
    raise RefusalError(f"In {origin}, {first}{others}. Correct it.", [skipping])
