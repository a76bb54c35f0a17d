import os
import shutil
import subprocess
import sys
from pathlib import Path

import kgpath

LOAD = "import kgpath, logging; logging.basicConfig(level=logging.INFO); kgpath.load('sample').graph.degree"
CALLER = """
from kgpath.callee import value
from kgpath.numerics.kernels import kernel

@kernel
def answer():
    return value()
"""
CALLEE = """
from kgpath.constant import VALUE
from kgpath.numerics.kernels import inner

@inner
def value():
    return VALUE
"""


def test_the_first_use_says_that_it_compiles_and_the_second_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", LOAD], env=environment, capture_output=True, text=True, check=True).stderr
        for _ in range(2)
    )
    assert "Compiling kgpath's kernels" in first
    assert "Compiling" not in second


def test_an_upgrade_that_changes_only_a_kernels_callee_renews_the_kernel(tmp_path):
    package = shutil.copytree(
        Path(kgpath.__file__).parent, tmp_path / "kgpath", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE)

    def answer(constant):
        (package / "constant.py").write_text(f"VALUE = {constant}\n")
        command = [sys.executable, "-B", "-c", "from kgpath.caller import answer; print(answer())"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.strip()

    assert [answer(1), answer(2)] == ["1", "2"]
