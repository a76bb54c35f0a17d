"""Machines unlike a developer's, and values that none could work with."""

import errno
import io
import os
import subprocess
import sys

import pytest
import torch
from helpers import TINY, TINY_AGENTS, staff

import kgpath
from kgpath.cli import main
from kgpath.embeddings import cache
from kgpath.embeddings.settings import EmbeddingSettings
from kgpath.numerics.torch_tools import seeded


@pytest.fixture
def graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staff().replace({"likes": "喜欢"}).to_csv("graph.csv", index=False)
    return "graph.csv"


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(arguments))
    assert stopped.value.code == 2
    return capsys.readouterr().err.splitlines()[-1]


def test_a_gpu_that_cannot_start_is_left_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda *_: pytest.fail("The driver is too old."))
    draws = []
    for _ in range(2):
        with seeded("stage"):
            draws.append(torch.rand(1).item())
    assert draws[0] == draws[1]


def test_a_gpus_embedding_is_cached_apart(sample, monkeypatch):
    monkeypatch.setattr(cache, "on_gpu", lambda device: device == "cuda")
    cpu, auto, cuda = (cache.cache_path("transe", sample, EmbeddingSettings(), one) for one in ("cpu", "auto", "cuda"))
    assert cpu == auto != cuda


def test_training_needs_no_home_folder_and_leaves_no_temporary_file(graph, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("KGPATH_CACHE", "XDG", "PY"))}
    environment |= {"HOME": str(tmp_path / graph / "home"), "TMPDIR": str(scratch)}
    settings = TINY | TINY_AGENTS["attnpath"] | {"reasoner.enabled": False}
    code = f"import kgpath; kgpath.train({graph!r}, 'worksFor', settings={settings}, out='run')"
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert [path.name for path in scratch.rglob("*") if path.is_file()] == []


def test_redirected_output_is_utf8_whatever_the_code_page(graph, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit, match="0"):
        main(["stats", "--data", graph])
    assert "喜欢" in written.getvalue().decode()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device. Free some space"),
        (MemoryError(), "Memory ran out"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "Memory ran out"),
    ],
)
def test_a_limit_that_a_library_meets_gets_a_message(graph, monkeypatch, capsys, error, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(kgpath, "stats", fail, raising=False)
    assert message in refusal(capsys, "stats", "--data", graph)


@pytest.mark.parametrize("setting", ["train.lr=1e40", "train.walks=1000000000", f"reasoner.step_budget={10**20}"])
def test_an_absurd_setting_is_named(graph, capsys, setting):
    assert setting.split("=")[0] in refusal(
        capsys, "train", "--data", graph, "--relation", "worksFor", "--set", setting
    )


@pytest.mark.parametrize("agent", ["attnpath", "deeppath", "minerva"])
def test_an_agent_that_diverges_says_so(agent):
    settings = TINY | TINY_AGENTS[agent] | {"train.lr": 1e30, "reasoner.enabled": False}
    with pytest.raises(kgpath.InputError, match=r"Lower train\.lr"):
        kgpath.train(staff(), "worksFor", agent=agent, settings=settings)


@pytest.mark.parametrize("key", ["flow.lr", "embeddings.complex_lr"])
def test_a_member_that_diverges_says_so(key):
    with pytest.raises(kgpath.InputError, match=f"Lower .*{key}"):
        kgpath.train(staff(), settings=TINY | {key: 1e30})


@pytest.mark.parametrize("arguments", ["predict {}", "stats --data {}", "train --out {}", "stats --names {}"])
def test_a_name_that_is_too_long_gets_a_message(graph, capsys, arguments):
    assert "path" in refusal(capsys, *arguments.format("n" * 300).split()).replace("place", "path")


def test_a_relation_that_is_left_out_is_not_called_unknown(graph, capsys):
    message = refusal(capsys, "train", "--data", graph, "--relation", "worksFor", "--leave-out", "worksFor")
    assert "'worksFor' is left out of the data" in message
