"""Several predictors as one, whose score is a weighted sum of theirs."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from kgpath.graph.candidates import Proposal, Rankings, Shortlist
from kgpath.graph.knowledge_graph import KnowledgeGraph, RelationPath
from kgpath.graph.queries import NOTHING, Queries, Query, group_triples
from kgpath.graph.task import Task
from kgpath.members.interface import Citation, PerRelation, Predictor
from kgpath.members.settings import ReasonerSettings
from kgpath.members.training_data import TrainingData
from kgpath.numerics.arrays import Floats, Ints, stable_hash
from kgpath.parallel.threads import side_by_side
from kgpath.stacking.blend import Blend
from kgpath.stacking.blending import VALIDATION_FACTS, BlendPrior, Parts, Validation, fit_blend
from kgpath.stacking.scored import Scored
from kgpath.support.errors import InputError
from kgpath.support.stored import Arrays, nest, nest_all, unnest, unnest_all

STACK = "stack"
"""The name of its own arrays, beside its members'."""

_MAY_REST = ("flow", "embedding", "text")
"""These get no weight if they add next to nothing. A user's own may serve a relation that pooling did not sample."""

_LEAST_WEIGHT = {"paths": 0.02, "rules": 0.02}
"""Even where the network makes them needless, so that answers still cite them, with their counts."""

_TYPICAL_OF = 128

_LEAST_GAIN = 0.002
"""In log likelihood, for each validation fact."""


class _Weights(NamedTuple):
    """The stack's weights for one purpose: those of each edge type, and the pooled ones that they are shrunk toward."""

    blends: dict[int, Blend]
    pooled: BlendPrior | None = None

    def to_arrays(self, parts: Sequence[str]) -> Arrays:
        own = {str(edge_type): blend.to_arrays(parts) for edge_type, blend in self.blends.items()}
        return nest_all(own | ({"pooled": self.pooled.to_arrays()} if self.pooled else {}))

    @classmethod
    def from_arrays(cls, arrays: Arrays, parts: Sequence[str]) -> "_Weights":
        groups = unnest_all(arrays)
        pooled = BlendPrior.from_arrays(groups.pop("pooled")) if "pooled" in groups else None
        return cls({int(edge_type): Blend.from_arrays(own, parts) for edge_type, own in groups.items()}, pooled)


class Stack(PerRelation):
    """Members by name, which are fitted already, and the weights of their parts, which are fitted here.

    Members have seen the training facts, so their weights come from validation facts. `fit` pools those over
    relations, and `adapted` moves each edge type away from the pooled weights as far as its own facts warrant.
    """

    Settings = ReasonerSettings

    def __init__(self, settings: ReasonerSettings, members: Mapping[str, Predictor]) -> None:
        super().__init__(settings)
        self.members = dict(members)
        self._parts_of = {name: member.parts or (name,) for name, member in members.items()}
        self.parts = tuple(part for parts in self._parts_of.values() for part in parts)
        ends = pairwise(accumulate(map(len, self._parts_of.values()), initial=0))
        self._rows_of = {name: slice(*own) for name, own in zip(members, ends, strict=True)}
        self.cited_parts = tuple(part for member in members.values() for part in member.cited_parts)
        self.is_cited = np.isin(self.parts, self.cited_parts)
        if len({*self.parts, "baseline"}) <= len(self.parts):
            raise InputError(f"The predictors' parts must have different names, and are {self.parts}. Rename one.")
        self._ranking, self._pairs = _Weights({}), _Weights({})

    def fit(self, data: TrainingData) -> None:
        tasks, size = data.sample_tasks(self.settings.pooled_relations), self.settings.pooled_queries
        seed = stable_hash(data.seed, STACK)
        facts = [Validation.of_facts(task, backwards, size, seed) for task in tasks for backwards in (False, True)]
        self._ranking = _Weights({}, ranking := self._without_idle(self._fit_blend(facts, None)[1]))
        if labelled := [one for task in tasks if task.valid.given for one in Validation.of_pairs(task, size, seed)]:
            given = None if any(task.train.given for task in tasks) else ranking.blend
            self._pairs = _Weights({}, self._with(self._members_for_pairs())._fit_blend(labelled, None, given)[1])

    def adapted(self, task: Task, agent_paths: Sequence[RelationPath], seed: int) -> Self:
        own = self._with({name: one.adapted(task, agent_paths, seed) for name, one in self._per_relation().items()})

        def fit(backwards: bool) -> Blend:
            facts = Validation.of_facts(task, backwards, min(VALIDATION_FACTS, self.settings.validation_facts), seed)
            return own._fit_blend([facts], self._ranking.pooled)[0]

        tails, heads = side_by_side(partial(fit, False), partial(fit, True))
        own._ranking, own._pairs = _Weights({task.edge_type: tails, task.edge_type + 1: heads}), _Weights({})
        if task.valid.given:
            # Without labelled training pairs the members only know how to rank, so they are mixed as for that.
            given, pairs = None if task.train.given else tails, Validation.of_pairs(task, None, seed)
            classifier = own._with(own._members_for_pairs())
            ((fitted, _),) = side_by_side(partial(classifier._fit_blend, pairs, self._pairs.pooled, given))
            own._pairs = _Weights({task.edge_type: fitted})
        return own

    def refitted(self, task: Task, seed: int) -> Self:
        return self._with({name: member.refitted(task, seed) for name, member in self._per_relation().items()})

    def for_pairs(self) -> Self:
        if not self._pairs.blends:
            return self
        own = self._with(self._members_for_pairs())
        own._ranking, own._pairs = _Weights(self._ranking.blends | self._pairs.blends), _Weights({})
        return own

    def blend(self, edge_type: int) -> Blend:
        """The edge type's own weights, or else the pooled ones."""
        if edge_type in self._ranking.blends or self._ranking.pooled is None:
            return self._ranking.blends[edge_type]
        return self._ranking.pooled.blend

    def resting(self, edge_type: int) -> list[str]:
        """The members that have no weight for the edge type, and are not asked about it."""
        return self._resting(self.blend(edge_type).mixing)

    def score_each(self, graph: KnowledgeGraph, queries: Queries, *, unseen: bool = False) -> Iterator[Scored]:
        """Every query's scores in turn. They are worked out in batches, by the members that have any weight.

        With `unseen`, the hidden facts are known not to have been trained on.
        """
        blends = [self._blend_for(query, unseen) for query in queries]
        resting = self._resting(np.sum([blend.mixing for blend in blends], axis=0)) if blends else ()
        for query, parts, blend in zip(queries, self._parts_each(graph, queries, resting), blends, strict=True):
            yield Scored.of(graph, query, parts, blend, self.is_cited)

    def score_queries(self, graph: KnowledgeGraph, queries: Queries) -> Floats:
        every = np.arange(graph.num_entities) if self.settings.shortlists(graph) else None
        return np.stack([scored.log_odds(every) for scored in self.score_each(graph, queries)])

    def score_triples(self, graph: KnowledgeGraph, triples: Ints) -> Floats:
        scores, (queries, positions) = np.zeros(len(triples), np.float32), group_triples(graph, triples)
        for scored, own in zip(self.score_each(graph, queries), positions, strict=True):
            scores[own] = scored.log_odds(triples[own, 2])
        return scores

    def score_parts(self, graph: KnowledgeGraph, queries: Queries, resting: Collection[str] = ()) -> Floats:
        """The members' parts, before they are weighed. Those of the `resting` members are left at 0."""
        parts = np.zeros((len(self.parts), len(queries), graph.num_entities), np.float32)
        for name, member in self.members.items():
            if name not in resting:
                own = parts[self._rows_of[name]]
                own[:] = _checked(name, member.score_parts(graph, queries), own.shape)
                if len(lone := _lone(graph, member, graph.degree)):
                    own[..., lone] = np.median(own[..., _typical(graph)], axis=-1, keepdims=True)
        return parts

    def propose(self, graph: KnowledgeGraph, query: Query, resting: Collection[str] = ()) -> Proposal:
        return self._joined(graph, self._proposals(graph, query, resting))

    def score_members(self, graph: KnowledgeGraph, queries: Queries) -> tuple[Rankings, dict[str, Rankings]]:
        """The stack's scores, and each member's alone."""
        if self.settings.shortlists(graph):
            each = [(query, self._proposals(graph, query, ())) for query in queries]
            scored = [self._as_answered(graph, one, own) for one, own in each]
            together = [Shortlist(one.entities, one.log_odds(), one.log_odds) for one in scored]
            return together, {name: [Shortlist.of(graph, one, own[name]) for one, own in each] for name in self.members}
        parts = self.score_parts(graph, queries)
        scored = [Scored.of(graph, one, parts[:, row], self._blend_for(one)) for row, one in enumerate(queries)]
        alone: dict[str, Rankings] = {name: parts[rows].sum(0) for name, rows in self._rows_of.items()}
        return np.stack([one.log_odds() for one in scored]), alone

    def reasons(
        self, graph: KnowledgeGraph, query: Query, answers: Sequence[int], limit: int | None
    ) -> list[list[Citation]]:
        """The members' citations, each with its part and with what it adds to the log-odds."""
        blend = self._blend_for(query)
        scale = dict(zip(self.parts, blend.scale.tolist(), strict=True))
        citations: list[list[Citation]] = [[] for _ in answers]
        for name, member in self.members.items():
            if name in self._resting(blend.mixing):
                continue
            for own, cited in zip(citations, member.reasons(graph, query, answers, limit), strict=True):
                parts = (one.part or self._parts_of[name][0] for one in cited)
                own += [
                    one._replace(part=part, weight=float(one.weight * scale[part]))
                    for one, part in zip(cited, parts, strict=True)
                ]
        return citations

    def to_arrays(self) -> Arrays:
        """Its weights, and once it is adapted the members that were adapted with it."""
        weights = nest("ranking", self._ranking.to_arrays(self.parts)) | nest(
            "pairs", self._pairs.to_arrays(self.parts)
        )
        adapted = self._per_relation() if self._ranking.blends else {}
        return nest_all({STACK: weights} | {name: member.to_arrays() for name, member in adapted.items()})

    def load_arrays(self, arrays: Arrays) -> None:
        groups = unnest_all(arrays)
        weights = groups.pop(STACK)
        self._ranking, self._pairs = (
            _Weights.from_arrays(unnest(use, weights), self.parts) for use in ("ranking", "pairs")
        )
        for name, own in groups.items():
            self.members[name] = type(self.members[name])(self.members[name].settings)
            self.members[name].load_arrays(own)

    def _as_answered(self, graph: KnowledgeGraph, query: Query, proposals: dict[str, Proposal]) -> Scored:
        """A resting member adds nothing to a user's shortlist, and so nothing to the one that is measured."""
        resting = self._resting((blend := self._blend_for(query)).mixing)
        asked = {name: own for name, own in proposals.items() if name not in resting}
        return Scored.of(graph, query, self._joined(graph, asked), blend)

    def _blend_for(self, query: Query, unseen: bool = False) -> Blend:
        blend = self.blend(query.edge_type)
        return blend if unseen or query.hidden == NOTHING else blend.for_stored_facts()

    def _fit_blend(
        self, sets: list[Validation], prior: BlendPrior | None, given: Blend | None = None
    ) -> tuple[Blend, BlendPrior]:
        start = given.mixing if given else prior.mixing.mean if prior else None
        part_scores = partial(self._parts_each, resting=() if start is None else self._resting(start))
        remembering = [one.remembers_facts for name, one in self.members.items() for _ in self._parts_of[name]]
        parts = Parts(np.array([_LEAST_WEIGHT.get(part, 0.0) for part in self.parts]), np.array(remembering))
        return fit_blend(part_scores, parts, sets, prior, self.settings.prior_facts, given)

    def _without_idle(self, pooled: BlendPrior) -> BlendPrior:
        """Take all weight from a member that earns next to none, so that no relation pays for asking it."""
        mixing = pooled.mixing
        for name in _MAY_REST:
            own = np.isin(self.parts, self._parts_of.get(name, ()))
            is_needed = not own.any() or not mixing.mean[~own].any()
            if is_needed:
                continue
            if (
                not self.members[name].has_learned
                or mixing.cost_of_zeros(own) < _LEAST_GAIN * self.settings.prior_facts
            ):
                mixing = mixing.with_zeros(own)
        return pooled._replace(mixing=mixing)

    def _resting(self, mixing: Floats) -> list[str]:
        weighed = {part for part, weight in zip(self.parts, mixing, strict=True) if weight}
        return [name for name in _MAY_REST if name in self.members and weighed.isdisjoint(self._parts_of[name])]

    def _parts_each(
        self, graph: KnowledgeGraph, queries: Queries, resting: Collection[str]
    ) -> Iterator[Floats | Proposal]:
        if self.settings.shortlists(graph):
            yield from (self.propose(graph, query, resting) for query in queries)
            return
        for batch in queries.batches(graph):
            yield from self.score_parts(graph, batch, resting).swapaxes(0, 1)

    def _proposals(self, graph: KnowledgeGraph, query: Query, resting: Collection[str]) -> dict[str, Proposal]:
        return {name: member.propose(graph, query) for name, member in self.members.items() if name not in resting}

    def _joined(self, graph: KnowledgeGraph, proposals: dict[str, Proposal]) -> Proposal:
        def parts_of(entities: Ints) -> Floats:
            parts, degree = np.zeros((len(self.parts), len(entities)), np.float32), graph.degree[entities]
            for name, proposal in proposals.items():
                own = parts[self._rows_of[name]]
                own[:] = _checked(name, proposal.parts_of(entities), own.shape)
                if len(lone := _lone(graph, self.members[name], degree)):
                    own[:, lone] = np.median(proposal.parts_of(_typical(graph)), axis=-1, keepdims=True)
            return parts

        proposed = [one.entities for one in proposals.values()]
        return Proposal(np.concatenate([np.empty(0, np.int64), *proposed]), parts_of)

    def _per_relation(self) -> dict[str, PerRelation]:
        return {name: member for name, member in self.members.items() if isinstance(member, PerRelation)}

    def _members_for_pairs(self) -> dict[str, Predictor]:
        return {name: member.for_pairs() for name, member in self._per_relation().items()}

    def _with(self, members: Mapping[str, Predictor]) -> Self:
        own = copy.copy(self)
        own.members = self.members | dict(members)
        return own


def _checked(name: str, scores: Floats, shape: tuple[int, ...]) -> Floats:
    if (scores := np.asarray(scores, np.float32)).shape != shape:
        raise InputError(
            f"The predictor {name} must score every entity for each query, in an array of shape "
            f"{list(shape[1:])}, and gave {list(scores.shape[1:])}. The graph may have "
            "other entities than it was trained on: `graph.training_ids` finds them in its tables."
        )
    if not np.isfinite(scores.sum()):
        raise InputError(
            f"The predictor {name} gave scores that are not finite, or too large to add up. "
            "Give a low score such as -1000 instead."
        )
    return scores


def _lone(graph: KnowledgeGraph, member: Predictor, degree: Ints) -> Ints:
    """Which entities of those degrees have only a text, and so get a typical entity's scores from the member.

    To have no edge says nothing of an entity. Where a split has made it so, it would give held-out facts away.
    """
    is_blind = graph.entities.attributes.vectors is not None and not member.reads_attributes
    return np.flatnonzero(degree == 0) if is_blind else degree[:0]


def _typical(graph: KnowledgeGraph) -> Ints:
    return graph.connected[:: 1 + len(graph.connected) // _TYPICAL_OF]
