"""Which sentence-transformers model a name means, and loading exactly that one."""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kgpath.support.arguments import argument
from kgpath.support.errors import InputError
from kgpath.support.files import is_offline, sha256

NGRAMS = "ngrams"
DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_COMMIT = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
"""The head of its main branch when kgpath 0.3.0 was made."""

_PINNED = re.compile(r"(?P<name>.+?)(@((?P<commit>[0-9a-f]{40})|(?P<digest>[0-9a-f]{64})))?", re.DOTALL)

_MOST_TOKENS = 128
"""A longer text is cut, which bounds the time that it takes. A round number, not tuned."""

_FIRST_SAFE_VERSION = 6
"""Earlier versions of sentence-transformers import whatever code a local model folder names."""


def is_installed() -> bool:
    """Whether kgpath has its `text` extra. Importing it would take seconds."""
    return find_spec("sentence_transformers") is not None


def pinned(model: str) -> str:
    """`NAME@COMMIT` for a model of the hub, and `FOLDER@DIGEST` for a local one. A pin that is given must hold."""
    name, commit, digest = _parts(model)
    if commit:
        return model
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    with _loading(name):
        if not (digest or folder.is_dir() or folder.is_absolute()):
            return _latest_on_hub(name)
        found = _digest(folder)
    if digest not in (None, found):
        raise not_the_runs_model(name)
    return f"{folder.resolve()}@{found}"


@lru_cache(maxsize=1)
def loaded(model: str, device: str) -> Any:
    """The `SentenceTransformer` of a model that is `pinned`."""
    from kgpath.numerics.torch_tools import choose_device

    name, commit, _ = _parts(model)
    chosen = str(choose_device(device))
    with _loading(name):
        if int(metadata.version("sentence-transformers").partition(".")[0]) < _FIRST_SAFE_VERSION:
            raise InputError(
                f"Before version {_FIRST_SAFE_VERSION}, sentence-transformers runs any code in a model's folder. "
                f'Upgrade it: pip install "sentence-transformers>={_FIRST_SAFE_VERSION}"'
            )
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        encoder = SentenceTransformer(name, revision=commit, device=chosen, local_files_only=is_offline())
    # A static model has no limit, and none can be set.
    if encoder.max_seq_length != math.inf:
        encoder.max_seq_length = min(encoder.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)
    return encoder


def not_the_runs_model(model: str) -> InputError:
    name = _parts(model)[0]
    return InputError(f"{name} is not the model that encoded the run's texts. Put that one back, or train again.")


def _parts(model: str) -> tuple[str, str | None, str | None]:
    """The name or folder, and any commit or digest."""
    match = _PINNED.fullmatch(model)
    assert match is not None
    return match["name"], match["commit"], match["digest"]


def _latest_on_hub(name: str) -> str:
    """Offline, that is the latest that was downloaded."""
    # sentence-transformers lets its own models go by their short names.
    in_full = name if "/" in name else f"sentence-transformers/{name}"
    if in_full == DEFAULT_MODEL:
        return f"{DEFAULT_MODEL}@{DEFAULT_COMMIT}"
    if not is_installed():
        raise ModuleNotFoundError("sentence_transformers")
    from huggingface_hub import resolve_revision
    from huggingface_hub.errors import RevisionResolutionError

    def latest(repository: str) -> str:
        try:
            return f"{repository}@{resolve_revision(repository, local_files_only=is_offline()).resolved}"
        except RevisionResolutionError as error:
            raise OSError(str(error)) from error

    if in_full != name:
        with suppress(OSError):
            return latest(in_full)
    return latest(name)


def _digest(folder: Path) -> str:
    """A hash of the folder's files, without its model card and what is hidden, such as `.git`."""
    if not any((folder / name).is_file() for name in ("modules.json", "config.json")):
        raise InputError(f"There is no text model in {folder}. Put it there, or {_instead()}.")
    digest = hashlib.sha256()
    for name in sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()):
        if not (name.endswith(".md") or "/." in f"/{name}"):
            digest.update(os.fsencode(f"{name}\0{sha256(folder / name)}"))
    return digest.hexdigest()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Turn the libraries' errors into advice."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{name} needs kgpath's `text` extra. Install or upgrade it, or {_instead()}.") from error
    except (OSError, ValueError) as error:
        if is_offline() and not Path(name).is_absolute():
            raise InputError(
                f"The text model {name} is not on this machine, and KGPATH_OFFLINE forbids downloading it. "
                f"Unset that once, or {_instead()}."
            ) from error
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"Cannot load the text model {name} ({reason}). Check its name or folder, or {_instead()}."
        ) from error


def _instead() -> str:
    return f"train with {argument('text_model', NGRAMS)}"
