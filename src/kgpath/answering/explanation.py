"""An answer's score, taken apart into the paths and rules that make it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from kgpath.answering.fact_dates import Dates, DatesOf, undated
from kgpath.answering.presentation import explanation_html
from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.members.interface import Citation
from kgpath.members.registry import MEMBERS
from kgpath.numerics.arrays import Floats, Ints
from kgpath.probability.rated_query import RatedQuery
from kgpath.stacking.scored import Scored
from kgpath.stacking.stack import Stack

_ALWAYS_SHOWN = ("paths", "rules", "popularity", "embedding")
"""The parts that every explanation has, if only as 0."""

_OF_ATTRIBUTES = {part for member in MEMBERS if member.declaration.needs for part in member.parts}

_REASON_FIELDS = ("paths", "rules", "walks", "attributes")

Edge = tuple[str, str, str]


@dataclass(frozen=True)
class Reason:
    """One path or rule that bears on an answer.

    Attributes:
        rule: The relation path from head to tail, or the rule that names an entity, as text.
        edges: The facts that it rests on, as the graph stores them, in walking order.
        entities: The entities along those edges.
        weight: What it adds to the score. It is negative for evidence against.
        confidence: The smoothed share of its predictions that are known facts.
        support: The known facts that it predicts.
        predicted: All its predictions. It is 0, like the two before it, where they were not counted.
        part: The part of the score that its weight belongs to.
        dates: Those of each of the `edges`, or None for one that has none. It is empty if none has any.
    """

    rule: str
    edges: list[Edge]
    entities: list[str]
    weight: float
    confidence: float
    support: int
    predicted: int
    part: str = "paths"
    dates: list[Dates | None] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return _fields(self) | {"edges": [list(edge) for edge in self.edges]}


@dataclass(frozen=True)
class Explanation:
    """Why a fact has its score.

    Attributes:
        score: The log-odds of `probability`, and the sum of `parts`.
        known: Whether the graph has the fact. If so, it was scored with its own edge hidden.
        parts: What comes from "paths", "rules", "popularity", "embedding", any further predictor, and the
            "baseline". That is the remainder: it allows for the head's other answers, and for whether it lacks any.
        paths: Paths from head to tail, heaviest first. Their weights add up to `parts["paths"]`.
        rules: Rules that name an entity, likewise.
        walks: What the other predictors cite, heaviest first.
        attributes: What the entities' text, numbers and types say. Each is a sentence in its `rule`.
        dates: The fact's own, if it has any: their `text`, the `time` or the `start` and `end` of its latest
            occurrence, the `count` of those, and whether it has `ended`.
    """

    head: str
    relation: str
    tail: str
    score: float
    probability: float
    known: bool
    parts: dict[str, float]
    paths: list[Reason]
    rules: list[Reason]
    walks: list[Reason] = field(default_factory=list)
    attributes: list[Reason] = field(default_factory=list)
    dates: Dates | None = None

    @property
    def supported(self) -> bool:
        """Whether any path speaks for the fact."""
        return any(path.weight > 0 for path in self.paths + self.walks)

    def to_dict(self) -> dict[str, Any]:
        reasons = {name: [reason.to_dict() for reason in getattr(self, name)] for name in _REASON_FIELDS}
        return _fields(self) | reasons | {"supported": self.supported}

    def _repr_html_(self) -> str:
        return explanation_html.explanation(self.to_dict())


def _fields(explained: Reason | Explanation) -> dict[str, Any]:
    """`dates` is left out where there are none."""
    return {name: value for name, value in vars(explained).items() if name != "dates" or value}


def explain(rated: RatedQuery, answers: Ints, limit: int | None = None, dating: DatesOf = undated) -> list[Explanation]:
    """Explain some answers of a rated query. With a `limit`, each keeps that many supporting reasons of a kind."""
    log_odds = rated.log_odds(answers)
    return explain_scored(rated.model.stack, rated.distribution.graph, rated.scored, answers, log_odds, limit, dating)


def explain_scored(
    stack: Stack,
    graph: KnowledgeGraph,
    scored: Scored,
    answers: Ints,
    log_odds: Floats,
    limit: int | None,
    dating: DatesOf,
) -> list[Explanation]:
    """The same for N answers whose probabilities have those `log_odds`, `[N]`."""
    query = scored.query
    citations = stack.reasons(graph, query, answers.tolist(), limit)
    scores = log_odds.tolist()
    weighted_parts = scored.blend.scale * scored.parts_of(answers).T
    dates = dating(_stored_as(np.full_like(answers, query.entity), np.full_like(answers, query.edge_type), answers))
    explanations = []
    for row, (answer, score) in enumerate(zip(answers.tolist(), scores, strict=True)):
        parts = dict(zip(stack.parts, weighted_parts[row].tolist(), strict=True))
        head, relation, tail = graph.fact_names(query.entity, query.edge_type, answer)
        explanation = Explanation(
            head,
            relation,
            tail,
            score=score,
            probability=float(np.exp(-np.logaddexp(0, -score))),
            known=bool(answer == query.hidden),
            parts=dict.fromkeys(_ALWAYS_SHOWN, 0.0) | parts | {"baseline": score - sum(parts.values())},
            dates=dates[row],
            **_reasons_by_field(graph, citations[row], limit, dating),
        )
        explanations.append(explanation)
    return explanations


def _reasons_by_field(
    graph: KnowledgeGraph, citations: list[Citation], limit: int | None, dating: DatesOf
) -> dict[str, list[Reason]]:
    """Heaviest first, under the names of `_REASON_FIELDS`."""
    by_field: dict[str, list[Reason]] = {name: [] for name in _REASON_FIELDS}
    for citation in sorted(citations, key=lambda citation: -citation.weight):
        name = "attributes" if citation.part in _OF_ATTRIBUTES else citation.part
        reasons = by_field.get(name, by_field["walks"])
        if limit is None or (citation.weight > 0 and len(reasons) < limit):
            reasons.append(_reason(graph, citation, dating))
    return by_field


def _reason(graph: KnowledgeGraph, cited: Citation, dating: DatesOf) -> Reason:
    entities = [graph.entities.shown[entity] for entity in cited.entities]
    return Reason(
        rule=cited.rule or graph.path_name(cited.edge_types),
        edges=facts_along(cited.edge_types, entities, graph.relations.shown),
        entities=entities,
        weight=cited.weight,
        confidence=cited.confidence,
        support=cited.support,
        predicted=cited.predicted,
        part=cited.part,
        dates=_dates_along(cited, dating),
    )


def _dates_along(cited: Citation, dating: DatesOf) -> list[Dates | None]:
    if dating is undated:
        return []
    entities = np.array(cited.entities, np.int64)
    dates = dating(_stored_as(entities[:-1], np.array(cited.edge_types, np.int64), entities[1:]))
    return dates if any(dates) else []


def _stored_as(starts: Ints, edge_types: Ints, ends: Ints) -> Ints:
    """The (head, relation, tail) behind each of N steps, `[N, 3]`."""
    steps = np.column_stack([starts, edge_types >> 1, ends]).astype(np.int64)
    return np.where(edge_types[:, None] & 1, steps[:, ::-1], steps)


def facts_along(path: Sequence[int], entities: Sequence[str], relations: Sequence[str]) -> list[Edge]:
    """The facts of a walk through `entities`, each the way that it is stored."""
    return [
        (end, relations[step >> 1], start) if step & 1 else (start, relations[step >> 1], end)
        for step, (start, end) in zip(path, pairwise(entities), strict=True)
    ]
