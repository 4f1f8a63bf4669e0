"""Where the partitions of a table are worked on: in this process, or on a Dask cluster."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

from halfknown.core import progress, threads
from halfknown.core.errors import (
    HalfknownError,
    InputError,
    Naming,
    arg,
    current_naming,
    naming_arguments,
)

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_AT_ONCE = 4  # partitions, for each of which memory must be found
_PATIENCE = 30  # seconds
_ALIKE = ("halfknown", "polars", "scikit-learn", "lightgbm")  # whose objects are sent about


class Executor(Protocol):
    def __call__(
        self, stage: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """`task(item)` for each item, in their order. A task may be run more than once.

        What the items share is bound into the task with `partial`, and is sent to a cluster once.
        """


def in_this_process(
    stage: str, task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int = 1
) -> Iterator[Result]:
    """With a few threads, each takes a partition of its own. More work together on one."""
    n_threads = threads.count(n_jobs)
    if n_threads > min(len(items), MAX_AT_ONCE):
        n_threads = 1

    def quietly(item: Item) -> Result:
        with progress.reporting_to(lambda *_: None):
            return task(item)

    results = threads.each(quietly, items, n_threads)
    for done in range(len(items)):
        progress.report(stage, done, len(items))
        yield next(results)


@contextmanager
def executor_at(address: str | None, n_jobs: int = 1) -> Iterator[Executor]:
    """Without an address, this process does the work."""
    if address is None:
        yield partial(in_this_process, n_jobs=n_jobs)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            f"{arg('scheduler')} needs Dask; install halfknown with its extra, as in pip install "
            "'.[dask]'."
        ) from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}; start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from None
    with client:
        _check_workers(client, address)
        yield Cluster(client)


@dataclass(frozen=True)
class Cluster:
    client: Any

    def __call__(
        self, stage: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        from distributed import KilledWorker

        # Scattered data would die with its worker. The result of a task is worked out again.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = self.client.submit(_Sealed(task), pure=False)
            sealed = [_Sealed(item) for item in items]
            common = {"task": held, "naming": current_naming.get()}
            futures = deque(self.client.map(_run, sealed, **common, pure=False))
        try:
            for done in range(len(items)):
                progress.report(stage, done, len(items))
                if isinstance(result := futures.popleft().result(), _Raised):
                    raise result.error
                yield result
        except KilledWorker:
            raise HalfknownError(
                "Several workers died on the same piece, most likely for lack of memory; give each "
                "thread 2 GB, and run this again."
            ) from None
        except CancelledError:
            raise HalfknownError(
                "The scheduler was lost, or dropped the work; start it, and run this again."
            ) from None


@dataclass(frozen=True)
class _Sealed:
    """Keeps Dask from looking for tasks and keys inside a value."""

    value: Any

    def __call__(self) -> Any:
        return self.value


@dataclass(frozen=True)
class _Raised:
    """A fault in the user's input is no failure for the cluster's logs."""

    error: HalfknownError


def _run(item: _Sealed, task: Callable[[Any], Any], naming: Naming) -> Any:
    try:
        with threads.alone(), naming_arguments(naming):
            return task(item.value)
    except HalfknownError as error:
        return _Raised(error)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        raise InputError(
            f"The scheduler has no workers; start some with `dask worker {address}`."
        ) from None
    for package in _ALIKE:
        for worker, found in client.run(version, package, on_error="return").items():
            if found != version(package) and not isinstance(found, OSError):
                raise InputError(
                    f"The worker at {worker} lacks {package} {version(package)}; install the same "
                    "versions on every machine."
                )
