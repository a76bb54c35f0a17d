"""`kgpath.pretrain`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kgpath.api.training import check_device
from kgpath.config.resolution import chosen_settings, resolve
from kgpath.embeddings.cache import cache_path, cached_embedding
from kgpath.embeddings.settings import MODEL_NAMES
from kgpath.io.load import load
from kgpath.support.arguments import listed
from kgpath.support.errors import InputError


def pretrain(
    data: Any = None,
    models: str | Sequence[str] = MODEL_NAMES[:3],
    *,
    seed: int | None = None,
    device: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Train and cache embeddings, and return each model's validation MRR, training time and file.

    `models` are among "transe", "transd", "conve", "transh", "transr" and "complex". The `options` are `load`'s,
    and the other arguments `train`'s.
    """
    names = [name.lower() for name in listed(models)]
    for name in names:
        if name not in MODEL_NAMES:
            raise InputError(f"Unknown model {name!r}. Choose among {', '.join(MODEL_NAMES)}.")
    resolved = resolve(chosen_settings(config, settings, seed=seed, device=device))
    check_device(resolved)
    dataset = load(data, **options)
    from kgpath.embeddings.training import validation_mrr

    rows = []
    for model in MODEL_NAMES:
        if model not in names:
            continue
        embedding = cached_embedding(model, dataset, resolved.embedding_settings, resolved.device)
        path = cache_path(model, dataset, resolved.embedding_settings, resolved.device)
        rows.append((model, validation_mrr(embedding, dataset), embedding.seconds, str(path)))
    return pd.DataFrame(rows, columns=["model", "valid_tail_mrr", "seconds", "path"])
