"""A run's models, read from its folder when first needed, and the graph that they work on."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from kgpath.config.plugins import is_foreign
from kgpath.config.settings import Config
from kgpath.embeddings.text import encoded
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.names import Names
from kgpath.io.left_out import spells_left_out
from kgpath.io.reading import Reading
from kgpath.io.transfer import aligned, read_like
from kgpath.members.flow.linked_pairs import linked_log_ratio
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Ints
from kgpath.probability.calibrated import CalibratedStack
from kgpath.stacking.stack import Stack
from kgpath.storage.folder import RunFolder, too_new
from kgpath.storage.gains import BeforeGains
from kgpath.storage.graph_index import open_data
from kgpath.storage.models import Models
from kgpath.storage.origin import SIDE_FILES
from kgpath.storage.relation_model import RelationModel
from kgpath.storage.stored_correction import AppliedCorrection
from kgpath.storage.stored_stack import StoredStack
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import are_collected, notice

_GRAPHS_KEPT = 4
"""Where each relation has a graph of its own, that many stay in memory."""

_RELATIONS_NAMED = 5
"""In a message."""


class StoredRun:
    """What stands behind a `Run`.

    Attributes:
        trusted: Whether the modules that it names may be imported, and its query repeated.
        reading: How the files that come with a question are read.
        data: The graph that is reasoned over.
        trained_on: The run's own data. It is `data` unless the run was `moved` to another graph.
        relations: The ids of the run's relations. In a run of all, they include any that the `data` brings.
        failed: Why some of those could not be learned, by their ids.
        embedding: Gives one of the agent's embeddings by its name.
        reviewed: What reviewers' decisions do to its probabilities.
    """

    def __init__(self, path: Path, trusted: bool) -> None:
        self.folder, self.manifest = RunFolder.open(path)
        try:
            config = Config.model_validate(self.manifest.settings)
        except ValidationError:
            raise too_new(path, self.manifest.versions) from None
        # This machine may have no GPU.
        self.config = config.model_copy(update={"device": "auto"}) if config.device == "cuda" else config
        self.trusted = trusted
        self.reading = Reading()
        self.embedding = cache(self.folder.read_embedding)
        self._read_model = cache(self.folder.read_model)
        self.stacks = StoredStack(self.folder, self.manifest.members, config.reasoner)
        self.trained_on = open_data(self.folder, config.reasoner)
        self._models = Models(self.stacks, self.model, self.trained_on)
        self._is_left_out = spells_left_out(self.trained_on.left_out, self.trained_on.read_with.get("leave_out", ()))
        self._warned = set[int]()
        failed = self.folder.read_metrics().get("failed", {})
        self.failed: dict[int, str] = {self.trained_on.relations.ids[name]: why for name, why in failed.items()}
        self._answerable: list[int] | None = None
        self._work_on(self.trained_on)

    @property
    def moved(self) -> bool:
        return self.data is not self.trained_on

    @property
    def sources(self) -> list[str]:
        """The files that its data was read from; and their paths as typed, if they have moved or are unknown."""
        origin = self.manifest.data
        is_found = bool(origin.files) and all(Path(file).exists() for file in origin.files)
        typed = [origin.name, *map(origin.read_with.get, SIDE_FILES), *origin.read_with.get("merge", ())]
        return [*origin.files, *filter(None, [] if is_found else typed), *self.data.files]

    @property
    def answerable(self) -> list[int]:
        """The relations that have a reasoner. If none has, asking for the first says why."""
        self._warn_of_failed()
        if self._answerable is None:
            self._answerable = [relation for relation in self.relations if self.has_reasoner(relation)]
        return self._answerable or self.relations[:1]

    @cached_property
    def serves_new_relations(self) -> bool:
        """Whether a member walks along relations that it was not trained on, and none of the user's would trip."""
        members = self.manifest.members
        foreign = [member.name for member in members if is_foreign(member.predictor)]
        if (foreign and not self.trusted) or not self.stacks.has_thin_weights:
            return False
        predictors = self.stacks.unweighted().members
        walks = any(member.serves_new_relations and member.cited_parts for member in predictors.values())
        return walks and all(predictors[name].serves_new_relations for name in foreign)

    @cached_property
    def keeps_pairs_apart(self) -> bool:
        """Whether its data's own split has taught its models that no missing fact joins a pair that has another."""
        if self.trained_on.cut_validation:
            return False
        return bool(linked_log_ratio(TrainingData.of(self.trained_on, self.config.embedding_settings)))

    def admits(self, name: str) -> bool:
        """Whether further evidence may bring a relation of that name. One that was left out stays out."""
        return self.serves_new_relations and not self._is_left_out(name)

    def model(self, relation: int) -> RelationModel:
        """What it has learned about a relation of its graph."""
        if relation >= len(self.trained_on.relations):
            return RelationModel(relation, is_thin=True, is_new=True)
        return self._read_model(relation)

    def has_reasoner(self, relation: int) -> bool:
        """Whether the run can answer for a relation of its graph."""
        if relation not in self._held:
            return False
        model = self.model(relation)
        return self.stacks.serves(model, self._evidence(relation)) if model.is_thin else bool(model.reasoner)

    def learned(self) -> list[int]:
        """Its relations without those that failed, which are named."""
        self._warn_of_failed()
        return [relation for relation in self.relations if relation not in self.failed]

    def to_warn_of(self, relations: Iterable[int]) -> list[int]:
        """Each relation is given once. A server gets it for every request, since each may have another reader."""
        if are_collected():
            return sorted(set(relations))
        unwarned = set(relations) - self._warned
        self._warned |= unwarned
        return sorted(unwarned)

    def require_learned(self, relation: int) -> None:
        if relation in self.failed:
            raise InputError(
                f"{self.data.relations[relation]!r} gives no answers, since its training failed: "
                f"{self.failed[relation]}\nOnce the cause is mended, train again with {argument('overwrite', True)}."
            )

    def on(self, graph: Any) -> "StoredRun":
        """The same models on another graph."""
        data = read_like(graph, self.trained_on, self.reading)
        data = aligned(data, self.trained_on, self.admits, self.manifest.relations)
        steering = self.data.steering.renamed(self.data.relations, data.relations)
        return self.working_on(replace(data, steering=steering))

    def with_reading(self, reading: Reading) -> "StoredRun":
        changed = copy.copy(self)
        changed.reading = reading
        return changed

    def working_on(self, data: Dataset, *, is_encoded: bool = False) -> "StoredRun":
        """The same models on data that has the ids of their relations."""
        if data is self.data:
            return self
        moved = copy.copy(self)
        moved._work_on(data if is_encoded else replace(data, entities=self._encoded(data.entities)))
        return moved

    def relation(self, name: str | None) -> int:
        """The id of one of the run's relations. The name may be left out if there is only one."""
        count = len(self.relations)
        listed = quoted(self.data.relations[relation] for relation in self.relations[:_RELATIONS_NAMED])
        if count > _RELATIONS_NAMED:
            listed += " and others"
        if name is None and count > 1:
            raise InputError(f"This run holds {count:,} relations. Choose one with {argument('relation')}: {listed}.")
        if name is None:
            return self.relations[0]
        # Among all of the graph's, or the name of one that was not learned could be taken for one that was.
        relation = self.data.relations.find(name)
        if relation not in self._held:
            raise InputError(
                f"This run has not learned {self.data.relations[relation]!r}. Train it, or choose among {listed}."
            )
        return relation

    def relation_or_all(self, name: str | None) -> int | None:
        """None if the name is "all", and no relation has that name."""
        return None if str(name).lower() == "all" and name not in self.data.relations.ids else self.relation(name)

    def several(self, names: Sequence[str]) -> list[int]:
        """The ids of some of its relations. With no name, or "all", they are all that can answer."""
        found = {self.relation_or_all(self.data.relations.oriented(name, None, None)[0]) for name in names}
        if None in found or not found:
            return self.answerable
        return sorted(relation for relation in found if relation is not None)

    def reasoner(self, relation: int) -> tuple[Stack, KnowledgeGraph]:
        """The relation's stack, and the graph from which it answers a user."""
        self._require_reasoner(relation)
        return self._models.stack(relation), self._evidence(relation)

    def fitted(self, relation: int) -> CalibratedStack:
        """The relation's model, with probabilities for the walks that are allowed now."""
        self._require_reasoner(relation)
        if self.model(relation).is_thin:
            return self.calibrated(relation)[0]
        return self._models.calibrated(relation, self.data.steering)

    def calibrated(self, relation: int) -> tuple[CalibratedStack, KnowledgeGraph]:
        """The same once it knows how much its graph lacks, and that graph."""
        graph = self._evidence(relation)
        if relation not in self._asked:
            self._asked[relation] = self.reviewed.corrected(self._for_graph(relation, graph))
        return self._asked[relation], graph

    def refuted(self, relation: int, splits: tuple[str, ...] = ("train", "valid")) -> Ints:
        """The relation's pairs that are known to be false. Only the labels of `splits` count."""
        return self._refuted(relation, *splits)

    def barred(self, relation: int) -> Ints:
        """The relation's pairs that are not offered: the `refuted` ones, and those that were removed, `[N, 2]`."""
        return np.concatenate([self.refuted(relation), self._removed(relation)])

    def require_trust(self, kind: str) -> None:
        """Call it before the class of the "agent" or of a "predictor" is loaded."""
        names = [self.config.agent] if kind == "agent" else [member.predictor for member in self.manifest.members]
        foreign = list(filter(is_foreign, names))
        if foreign and not self.trusted:
            raise InputError(
                f"This needs the run's own {kind}, {foreign[0]!r}, and importing it runs its code. "
                f"If you trust that module, open the run with {argument('trust', True)}."
            )

    def _for_graph(self, relation: int, graph: KnowledgeGraph) -> CalibratedStack:
        self._require_reasoner(relation)
        model = self.model(relation)
        held_out = self.data.unseen_shares(relation)
        earlier = self._before_gains(graph)
        if model.is_thin:
            return self.stacks.calibrated(model, graph, held_out, earlier)
        return self.fitted(relation).for_graph(graph, held_out, earlier)

    def _warn_of_failed(self) -> None:
        for relation in self.to_warn_of(self.failed):
            notice(f"{self.data.relations[relation]!r} is left out, since its training failed: {self.failed[relation]}")

    def _require_reasoner(self, relation: int) -> None:
        self.require_learned(relation)
        if self.manifest.members and self.model(relation).is_thin and not self.has_reasoner(relation):
            raise InputError(
                f"{self.data.relations[relation]!r} has no fact that may serve as evidence, so the run cannot answer "
                f"for it. Give at least one with {argument('add')}."
            )
        if not self.has_reasoner(relation):
            raise InputError(
                f"This run has no reasoner for {self.data.relations[relation]!r}, so it cannot answer. "
                "Train with reasoner.enabled=true, on data that has training facts of the relation."
            )
        self.require_trust("predictor")

    def _encoded(self, entities: Names) -> Names:
        """With vectors of the run's own kind: new texts go through the model that encoded its others."""
        trained = self.trained_on.entities.attributes
        new = entities.attributes
        if new is trained or new is self.data.entities.attributes:
            return entities
        if trained.model:
            return replace(entities, attributes=encoded(entities.to_encode, trained.model))
        if trained.vectors is None:
            return replace(entities, attributes=replace(new, vectors=None))
        width = trained.vectors.shape[1]
        if new.vectors is None or new.vectors.shape[1] != width:
            raise InputError(f"The run was trained with an `x` of {width} columns. Give the same ones.")
        return entities

    def _work_on(self, data: Dataset) -> None:
        self.data = data
        self._refuted = cache(data.known_false)
        self.reviewed = AppliedCorrection(self.folder, self.trained_on, data)
        self._before_gains = BeforeGains(self.folder, self.trained_on, data)
        self._removed = cache(data.removed)
        self._answerable = None
        self._asked: dict[int, CalibratedStack] = {}
        self._evidence = lru_cache(_GRAPHS_KEPT)(partial(data.evidence, purpose="predict"))
        further = range(len(self.trained_on.relations), len(data.relations))
        new = [relation for relation in further if self._evidence(relation).type_counts.edges[2 * relation]]
        learned = [relation for relation in self.manifest.relations if relation not in data.relations.vacated]
        self.relations = learned + (new if self.manifest.all_relations else [])
        self._held = frozenset(learned + new)
