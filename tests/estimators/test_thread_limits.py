"""The libraries' own threads are held to one during our work, and no longer."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import sklearn  # noqa: F401 (it loads BLAS and OpenMP)
from threadpoolctl import threadpool_limits

from halfknown.core import threads


def counts(api):
    return {each["num_threads"] for each in threads._libraries().info() if each["user_api"] == api}


@pytest.fixture
def three_for_blas():
    """Set from a thread that ends, so that none owns the setting, as in a fresh process."""
    with ThreadPoolExecutor(1) as other:
        limit = other.submit(threadpool_limits, 3, "blas").result()
    if counts("blas") != {3}:
        pytest.skip("This BLAS has no setting for the whole process")
    yield
    with ThreadPoolExecutor(1) as other:
        other.submit(limit.restore_original_limits).result()


@pytest.mark.parametrize("leaving", [(0, 1), (1, 0)])
def test_work_that_overlaps_in_two_threads(three_for_blas, leaving):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        callers, stacks = (first, second), (ExitStack(), ExitStack())
        for caller, stack in zip(callers, stacks, strict=True):
            caller.submit(threadpool_limits, 3, "openmp").result()
            caller.submit(stack.enter_context, threads.working(1)).result()
        for one in leaving:
            assert callers[one].submit(counts, "blas").result() == {1}
            assert callers[one].submit(counts, "openmp").result() == {1}
            callers[one].submit(stacks[one].close).result()
            assert callers[one].submit(counts, "openmp").result() == {3}
        assert counts("blas") == {3}


def test_a_failure_lifts_the_limit(three_for_blas):
    with pytest.raises(KeyError), threads.working(1), threads.working(1):
        raise KeyError
    assert counts("blas") == {3}


def test_a_limit_of_the_user_s_own_comes_back():
    with threadpool_limits(2):
        with threads.working(2):
            assert counts("blas") == counts("openmp") == {1}
            assert list(threads.each(counts, ["blas", "openmp"])) == [{1}, {1}]
        assert counts("blas") == counts("openmp") == {2}


def test_threads_that_outlive_their_work_leave_no_limit_behind(three_for_blas):
    assert list(threads.each(counts, ["blas", "openmp"], n_threads=2)) == [{1}, {1}]
    assert counts("blas") == {3}


def test_work_that_shares_out_work_does_not_wait_for_its_own_pool():
    def inner(n):
        with threads.working(2):
            return sum(threads.each(abs, range(n)))

    assert list(threads.each(inner, [3, 4, 5], n_threads=2)) == [3, 6, 10]
