"""The public data sets that kgpath knows by name. Their files are checksummed, so their formats are fixed.

They have flaws, which are kept wherever mending one would change the published protocol or use the test facts:

- Some test rows label a true fact false: 283 on NELL-995 (121 in worksFor), and 2,448 on FB15k-237. There, 2,144 of
  them are training facts. They are scored like any other pair, with their own edge hidden.
- A training negative that is a training positive is dropped. One that is a test positive stays.
- 1,050 of NELL-995's 3,706 test heads have no negative.
- File order leaks labels: a constant score with a stable sort gets 0.88 on athletePlaysSport, where chance is 0.72.
- FB15k-237's headquarters task has 142 test positives among its training positives. They leave training.
- Some of FB15k-237's display names are wrong in their source: "Michael J. Fox" also names a type of country.
- 19% of nell-995-qa's validation facts have an entity with no training fact.
"""

import importlib.util
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kgpath.graph.calendar import STEP
from kgpath.graph.dataset import SPLITS
from kgpath.graph.facts import Facts
from kgpath.graph.names import Names
from kgpath.graph.timeline import END, END_UNIT, IS_EVENT, SPLIT, START, START_UNIT, UNDATED
from kgpath.io.download import fetch, remotes
from kgpath.io.reading import Reading
from kgpath.io.source import Source
from kgpath.numerics.arrays import Ints, distinct


def _file(path: str) -> Path:
    return fetch(remotes()[path])


def _lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="utf-8").split("\n") if line]


def _triples(file: Path) -> list[list[str]]:
    return [line.split("\t") for line in _lines(file)]


def _encode(rows: Iterable[Sequence], entities: Names, relations: Names) -> Ints:
    """Rows of head, relation, tail and perhaps a label, as ids."""
    entity_ids = entities.ids
    ids = [
        (entity_ids[head], relations.ids[relation], entity_ids[tail], *label) for head, relation, tail, *label in rows
    ]
    return np.array(ids, dtype=np.int64)


def _numbered_names(kind: str, path: str, is_counted: bool = True) -> Names:
    """The names of a file that may have their count, and then has a name and its id on each line."""
    rows = _triples(_file(path))[is_counted:]
    return Names(kind, [row[0] for row in sorted(rows, key=lambda row: int(row[1]))])


def _openke(folder: str) -> tuple[Names, Names, list[Ints]]:
    entities = _numbered_names("entity", f"{folder}/entity2id.txt")
    relations = _numbered_names("relation", f"{folder}/relation2id.txt")
    files = (_file(f"{folder}/{split}2id.txt") for split in SPLITS)
    splits = [np.loadtxt(file, dtype=np.int64, skiprows=1)[:, [0, 2, 1]] for file in files]
    return entities, relations, splits


def _nell() -> tuple[Names, Names, list[Ints]]:
    entities, relations, splits = _openke("nell-995")
    types = [key.split("_")[1] if key.startswith("concept_") else "" for key in entities.keys]
    return replace(entities, types=types), relations, splits


def _nell_tasks() -> Source:
    entities, relations, splits = _nell()

    def rows(file_name: str) -> Iterator[tuple[str, str, str, bool]]:
        for path in remotes():
            if path.endswith(f"/{file_name}"):
                relation = path.split("/")[-2].replace("_", ":", 1)
                for line in _lines(_file(path)):
                    pair, sign = line.removeprefix("thing$").rsplit(": ", 1)
                    head, tail = pair.split(",thing$")
                    yield head, relation, tail, sign == "+"

    files = {"train": "train.pairs", "test": "sort_test.pairs"}
    labelled = {split: _encode(rows(name), entities, relations) for split, name in files.items()}
    return Source(entities, relations, np.concatenate(splits), labelled=labelled)


def _nell_qa() -> Source:
    entities, relations, (train, valid, rest) = _nell()
    test = _encode(_triples(_file("nell-995/qa_test.txt")), entities, relations)
    return Source(entities, relations, train, valid, test, filter_only=rest)


def _freebase_qa() -> Source:
    entities, relations, (train, valid, test) = _openke("fb15k-237")
    label = {row[0]: row[1] for row in _triples(_file("fb15k-237/entity_names.txt"))}
    # Most names end in a Wikidata id, as in "Lyon (Q456)".
    labels = [label.get(key, "").rsplit(" (Q", 1)[0] for key in entities.keys]
    return Source(replace(entities, labels=labels), relations, train, valid, test)


def _freebase_tasks() -> Source:
    qa = _freebase_qa()

    def rows(file_name: str) -> Iterator[tuple[str, str, str, bool]]:
        for line in _lines(_file(f"fb15k-237/tasks/{file_name}")):
            relation, head, *answers = line.split("#")
            for tail, label in (answer.rsplit(":", 1) for answer in answers):
                yield head, "/" + relation.replace("@", "/"), tail, label == "1"

    files = {"train": "whole_train_pos_neg.txt", "test": "whole_sort_test.txt"}
    labelled = {split: _encode(rows(name), qa.entities, qa.relations) for split, name in files.items()}
    facts = np.concatenate([part for part in (qa.facts, qa.valid, qa.test) if part is not None])
    return Source(qa.entities, qa.relations, facts, labelled=labelled)


def _text_splits(files: Iterable[Path]) -> Source:
    splits = [_triples(file) for file in files]
    entities = Names("entity", sorted({name for rows in splits for row in rows for name in row[::2]}))
    relations = Names("relation", sorted({row[1] for rows in splits for row in rows}))
    train, valid, test = (_encode(rows, entities, relations) for rows in splits)
    return Source(entities, relations, train, valid, test)


def _published(folder: str) -> Source:
    return _text_splits(_file(f"{folder}/{split}.txt") for split in SPLITS)


def _codex() -> Source:
    source = _published("codex-s")

    def rows(split: str) -> Iterator[tuple]:
        for suffix, label in (("", True), ("_negatives", False)):
            yield from ((*row, label) for row in _triples(_file(f"codex-s/{split}{suffix}.txt")))

    labelled = {split: _encode(rows(split), source.entities, source.relations) for split in ("valid", "test")}
    return replace(source, labelled=labelled)


def _reverb() -> Source:
    entities = _numbered_names("entity", "reverb45k/ent2id.txt")
    relations = _numbered_names("relation", "reverb45k/rel2id.txt")
    files = (_file(f"reverb45k/{split}_trip.txt") for split in SPLITS)
    train, valid, test = (np.loadtxt(file, dtype=np.int64, skiprows=1) for file in files)
    return Source(entities, relations, train, valid, test)


def _dated(folder: str) -> Source:
    """Rows of head, relation, tail and step as ids, and maps of names to ids that have no count."""
    entities = _numbered_names("entity", f"{folder}/entity2id.txt", is_counted=False)
    relations = _numbered_names("relation", f"{folder}/relation2id.txt", is_counted=False)
    splits = [np.loadtxt(_file(f"{folder}/{split}.txt"), dtype=np.int64, usecols=range(4)) for split in SPLITS]
    occurrences = []
    for number, rows in enumerate(splits):
        dates = np.empty((len(rows), len(UNDATED)), np.int64)
        dates[:, [START, END]] = rows[:, 3:]
        dates[:, [START_UNIT, END_UNIT, IS_EVENT, SPLIT]] = STEP, STEP, 1, number
        occurrences.append(Facts(rows[:, :3], dates=dates))
    train, valid, test = (distinct(rows[:, :3]) for rows in splits)
    return Source(entities, relations, train, valid, test, dated=Facts.joined(*occurrences).distinct().to_rows())


def _described(read: Callable[[], Source], text: str, numbers: str | None = None) -> Source:
    from kgpath.io.attributes.describing import read_properties

    source = read()
    properties = read_properties(_file(text), numbers and _file(numbers), source.entities, Reading())
    texts = properties[0]
    if source.entities.labels is None:  # WordNet's texts begin with the word
        word = {key: gloss.partition(",")[0] for key, gloss in zip(texts.keys, texts.values, strict=True)}
        source = replace(source, entities=replace(source.entities, labels=[word[key] for key in source.entities.keys]))
    # FB15k's numbers give some entities several values. The published results use the least.
    return replace(source, properties=[given._replace(read_as=("1,234.5", "least")) for given in properties])


def _inside_pykeen(name: str) -> Source:
    # Reading the files directly saves the seconds that importing PyKEEN takes.
    spec = importlib.util.find_spec("pykeen")
    assert spec is not None
    folder = Path(str(spec.origin)).parent / "datasets" / name
    return _text_splits(folder / f"{split}.txt" for split in SPLITS)


_INGRAM = ("ingram-nl-0", "ingram-nl-50", "ingram-wk-25", "ingram-wk-75", "ingram-fb-100")

BENCHMARKS: dict[str, Callable[[], Source]] = {
    **{name: partial(_inside_pykeen, name) for name in ("umls", "kinships", "nations")},
    "nell-995": _nell_tasks,
    "nell-995-qa": _nell_qa,
    "fb15k-237": _freebase_tasks,
    "fb15k-237-qa": _freebase_qa,
    "codex-s": _codex,
    **{name: partial(_published, name) for name in ("wn18rr", "fb237-v1", "fb237-v1-ind", *_INGRAM)},
    "reverb45k": _reverb,
    **{name: partial(_dated, name) for name in ("icews14", "yago-dated")},
    "wn18rr-text": partial(_described, partial(_published, "wn18rr"), "wn18rr/entity2text.txt"),
    "fb15k-237-qa-text": partial(_described, _freebase_qa, "fb15k-237/entity2wikidata.json", "fb15k-237/numbers.txt"),
}
