import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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
{statement}
from kgpath.numerics.kernels import inner

@inner
def value():
    return {name}
"""
IMPORTS = {
    "from kgpath.constant import VALUE": "VALUE",
    "from kgpath import (\n    constant,\n)": "constant.VALUE",
    "import kgpath.constant as constant": "constant.VALUE",
}


@pytest.fixture
def package(tmp_path):
    """An installation of its own, with a kernel whose answer is a constant two files away."""
    folder = shutil.copytree(
        Path(kgpath.__file__).parent, tmp_path / "kgpath", ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(statement="from kgpath.constant import VALUE", name="VALUE"))
    (folder / "constant.py").write_text("VALUE = 1\n")
    return folder


@pytest.fixture
def read_only_package(package):
    """A file in the place of the cache's folder stops root too, as permissions would not."""
    (package / "__pycache__").touch()
    return package


def ask(package, **variables):
    """The kernel's answer in a new process, and the notices."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-B", "-c", "from kgpath.caller import answer; print(answer())"]
    done = subprocess.run(command, cwd=package.parent, env=environment, capture_output=True, text=True, check=True)
    return int(done.stdout), done.stderr


def test_the_first_use_says_that_it_compiles_and_the_second_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", LOAD], env=environment, capture_output=True, text=True, check=True).stderr
        for _ in range(2)
    )
    assert "Compiling kgpath's kernels" in first
    assert "Compiling" not in second


@pytest.mark.parametrize(("statement", "name"), IMPORTS.items())
def test_an_upgrade_that_changes_only_a_kernels_callee_renews_the_kernel(package, statement, name):
    (package / "callee.py").write_text(CALLEE.format(statement=statement, name=name))
    assert ask(package)[0] == 1
    (package / "constant.py").write_text("VALUE = 2\n")
    assert ask(package)[0] == 2


def test_a_read_only_package_keeps_its_kernels_in_the_home_folder_and_renews_them(read_only_package, tmp_path):
    assert "is done once" in ask(read_only_package, HOME=tmp_path)[1]
    assert ask(read_only_package, HOME=tmp_path) == (1, "")
    (read_only_package / "constant.py").write_text("VALUE = 2\n")
    assert ask(read_only_package, HOME=tmp_path)[0] == 2


def test_kernels_that_can_be_kept_nowhere_still_run_and_name_the_remedy(read_only_package, tmp_path):
    (tmp_path / ".cache").touch()
    (tmp_path / "Library").touch()  # macOS
    answer, notices = ask(read_only_package, HOME=tmp_path)
    assert answer == 1
    assert "NUMBA_CACHE_DIR" in notices
