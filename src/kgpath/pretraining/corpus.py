"""The real graphs that the shipped network learns from, and those that are held out to check it."""

from collections.abc import Iterable

import numpy as np

from kgpath.io.benchmarks import BENCHMARKS
from kgpath.io.download import fetch, remotes
from kgpath.numerics.arrays import Ints, distinct

_TOPICS = ("art", "award", "edu", "infra", "org", "people", "sport", "tax")

_FILES = {
    **{topic: f"wikitopics/{topic}.txt" for topic in _TOPICS},
    "codex-s": "codex-s/train.txt",
    "wn18rr": "wn18rr/train.txt",
}

_EVALUATED = [f"ingram-wk-{share}/{split}.txt" for share in (25, 75) for split in ("train", "valid", "test")]
_EVALUATED += ["codex-s/valid.txt", "codex-s/test.txt"]
"""Graphs that kgpath is measured on. Like most of the corpus they come from Wikidata, so they share facts."""

_HELD_OUT_TOPIC = "edu"
_HELD_OUT_BENCHMARKS = ("kinships", "nations")

Fact = tuple[str, ...]


def training_graphs() -> dict[str, Ints]:
    """Each one's (head, relation, tail) facts `[N, 3]`, by name."""
    evaluated = {fact for path in _EVALUATED for fact in _read(path)}
    paths = {name: path for name, path in _FILES.items() if name != _HELD_OUT_TOPIC}
    return {name: _numbered(set(_read(path)) - evaluated) for name, path in paths.items()}


def held_out_graphs() -> dict[str, Ints]:
    """Those that no step learns from."""
    graphs = {name: BENCHMARKS[name]().facts for name in _HELD_OUT_BENCHMARKS}
    return {_HELD_OUT_TOPIC: _numbered(_read(_FILES[_HELD_OUT_TOPIC])), **graphs}


def _read(path: str) -> list[Fact]:
    return [tuple(line.split("\t")) for line in fetch(remotes()[path]).read_text(encoding="utf-8").splitlines()]


def _numbered(facts: Iterable[Fact]) -> Ints:
    return renumbered(np.array(list(facts)))


def renumbered(facts: np.ndarray) -> Ints:
    """The distinct facts of `[N, 3]`, with entities and relations numbered from 0 without gaps."""
    ends = np.unique(facts[:, ::2], return_inverse=True)[1].reshape(-1, 2)
    relations = np.unique(facts[:, 1], return_inverse=True)[1]
    return distinct(np.column_stack([ends[:, 0], relations, ends[:, 1]]))
