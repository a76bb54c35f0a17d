"""A sound file that this machine cannot read is not called damaged."""

import errno
import mmap
import os

import numpy as np
import pytest

import kgpath
from kgpath.support.cache import cached
from kgpath.support.stored import map_arrays, read_arrays, write_arrays


@pytest.fixture
def path(tmp_path):
    write_arrays(tmp_path / "a.safetensors", {"a": np.arange(5)})
    return tmp_path / "a.safetensors"


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.ENOMEM, "too large"), (errno.EACCES, "permissions"), (errno.EMFILE, "ulimit -n")]
)
def test_a_refusal_to_map_gets_its_own_remedy(path, monkeypatch, code, remedy):
    monkeypatch.setattr(mmap, "mmap", failing(OSError(code, os.strerror(code))))
    with pytest.raises(kgpath.InputError, match=remedy):
        map_arrays(path)


def test_a_cached_file_that_is_too_large_is_not_made_again(path, monkeypatch):
    monkeypatch.setattr(np, "fromfile", failing(MemoryError()))
    with pytest.raises(kgpath.InputError, match="too large"):
        cached(path, read_arrays, failing(AssertionError()))


@pytest.mark.parametrize("read", [read_arrays, map_arrays])
def test_a_file_that_is_cut_short_is_damaged(path, read):
    assert read(path)[0]["a"].tolist() == [0, 1, 2, 3, 4]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(kgpath.InputError, match="damaged"):
        read(path)
