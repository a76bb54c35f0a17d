"""A graph's names, and its facts by split."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kgpath.graph.facts import LABELLED, Facts, Parts
from kgpath.graph.names import Names
from kgpath.graph.views import Protocol, Visibility, visibility
from kgpath.numerics.arrays import Ints, no_rows


@dataclass(frozen=True, eq=False)
class SplitFacts:
    """The core of a `Dataset`.

    Attributes:
        protocol: Where the split comes from. "standard": the data has train and test files.
            "tasks": it labels pairs of some relations. "drawn": kgpath split it.
        parts: The table of all facts, true and false. `train` and its like give a part's rows, `[N, 3]`.
        seed: Decides the cuts and the false pairs that kgpath draws.
        cut_validation: Whether kgpath cut the validation facts from the training facts.
    """

    name: str
    protocol: Protocol
    entities: Names
    relations: Names
    parts: Parts
    seed: int
    cut_validation: bool = True

    @property
    def train(self) -> Ints:
        return self.parts["train"].triples

    @property
    def valid(self) -> Ints:
        return self.parts["valid"].triples

    @property
    def test(self) -> Ints:
        return self.parts["test"].triples

    @property
    def withheld(self) -> Ints:
        return self.parts["withheld"].triples

    @property
    def refuted(self) -> Ints:
        return self.parts["refuted"].triples

    @cached_property
    def labelled(self) -> dict[str, Ints]:
        """The data's own (head, relation, tail, label) rows, `[N, 4]`, by split."""
        names = [name for name in self.parts if name.startswith(LABELLED)]
        return {name.removeprefix(LABELLED): self.parts[name].to_rows() for name in names}

    def with_parts(self, parts: Parts) -> Self:
        """The data with some of its parts replaced."""
        return replace(self, parts=self.parts | parts)

    def joined(self, *parts: str) -> Facts:
        """The facts of the named parts, as a new table."""
        return Facts.joined(*(self.parts[part] for part in parts))

    @cached_property
    def true_facts(self) -> Facts:
        """The facts of the whole `graph`, each once."""
        return self.joined(*self.visibility().whole.parts)

    @property
    def facts(self) -> Ints:
        """The `true_facts` as (head, relation, tail) rows, `[N, 3]`."""
        return self.true_facts.triples

    @property
    def held_out_facts(self) -> Ints:
        """Those of the `facts` that are not for training, `[N, 3]`."""
        return self.joined(*self._held_out_parts).triples

    @property
    def _held_out_parts(self) -> list[str]:
        return [part for part in self.visibility().whole.parts if part != "train"]

    def false_facts(self, *splits: str) -> Facts:
        """The facts that the user refuted, and those that the named splits label false."""
        labelled = [self.parts[LABELLED + split] for split in splits if split in self.labelled]
        return Facts.joined(self.parts["refuted"], *(facts.with_truth(False) for facts in labelled))

    def sizes(self, *tables: Ints) -> Ints:
        """Each relation's number of facts in the tables, `[relations]`."""
        return np.sum([np.bincount(facts[:, 1], minlength=len(self.relations)) for facts in tables], axis=0)

    @cached_property
    def task_relations(self) -> list[int]:
        """The relations for which a benchmark of tasks labels training pairs."""
        if self.protocol != "tasks":
            return []
        return np.unique(self.labelled.get("train", no_rows(4))[:, 1]).tolist()

    def visibility(self, relation: int | None = None) -> Visibility:
        """What the models of one relation may see, or those that all relations share."""
        return visibility(self.protocol, self.cut_validation, relation, relation in self.task_relations)
