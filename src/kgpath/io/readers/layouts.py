"""The files of OpenKE and DeepPath, which are not tables of named facts."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kgpath.io.readers.column import Column, clean
from kgpath.io.readers.content import read_bytes
from kgpath.io.readers.encoding import Facts, Parts
from kgpath.io.readers.headers import word
from kgpath.io.readers.text import split_lines, utf8
from kgpath.io.report import refuse_or_skip
from kgpath.support.errors import InputError
from kgpath.support.messages import notice


def _matches(path: Path, pattern: str, form: str, skip: bool, *, counted: bool = False) -> list[tuple]:
    """Each line's number and the groups of `pattern`. With `counted`, a first line may give their count."""
    lines = split_lines(str(path), utf8(str(path), read_bytes(path)))
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if counted and filled and re.fullmatch(r"[0-9]{1,18}", filled[0][1]):
        promised = int(filled.pop(0)[1])
        if promised != len(filled):
            raise InputError(
                f"Line 1 of {path} promises {promised:,} rows, but {len(filled):,} follow. "
                "Fetch the file again if it was cut short, or correct the count."
            )
    match_line = re.compile(pattern).fullmatch
    rows = [(number, *match.groups()) for number, line in filled if (match := match_line(line))]
    if len(rows) < len(filled):
        first = next(number for number, line in filled if not match_line(line))
        refuse_or_skip(str(path), len(filled) - len(rows), f"line {first} is not `{form}`", skip)
    return rows


def read_openke(files: dict[str, Path], skip: bool) -> Parts:
    """Maps from names to ids, and splits whose rows are the ids of head, tail and relation."""
    maps = {}
    for kind in ("entity", "relation"):
        if (path := files.get(f"{kind}2id")) is None:
            raise InputError(f"{files['train2id']} needs {kind}2id.txt beside it. Add that file.")
        rows = _matches(path, r"(.+)\s([0-9]{1,18})", "NAME ID", skip, counted=True)
        maps[kind] = _named_ids(path, [row[1:] for row in rows]), {int(row[2]): i for i, row in enumerate(rows)}
        if len(maps[kind][1]) < len(rows):
            raise InputError(f"{path} gives one id to several names. Give each name its own.")

    def split(path: Path) -> Facts:
        rows = _matches(path, r"\s+".join(["([0-9]{1,18})"] * 3), "HEAD TAIL RELATION", skip, counted=True)
        fields = [(maps["entity"], 1), (maps["relation"], 3), (maps["entity"], 2)]
        ids = np.array([[at.get(int(row[i]), -1) for row in rows] for (_, at), i in fields], dtype=np.int64)
        known = (ids >= 0).all(axis=0)
        if not known.all():
            first = f"line {rows[known.argmin()][0]} has an id that entity2id or relation2id lacks"
            refuse_or_skip(str(path), int(np.sum(~known)), first, skip)
        return Facts(*(names.take(own[known]) for ((names, _), _), own in zip(fields, ids, strict=True)))

    return [(use, split(files[f"{use}2id"])) for use in ("train", "valid", "test") if f"{use}2id" in files]


def _named_ids(path: Path, rows: list[tuple]) -> Column:
    """Ids that share a name stay apart, as NAME#ID."""
    names = [clean(name) for name, _ in rows]
    if not (shared := {name for name, count in Counter(names).items() if count > 1}):
        return Column.of(names)
    notice(f"In {path}, several ids have one name, such as {min(shared)!r}. They are kept apart as NAME#ID.")
    return Column.of(f"{name}#{row[1]}" if name in shared else name for name, row in zip(names, rows, strict=True))


def read_tasks(folders: list[Path], graph: Parts, skip: bool) -> Parts:
    """DeepPath's labelled pairs. Each folder is named after its relation."""
    entities = {name for _, facts in graph for end in (facts.head, facts.tail) for name in end.values}
    relations = {name for _, facts in graph for name in facts.relation.values}

    def entity(name: str) -> str:
        # The Freebase tasks spell /m/0abc as m_0abc.
        name, slashed = clean(name), "/" + name.replace("_", "/", 1)
        return slashed if name not in entities and slashed in entities else name

    parts = []
    for folder in folders:
        relation = _relation(folder, relations)
        for use, pairs in _pairs(folder, skip):
            parts.append((use, Facts.of([(entity(head), relation, entity(tail)) for head, tail in pairs])))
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


def _pairs(folder: Path, skip: bool) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    for split, names in (("train", ["train.pairs"]), ("test", ["sort_test.pairs", "test.pairs"])):
        if path := next((folder / name for name in names if (folder / name).is_file()), None):
            # Names may hold commas, so only the marker can split a pair.
            rows = _matches(path, r"thing\$(?>(.+?),thing\$)(.+): ?([+-])", "thing$HEAD,thing$TAIL: +", skip)
            if not rows:
                raise InputError(f"{path} holds no pairs. Fetch it again, or remove its task's folder.")
            for sign in "+-":
                yield split + sign, [(head, tail) for _, head, tail, label in rows if label == sign]
        elif split == "train":
            rows = _matches(folder / "train_pos", r"(\S+)\s+(\S+)\s+\S+", "HEAD TAIL RELATION", skip)
            yield "train+", [(head, tail) for _, head, tail in rows]
