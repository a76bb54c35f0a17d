import pytest
from updated import FACTS, trained, write


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FACTS)


@pytest.fixture
def run(_in_a_folder):
    return trained()
