"""A relation's paths, with who found them and how often they are right."""

from collections import Counter
from typing import Any

import numpy as np

from kgpath.graph.knowledge_graph import KnowledgeGraph
from kgpath.reasoning.rule_text import Rule
from kgpath.reasoning.rules import PathRules, confidence
from kgpath.reasoning.settings import ReasonerSettings
from kgpath.runs.models import RelationModel
from kgpath.support.arrays import at_most

COLUMNS = [
    "relation",
    "path",
    "steps",
    "frequency",
    "share",
    "confidence",
    "support",
    "predicted",
    "found_by",
]


def ranked_rules(
    model: RelationModel, graph: KnowledgeGraph, settings: ReasonerSettings, top: int | None
) -> list[Rule]:
    """The agent's paths by frequency, then the others by support times confidence."""
    counts: dict[tuple[int, ...], tuple[int, int]] = {}

    def remember(rules: PathRules) -> None:
        counts.update(zip(rules.paths, zip(rules.predicted.tolist(), rules.correct.tolist(), strict=True), strict=True))

    def worth(path: tuple[int, ...]) -> tuple[float, float]:
        predicted, correct = np.array(counts.get(path, (0, 0)))
        return -model.found.get("agent", Counter()).get(path, 0), -float(correct * confidence(correct, predicted))

    if model.rankers:
        remember(model.rankers[0].rules)
    paths = sorted(dict.fromkeys(path for found in model.found.values() for path in found), key=worth)[:top]
    if uncounted := [path for path in paths if path not in counts]:
        edge_type = 2 * model.relation
        heads = at_most(np.unique(graph.pairs(edge_type)[:, 0]), settings.queries, np.random.default_rng(0))
        remember(PathRules.counted(graph, edge_type, uncounted, heads, settings.step_budget))
    return [Rule(model.relation, path, *counts[path]) for path in sorted(paths, key=worth)]


def path_row(model: RelationModel, graph: KnowledgeGraph, rule: Rule) -> list[Any]:
    """A row of `COLUMNS`. The frequency is of the agent's successful walks."""
    walked = model.found.get("agent", Counter())
    frequency = walked.get(rule.path, 0)
    return [
        graph.relations[rule.relation],
        graph.path_name(rule.path),
        [{"relation": graph.relations[step >> 1], "inverse": bool(step & 1)} for step in rule.path],
        frequency,
        frequency / max(sum(walked.values()), 1),
        float(confidence(np.array(rule.correct), np.array(rule.predicted))),
        rule.correct,
        rule.predicted,
        [finder for finder, paths in model.found.items() if rule.path in paths],
    ]
