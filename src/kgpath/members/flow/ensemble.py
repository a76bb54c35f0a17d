"""Several networks that differ only in their seed, as one predictor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.candidates import Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.interface import Citation
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, stable_hash
from kgpath.support.stored import Arrays, nest_all, unnest


class FlowEnsemble(AttentionFlow):
    """Its scores are the mean of its networks'. It is the first network itself, whose attention is the one shown."""

    others: Sequence[AttentionFlow] = ()

    def fit(self, data: TrainingData) -> None:
        """The others take the depth that the first has chosen."""
        super().fit(data)
        settings = self.settings.model_copy(update={"depths": (len(self.weights.transform),)})
        self.others = [AttentionFlow(settings) for _ in range(self.settings.networks - 1)]
        for number, network in enumerate(self.others):
            checkpoint = data.checkpoint and data.checkpoint.with_stem(f"{data.checkpoint.stem}_{number}")
            network.fit(replace(data, seed=stable_hash(data.seed, number), checkpoint=checkpoint))

    def score_parts(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        parts = super().score_parts(graph, queries)
        for network in self.others:
            parts += network.score_parts(graph, queries)
        return parts / (1 + len(self.others))

    def propose(self, graph: KnowledgeGraph, query: Query) -> Proposal:
        each = [super().propose(graph, query), *(network.propose(graph, query) for network in self.others)]
        return Proposal(
            np.concatenate([one.entities for one in each]),
            lambda entities: np.mean([one.parts_of(entities) for one in each], axis=0),
        )

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """A walk that several networks cite is listed once, with all that it adds."""
        each = [super().reasons(graph, query, answers, limit)]
        each += [network.reasons(graph, query, answers, limit) for network in self.others]
        merged: list[dict[tuple, Citation]] = [{} for _ in answers]
        for cited in each:
            for walks, citations in zip(merged, cited, strict=True):
                for one in citations:
                    before = walks[one[:2]].weight if one[:2] in walks else 0
                    walks[one[:2]] = one._replace(weight=before + one.weight / len(each))
        return [list(walks.values()) for walks in merged]

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | nest_all({at: network.to_arrays() for at, network in enumerate(self.others)})

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self.others = [AttentionFlow(self.settings) for at in range(self.settings.networks) if f"{at}/seed" in arrays]
        for at, network in enumerate(self.others):
            network.load_arrays(unnest(str(at), arrays))
