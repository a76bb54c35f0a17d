"""Metrics of a task's labelled pairs, in kgpath's form and in that of DeepPath's released evaluators."""

import numpy as np

from kgpath.evaluation.metrics import Ranking
from kgpath.graph.task import Split
from kgpath.numerics.arrays import Floats, Ints, Mask, among


def labelled_metrics(
    split: Split, known: Ints, unlinked: Mask, link: Floats, fact: Floats, released_fact: Floats | None = None
) -> dict[str, float]:
    """Link and fact metrics by name, from the pairs' scores, `[N]` each.

    Args:
        known: Every true pair, to find those that are labelled false.
        unlinked: The pairs with an entity that the task's graph lacks. DeepPath's link evaluator drops them, and a
            head that is then left with only false pairs scores 0.
    """
    heads = split.pairs[:, 0]
    labels = split.labels
    clean = labels | ~among(split.pairs, known)
    found = _link_metrics("link", Ranking(link, labels, heads)) | _fact_metrics("fact", fact, labels, heads)
    found["link_map_clean"] = Ranking(link[clean], labels[clean], heads[clean]).mean_average_precision()
    if split.given:
        kept = ~unlinked
        if labels[kept].any():
            found |= _link_metrics("released_link", Ranking(link[kept], labels[kept], heads[kept], every_group=True))
        if released_fact is not None:
            found |= _fact_metrics("released_fact", released_fact, labels, heads)
    return found


def _link_metrics(prefix: str, ranking: Ranking) -> dict[str, float]:
    return _by_head(prefix, ranking) | {f"{prefix}_mrr_shared": ranking.mean_reciprocal_rank(shared=True)}


def _fact_metrics(prefix: str, scores: Floats, labels: Mask, heads: Ints) -> dict[str, float]:
    at_once = Ranking(scores, labels, np.zeros_like(heads)).mean_average_precision()
    return _by_head(f"{prefix}_by_head", Ranking(scores, labels, heads)) | {f"{prefix}_map": at_once}


def _by_head(prefix: str, ranking: Ranking) -> dict[str, float]:
    hits = {f"{prefix}_hits@{k}": ranking.hits(k) for k in (1, 3)}
    return {f"{prefix}_map": ranking.mean_average_precision(), f"{prefix}_mrr": ranking.mean_reciprocal_rank()} | hits
