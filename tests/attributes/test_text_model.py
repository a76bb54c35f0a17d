"""A run's later texts go through the very model that encoded its first ones."""

import json
from dataclasses import replace

import numpy as np
import pytest
from described import SETTINGS, library
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer, models, pre_tokenizers

import kgpath
from kgpath import InputError
from kgpath.embeddings import text, text_model
from kgpath.embeddings.text import encoded
from kgpath.graph.attributes import Attributes

WORDS = ["?", "a", "poet", "doctor", "book"]


def save_static_model(folder, seed=0):
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    weights = np.random.default_rng(seed).normal(size=(len(WORDS), 8)).astype(np.float32)
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)]).save(str(folder), create_model_card=False)
    return str(folder)


def with_new_text(attributes):
    return Attributes(["", "a doctor"]).over(attributes)


@pytest.fixture
def folder(tmp_path):
    return save_static_model(tmp_path / "static")


def test_a_run_takes_new_texts_only_through_its_own_static_model(folder, tmp_path):
    facts, texts, _ = library()
    options = {"agent": "none", "without": ["flow", "embedding"], "settings": SETTINGS | {"text.model": folder}}
    kgpath.train(facts, "keptOn", text=texts, **options, out=tmp_path / "run")
    run = kgpath.open_run(tmp_path / "run")
    new = texts[:1].copy()
    new.iloc[0] = ["a new book", "a book"]
    assert len(run.predict("a new book", text=new))
    save_static_model(folder, seed=1)
    with pytest.raises(InputError, match="not the model that encoded the run's texts"):
        run.predict("a new book", text=new)
    assert len(run.predict("book 1", include_known=True))


def test_a_run_that_recorded_no_revision_has_its_vectors_compared(folder):
    old = replace(encoded(Attributes(["a poet", ""]), folder), model=folder)
    assert encoded(with_new_text(old), old.model).has_vector.all()
    save_static_model(folder, seed=1)
    with pytest.raises(InputError, match="not the model that encoded the run's texts"):
        encoded(with_new_text(old), old.model)


def test_the_default_is_pinned_and_never_swapped_for_another_offline(monkeypatch):
    asked = []

    def absent(name, revision, **_):
        asked.append((name, revision))
        raise OSError

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", absent)
    text_model.loaded.cache_clear()
    with pytest.raises(InputError, match="KGPATH_OFFLINE forbids.*text_model='ngrams'"):
        encoded(Attributes(["a text that no test has cached"]), text.AUTO)
    assert asked == [(text_model.DEFAULT_MODEL, text_model.DEFAULT_COMMIT)]


def test_a_model_of_the_hub_is_recorded_by_its_commit(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (refs := tmp_path / "models--sentence-transformers--some" / "refs").mkdir(parents=True)
    (refs / "main").write_text("a" * 40)
    assert text_model.pinned("some") == f"sentence-transformers/some@{'a' * 40}"
    assert text_model.pinned(f"sentence-transformers/some@{'b' * 40}").endswith("b")
    with pytest.raises(InputError, match="not on this machine"):
        text_model.pinned("other")


def test_no_code_in_a_models_folder_runs(folder, tmp_path, monkeypatch):
    (tmp_path / "static" / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: ...\n")
    modules = [{"idx": 0, "name": "0", "path": "", "type": "mine.Module"}]
    (tmp_path / "static" / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(InputError, match="Cannot load the text model"):
        encoded(Attributes(["a poet"]), folder)
    monkeypatch.setattr(text_model.metadata, "version", lambda _: "5.1.0")
    with pytest.raises(InputError, match="Before version 6"):
        encoded(Attributes(["a poet"]), folder)
    assert not (tmp_path / "ran").exists()
