"""The tables in benchmarks/results/papers say what the result files beside them say."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from kgpath.cli import main
from kgpath.papers.comparison import FILES

PAPERS = Path(__file__).parents[2] / "benchmarks" / "results" / "papers"


# attnpath-3 also reads both benchmarks, for their MSR and MRR.
@pytest.mark.parametrize("table", sorted(FILES.keys() - {"attnpath-3"}))
def test_a_page_is_what_its_command_makes(table, tmp_path):
    shutil.copytree(PAPERS / "results", tmp_path / "results")
    command = json.loads((PAPERS / f"{table}.json").read_bytes())["command"]
    with pytest.raises(SystemExit):
        main([*shlex.split(command)[1:], "--no-train", f"--out={tmp_path}"])
    assert (tmp_path / f"{table}.md").read_text("utf-8") == (PAPERS / f"{table}.md").read_text("utf-8")
