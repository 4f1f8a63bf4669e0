"""Sharing work among threads, with the same result for any number of them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from threading import Lock, Thread
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from halfknown.core import progress
from halfknown.core.context import set_within
from halfknown.core.errors import InputError, arg

Item = TypeVar("Item")
Result = TypeVar("Result")

_n_threads = ContextVar("n_threads", default=1)
_alone = ContextVar("alone", default=False)


def count(n_jobs: Any, setting: str = "n_jobs") -> int:
    """As in scikit-learn: None is one thread, -1 every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(
            f"{arg(setting)} is {n_jobs!r}; give a number of threads, or -1 for every core."
        )
    cores = cpu_count()  # of those that the process may use
    return min(int(n_jobs), cores) if int(n_jobs) > 0 else max(cores + 1 + int(n_jobs), 1)


@contextmanager
def working(n_jobs: Any) -> Iterator[None]:
    """Within this, `each` has that many threads, and BLAS and OpenMP start none of their own.

    Theirs would compete with ours, and would make the rounding depend on their number.
    """
    with _shared_limit.held(), _limit_this_thread(), set_within(_n_threads, count(n_jobs)):
        yield


def alone() -> AbstractContextManager[bool]:
    """Within this, `each` uses no other threads: the cores have been shared out already."""
    return set_within(_alone, True)


def each(
    work: Callable[[Item], Result], items: Iterable[Item], n_threads: int | None = None
) -> Iterator[Result]:
    """The results in order. `work` must not draw from a generator that the items share.

    The number of threads is that of `working`, unless it is given. The work sees the caller's
    context, such as where issues are collected.
    """
    items, n_threads = list(items), n_threads or _n_threads.get()
    if _alone.get() or n_threads == 1 or len(items) < 2:
        return map(work, items)
    return _in_order(_pool(n_threads, os.getpid()), work, items)


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """One for the life of each process, since a forked one has none of its parent's threads.

    The C allocator holds on to memory for each thread that has run, so new threads for every
    partition of a large table would nearly double the peak. joblib starts new ones for each call,
    and polls them, which costs 20 ms.
    """
    return ThreadPoolExecutor(n_threads, "halfknown")


def _in_order(
    pool: ThreadPoolExecutor, work: Callable[[Item], Result], items: list[Item]
) -> Iterator[Result]:
    def run(item: Item) -> Result:
        quietly = progress.reporting_to(lambda *_: None)
        with alone(), quietly, _shared_limit.held(), _limit_this_thread():
            return work(item)

    futures = deque(pool.submit(copy_context().run, run, item) for item in items)
    try:
        while futures:
            yield futures[0].result()
            futures.popleft()
    finally:  # nothing may go on writing once the caller has left
        wait([future for future in futures if not future.cancel()])


def in_batches(
    work: Callable[[slice], Result], n_rows: int, height: int, stage: str | None = None
) -> list[Result]:
    """The results for this many rows at a time. With a `stage`, progress is reported."""
    starts, results = range(0, n_rows, height), []
    pending = each(work, (slice(start, start + height) for start in starts))
    for start in starts:
        if stage:
            progress.report(stage, start, n_rows)
        results.append(next(pending))
    return results


class _SharedLimit:
    """The limit on libraries that have one setting for the whole process, as OpenBLAS mostly has.

    Fits may overlap in threads. If each put back what it had found, the later one would put back
    the earlier one's limit, for good. So the first to come sets it, and the last to go lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._holders = Lock(), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                _in_a_passing_thread(self._set)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    _in_a_passing_thread(self._limit.restore_original_limits)

    def _set(self) -> None:
        self._limit = _limit_this_thread()


_shared_limit = _SharedLimit()


def _in_a_passing_thread(change: Callable[[], None]) -> None:
    """So only a setting of the whole process lasts, whichever libraries have such a one.

    It also leaves OpenBLAS without an owner: threadpoolctl 3.8 lets the thread that has set it
    keep it while it lives, and silently ignores the others.
    """
    (thread := Thread(target=change)).start()
    thread.join()


def _limit_this_thread() -> Any:
    """OpenMP has a setting for each thread. The limit holds at once, even with no `with`."""
    several = [each["filepath"] for each in _libraries().info() if each["num_threads"] != 1]
    return _libraries().select(filepath=several).limit(limits=1)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()
