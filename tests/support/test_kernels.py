import os
import subprocess
import sys

LOAD = "import kgpath, logging; logging.basicConfig(level=logging.INFO); kgpath.load('sample').graph.degree"


def test_the_first_use_says_that_it_compiles_and_the_second_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", LOAD], env=environment, capture_output=True, text=True, check=True).stderr
        for _ in range(2)
    )
    assert "Compiling kgpath's kernels" in first
    assert "Compiling" not in second
