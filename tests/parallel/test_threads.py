import threading

from threadpoolctl import threadpool_info, threadpool_limits

from kgpath.parallel.threads import limited_to, side_by_side, thread_count


def test_calls_share_the_callers_threads():
    with limited_to(6):
        assert side_by_side(thread_count, thread_count) == [3, 3]
        assert side_by_side(thread_count) == [6]


def test_blas_gets_its_threads_back_when_calls_overlap():
    first_is_in, second_is_in = threading.Event(), threading.Event()
    first = threading.Thread(target=side_by_side, args=[lambda: (first_is_in.set(), second_is_in.wait())])
    side_by_side()
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        first.start()
        first_is_in.wait()
        side_by_side(lambda: (second_is_in.set(), first.join()))
        assert threadpool_info() == before
