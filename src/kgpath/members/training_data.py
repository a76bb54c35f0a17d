"""All that a model for several relations may learn from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kgpath.embeddings.cache import cached_embedding
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import EmbeddingSettings, ModelName
from kgpath.graph.dataset import Dataset
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.task import Task
from kgpath.members.change import Change
from kgpath.numerics.arrays import Ints, Mask, stable_hash
from kgpath.support.stored import Arrays


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The training and validation facts. No test fact of any relation can be reached from here.

    Attributes:
        seed: For every random draw.
        device: "auto", "cpu" or "cuda".
        checkpoint: A file in which a long fit may keep its progress. It is still there when the fit is resumed.
    """

    _seen: Dataset
    _embeddings: EmbeddingSettings
    seed: int
    device: str
    checkpoint: Path | None
    _own_fit: int | None = 1

    @classmethod
    def of(
        cls,
        data: Dataset,
        embeddings: EmbeddingSettings,
        seed: int = 0,
        device: str = "cpu",
        checkpoint: Path | None = None,
        own_fit: int | None = 1,
    ) -> "TrainingData":
        """`data` without its test facts, and without the entities that only those name, whose ids are the last.

        A relation with fewer training facts than `own_fit` is thin.
        """
        return cls(data.without_tests(), embeddings, seed, device, checkpoint, own_fit)

    @property
    def graph(self) -> KnowledgeGraph:
        """The training facts and their inverses."""
        return self._seen.training_graph

    @property
    def facts(self) -> Ints:
        """The training facts as (head, relation, tail), `[N, 3]`."""
        return self._seen.train

    @property
    def valid(self) -> Ints:
        """The validation facts, `[M, 3]`. Choose settings and when to stop on them, but do not train on them."""
        return self._seen.valid

    @property
    def refuted(self) -> Ints:
        """The facts that the user gave as false, `[K, 3]`."""
        return self._seen.refuted

    @property
    def has_own_validation(self) -> bool:
        """Whether the validation facts came with the data. If not, kgpath cut them from the training facts."""
        return not self._seen.cut_validation

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a model can learn from the links here."""
        steering = self._seen.steering
        fingerprint = f"{self._seen.links_fingerprint} {self.seed}"
        if steering.restricts:
            fingerprint += f" {steering}"
        if steering.through:
            fingerprint += f" {stable_hash(self.graph.passable.tobytes())}"
        return fingerprint

    def embedding(self, name: ModelName) -> Embedding:
        """A model that is pretrained on the training facts."""
        return cached_embedding(name, self._seen, self._embeddings, self.device)

    def embedding_from(self, name: ModelName, weights: Arrays, change: Change) -> Embedding:
        """The model that had those `weights` before the `change`, once it has learned the added facts."""
        if name == "complex":  # which needs no PyKEEN, whose import takes seconds
            from kgpath.embeddings.complex.training import train_complex_further as train_further
        else:
            from kgpath.embeddings.further_training import train_further

        relations = len(self._seen.relations)
        earlier = Embedding(name, self._embeddings, weights, seconds=0.0)
        return train_further(earlier, change.old_ids, self.facts, change.added, relations, self.device)

    def sample_tasks(self, count: int) -> list[Task]:
        """Up to `count` relations that stand for all, on the training graph. Every call gives the same ones.

        Thin relations are among them only if there is no other.
        """
        relations = self._drawn(~self._is_thin)
        if not len(relations):
            relations = self._drawn(self._is_thin)
        return self._tasks(relations[:count])

    def thin_tasks(self, facts: int) -> list[Task]:
        """Thin relations that stand for all those, with about that many validation facts together."""
        valid_sizes = self._seen.sizes(self.valid)
        relations = self._drawn(self._is_thin & (valid_sizes > 0))
        facts_before = valid_sizes[relations].cumsum() - valid_sizes[relations]
        return self._tasks(relations[facts_before < facts])

    @cached_property
    def _is_thin(self) -> Mask:
        return self._seen.thin(self._own_fit)

    def _tasks(self, relations: Ints) -> list[Task]:
        return [self._seen.task(relation, self.graph, drawn=False) for relation in relations.tolist()]

    def _drawn(self, among: Mask) -> Ints:
        """Those relations, drawn in proportion to their validation facts, which show what is asked about."""
        supply = self.graph.type_counts.edges[::2] * among
        demand = self._seen.sizes(self.valid)
        if not demand[supply > 0].any():
            demand = supply
        relations = np.flatnonzero((supply > 0) & (demand > 0))
        rng = np.random.default_rng(stable_hash(self.seed, "pooled relations"))
        waiting_times = rng.exponential(size=len(relations)) / demand[relations]
        return relations[np.argsort(waiting_times)]
