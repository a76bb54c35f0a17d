"""Relations on local processes, and on a real Dask scheduler with two workers on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from distributed import Client
from helpers import TINY, TINY_AGENTS, results, run_files, staff, write_splits

import kgpath
from kgpath import InputError
from kgpath.parallel import cluster as cluster_module
from kgpath.parallel.worker import Worker
from kgpath.support.errors import WorkerError
from kgpath.training import dispatch

RELATIONS = ["worksFor", "likes", "memberOf"]
SETTINGS = TINY | TINY_AGENTS["attnpath"]
MISHAPS = '''
import contextlib, os, pathlib, signal
from kgpath.members.popularity import Popularity
from kgpath.agents.rewards.handmade import Quality

class Mishaps(Quality):
    """Logs each training. A file named fail-N or kill-N makes that happen to the relation with id N."""

    def learn(self, rollout):
        folder, relation = pathlib.Path(__file__).parent, int(rollout.queries[0, 1]) // 2
        if not hasattr(self, "logged"):
            self.logged = (folder / "log").open("a", buffering=1).write(f"{relation}\\n")
        if (folder / f"fail-{relation}").exists():
            raise ZeroDivisionError("on purpose")
        if (order := folder / f"kill-{relation}").exists():
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().learn(rollout)


class Fragile(Popularity):
    """A file named kill-scorer kills the first worker that scores with it."""

    def score_queries(self, graph, queries):
        if (order := pathlib.Path(__file__).with_name("kill-scorer")).exists():
            with contextlib.suppress(FileNotFoundError):
                order.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
        return super().score_queries(graph, queries)
'''
FRAGILE = {"predictor": "mishaps:Fragile", "without": "embedding", "settings": TINY}


def train(out=None, **options):
    return kgpath.train(staff(), RELATIONS, reward="mishaps:Mishaps", settings=SETTINGS, out=out, **options)


@pytest.fixture(scope="module")
def plugin_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "mishaps.py").write_text(MISHAPS)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="module")
def alone(plugin_folder):
    return train()


@pytest.fixture
def orders(plugin_folder, alone):
    for file in (*plugin_folder.glob("*-*"), *plugin_folder.glob("log")):
        file.unlink()
    return plugin_folder


@pytest.fixture(scope="module")
def cluster(plugin_folder, tmp_path_factory):
    """Its processes have a folder and a cache of their own, as on another machine."""
    home = tmp_path_factory.mktemp("elsewhere")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(plugin_folder), *sys.path]),
        "KGPATH_CACHE": str(home / "cache"),
    }
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "at"]
    started = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *local], cwd=home, env=environment)
        for command in (["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"])
    ]
    try:
        with Client(scheduler_file=home / "at", timeout=60) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((home / "at").read_text())["address"]
        assert not (home / "cache" / "embeddings").exists(), "the workers were sent their embeddings"
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait(60)


@pytest.fixture(params=["workers", "cluster"])
def pool(request):
    return {"workers": 2} if request.param == "workers" else {"cluster": request.getfixturevalue("cluster")}


def trainings(orders):
    return sorted((orders / "log").read_text().split())


def test_a_killed_worker_costs_only_its_job_and_the_run_is_the_same(alone, orders, pool):
    (orders / "kill-0").touch()
    run = train(**pool)
    assert trainings(orders) == ["0", "0", "1", "3"]
    assert (run_files(run), results(run)) == (run_files(alone), results(alone))
    assert run.attention("person 1", relation="likes").equals(alone.attention("person 1", relation="likes"))


def test_a_failed_relation_is_reported_and_the_others_are_kept(alone, orders, cluster, tmp_path, caplog):
    (orders / "fail-0").touch()
    with pytest.raises(RuntimeError, match="'likes' failed, and the other relations are kept"):
        train(tmp_path / "run", cluster=cluster)
    assert "'likes' failed: ZeroDivisionError: on purpose" in caplog.text
    (orders / "fail-0").unlink()
    assert results(train(tmp_path / "run")) == results(alone)
    assert trainings(orders) == ["0", "0", "1", "3"]


def test_a_relation_that_fails_twice_is_an_error_and_the_others_are_saved(alone, orders, tmp_path):
    (orders / "fail-0").touch()
    with pytest.raises(RuntimeError, match="Repeat the command") as raised:
        train(tmp_path / "run")
    assert "mishaps.py" in raised.value.__cause__.__notes__[0]
    with pytest.raises(RuntimeError, match="'likes' failed: ZeroDivisionError: on purpose\nThe run is saved in"):
        train(tmp_path / "run")
    metrics = kgpath.open_run(tmp_path / "run").metrics
    assert metrics["failed"] == {"likes": "ZeroDivisionError: on purpose"}
    assert kgpath.open_run(tmp_path / "run").evaluate()["failed"] == metrics["failed"]
    assert metrics["relations"]["likes"]["reasoner"] == metrics["relations"]["likes"]["chance"]
    assert metrics["relations"]["worksFor"] == alone.metrics["relations"]["worksFor"]


def test_a_workers_own_fault_never_leaves_a_relation_at_chance(alone, orders, tmp_path, monkeypatch):
    @contextmanager
    def pool_that_loses_likes(trainer, pack, **_):
        def as_completed(jobs):
            for position, job in enumerate(jobs):
                yield position, WorkerError("It died.") if job.args[0] == 0 else worker.run(job)

        with closing(Worker(pack(trainer))) as worker:
            yield SimpleNamespace(as_completed=as_completed)

    monkeypatch.setattr(dispatch, "open_pool", pool_that_loses_likes)
    for _ in range(2):
        with pytest.raises(InputError, match=r"'likes' failed.*try again\.$"):
            train(tmp_path / "run", workers=2)
    assert results(train(tmp_path / "run")) == results(alone)


def test_a_shared_policy_is_trained_once_and_sent_to_the_workers(cluster, tmp_path):
    rows = staff().to_numpy().tolist()
    folder = write_splits(tmp_path, train=rows[:-12], valid=rows[-12:-6], test=rows[-6:])
    here, there = (
        kgpath.train(folder, "all", agent="minerva", settings=TINY | TINY_AGENTS["minerva"], cluster=address)
        for address in (None, cluster)
    )
    assert (run_files(there), results(there)) == (run_files(here), results(here))


@pytest.mark.parametrize("job", ["complete", "audit"])
def test_a_cluster_lists_what_one_machine_does_though_a_worker_is_killed(job, cluster, orders):
    run = kgpath.train(staff(), RELATIONS, agent="none", **FRAGILE)
    asked = run if job == "audit" else run.on(remove=[("person 1", "worksFor", "firm 1")])
    here = getattr(asked, job)(top=20)
    (orders / "kill-scorer").touch()
    assert len(here) == 20
    assert getattr(asked, job)(top=20, cluster=cluster).equals(here)
    assert not (orders / "kill-scorer").exists()


def test_a_cluster_trains_a_seed_on_each_worker_though_one_is_killed(cluster, orders, tmp_path):
    def seeds(**options):
        return kgpath.train_seeds(staff(), "worksFor", seeds=[3, 4], agent="none", **FRAGILE, **options)

    here = seeds()
    (orders / "kill-scorer").touch()
    there = seeds(cluster=cluster, out=tmp_path)
    assert not (orders / "kill-scorer").exists()
    assert [run.path for run in there] == [tmp_path / "seed-3", tmp_path / "seed-4"]
    assert list(map(run_files, there)) == list(map(run_files, here))
    assert [run.metrics for run in seeds(cluster=cluster, out=tmp_path)] == [run.metrics for run in there]


def test_a_cluster_runs_trials_side_by_side_though_a_worker_is_killed(cluster, orders, tmp_path):
    settings = TINY | {"predictor": "mishaps:Fragile", "reasoner.without": "embedding"}
    here = kgpath.tune(staff(), "worksFor", trials=3, settings=settings, out=tmp_path / "here.yaml")
    (orders / "kill-scorer").touch()
    there = kgpath.tune(staff(), "worksFor", trials=3, settings=settings, out=tmp_path / "there.yaml", cluster=cluster)
    assert not (orders / "kill-scorer").exists()
    assert there.equals(here)


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler.*dask scheduler"):
            kgpath.train(staff(), "worksFor", cluster=f"127.0.0.1:{deaf.getsockname()[1]}", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_workers_and_a_cluster_exclude_each_other():
    with pytest.raises(InputError, match="Choose one"):
        kgpath.train(staff(), "worksFor", workers=2, cluster="127.0.0.1:1")
