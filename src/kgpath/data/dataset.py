"""A graph's facts by split, and what each relation may see of them."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from kgpath.data.negatives import draw_negatives
from kgpath.data.task import Split, Task
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.support.arrays import Ints, no_rows, stable_hash

SPLITS = ("train", "valid", "test")

Protocol = Literal["standard", "tasks", "drawn"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Facts as sorted (head, relation, tail) rows, `[N, 3]`. Make one with `kgpath.load`.

    Attributes:
        protocol: Where the split comes from. "standard": the data has train and test files, and only
            training facts are ever evidence. "tasks": it labels pairs of some relations. "drawn": kgpath
            split it. In the last two a relation sees every fact of the other relations.
        withheld: Facts in no split. They filter rankings, and their own relation never sees them.
        labelled: The data's own (head, relation, tail, label) rows, `[N, 4]`, by split.
        seed: Decides the cuts and the false pairs that kgpath draws.
        cut_validation: Whether kgpath cut the validation facts from the training facts. They then return to
            the evidence once they have served.
        read_with: The options that `load` was given.
    """

    name: str
    protocol: Protocol
    entities: Names
    relations: Names
    train: Ints
    valid: Ints
    test: Ints
    withheld: Ints
    labelled: dict[str, Ints]
    seed: int
    cut_validation: bool = True
    read_with: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.graph!r})"

    @cached_property
    def facts(self) -> Ints:
        """The distinct facts over all splits."""
        rest = self.withheld if self.protocol == "tasks" else no_rows(3)
        return np.concatenate([self.train, self.valid, self.test, rest])

    @cached_property
    def graph(self) -> KnowledgeGraph:
        """The whole graph, test facts included. Learning goes through `task`."""
        return KnowledgeGraph.from_facts(self.entities, self.relations, self.facts)

    @cached_property
    def training_graph(self) -> KnowledgeGraph:
        return KnowledgeGraph.from_facts(self.entities, self.relations, self.train)

    @cached_property
    def _uncut_graph(self) -> KnowledgeGraph:
        return KnowledgeGraph.from_facts(self.entities, self.relations, np.concatenate([self.train, self.valid]))

    @cached_property
    def _known(self) -> dict[int, Ints]:
        return {}

    @cached_property
    def task_relations(self) -> list[int]:
        """The relations for which the data labels training pairs."""
        return np.unique(self.labelled.get("train", no_rows(4))[:, 1]).tolist()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names, the splits and the labels."""
        digest = hashlib.sha256(repr((self.protocol, self.seed, self.cut_validation)).encode())
        for names in (self.entities, self.relations):
            digest.update("\0".join(names.keys).encode(errors="replace"))
        for rows in (
            self.train,
            self.valid,
            self.test,
            self.withheld,
            *dict(sorted(self.labelled.items())).values(),
        ):
            digest.update(len(rows).to_bytes(8) + rows.tobytes())
        return digest.hexdigest()

    def pairs(self, relation: int, *splits: str) -> Ints:
        """The relation's (head, tail) pairs in the named splits, `[N, 2]`."""
        tables = [getattr(self, split) for split in splits]
        return np.concatenate([facts[facts[:, 1] == relation][:, ::2] for facts in tables])

    def known(self, relation: int) -> Ints:
        """Every pair that is true of the relation, for filtering rankings."""
        if relation not in self._known:
            self._known[relation] = self.pairs(relation, *SPLITS, "withheld")
        return self._known[relation]

    def split(self, relation: int, split: str) -> Split:
        """One split of a relation, with false pairs drawn where the data gives none."""
        facts = self.pairs(relation, split)
        rows = self.labelled.get(split, no_rows(4))
        if split in self.labelled and (self.protocol != "tasks" or relation in self.task_relations):
            rows = rows[rows[:, 1] == relation]
            return Split(facts, rows[:, [0, 2]], rows[:, 3] == 1, given=True)
        # Later splits must not shape earlier negatives, so a training negative may be a test fact.
        known = self.known(relation) if split == "test" else self.pairs(relation, *SPLITS[: SPLITS.index(split) + 1])
        rng = np.random.default_rng(stable_hash(self.seed, self.relations.keys[relation], split))
        pairs = np.concatenate([facts, draw_negatives(facts[:, 0], known, rng)])
        return Split(facts, pairs, np.arange(len(pairs)) < len(facts), given=False)

    def task(self, relation: int) -> Task:
        """What may be learned from for one relation."""
        train = self.split(relation, "train")
        return Task(relation, self.evidence(relation, "train"), train, self.split(relation, "valid"))

    def uncut_task(self, relation: int) -> Task:
        """The task with its validation facts back in training, for a last fit once all choices are made."""
        train, valid = self.split(relation, "train"), self.split(relation, "valid")
        both = (np.concatenate([getattr(train, part), getattr(valid, part)]) for part in ("facts", "pairs", "labels"))
        facts, pairs, labels = both
        return Task(relation, self.evidence(relation, "test"), Split(facts, pairs, labels, train.given), valid)

    def evidence(self, relation: int, purpose: Literal["train", "valid", "test", "predict"]) -> KnowledgeGraph:
        """The graph that the relation's models may read while training, being scored or answering a user."""
        if self.protocol == "standard":
            return self._uncut_graph if self.cut_validation and purpose in ("test", "predict") else self.training_graph
        if purpose == "predict" and relation not in self.task_relations:
            return self.graph
        seen = ("train",) if purpose in ("train", "valid") else ("train", "valid")
        return self.graph.without(relation, keeping=self.pairs(relation, *seen))

    def targets(self) -> list[int]:
        """The relations that `all` stands for."""
        if self.protocol == "tasks":
            return self.task_relations
        return np.unique((self.train if self.protocol == "standard" else self.test)[:, 1]).tolist()
