"""A graph's facts by split, and what each relation may see of them."""

import gc
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.graph.negatives import draw_negatives
from kgpath.graph.steering import UNSTEERED, Steering
from kgpath.graph.task import Split, Task
from kgpath.numerics.arrays import Floats, Ints, distinct, no_rows, stable_hash, without

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

SPLITS = ("train", "valid", "test")
TABLES = (*SPLITS, "withheld", "refuted")

Protocol = Literal["standard", "tasks", "drawn"]

_GRAPHS = {"graph", "training_graph", "_uncut_graph"}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Facts as sorted (head, relation, tail) rows, `[N, 3]`. Make one with `kgpath.load`.

    Attributes:
        protocol: Where the split comes from. "standard": the data has train and test files, and only
            training facts are ever evidence. "tasks": it labels pairs of some relations. "drawn": kgpath
            split it. Only a task sees the held-out facts of other relations, as in the papers.
        withheld: Facts in no split. They filter rankings, and their own relation never sees them.
        labelled: The data's own (head, relation, tail, label) rows, `[N, 4]`, by split.
        seed: Decides the cuts and the false pairs that kgpath draws.
        cut_validation: Whether kgpath cut the validation facts from the training facts. They then return to
            the evidence once they have served.
        read_with: The options that `load` was given.
        refuted: Facts that the user gave as false, `[N, 3]`.
        files: The files that it was read from.
        checksums: The SHA-256 that each of those had then.
        left_out: The true and the false facts that were given and are not in the graph, as in `data.left_out`.
        steering: The walks that may count as evidence in its graphs.
        is_large: Whether its graphs take so much memory that training frees them as soon as it can.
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
    refuted: Ints = field(default_factory=lambda: no_rows(3))
    files: tuple[str, ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)
    left_out: "pa.Table | None" = None
    steering: Steering = UNSTEERED
    is_large: bool = False

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.graph!r})"

    @cached_property
    def facts(self) -> Ints:
        """The distinct facts over all splits."""
        return np.concatenate([self.train, self.held_out_facts])

    @cached_property
    def held_out_facts(self) -> Ints:
        return np.concatenate([self.valid, self.test, self.withheld if self.protocol == "tasks" else no_rows(3)])

    @cached_property
    def graph(self) -> KnowledgeGraph:
        """The whole graph, test facts included. Learning goes through `task`."""
        return self._graph_of(self.train, self.held_out_facts)

    @cached_property
    def training_graph(self) -> KnowledgeGraph:
        return self._graph_of(self.train)

    @cached_property
    def _uncut_graph(self) -> KnowledgeGraph:
        return self._graph_of(self.train, self.valid)

    def _graph_of(self, *facts: Ints) -> KnowledgeGraph:
        return replace(KnowledgeGraph.from_facts(self.entities, self.relations, *facts), steering=self.steering)

    @cached_property
    def _by_relation(self) -> dict[str, tuple[np.ndarray, Ints]]:
        """For each table that was asked, its rows in the order of their relations, and where each one's begin."""
        return {}

    @cached_property
    def task_relations(self) -> list[int]:
        """The relations for which a benchmark of tasks labels training pairs."""
        if self.protocol != "tasks":
            return []
        return np.unique(self.labelled.get("train", no_rows(4))[:, 1]).tolist()

    @property
    def attributes(self) -> "pd.DataFrame":
        """A row for each entity, by its id, with any `text` and `type`, and a column for each number."""
        import pandas as pd

        own = self.entities.attributes
        columns = {"text": own.texts, "type": self.entities.types}
        table = {**own.numbers} | {name: column for name, column in columns.items() if column is not None}
        return pd.DataFrame(table, index=pd.Index(self.entities.keys, name="id"))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that can be learned from."""
        attributes = self.entities.attributes
        types = f"{stable_hash(*self.entities.types or ()):x}" if attributes.typed else ""
        return self.links_fingerprint + attributes.fingerprint + types

    @cached_property
    def links_fingerprint(self) -> str:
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
            *[self.refuted] * bool(len(self.refuted)),
        ):
            digest.update(len(rows).to_bytes(8))
            digest.update(rows.ravel().data)
        return digest.hexdigest()

    def steered(self, avoid: Sequence[str], through: Sequence[str], follow: Sequence[str]) -> "Dataset":
        """With its walks restricted further. New types or paths take the place of those before."""
        own = self.steering
        if not (avoid or through or follow):
            return self
        avoid = [*avoid, *(self.relations.keys[relation] for relation in own.avoid)]
        new = Steering.named(self.entities, self.relations, avoid, through or own.through, follow)
        return self.with_steering(new._replace(follow=new.follow or own.follow))

    def with_steering(self, steering: Steering) -> "Dataset":
        steered = replace(self, steering=steering)
        # The edges stay the same, and sorting them again would cost every steered question a pass over the graph.
        for name in _GRAPHS & vars(self).keys():
            vars(steered)[name] = replace(getattr(self, name), steering=steered.steering)
        return steered

    def release_graphs(self) -> None:
        """Free the graphs that have been built. Each is built again if it is asked for."""
        for name in _GRAPHS | {"_by_relation"}:
            vars(self).pop(name, None)
        gc.collect()

    def pairs(self, relation: int, *splits: str) -> Ints:
        """The relation's (head, tail) pairs in the named splits, `[N, 2]`."""
        found = []
        for split in splits:
            facts = getattr(self, split)
            if split not in self._by_relation:
                relations = facts[:, 1].astype(np.min_scalar_type(len(self.relations)))  # for a radix sort
                order = np.argsort(relations, kind="stable").astype(np.uint32)
                self._by_relation[split] = order, relations[order].searchsorted(np.arange(len(self.relations) + 1))
            order, first = self._by_relation[split]
            found.append(facts.take(order[first[relation] : first[relation + 1]], axis=0)[:, ::2])
        return np.concatenate(found)

    def known(self, relation: int) -> Ints:
        """Every pair that is true of the relation, for filtering rankings."""
        return self.pairs(relation, *SPLITS, "withheld")

    def split(self, relation: int, split: str, drawn: bool = True) -> Split:
        """One split of a relation. Where the data gives no false pairs, some are `drawn`."""
        facts = self.pairs(relation, split)
        rows = self.labelled.get(split, no_rows(4))
        if split in self.labelled and (self.protocol != "tasks" or relation in self.task_relations):
            rows = rows[rows[:, 1] == relation]
            return Split(facts, rows[:, [0, 2]], rows[:, 3] == 1, given=True)
        if not drawn:
            return Split(facts, facts, np.ones(len(facts), bool), given=False)
        # Later splits must not shape earlier negatives, so a training negative may be a test fact.
        known = self.known(relation) if split == "test" else self.pairs(relation, *SPLITS[: SPLITS.index(split) + 1])
        rng = np.random.default_rng(stable_hash(self.seed, self.relations.keys[relation], split))
        pairs = np.concatenate([facts, draw_negatives(facts[:, 0], known, rng)])
        return Split(facts, pairs, np.arange(len(pairs)) < len(facts), given=False)

    def known_false(self, relation: int, *splits: str) -> Ints:
        """The relation's pairs that the user refuted or that the named splits label false, unless they are true."""
        labelled = (self.labelled.get(split, no_rows(4)) for split in splits)
        false = [rows[(rows[:, 1] == relation) & (rows[:, 3] == 0)][:, [0, 2]] for rows in labelled]
        pairs = distinct(np.concatenate([self.pairs(relation, "refuted"), *false]))
        return without(pairs, self.known(relation)) if len(pairs) else pairs

    def task(self, relation: int, graph: KnowledgeGraph | None = None, *, drawn: bool = True) -> Task:
        """What may be learned from for one relation, on its own evidence unless a `graph` is given."""
        train, valid = (self.split(relation, split, drawn) for split in ("train", "valid"))
        return Task(
            relation,
            graph or self.evidence(relation, "train"),
            train,
            valid,
            self.pairs(relation, "refuted"),
            self.facts_for_each(relation, "valid"),
            self._tested_shares(relation),
            None if self.protocol == "tasks" else lambda: self._uncut_graph,
        )

    def _tested_shares(self, relation: int) -> Floats:
        """The share of each relation's facts that the relation's validated graph lacks, since they are test facts.

        Not even their number may reach a model, so they are taken to be as many as the validation facts.
        """
        shares = self._validated_shares
        return shares * (np.arange(len(shares)) == relation) if relation in self.task_relations else shares

    def unseen_shares(self, relation: int) -> Floats:
        """The share of each relation's facts that are held out from the answers about one relation, `[relations]`."""
        if self.answers_use_test_facts(relation):
            return np.zeros(len(self.relations))
        seen = self.evidence(relation, "predict").census.edges[::2]
        if self.protocol == "tasks":
            unseen = self.sizes(self.test, self.withheld) * (np.arange(len(seen)) == relation)
        else:
            unseen = self.sizes(self.test) if self.cut_validation else self.sizes(self.test, self.valid)
        return unseen / np.maximum(seen + unseen, 1)

    @cached_property
    def _validated_shares(self) -> Floats:
        return self.sizes(self.valid) / np.maximum(self.sizes(self.train, self.valid, self.valid), 1)

    def sizes(self, *tables: Ints) -> Ints:
        """Each relation's number of facts in the tables, `[relations]`."""
        return np.sum([np.bincount(facts[:, 1], minlength=len(self.relations)) for facts in tables], axis=0)

    def facts_for_each(self, relation: int, split: str) -> float:
        """How many of the relation's training and validation facts each of its facts in `split` stands for."""
        own = len(self.pairs(relation, "train", "valid")) / max(len(self.pairs(relation, split)), 1)
        if self.protocol != "standard" or (split == "valid" and self.cut_validation):
            return own
        # The data's own split may pass a relation over, which says that it lacks few facts.
        return min(own, (len(self.train) + len(self.valid)) / max(len(getattr(self, split)), 1))

    def answers_use_test_facts(self, relation: int) -> bool:
        """They do where kgpath made the split."""
        return self.protocol != "standard" and relation not in self.task_relations

    def uncut_task(self, relation: int) -> Task:
        """The task with its validation facts back in training, for a last fit once all choices are made."""
        train, valid = self.split(relation, "train"), self.split(relation, "valid")
        both = (np.concatenate([getattr(train, part), getattr(valid, part)]) for part in ("facts", "pairs", "labels"))
        facts, pairs, labels = both
        return replace(
            self.task(relation, self.evidence(relation, "test")), train=Split(facts, pairs, labels, train.given)
        )

    def evidence(self, relation: int, purpose: Literal["train", "valid", "test", "predict"]) -> KnowledgeGraph:
        """The graph that the relation's models may read while training, being scored or answering a user."""
        if relation in self.task_relations:
            seen = ("train",) if purpose in ("train", "valid") else ("train", "valid")
            return self.graph.without(relation, keeping=self.pairs(relation, *seen))
        if purpose == "predict" and self.answers_use_test_facts(relation):
            return self.graph
        return self.shared_evidence("valid" if purpose in ("train", "valid") else "test")

    def answer_from(self, graph: KnowledgeGraph) -> None:
        """Take the evidence for a user's questions as given, in data without tasks."""
        is_whole = self.protocol != "standard"
        vars(self)["graph" if is_whole else "_uncut_graph" if self.cut_validation else "training_graph"] = graph

    def shared_evidence(self, split: Literal["valid", "test"]) -> KnowledgeGraph:
        """A graph on which all relations can be scored at once, since it has no fact of the split."""
        return self._uncut_graph if split == "test" and self.cut_validation else self.training_graph

    def targets(self) -> list[int]:
        """The relations that `all` stands for."""
        if self.protocol == "tasks":
            return self.task_relations
        return np.flatnonzero(np.bincount((self.train if self.protocol == "standard" else self.test)[:, 1])).tolist()
