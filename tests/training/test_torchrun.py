"""The network, trained by two processes of a real torchrun on the loopback interface."""

import os
import signal
import subprocess
import sys

from helpers import TINY_FLOW, run_files, staff

import kgpath

SETTINGS = TINY_FLOW | {"flow.max_queries": 1500, "reasoner.without": "[linear,embedding]"}
COMMAND = """
import atexit, os, pathlib, signal
from kgpath.cli import main
from kgpath.members.flow.shards import Shards
from kgpath.numerics.checkpoint import Checkpoint

Checkpoint.INTERVAL_SECONDS, work, log = 0, Shards.forward, pathlib.Path(f"rank {os.environ['RANK']}")

def counted(*arguments):
    if any(pathlib.Path().rglob("checkpoints/*.safetensors")):  # the trials before have none
        with log.open("a") as file:
            file.write(".")
    if log.name == "rank 1" and log.exists() and log.stat().st_size == 12:
        os.kill(os.getpid(), signal.SIGKILL)
    return work(*arguments)

Shards.forward = counted
atexit.register(lambda: print(*(name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm"))))
main()
"""


def test_two_processes_train_what_one_does_and_resume_when_one_is_killed(tmp_path):
    staff().to_csv(tmp_path / "graph.csv", index=False)
    (tmp_path / "command.py").write_text(COMMAND)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "command.py", "train", "--data=graph.csv"]
    launch += ["--out=run", *(f"--set={key}={value}" for key, value in SETTINGS.items())]
    environment = os.environ | {"KGPATH_CACHE": str(tmp_path / "cache")}
    killed, resumed = (
        subprocess.run(launch, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        for _ in range(2)
    )
    assert killed.returncode
    assert signal.SIGKILL.name in killed.stderr
    assert not resumed.returncode, resumed.stderr
    assert "Resuming from a checkpoint" in resumed.stderr
    assert resumed.stdout.count("Saved to run") == 1
    assert "gloo" not in resumed.stdout  # its threads could abort the exit
    assert (tmp_path / "rank 1").stat().st_size > 12
    alone = kgpath.train(tmp_path / "graph.csv", settings=SETTINGS | {"reasoner.without": ["linear", "embedding"]})
    assert run_files(kgpath.open_run(tmp_path / "run")) == run_files(alone)
