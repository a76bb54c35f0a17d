"""Embeddings on demand: each is trained once, and found again by its facts and settings."""

import hashlib
from pathlib import Path

from filelock import FileLock

from kgpath.data.dataset import Dataset
from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import EmbeddingSettings, ModelName
from kgpath.support.files import cache_dir, writing
from kgpath.support.messages import notice

_RECIPE = 1
"""Raise it when training changes, so that models cached before are not taken for its results."""


def cache_path(name: ModelName, data: Dataset, settings: EmbeddingSettings) -> Path:
    """Where the model is kept. Ids follow the names' order, so the ids of the facts are key enough."""
    unused = set() if name == "conve" else {"conve_channels"}
    digest = hashlib.sha256(repr((_RECIPE, len(data.relations), settings.model_dump(exclude=unused))).encode())
    digest.update(data.train.tobytes())
    return cache_dir() / "embeddings" / f"{name}-{digest.hexdigest()[:24]}.safetensors"


def cached_embedding(name: ModelName, data: Dataset, settings: EmbeddingSettings, device: str) -> Embedding:
    """The model of the data's training facts. A second process that wants the same one waits for the first."""
    path = cache_path(name, data, settings)
    if embedding := _open(path):
        return embedding
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if embedding := _open(path):
                return embedding
            from kgpath.embeddings.training import train_embedding

            notice(f"Pretraining {name} on {len(data.train):,} facts. The result is cached.")
            checkpoint = path.with_suffix(".checkpoint")
            embedding = train_embedding(name, data.train, len(data.relations), settings, device, checkpoint)
            embedding.save(path)
            checkpoint.unlink(missing_ok=True)
            return embedding


def _open(path: Path) -> Embedding | None:
    try:
        return Embedding.open(path) if path.exists() else None
    except (ValueError, KeyError):
        return None  # A damaged entry is trained again and replaced.
