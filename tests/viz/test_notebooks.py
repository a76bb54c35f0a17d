"""The notebooks run from top to bottom, offline."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("name", ["1-quick-start", "2-attention", "3-divine", "4-flow"])
def test_the_notebook_runs(name, tiny_settings, tmp_path, monkeypatch):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code), "commit notebooks without outputs"
    (parameters,) = (cell for cell in code if "parameters" in cell.metadata.get("tags", ()))
    parameters.source += f"\nSETTINGS = {tiny_settings!r}"

    monkeypatch.setenv("KGPATH_OFFLINE", "1")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {kind for cell in code for output in cell.outputs for kind in output.get("data", ())}
    assert {"image/png", "text/html"} <= shown
