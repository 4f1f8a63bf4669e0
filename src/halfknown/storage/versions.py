"""The format's number, and the steps that bring an older file up to it.

A change to what is stored takes a new format: append a step to `_MIGRATIONS`, and run
tests/storage/make_samples.py. A step works on the parsed JSON and the tensors, never on classes.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

from halfknown.storage.container import Malformed
from halfknown.storage.to_format_3 import to_format_3

Tensors: TypeAlias = dict[str, NDArray[Any]]


def _as_it_is(document: dict[str, Any], tensors: Tensors) -> None:
    """Format 2 only added fields, and the next step fills in those that a file lacks."""


# The first turns format 1 into format 2, and so on. Each changes its arguments in place.
_MIGRATIONS: list[Callable[[dict[str, Any], Tensors], None]] = [_as_it_is, to_format_3]

FORMAT = 1 + len(_MIGRATIONS)


def migrate(document: dict[str, Any], tensors: Tensors, version: int) -> None:
    if version < 1:
        raise Malformed("Formats count from 1.")
    for step in _MIGRATIONS[version - 1 :]:
        step(document, tensors)
