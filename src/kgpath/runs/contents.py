"""A run's models, read from its folder when first needed and set to work on a graph."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from pydantic import ValidationError

from kgpath.data.dataset import Dataset
from kgpath.data.transfer import aligned, old_ids, read_like, without_learned_tests
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import ModelName
from kgpath.reasoning.ranker import Rankers
from kgpath.runs.config import Config
from kgpath.runs.examiner import Examiner, summarise
from kgpath.runs.folder import RunFolder
from kgpath.runs.models import RelationModel
from kgpath.support.errors import InputError, quoted
from kgpath.support.messages import progress


class Contents:
    """What stands behind a `Run`.

    Attributes:
        data: The graph that is reasoned over.
        trained_on: The run's own data. It is `data` unless the run was `moved` to another graph.
        relations: The ids of the run's relations.
    """

    def __init__(
        self,
        folder: RunFolder,
        manifest: dict[str, Any],
        trained_on: Dataset | None = None,
        data: Dataset | None = None,
    ) -> None:
        self.folder, self.manifest, self.config = folder, manifest, _stored_config(folder, manifest)
        self.relations: list[int] = manifest["relations"]
        self.trained_on = trained_on or folder.read_data()
        self.data, self.moved = data or self.trained_on, data is not None
        self.embedding, self.model = cache(self._embedding), cache(folder.read_model)
        self.rankers = lru_cache(maxsize=4)(self._rankers)

    def on(self, graph: Any) -> "Contents":
        """The same models on another graph."""
        data = aligned(read_like(graph, self.trained_on), self.trained_on)
        return Contents(self.folder, self.manifest, self.trained_on, data)

    def relation(self, name: str | None) -> int:
        """The id of one of the run's relations. The name may be left out if there is only one."""
        names = self.trained_on.relations.take(self.relations)
        listed = quoted(names.shown[:5]) + " and others" * (len(names) > 5)
        if name is None and len(names) > 1:
            raise InputError(f"This run holds {len(names)} relations. Choose one with --relation: {listed}.")
        if name in self.data.relations.ids and name not in names.ids:
            raise InputError(f"This run has not learned {name!r}. Train it, or choose among {listed}.")
        return self.relations[0 if name is None else names.find(name)]

    def evaluate(self, relations: list[int], every_test_fact: bool) -> dict[str, Any]:
        """Score the relations again. With `every_test_fact`, those that the run lacks count at chance."""
        if self.moved:
            data = without_learned_tests(self.data, self.trained_on)
            config = self.config.model_copy(update={"evaluate_on": "test"})
            by_paths = any(self.model(relation).classifiers for relation in relations)
            examiner = Examiner(config, data, self.embedding, None, with_agent=by_paths)
        else:
            data, examiner = self.data, Examiner(self.config, self.data, self.embedding, self.folder.read_policy)
        if every_test_fact:
            relations = np.union1d(relations, data.test[:, 1]).tolist()
        results = {}
        with progress("relations", len(relations)) as bar:
            for relation in relations:
                model = self.model(relation) if relation in self.relations else RelationModel(relation)
                results[data.relations[relation]] = examiner.rows(model)
                bar.update()
        if not any(results.values()):
            raise InputError(f"{data.name} has no held-out facts of the run's relations. Give a graph that has.")
        return summarise(results)

    def _embedding(self, name: ModelName) -> Embedding:
        embedding = self.folder.read_embedding(name)
        if not self.moved:
            return embedding
        return embedding.renumbered(old_ids(self.data.entities, self.trained_on.entities))

    def _rankers(self, relation: int) -> Rankers:
        models, settings = self.model(relation).rankers, self.config.reasoner
        if not models:
            raise InputError(
                f"This run has no reasoner for {self.data.relations[relation]!r}, so it cannot answer. "
                "Train with reasoner.enabled=true, on data that has training facts of the relation."
            )
        graph = self.data.evidence(relation, "predict")
        return Rankers.on(graph, models, settings, settings.transe(self.embedding))


def _stored_config(folder: RunFolder, manifest: dict[str, Any]) -> Config:
    try:
        config = Config.model_validate(manifest["settings"])
    except ValidationError:
        writer = manifest["versions"].get("kgpath", "of another version")
        raise InputError(f"{folder.path} has settings that only kgpath {writer} knows. Upgrade kgpath.") from None
    # This machine may have no GPU.
    return config.model_copy(update={"device": "auto"}) if config.device == "cuda" else config
