"""An embedding's own score for the labelled pairs, with no path."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch

from kgpath.data.dataset import Dataset
from kgpath.embeddings.embedding import Embedding
from kgpath.evaluation.protocol import Exam, Result, Scorer, chance, overall, tail_metrics
from kgpath.reasoning.search import Query
from kgpath.support.arrays import Floats

if TYPE_CHECKING:
    from pykeen.models import ERModel

_PAIRS_AT_ONCE = 1024


def baseline_metrics(embedding: Embedding, data: Dataset, split: Literal["test", "valid"]) -> dict[str, Any]:
    """The `overall` and `relations` entries of a run's metrics, with the rows `embedding` and `chance`."""
    model, results = embedding.model(), {}
    for relation in data.targets():
        exam = Exam.of(data, relation, split)
        if len(exam.split.pairs):
            scorers = {"embedding": _pair_scorer(model, exam), "chance": chance(exam)}
            results[data.relations[relation]] = {row: _pair_result(exam, scorer) for row, scorer in scorers.items()}
    return {
        "overall": {row: overall([rows[row] for rows in results.values()]).metrics for row in ("embedding", "chance")},
        "relations": {name: {row: result.metrics for row, result in rows.items()} for name, rows in results.items()},
    }


def _pair_result(exam: Exam, scorer: Scorer) -> Result:
    """Only the labelled pairs are scored, so there is no rank among all entities."""
    metrics = tail_metrics(exam, scorer)[0]
    return Result({name: value for name, value in metrics.items() if not name.startswith("tail_")})


def _pair_scorer(model: "ERModel", exam: Exam) -> Scorer:
    """A pair with an entity that has no vector gets the median score."""
    pairs = exam.split.pairs
    trained = (pairs < model.num_entities).all(1)
    scores = np.zeros(len(pairs), np.float32)
    if trained.any():
        triples = torch.from_numpy(np.insert(pairs[trained], 1, exam.edge_type, axis=1))
        scores[trained] = torch.cat([model.score_hrt(part)[:, 0] for part in triples.split(_PAIRS_AT_ONCE)]).numpy()
        scores[~trained] = np.median(scores[trained])

    def rows(queries: Sequence[Query]) -> Iterator[Floats]:
        for query in queries:
            row, own = np.zeros(exam.graph.num_entities, np.float32), pairs[:, 0] == query.entity
            row[pairs[own, 1]] = scores[own]
            yield row

    return rows
