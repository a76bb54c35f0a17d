"""A run's models, read from its folder when first needed, and the graph that they work on."""

import copy
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kgpath.config.plugins import is_foreign
from kgpath.config.settings import Config
from kgpath.data.dataset import Dataset
from kgpath.data.transfer import aligned, read_like
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.predictors.stack import Stack
from kgpath.storage.folder import RunFolder, too_new
from kgpath.storage.stored_stack import StoredStack
from kgpath.support.arguments import argument
from kgpath.support.errors import InputError, quoted

_GRAPHS_KEPT = 4


class StoredRun:
    """What stands behind a `Run`.

    Attributes:
        trusted: Whether the modules that it names may be imported.
        data: The graph that is reasoned over.
        trained_on: The run's own data. It is `data` unless the run was `moved` to another graph.
        relations: The ids of the run's relations.
    """

    def __init__(self, path: Path, trusted: bool) -> None:
        self.folder, self.manifest = RunFolder.open(path)
        try:
            config = Config.model_validate(self.manifest.settings)
        except ValidationError:
            raise too_new(path, self.manifest.versions) from None
        # This machine may have no GPU.
        self.config = config.model_copy(update={"device": "auto"}) if config.device == "cuda" else config
        self.trusted, self.relations = trusted, self.manifest.relations
        self.embedding, self.model = cache(self.folder.read_embedding), cache(self.folder.read_model)
        self.stacks = stacks = StoredStack(self.folder, self.manifest.members, config.reasoner)
        self._stack = cache(lambda relation, model=self.model: stacks.of(model(relation)))
        self.trained_on = self.folder.read_data()
        self._work_on(self.trained_on)

    @property
    def moved(self) -> bool:
        return self.data is not self.trained_on

    def on(self, graph: Any) -> "StoredRun":
        """The same models on another graph."""
        moved = copy.copy(self)
        moved._work_on(aligned(read_like(graph, self.trained_on), self.trained_on))
        return moved

    def relation(self, name: str | None) -> int:
        """The id of one of the run's relations. The name may be left out if there is only one."""
        names = self.trained_on.relations.take(self.relations)
        listed = quoted(names.shown[:5]) + " and others" * (len(names) > 5)
        if name is None and len(names) > 1:
            raise InputError(
                f"This run holds {len(names)} relations. Choose one with {argument('relation')}: {listed}."
            )
        if name in self.data.relations.ids and name not in names.ids:
            raise InputError(f"This run has not learned {name!r}. Train it, or choose among {listed}.")
        return self.relations[0 if name is None else names.find(name)]

    def reasoner(self, relation: int) -> tuple[Stack, KnowledgeGraph]:
        """The relation's stack, and the graph from which it answers a user."""
        if not self.model(relation).reasoner:
            raise InputError(
                f"This run has no reasoner for {self.data.relations[relation]!r}, so it cannot answer. "
                "Train with reasoner.enabled=true, on data that has training facts of the relation."
            )
        self.require_trust("predictor")
        return self._stack(relation), self._evidence(relation)

    def require_trust(self, kind: str) -> None:
        """Call it before the class of the "agent" or of a "predictor" is loaded."""
        names = [self.config.agent] if kind == "agent" else [member.predictor for member in self.manifest.members]
        if not self.trusted and (name := next(filter(is_foreign, names), None)):
            raise InputError(
                f"This needs the run's own {kind}, {name!r}, and importing it runs its code. "
                f"If you trust that module, open the run with {argument('trust', True)}."
            )

    def _work_on(self, data: Dataset) -> None:
        self.data = data
        self._evidence = lru_cache(_GRAPHS_KEPT)(partial(data.evidence, purpose="predict"))
