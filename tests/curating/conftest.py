import pytest
from curated import SMALL, clinic, firms

import kgpath


@pytest.fixture(scope="session")
def firms_run(tmp_path_factory):
    """It has an embedding, and was read from a file."""
    folder = tmp_path_factory.mktemp("firms")
    firms()[0].to_csv(folder / "firms.csv", index=False)
    return kgpath.train(folder / "firms.csv", settings=SMALL, out=folder / "run")


@pytest.fixture(scope="session")
def clinic_data():
    facts, names = clinic()
    return kgpath.load(facts, names=names)


@pytest.fixture(scope="session")
def clinic_run(clinic_data):
    return kgpath.train(clinic_data, "treats", agent="none", without="embedding", settings=SMALL)
