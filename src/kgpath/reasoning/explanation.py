"""An answer's score, taken apart into the paths and rules that make it."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from kgpath.graph.knowledge_graph import RelationPath, reverse
from kgpath.reasoning import explanation_html
from kgpath.reasoning.evidence import curves
from kgpath.reasoning.ranker import PARTS, Ranker, Scored
from kgpath.reasoning.rules import confidence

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
        predicted: All its predictions.
    """

    rule: str
    edges: list[Edge]
    entities: list[str]
    weight: float
    confidence: float
    support: int
    predicted: int

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"edges": [list(edge) for edge in self.edges]}


@dataclass(frozen=True)
class Explanation:
    """Why a fact has its score.

    Attributes:
        score: The log-odds of `probability`, and the sum of `parts`.
        known: Whether the graph has the fact. If so, it was scored with its own edge hidden.
        parts: What comes from "paths", "rules", "popularity", "embedding" and the query's "baseline".
        paths: Paths from head to tail, heaviest first. Their weights add up to `parts["paths"]`.
        rules: Rules that name an entity, likewise.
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

    @property
    def supported(self) -> bool:
        """Whether any path speaks for the fact."""
        return any(path.weight > 0 for path in self.paths)

    def to_dict(self) -> dict[str, Any]:
        reasons = {name: [reason.to_dict() for reason in getattr(self, name)] for name in ("paths", "rules")}
        return vars(self) | reasons | {"supported": self.supported}

    def _repr_html_(self) -> str:
        return explanation_html.explanation(self.to_dict())


def explain(ranker: Ranker, scored: Scored, answers: list[int], limit: int | None = None) -> list[Explanation]:
    """Explain some answers of the query that `ranker` scored last.

    With a `limit`, each keeps only that many of its supporting paths and rules.
    """
    graph, model, query = ranker.graph, ranker.model, scored.query
    scale = model.sharpness * model.mixing
    rows = ranker.gather.rows(scored.evidence, np.array(answers, dtype=np.int64))
    weighed = [_path_weights(ranker, scored, answer, row, limit) for answer, row in zip(answers, rows, strict=True)]
    rules = [_rule_reasons(ranker, scored, answer, row, limit) for answer, row in zip(answers, rows, strict=True)]

    # One search a path finds its walks to all the answers that cite it.
    citing = defaultdict(list)
    for answer, weights in zip(answers, weighed, strict=True):
        for path in weights:
            citing[path].append(answer)
    walks = {
        path: dict(zip(ends, ranker.gather.search.walks(query, path, ends), strict=True))
        for path, ends in citing.items()
    }

    explanations = []
    for answer, weights, named in zip(answers, weighed, rules, strict=True):
        score = float(scored.scores[answer])
        parts = dict(zip(PARTS, (scale * scored.parts[:, answer]).tolist(), strict=True))
        explanations.append(
            Explanation(
                *graph.fact_names(query.entity, query.edge_type, answer),
                score=score,
                probability=float(expit(score)),
                known=bool(answer == query.hidden),
                parts=parts | {"baseline": float(model.baseline @ scored.context)},
                paths=[_path_reason(ranker, path, walks[path][answer], weight) for path, weight in weights.items()],
                rules=named,
            )
        )
    return explanations


def _place_weights(ranker: Ranker, scored: Scored, row: int, kind: int) -> list[tuple[int, float]]:
    """The entries of a candidate's most confident rules of one kind, and what each earns for its place."""
    if row < 0:
        return []
    best, entry = scored.evidence.best[row, kind], scored.evidence.entry[row, kind]
    earned = (curves(best) * ranker.weights.best[kind]).sum(1)
    return list(zip(entry[best > 0].tolist(), earned[best > 0].tolist(), strict=True))


def _path_weights(ranker: Ranker, scored: Scored, answer: int, row: int, limit: int | None) -> dict[int, float]:
    reached, weights = scored.evidence.reached, ranker.weights
    entries = np.flatnonzero(reached.entity == answer)
    paths = reached.path[entries]
    earned = weights.present[paths] + weights.chance[paths] * reached.chance[entries]
    for entry, weight in _place_weights(ranker, scored, row, 0):
        earned[entries == entry] += weight
    earned *= ranker.model.sharpness * ranker.model.mixing[0]
    order = np.argsort(-earned, kind="stable")
    order = order if limit is None else order[earned[order] > 0][:limit]
    return dict(zip(paths[order].tolist(), earned[order].tolist(), strict=True))


def _path_reason(ranker: Ranker, path: int, walk: list[int], weight: float) -> Reason:
    rules = ranker.model.rules
    steps: RelationPath = rules.paths[path]
    if ranker.model.edge_type & 1:
        steps, walk = reverse(steps), walk[::-1]
    return _reason(
        ranker, ranker.graph.path_name(steps), steps, walk, weight, rules.correct[path], rules.predicted[path]
    )


def _rule_reasons(ranker: Ranker, scored: Scored, answer: int, row: int, limit: int | None) -> list[Reason]:
    graph, query = ranker.graph, scored.query
    scale = float(ranker.model.sharpness[0] * ranker.model.mixing[1])
    places = [
        (weight, kind, entry) for kind in (0, 1) for entry, weight in _place_weights(ranker, scored, row, kind + 1)
    ]
    places.sort(key=lambda place: -place[0])
    reasons = []
    for weight, kind, entry in places if limit is None else [place for place in places if place[0] > 0][:limit]:
        _, step, anchor, correct, predicted = (column[entry] for column in scored.evidence.named[kind])
        # The variable X stands for the query's entity in the first kind, and for the candidate in the second.
        subject = answer if kind else query.entity
        ends = [graph.entities[query.entity], "X"] if kind else ["X", graph.entities[answer]]
        text = f"{_atom(ranker, query.edge_type, ends)} <= {_atom(ranker, step, ['X', graph.entities[anchor]])}"
        reasons.append(_reason(ranker, text, (step,), [subject, anchor], scale * weight, correct, predicted))
    return reasons


def _atom(ranker: Ranker, edge_type: int, ends: list[str]) -> str:
    return f"{ranker.graph.relations[edge_type >> 1]}({', '.join(ends[::-1] if edge_type & 1 else ends)})"


def _reason(
    ranker: Ranker,
    rule: str,
    steps: RelationPath,
    walk: list[int],
    weight: float,
    correct: Any,
    predicted: Any,
) -> Reason:
    graph = ranker.graph
    edges = [graph.fact_names(start, step, end) for step, (start, end) in zip(steps, pairwise(walk), strict=True)]
    entities = [graph.entities[entity] for entity in walk]
    return Reason(rule, edges, entities, weight, float(confidence(correct, predicted)), int(correct), int(predicted))
