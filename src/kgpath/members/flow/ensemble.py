"""Several networks that differ in their seed and their start, as one predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kgpath.graph.candidates import CandidatePool, Proposal
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.graph.queries import Queries, Query
from kgpath.members.change import Change
from kgpath.members.flow.predictor import AttentionFlow
from kgpath.members.flow.settings import Start
from kgpath.members.interface import Citation
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.support.stored import Arrays, nest_all, unnest


class FlowEnsemble(AttentionFlow):
    """Its scores are the mean of its networks'. It is the first network itself, whose attention is the one shown."""

    declaration = replace(
        AttentionFlow.declaration,
        variant="flows",
        when=lambda reasoner, flow: flow.networks > 1 and not reasoner.follow,
    )
    others: Sequence[AttentionFlow] = ()

    def fit(self, data: TrainingData) -> None:
        """If the first is the shipped network as it is, there are no others.

        They start as the first did, and take its depth. But the last takes the other start, and so errs differently: on
        FB15k-237 such a pair gains three times as much as two of a kind.
        """
        super().fit(data)
        if not self.model.learned_types:
            return
        starts: tuple[Start, Start] = ("shipped", "nothing") if self.model.encoder else ("nothing", "shipped")
        settings = self.settings
        if not self.model.encoder:
            settings = settings.model_copy(update={"depths": (self.model.depth,)})
        self.others = [AttentionFlow(settings) for _ in range(self.settings.networks - 1)]
        for number, network in enumerate(self.others):
            network.start = starts[network is self.others[-1]]
            network.fit(_for_other(data, number))

    def fit_from(self, earlier: AttentionFlow, data: TrainingData, change: Change) -> None:
        assert isinstance(earlier, FlowEnsemble)
        super().fit_from(earlier, data, change)
        self.others = [AttentionFlow(self.settings) for _ in earlier.others]
        for number, network in enumerate(self.others):
            network.fit_from(earlier.others[number], _for_other(data, number), change)

    def propose_each(self, pool: CandidatePool, queries: Queries) -> Iterator[Proposal]:
        by_network = [super().propose_each(pool, queries)]
        by_network += [network.propose_each(pool, queries) for network in self.others]
        return map(_mean, zip(*by_network, strict=True))

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """A walk that several networks cite is listed once, with all that it adds."""
        by_network = [super().reasons(graph, query, answers, limit)]
        by_network += [network.reasons(graph, query, answers, limit) for network in self.others]
        return [_mean_citations(of_answer) for of_answer in zip(*by_network, strict=True)]

    def to_arrays(self) -> Arrays:
        others = {number: network.to_arrays() for number, network in enumerate(self.others)}
        return super().to_arrays() | nest_all(others)

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self.others = []
        for number in range(self.settings.networks - 1):
            if stored := unnest(str(number), arrays):
                network = AttentionFlow(self.settings)
                network.load_arrays(stored)
                self.others.append(network)


def _for_other(data: TrainingData, number: int) -> TrainingData:
    """With the seed and the checkpoint of that further network."""
    checkpoint = data.checkpoint and data.checkpoint.with_stem(f"{data.checkpoint.stem}_{number}")
    return replace(data, seed=stable_hash(data.seed, number), checkpoint=checkpoint)


def _mean(proposals: Sequence[Proposal]) -> Proposal:
    def parts_of(entities: Ints) -> Floats:
        return np.sum([proposal.parts_of(entities) for proposal in proposals], axis=0) / len(proposals)

    return Proposal(np.concatenate([proposal.entities for proposal in proposals]), parts_of)


def _mean_citations(by_network: Sequence[list[Citation]]) -> list[Citation]:
    by_walk: dict[tuple, Citation] = {}
    for citations in by_network:
        for citation in citations:
            walk = (citation.entities, citation.edge_types)
            weight = by_walk[walk].weight if walk in by_walk else 0
            by_walk[walk] = citation._replace(weight=weight + citation.weight / len(by_network))
    return list(by_walk.values())
