"""What every kind of pool promises. `training/test_workers.py` has real work on them."""

from functools import partial

import dask
import pytest
from distributed import Client
from pool_jobs import die, die_once, pack, refuse, times

from kgpath.parallel import open_pool, worker
from kgpath.support.errors import InputError, WorkerError


@pytest.fixture(scope="module")
def address():
    """Jobs queue on its one worker, and Dask gives up on all of them as soon as that dies."""
    settings = {"distributed.scheduler.allowed-failures": 0, "distributed.scheduler.worker-saturation": "inf"}
    local = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with dask.config.set(settings), Client(**local, set_as_default=False) as client:
        yield client.scheduler.address


@pytest.fixture
def place(request):
    if request.param == "cluster":
        return {"cluster": request.getfixturevalue("address")}
    return {"workers": 2} if request.param == "processes" else {}


@pytest.mark.parametrize("place", ["threads", "processes", "cluster"], indirect=True)
def test_results_keep_the_order_of_the_jobs_and_errors_are_raised(place):
    with open_pool(7, pack, **place) as pool:
        assert list(pool.in_order([partial(times, factor) for factor in range(20)])) == list(range(0, 140, 7))
        with pytest.raises(InputError, match="On purpose"):
            list(pool.in_order([refuse]))


@pytest.mark.parametrize("place", ["processes", "cluster"], indirect=True)
def test_only_a_job_that_keeps_killing_workers_is_lost(place, tmp_path):
    with open_pool(7, pack, **place) as pool:
        results = dict(pool.as_completed([die, partial(times, 2), partial(times, 3)]))
        assert list(pool.in_order([partial(die_once, tmp_path / "died")])) == [7]
    assert isinstance(results.pop(0), WorkerError)
    assert results == {1: 14, 2: 21}


def test_a_worker_that_cannot_start_says_why_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with open_pool(-1, pack, workers=2) as pool, pytest.raises(WorkerError, match="On a worker: It is negative"):
        list(pool.in_order([partial(times, 2)]))
    assert list(tmp_path.iterdir()) == []


def test_a_worker_with_another_kgpath_does_no_job(monkeypatch):
    sent = worker.Worker(pack(7))
    monkeypatch.setattr(worker, "version", lambda _: "0.0")
    result = sent.run(partial(times, 2))
    assert isinstance(result, WorkerError)
    assert "kgpath 0.0 is installed" in str(result)
