"""The files of OpenKE, DeepPath and the temporal benchmarks, which do not say what their columns are."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from kgpath.graph.dataset import SPLITS
from kgpath.io.readers.named_facts import NamedFacts, Parts
from kgpath.io.reading import Reading
from kgpath.io.roles.option import NO_COLUMN
from kgpath.io.roles.words import word
from kgpath.io.tables.column import Column, clean
from kgpath.io.tables.content import read_bytes, suffix_of
from kgpath.io.tables.text import numbered_lines, utf8
from kgpath.support.errors import InputError
from kgpath.support.messages import notice

_ID = "([0-9]{1,18})"

STEP_COLUMNS = {"head": "1", "relation": "2", "tail": "3", "time": "4", "label": NO_COLUMN}
"""Those of a folder that `has_steps`. A fifth column is padding."""

_STEPPED_ROW = re.compile(rb"(?:(?:[^\t]+\t){3}|(?:\d+ +){3})(\d{1,17})(?:\s+-?\d+)?\s*")
_PEEKED_BYTES = 1 << 16


def has_steps(splits: dict[str, Path], files: dict[str, Path], reading: Reading) -> bool:
    """Whether the splits are those of a temporal benchmark: a fact and then its step, without a header.

    The number could be a score, so it takes a further sign: maps of ids or `stat.txt`, or splits in rising order.
    """
    steps = []
    for path in splits.values():
        start = _start_of(path, reading)
        lines = start.splitlines()[: -1 if len(start) == _PEEKED_BYTES else None]
        rows = [_STEPPED_ROW.fullmatch(line) for line in lines if line.strip()]
        if not rows or not all(rows):
            return False
        steps.append({int(row[1]) for row in rows if row})
    if max(map(max, steps)) <= 1:  # verdicts
        return False
    is_rising = len(steps) > 1 and all(max(earlier) < min(later) for earlier, later in pairwise(steps))
    return is_rising or not files.keys().isdisjoint(("stat", "entity2id", "relation2id"))


def _start_of(path: Path, reading: Reading) -> bytes:
    """The first bytes of a text. Only a compressed one is read whole for that."""
    if path.suffix.lower() != suffix_of(path):
        return read_bytes(path, reading)[:_PEEKED_BYTES]
    reading.note_input(path)
    with path.open("rb") as file:
        return file.read(_PEEKED_BYTES)


def read_openke(files: dict[str, Path], reading: Reading) -> Parts:
    """Maps from names to ids, and splits whose rows are the ids of head, tail and relation."""
    entities, entity_rows = _id_map(files, "entity", reading)
    relations, relation_rows = _id_map(files, "relation", reading)

    def split(path: Path) -> NamedFacts:
        matches = _matches(path, rf"{_ID}\s+{_ID}\s+{_ID}", "HEAD TAIL RELATION", reading, is_counted=True)
        rows = [
            (entity_rows.get(int(head), -1), relation_rows.get(int(relation), -1), entity_rows.get(int(tail), -1))
            for head, tail, relation in matches.values()
        ]
        facts = np.array(rows, np.int64).reshape(-1, 3)
        is_known = (facts >= 0).all(axis=1)
        if not is_known.all():
            first = f"line {list(matches)[is_known.argmin()]} has an id that entity2id or relation2id lacks"
            reading.refuse_or_skip(path, int(np.sum(~is_known)), first)
        facts = facts[is_known]
        return NamedFacts(entities.take(facts[:, 0]), relations.take(facts[:, 1]), entities.take(facts[:, 2]))

    return [(use, split(files[f"{use}2id"])) for use in SPLITS if f"{use}2id" in files]


def _matches(path: Path, pattern: str, form: str, reading: Reading, is_counted: bool = False) -> dict[int, tuple]:
    """The groups of `pattern` in each line, by its number. If `is_counted`, a first line may give their count."""
    lines = numbered_lines(path, utf8(path, read_bytes(path, reading), reading.encoding))
    if is_counted and lines and re.fullmatch(_ID, lines[min(lines)].strip()):
        promised = int(lines.pop(min(lines)))
        if promised != len(lines):
            raise InputError(
                f"Line 1 of {path} promises {promised:,} rows, but {len(lines):,} follow. "
                "Fetch the file again if it was cut short, or correct the count."
            )
    compiled = re.compile(pattern)
    matches = ((number, compiled.fullmatch(line.strip())) for number, line in lines.items())
    rows = {number: match.groups() for number, match in matches if match}
    if len(rows) < len(lines):
        reading.refuse_or_skip(path, len(lines) - len(rows), f"line {min(lines.keys() - rows)} is not `{form}`")
    return rows


def _id_map(files: dict[str, Path], kind: str, reading: Reading) -> tuple[Column, dict[int, int]]:
    """The names in `entity2id` or `relation2id`, and the row of each id."""
    path = files.get(f"{kind}2id")
    if path is None:
        raise InputError(f"{files['train2id']} needs {kind}2id.txt beside it. Add that file.")
    rows = list(_matches(path, rf"(.+)\s{_ID}", "NAME ID", reading, is_counted=True).values())
    row_of_id = {int(number): row for row, (_, number) in enumerate(rows)}
    if len(row_of_id) < len(rows):
        raise InputError(f"{path} gives one id to several names. Give each name its own.")
    return _named_ids(path, rows), row_of_id


def _named_ids(path: Path, rows: list[tuple]) -> Column:
    """Ids that share a name stay apart, as NAME#ID."""
    names = [clean(name) for name, _ in rows]
    shared = {name for name, count in Counter(names).items() if count > 1}
    if not shared:
        return Column.of(names)
    notice(f"In {path}, several ids have one name, such as {min(shared)!r}. They are kept apart as NAME#ID.")
    return Column.of(f"{name}#{row[1]}" if name in shared else name for name, row in zip(names, rows, strict=True))


def read_tasks(folders: list[Path], graph: Parts, reading: Reading) -> Parts:
    """DeepPath's labelled pairs. Each folder is named after its relation."""
    entities = {name for _, facts in graph for end in (facts.head, facts.tail) for name in end.values}
    relations = {name for _, facts in graph for name in facts.relation.values}

    def entity(name: str) -> str:
        # The Freebase tasks spell /m/0abc as m_0abc.
        name = clean(name)
        slashed = "/" + name.replace("_", "/", 1)
        return slashed if name not in entities and slashed in entities else name

    parts = []
    for folder in folders:
        relation = _relation(folder, relations)
        for use, pairs in _pairs(folder, reading):
            parts.append((use, NamedFacts.of([(entity(head), relation, entity(tail)) for head, tail in pairs])))
    return parts


def _relation(folder: Path, relations: set[str]) -> str:
    """`concept_worksfor` stands for `concept:worksfor`, and `a@b@c` for `/a/b/c`."""
    name = folder.resolve().name
    spellings = (name, name.replace("_", ":", 1), "/" + name.replace("@", "/"))
    for spelling in spellings:
        if spelling in relations:
            return spelling
    alike = [relation for relation in relations if word(relation) == word(name)]
    if len(alike) == 1:
        return alike[0]
    notice(f"No relation of the graph matches the task folder {name!r}, so it is a relation of its own.")
    return name


def _pairs(folder: Path, reading: Reading) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """A task's pairs by their use, such as "train+"."""
    for split, names in (("train", ["train.pairs"]), ("test", ["sort_test.pairs", "test.pairs"])):
        path = next((folder / name for name in names if (folder / name).is_file()), None)
        if path:
            # Names may hold commas, so only the marker can split a pair.
            rows = _matches(path, r"thing\$(?>(.+?),thing\$)(.+): ?([+-])", "thing$HEAD,thing$TAIL: +", reading)
            if not rows:
                raise InputError(f"{path} holds no pairs. Fetch it again, or remove its task's folder.")
            for sign in "+-":
                yield split + sign, [(head, tail) for head, tail, label in rows.values() if label == sign]
        elif split == "train":
            rows = _matches(folder / "train_pos", r"(\S+)\s+(\S+)\s+\S+", "HEAD TAIL RELATION", reading)
            yield "train+", list(rows.values())
