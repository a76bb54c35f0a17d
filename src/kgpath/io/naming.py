"""Giving entities and relations their display names and types."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kgpath.graph.names import Names
from kgpath.io.report import counted
from kgpath.io.source import Entry
from kgpath.support.messages import notice


def typed_key(kind: str, key: str) -> str:
    return f"{kind}:{key}" if kind else key


def with_entries(names: Names, entries: Iterable[Entry]) -> Names:
    """The names with the display names and types of the entries, which replace theirs. Other ids are ignored."""
    labels: dict[int, set[str]] = defaultdict(set)
    types: dict[int, set[str]] = defaultdict(set)
    for key, label, kinds in entries:
        index = names.ids.get(key)
        if index is not None and label:
            labels[index].add(label)
        if index is not None and kinds:
            types[index].update(filter(None, map(str.strip, kinds.split("|"))))
    ambiguous = [names.keys[index] for index, choices in labels.items() if len(choices) > 1]
    if ambiguous:
        notice(
            f"Several display names are given for {counted(len(ambiguous), 'id')}, such as {min(ambiguous)!r}. "
            "The first in the alphabet is used."
        )

    def updated(old: Sequence[str] | None, new: dict[int, str]) -> Sequence[str] | None:
        return [new.get(index, text) for index, text in enumerate(old or [""] * len(names))] if new else old

    return replace(
        names,
        labels=updated(names.labels, {index: min(choices) for index, choices in labels.items()}),
        types=updated(names.types, {index: "|".join(sorted(kinds)) for index, kinds in types.items()}),
    )
