import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import kgpath


@pytest.fixture
def _restless_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("_restless_threads")
def test_eight_threads_get_the_answers_that_one_gets(sample_run):
    data = sample_run.data
    pairs = [[data.entities[end] for end in pair] for pair in data.known(data.relations.find("worksFor"))[:40]]
    questions = [
        lambda run, head, tail: run.predict(head, top=3),
        lambda run, head, tail: run.predict(tail=tail, top=3),
        lambda run, head, tail: run.explain(head, tail),
        lambda run, head, tail: run.score([(head, tail)]),
        lambda run, head, tail: run.attention(head),
    ]

    def answers(threads):
        run = kgpath.open_run(sample_run.path)  # afresh, so that they also race to load it
        with ThreadPoolExecutor(threads) as pool:
            futures = [pool.submit(ask, run, *pair) for pair in pairs for ask in questions]
        results = (future.result() for future in futures)
        return [one.to_dict("records") if isinstance(one, pd.DataFrame) else one for one in results]

    assert answers(8) == answers(1)
