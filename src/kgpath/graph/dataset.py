"""A graph's facts with all that came with them, and the graphs and tasks that they give."""

import gc
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from kgpath.graph.constraints.constraint import Constraint
from kgpath.graph.dated_facts import DatedFacts
from kgpath.graph.eras import known_before_tests
from kgpath.graph.facts import DATED, LABELLED, NO_FACTS, Facts, RelationIndex
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.ledger import Edit, FormerFact, Ledger, ids_by_key, rows_of
from kgpath.graph.negatives import draw_negatives
from kgpath.graph.steering import UNSTEERED, Steering
from kgpath.graph.task import Split, Task
from kgpath.graph.views import TRAINING, View, Viewer
from kgpath.numerics.arrays import Floats, Ints, Mask, distinct, stable_hash, without

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

SPLITS = ("train", "valid", "test")
TABLES = (*SPLITS, "withheld", "refuted")
"""The parts that all data has. Their rows are sorted and distinct."""


@dataclass(frozen=True, eq=False)
class Dataset(DatedFacts):
    """A graph's facts by split, and their names. Make one with `kgpath.load`.

    `SplitFacts` has its names and its facts, and `DatedFacts` its dates.

    Attributes:
        read_with: The options that `load` was given.
        files: The files that it was read from.
        checksums: The SHA-256 that each of those had then.
        left_out: The true and the false facts that were given and are not in the graph, as in `io.left_out`.
        steering: The walks that may count as evidence in its graphs.
        is_large: Whether its graphs take so much memory that training frees them as soon as it can.
        constraints: Those that the user declared. Nothing learns from them.
        ledger: What updates have changed, and the facts that it has lost. The `parts` have those changes already.
    """

    read_with: dict[str, Any] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)
    left_out: "pa.Table | None" = None
    steering: Steering = UNSTEERED
    is_large: bool = False
    constraints: tuple[Constraint, ...] = ()
    ledger: Ledger = field(default_factory=Ledger)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.graph!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the facts, and packs its own graphs."""
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def without_tests(self) -> "Dataset":
        """The data without its test facts, and without the entities that only those name, whose ids are the last."""
        parts = {"train": self.parts["train"], "valid": self.parts["valid"]}
        count = max(facts.pairs.max(initial=-1) for facts in parts.values()) + 1
        for name, facts in self.parts.items():
            if name in ("refuted", "labelled/train", "labelled/valid"):
                parts[name] = facts.take(facts.pairs.max(1) < count)
        if self.timeline is not None:
            dated = known_before_tests(self.timeline, self.parts)
            parts[DATED] = dated.take(dated.pairs.max(1) < count)
        parts |= {"test": NO_FACTS, "withheld": NO_FACTS}
        return replace(self, entities=self.entities.take(range(count)), parts=parts)

    @property
    def attributes(self) -> "pd.DataFrame":
        """A row for each entity, by its id, with any `text` and `type`, and a column for each number or string.

        Several strings are joined by "|", as types are.
        """
        import pandas as pd

        attributes = self.entities.attributes
        words = {"text": attributes.texts, "type": self.entities.types}
        columns = {**attributes.numbers} | {name: column for name, column in words.items() if column is not None}
        for name, rows in attributes.strings.to_pandas().groupby("attribute"):
            joined = rows.groupby("entity")["value"].agg("|".join)
            columns.setdefault(name, joined.reindex(range(len(self.entities)), fill_value="").tolist())
        return pd.DataFrame(columns, index=pd.Index(self.entities.keys, name="id"))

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
        hashed = [*SPLITS, "withheld", *sorted(self.parts.keys() - set(TABLES))]
        if len(self.refuted):
            hashed.append("refuted")
        for part in hashed:
            rows = self.parts[part].to_rows()
            digest.update(len(rows).to_bytes(8))
            digest.update(rows.ravel().data)
        if self.dating and self.is_split_by_time:
            digest.update(repr((self.dating.calendar, self.dating.valid_from, self.dating.test_from)).encode())
        return digest.hexdigest()

    # Its graphs.

    @cached_property
    def _viewer(self) -> Viewer:
        return Viewer(self.entities, self.relations, self.parts, self.steering)

    @cached_property
    def _present_viewer(self) -> Viewer:
        parts = {name: facts.without(self.not_current) for name, facts in self.parts.items()}
        return Viewer(self.entities, self.relations, parts, self.steering)

    def _viewer_for(self, purpose: str) -> Viewer:
        has_history = self.is_split_by_time and len(self.not_current)
        return self._present_viewer if purpose == "predict" and has_history else self._viewer

    @property
    def graph(self) -> KnowledgeGraph:
        """The whole graph, test facts included. Learning goes through `task`."""
        return self._viewer.graph(self.visibility().whole)

    @property
    def training_graph(self) -> KnowledgeGraph:
        """The graph of the training facts alone."""
        return self._viewer.graph(TRAINING)

    def evidence(self, relation: int | None, purpose: Literal["train", "valid", "test", "predict"]) -> KnowledgeGraph:
        """The graph that the relation's models may read while training, being scored or answering a user."""
        views = self.visibility(relation)
        by_purpose = {"train": views.train, "valid": views.train, "test": views.test, "predict": views.predict}
        return self._viewer_for(purpose).graph(by_purpose[purpose])

    def shared_evidence(self, split: Literal["valid", "test"]) -> KnowledgeGraph:
        """A graph on which all relations can be scored at once, since it has no fact of the split."""
        return self.evidence(None, split)

    def answers_use_test_facts(self, relation: int) -> bool:
        """They do where kgpath made the split."""
        return bool(self.visibility(relation).predict.shows("test", len(self.relations))[relation])

    def unseen_shares(self, relation: int) -> Floats:
        """The share of each relation's facts that are held out from the answers about one relation, `[relations]`."""
        view = self.visibility(relation).predict
        if view not in self._unseen_by_view:
            self._unseen_by_view[view] = self._unseen_shares(view)
        return self._unseen_by_view[view]

    @cached_property
    def _unseen_by_view(self) -> dict[View, Floats]:
        return {}

    def _unseen_shares(self, view: View) -> Floats:
        unseen = np.zeros(len(self.relations))
        for part in self._held_out_parts:
            unseen += np.where(view.shows(part, len(unseen)), 0, self.sizes(self.parts[part].triples))
        if not unseen.any():
            return unseen  # which spares a pass over the graph
        seen = self._viewer.graph(view).type_counts.edges[::2]
        return unseen / np.maximum(seen + unseen, 1)

    def answer_from(self, graph: KnowledgeGraph) -> None:
        """Take the evidence for a user's questions as given, in data without tasks."""
        self._viewer_for("predict").adopt(self.visibility().predict, graph)

    def release_graphs(self) -> None:
        """Free the graphs that have been packed. Each is packed again if it is asked for."""
        vars(self).pop("_viewer", None)
        vars(self).pop("_present_viewer", None)
        vars(self).pop("_by_relation", None)
        gc.collect()

    def steered(self, avoid: Sequence[str], through: Sequence[str], follow: Sequence[str]) -> "Dataset":
        """With its walks restricted further. New types or paths take the place of those before."""
        if not (avoid or through or follow):
            return self
        before = self.steering
        avoid = [*avoid, *(self.relations.keys[relation] for relation in before.avoid)]
        steering = Steering.named(self.entities, self.relations, avoid, through or before.through, follow)
        return self.with_steering(steering._replace(follow=steering.follow or before.follow))

    def with_steering(self, steering: Steering) -> "Dataset":
        """With exactly that steering. Its graphs share their edges with these."""
        steered = replace(self, steering=steering)
        vars(steered)["_viewer"] = self._viewer.steered(steering)
        return steered

    # One relation's share.

    def targets(self) -> list[int]:
        """The relations that `all` stands for."""
        if self.protocol == "tasks":
            return self.task_relations
        return np.flatnonzero(self.sizes(self.train, self.valid, self.test)).tolist()

    def thin(self, own_fit: int | None) -> Mask:
        """Which relations have fewer training facts than that, or with None all, `[relations]`. No task is thin."""
        is_thin = self.sizes(self.train) < (own_fit or np.inf)
        is_thin[self.task_relations] = False
        return is_thin

    def pairs(self, relation: int, *splits: str) -> Ints:
        """The relation's (head, tail) pairs in the named splits, `[N, 2]`."""
        for split in splits:
            if split not in self._by_relation:
                self._by_relation[split] = RelationIndex(self.parts[split], len(self.relations))
        return np.concatenate([self._by_relation[split].pairs(relation) for split in splits])

    @cached_property
    def _by_relation(self) -> dict[str, RelationIndex]:
        """The index of each part that has been asked for."""
        return {}

    def known(self, relation: int) -> Ints:
        """Every pair that is true of the relation, for filtering rankings, `[N, 2]`."""
        return self.pairs(relation, *SPLITS, "withheld")

    def known_false(self, relation: int, *splits: str) -> Ints:
        """The relation's pairs among the `false_facts`, unless they are also true, `[N, 2]`."""
        false = [self.pairs(relation, "refuted")]
        for split in self.labelled.keys() & splits:
            labelled = self._labelled_pairs(relation, split)
            false.append(labelled.with_truth(False).pairs)
        pairs = distinct(np.concatenate(false))
        return without(pairs, self.known(relation)) if len(pairs) else pairs

    def removed(self, relation: int) -> Ints:
        """The relation's pairs that are not to be offered: those that are lost or `not_current`, `[N, 2]`."""
        pairs = self._removed.pairs(relation)
        pairs = without(pairs, self.known(relation)) if len(pairs) else pairs
        return np.concatenate([pairs, self._not_current.pairs(relation)]) if len(self.not_current) else pairs

    @cached_property
    def _not_current(self) -> RelationIndex:
        return RelationIndex(self.not_current, len(self.relations))

    @cached_property
    def _removed(self) -> RelationIndex:
        return self._indexed([fact for fact in rows_of(FormerFact, self.ledger.former) if fact.is_barred])

    @cached_property
    def _rejected(self) -> RelationIndex:
        edits = rows_of(Edit, self.ledger.edits)
        return self._indexed([edit for edit in edits if edit.by == "reviewer" and edit.state == "false"])

    def _indexed(self, facts: Sequence[tuple]) -> RelationIndex:
        """Of the ledger's rows whose names it has."""
        triples = ids_by_key(facts, self.entities, self.relations)
        return RelationIndex(Facts(triples[(triples >= 0).all(1)]), len(self.relations))

    def split(self, relation: int, split: str, drawn: bool = True) -> Split:
        """One split of a relation. Where the data gives no false pairs, some are `drawn`."""
        facts = self.pairs(relation, split)
        if split in self.labelled and (self.protocol != "tasks" or relation in self.task_relations):
            labelled = self._labelled_pairs(relation, split)
            return Split(facts, labelled.pairs.copy(), np.asarray(labelled.truth), given=True)
        if not drawn:
            return Split(facts, facts, np.ones(len(facts), bool), given=False)
        # Later splits must not shape earlier negatives, so a training negative may be a test fact.
        known = self.known(relation) if split == "test" else self.pairs(relation, *SPLITS[: SPLITS.index(split) + 1])
        rng = np.random.default_rng(stable_hash(self.seed, self.relations.keys[relation], split))
        pairs = np.concatenate([facts, draw_negatives(facts[:, 0], known, rng)])
        return Split(facts, pairs, np.arange(len(pairs)) < len(facts), given=False)

    def _labelled_pairs(self, relation: int, split: str) -> Facts:
        labelled = self.parts[LABELLED + split]
        return labelled.take(labelled.relation == relation)

    def task(self, relation: int, graph: KnowledgeGraph | None = None, *, drawn: bool = True) -> Task:
        """What may be learned from for one relation, on its own evidence unless a `graph` is given."""
        view = self.visibility(relation).calibrate
        # A relation's own view extends its own evidence. The task extends any other graph itself.
        has_view = graph is None or view.relation is None
        return Task(
            relation=relation,
            train=self.split(relation, "train", drawn),
            valid=self.split(relation, "valid", drawn),
            graph=graph or self.evidence(relation, "train"),
            refuted=self.pairs(relation, "refuted"),
            rejected=self._rejected.pairs(relation),
            facts_for_each_valid=self.facts_for_each(relation, "valid"),
            tested_shares=np.where(view.shows("test", len(self.relations)), 0, self._test_shares),
            validated=(lambda: self._viewer.graph(view)) if has_view else None,
        )

    def uncut_task(self, relation: int) -> Task:
        """The task with its validation facts back in training, for a last fit once all choices are made."""
        task = self.task(relation, self.evidence(relation, "test"))
        return replace(task, train=task.train.extended(task.valid))

    @cached_property
    def _test_shares(self) -> Floats:
        """The share of each relation's facts that are test facts, `[relations]`.

        Not even their number may reach a model, so they are taken to be as many as the validation facts.
        """
        return self.sizes(self.valid) / np.maximum(self.sizes(self.train, self.valid, self.valid), 1)

    def facts_for_each(self, relation: int, split: str) -> float:
        """How many of the relation's training and validation facts each of its facts in `split` stands for."""
        ratio = len(self.pairs(relation, "train", "valid")) / max(len(self.pairs(relation, split)), 1)
        if self.protocol != "standard" or (split == "valid" and self.cut_validation):
            return ratio
        # The data's own split may pass a relation over, which says that it lacks few facts.
        overall_ratio = (len(self.train) + len(self.valid)) / max(len(self.parts[split]), 1)
        return min(ratio, overall_ratio)
