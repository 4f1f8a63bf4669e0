"""Lets long work tell a listener, such as a progress bar, how far it has come."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from halfknown.core.context import set_within

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def reporting_to(listener: Listener) -> AbstractContextManager[Listener]:
    return set_within(_listener, listener)


def report(stage: str, done: int, total: int) -> None:
    if listener := _listener.get():
        listener(stage, done, total)
