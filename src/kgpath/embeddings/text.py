"""Texts as vectors: from a sentence-transformers model, or else from their words and character n-grams."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kgpath.embeddings.text_model import DEFAULT_MODEL, NGRAMS, is_installed, loaded, not_the_runs_model, pinned
from kgpath.graph.attributes import Attributes
from kgpath.numerics.arrays import Floats, evenly, stable_hash, stable_hashes
from kgpath.support.errors import InputError
from kgpath.support.files import cache_dir
from kgpath.support.messages import notice, progress
from kgpath.support.stored import read_arrays, write_arrays

AUTO = "auto"

_NGRAM_SIZE = 512
"""The length of a vector of hashed n-grams. A round number, not tuned. Stored runs depend on it."""

_SAVED_TOGETHER = 4096
"""The vectors in one file of the cache, and so the most that an interruption loses."""

_COMPARED_TEXTS = 8
"""How many known texts are encoded again, to see that the model is still the same."""

_SAME_COSINE = 0.99
"""Half precision and another device change a cosine in the third decimal at most."""


def _exact_model(model: str) -> str:
    """What a run records for the setting `text.model`: "ngrams", or a model with its revision."""
    if model == AUTO and not is_installed():
        notice("Texts are compared by their spelling. To compare their meaning, install kgpath with its `text` extra.")
        return NGRAMS
    return model if model == NGRAMS else pinned(DEFAULT_MODEL if model == AUTO else model)


def encoded(attributes: Attributes, model: str, device: str = "cpu") -> Attributes:
    """With a vector for every text. Those that the same model made before are kept, and need no model."""
    if attributes.texts is None:
        return attributes
    if model != attributes.model:
        model = _exact_model(model)
    known = attributes.vectors if attributes.model == model else None
    has_text = np.array([bool(text) for text in attributes.texts])
    has_vector = np.zeros_like(has_text) if known is None else known.any(1)
    lacking = np.flatnonzero(has_text & ~has_vector)
    if not len(lacking):
        return attributes
    # Some known texts are encoded again. A name without a revision, or a library, may mean another model by now.
    compared = evenly(np.flatnonzero(has_text & has_vector), _COMPARED_TEXTS)
    texts = [attributes.texts[at] for at in [*lacking.tolist(), *compared.tolist()]]
    fresh = _ngram_vectors(texts) if model == NGRAMS else _cached(pinned(model), device, texts)
    new, again = np.split(fresh, [len(lacking)])
    if known is not None and not _agree(known[compared], again):
        raise not_the_runs_model(model)
    vectors = np.zeros((len(attributes.texts), new.shape[1]), np.float16) if known is None else known.copy()
    vectors[lacking] = new
    return replace(attributes, vectors=vectors, model=model)


def _agree(first: Floats, second: Floats) -> bool:
    """Whether two sets of unit vectors are the same, but for rounding."""
    return first.shape == second.shape and bool(((first.astype(np.float32) * second).sum(1) > _SAME_COSINE).all())


def _ngram_vectors(texts: Sequence[str]) -> Floats:
    """Each depends on its own text alone, so that new entities need no fitting."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    options = {"n_features": _NGRAM_SIZE, "strip_accents": "unicode", "dtype": np.float32}
    by_characters = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options).transform(texts)
    by_words = HashingVectorizer(**options).transform(texts)
    return normalize(by_characters + by_words).toarray()


def _cached(model: str, device: str, texts: Sequence[str]) -> Floats:
    """The cache grows a file at a time, so that an encoding resumes, and a changed text costs only itself."""
    folder = cache_dir() / "text" / f"{stable_hash(model):x}"
    keys = stable_hashes(0, texts).tolist()
    wanted = set(keys)
    found: dict[int, Floats] = {}
    for file in sorted(folder.glob("*.safetensors")):
        with suppress(InputError):
            arrays = read_arrays(file)[0]
            found |= {
                key: row for key, row in zip(arrays["keys"].tolist(), arrays["vectors"], strict=True) if key in wanted
            }
    # By length, so that batches need little padding.
    lacking = sorted({(len(text), text, key) for text, key in zip(texts, keys, strict=True) if key not in found})
    if len(lacking) > _SAVED_TOGETHER:
        notice(f"Encoding {len(lacking):,} texts with {model}. The result is cached.")
    with progress("encoding", len(lacking)) as bar:
        for start in range(0, len(lacking), _SAVED_TOGETHER):
            _, new_texts, new_keys = zip(*lacking[start : start + _SAVED_TOGETHER], strict=True)
            vectors = _encode(model, device, list(new_texts)).astype(np.float16)
            write_arrays(folder / f"{uuid.uuid4().hex}.safetensors", {"keys": np.array(new_keys), "vectors": vectors})
            found |= zip(new_keys, vectors, strict=True)
            bar.update(len(new_texts))
    return np.stack([found[key] for key in keys])


def _encode(model: str, device: str, texts: list[str]) -> Floats:
    from kgpath.embeddings.precision import fast_products

    encoder = loaded(model, device)
    with fast_products(encoder.device):
        return encoder.encode(texts, batch_size=64, normalize_embeddings=True, show_progress_bar=False)
