import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from curated import SMALL, firms

import kgpath

ODD = {
    "person 6": '<img src=x onerror="alert(1)"> O\'Neil',
    "firm 3": "a/b?c=d&e#f %20 \\",
    "livesIn": "<b>lives</b> in",
}


@pytest.fixture(scope="session")
def served_run(tmp_path_factory):
    facts, folder = firms(200)[0].replace(ODD), tmp_path_factory.mktemp("served")
    return kgpath.train(facts, without="embedding", settings=SMALL | {"flow.max_queries": 2000}, out=folder / "run")


@pytest.fixture(scope="session")
def odd():
    return ODD


@pytest.fixture(scope="session")
def serving(served_run):
    """A context that gives the process and the address of a server on a free port of loopback."""

    @contextmanager
    def serving(*options):
        command = [sys.executable, "-m", "kgpath", "serve", served_run.path, "--port=0", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process, re.search(r"http://127\S+(?=/ )", process.stderr.readline())[0]
            finally:
                process.kill()

    return serving
