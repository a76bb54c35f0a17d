"""Texts as vectors: from a sentence-transformers model, or else from their words and character n-grams."""

import importlib.util
import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from kgpath.graph.attributes import Attributes
from kgpath.support.arguments import argument
from kgpath.support.arrays import Floats, stable_hash, stable_hashes
from kgpath.support.errors import InputError
from kgpath.support.files import cache_dir, is_offline
from kgpath.support.messages import notice, progress
from kgpath.support.stored import read_arrays, write_arrays

AUTO, NGRAMS, DEFAULT_MODEL = "auto", "ngrams", "sentence-transformers/all-MiniLM-L6-v2"

_NGRAM_SIZE, _MOST_TOKENS = 512, 128
_SAVED_TOGETHER = 4096


def encoded(attributes: Attributes, model: str, device: str = "cpu") -> Attributes:
    """With a vector for every text. Those that the same model made before are kept."""
    if attributes.texts is None:
        return attributes
    model = _resolved(model)
    known = attributes.vectors if attributes.model == model else None
    lacking = np.flatnonzero(
        [bool(text) for text in attributes.texts] & ~np.asarray(known is not None and known.any(1))
    )
    if not len(lacking):
        return attributes
    texts = [attributes.texts[at] for at in lacking.tolist()]
    new = _ngram_vectors(texts) if model == NGRAMS else _cached(model, texts, lambda some: _encode(model, device, some))
    if known is not None and known.shape[1] != new.shape[1]:
        raise InputError(f"{model} is not the model that encoded the run's texts. Put that one back, or train again.")
    vectors = np.zeros((len(attributes.texts), new.shape[1]), np.float16) if known is None else known.copy()
    vectors[lacking] = new
    return replace(attributes, vectors=vectors, model=model)


def _resolved(model: str) -> str:
    if model != AUTO:
        return str(Path(model).expanduser().resolve()) if os.path.isdir(os.path.expanduser(model)) else model  # noqa: PTH111, PTH112
    if importlib.util.find_spec("sentence_transformers") is None:
        notice("Texts are compared by their spelling. To compare their meaning, install kgpath with its `text` extra.")
        return NGRAMS
    from huggingface_hub import try_to_load_from_cache

    if is_offline() and not isinstance(try_to_load_from_cache(DEFAULT_MODEL, "modules.json"), str):
        notice(f"Texts are compared by their spelling, since KGPATH_OFFLINE forbids downloading {DEFAULT_MODEL}.")
        return NGRAMS
    return DEFAULT_MODEL


def _ngram_vectors(texts: Sequence[str]) -> Floats:
    """Each depends on its own text alone, so that new entities need no fitting."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    options = {"n_features": _NGRAM_SIZE, "strip_accents": "unicode", "dtype": np.float32}
    kinds = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **options), HashingVectorizer(**options)
    return normalize(sum(kind.transform(texts) for kind in kinds)).toarray()


def _cached(model: str, texts: Sequence[str], encode: Callable[[list[str]], Floats]) -> Floats:
    """The cache grows a file at a time, so that an encoding resumes, and a changed text costs only itself."""
    files = [(file.name, file.stat().st_mtime_ns) for file in sorted(Path(model).glob("*.*"))]
    folder, keys = cache_dir() / "text" / f"{stable_hash(model, files):x}", stable_hashes(0, texts).tolist()
    wanted, found = set(keys), dict[int, Floats]()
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
            _, some, own = zip(*lacking[start : start + _SAVED_TOGETHER], strict=True)
            vectors = encode(list(some)).astype(np.float16)
            write_arrays(folder / f"{uuid.uuid4().hex}.safetensors", {"keys": np.array(own), "vectors": vectors})
            found |= zip(own, vectors, strict=True)
            bar.update(len(some))
    return np.stack([found[key] for key in keys])


def _encode(model: str, device: str, texts: list[str]) -> Floats:
    return _loaded(model, device).encode(texts, batch_size=64, normalize_embeddings=True, show_progress_bar=False)


@lru_cache(maxsize=1)
def _loaded(model: str, device: str) -> Any:
    instead = f"or use {argument('text_model', NGRAMS)}"
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError(f"{model} needs kgpath's `text` extra. Install it, {instead}.") from None
    from kgpath.support.torch_tools import choose_device

    disable_progress_bar()
    try:
        encoder = SentenceTransformer(model, device=str(choose_device(device)), local_files_only=is_offline())
    except (OSError, ValueError) as error:
        reason = "KGPATH_OFFLINE forbids downloads" if is_offline() else " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"Cannot load the text model {model} ({reason}). Check its name or folder, {instead}."
        ) from error
    encoder.max_seq_length = min(encoder.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)
    return encoder
