"""Where work on the pieces of a large table is done."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from halfknown.problem import progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(Protocol):
    def __call__(
        self,
        stage: str,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
    ) -> Iterator[Result]:
        """`task(shared, item)` for each item, in their order. A task may be run more than once."""


def in_this_process(
    stage: str, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Iterator[Result]:
    for done, item in enumerate(items):
        progress.report(stage, done, len(items))
        with progress.reporting_to(lambda *_: None):
            result = task(shared, item)
        yield result
