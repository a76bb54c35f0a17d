"""Embeddings on demand: each is trained once, and found again by its facts and settings."""

import hashlib
from pathlib import Path

from kgpath.embeddings.embedding import Embedding
from kgpath.embeddings.settings import EmbeddingSettings, ModelName
from kgpath.embeddings.warm_start import WARM_STARTS
from kgpath.graph.dataset import Dataset
from kgpath.numerics.devices import on_gpu
from kgpath.support.cache import cached
from kgpath.support.files import cache_dir
from kgpath.support.messages import notice

_RECIPES = {"transh": 2, "transd": 2, "conve": 2, "complex": 2}
"""The others' is 1. Raise one when its training changes, so that models cached before are not taken for its results."""

_USED_ONLY_BY = {"conve_channels": "conve", "complex_lr": "complex", "n3": "complex", "dense_factor": "complex"}


def cache_path(name: ModelName, data: Dataset, settings: EmbeddingSettings, device: str = "cpu") -> Path:
    """Where the model is kept. Ids follow the names' order, so the ids of the facts are key enough."""
    unused = {setting for setting, model in _USED_ONLY_BY.items() if model != name}
    key = _RECIPES.get(name, 1), len(data.relations), settings.model_dump(exclude=unused)
    digest = hashlib.sha256(repr(key).encode() + data.train.tobytes())
    if on_gpu(device):  # which draws other random numbers, and so trains another model
        digest.update(b"cuda")
    return cache_dir() / "embeddings" / f"{name}-{digest.hexdigest()[:24]}.safetensors"


def cached_embedding(name: ModelName, data: Dataset, settings: EmbeddingSettings, device: str) -> Embedding:
    """The model of the data's training facts."""

    def train(path: Path) -> None:
        transe = cached_embedding("transe", data, settings, device) if name in WARM_STARTS else None
        notice(f"Pretraining {name} on {len(data.train):,} facts. The result is cached.")
        checkpoint = path.with_suffix(".checkpoint")
        if name == "complex":
            from kgpath.embeddings.complex.training import train_complex

            embedding = train_complex(data.train, len(data.relations), settings, device, checkpoint)
        else:
            from kgpath.embeddings.training import train_embedding

            embedding = train_embedding(name, data.train, len(data.relations), settings, device, checkpoint, transe)
        embedding.save(path)
        checkpoint.unlink(missing_ok=True)

    return cached(cache_path(name, data, settings, device), Embedding.open, train)
