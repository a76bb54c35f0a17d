"""An embedding's own score for the labelled pairs, with no path."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch

from kgpath.embeddings.embedding import Embedding
from kgpath.evaluation.protocol import HeldOut, Result, Scores, metrics, overall
from kgpath.graph.dataset import Dataset
from kgpath.numerics.arrays import Floats

if TYPE_CHECKING:
    from pykeen.models import ERModel

_PAIRS_AT_ONCE = 1024  # bounds the memory, and changes no result


def baseline_metrics(embedding: Embedding, data: Dataset, split: Literal["test", "valid"]) -> dict[str, Any]:
    """The `overall` and `relations` entries of a run's metrics, with the rows `embedding` and `chance`."""
    model = embedding.model()
    results = {}
    for relation in data.targets():
        held_out = HeldOut.of(data, relation, split)
        if len(held_out.split.pairs):
            scores = {"embedding": _pair_scores(model, held_out), "chance": np.zeros(len(held_out.split.pairs))}
            # Only the labelled pairs are scored, so there is no rank among all entities.
            results[data.relations[relation]] = {
                row: Result(metrics(held_out, Scores(pair_scores, ranks=[]))) for row, pair_scores in scores.items()
            }
    return {
        "overall": {row: overall([rows[row] for rows in results.values()]).metrics for row in ("embedding", "chance")},
        "relations": {name: {row: result.metrics for row, result in rows.items()} for name, rows in results.items()},
    }


def _pair_scores(model: "ERModel", held_out: HeldOut) -> Floats:
    """The labelled pairs' scores, `[N]`. A pair with an entity that has no vector gets their median."""
    pairs = held_out.split.pairs
    trained = (pairs < model.num_entities).all(1)
    scores = np.zeros(len(pairs), np.float32)
    if trained.any():
        triples = torch.from_numpy(np.insert(pairs[trained], 1, held_out.edge_type, axis=1))
        scores[trained] = torch.cat([model.score_hrt(part)[:, 0] for part in triples.split(_PAIRS_AT_ONCE)]).numpy()
        scores[~trained] = np.median(scores[trained])
    return scores
