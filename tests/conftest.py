import os

import numpy as np
import pytest
from helpers import ATTNPATH
from hypothesis import settings

import kgpath
from kgpath.io.assemble import assemble
from kgpath.io.source import Source

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads the user's cache or default data, and none downloads unless it says so."""
    with pytest.MonkeyPatch.context() as patch:
        own_folder = tmp_path_factory.getbasetemp()
        folder_of_all_workers = own_folder.parent if "PYTEST_XDIST_WORKER" in os.environ else own_folder
        patch.setenv("KGPATH_CACHE", str(folder_of_all_workers / "cache"))
        patch.setenv("KGPATH_OFFLINE", "1")
        patch.delenv("KGPATH_DATA", raising=False)
        if data_dir := os.environ.get("KGPATH_DATA_DIR"):
            patch.setenv("KGPATH_DATA_DIR", os.path.abspath(data_dir))  # noqa: PTH100
        yield


@pytest.fixture(scope="session")
def sample(_own_cache):
    return kgpath.load("sample")


@pytest.fixture(scope="session")
def planted(sample):
    """The sample with only worksFor held out, so that no step of a planted path is."""
    relation = sample.relations.find("worksFor")
    valid, test = (facts[facts[:, 1] == relation] for facts in (sample.valid, sample.test))
    train = np.concatenate([sample.train, sample.held_out_facts[sample.held_out_facts[:, 1] != relation]])
    return assemble("planted", Source(sample.entities, sample.relations, train, valid, test))


@pytest.fixture(scope="session")
def sample_run(sample, tmp_path_factory):
    """AttnPath and the reasoner on the sample's worksFor."""
    return kgpath.train(sample, "worksFor", settings=ATTNPATH, out=tmp_path_factory.mktemp("runs") / "sample")
