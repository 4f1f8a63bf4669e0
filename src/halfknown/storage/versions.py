"""The format's number, and the steps that bring an older file up to it.

A change to what is stored takes a new format: append a step to `_MIGRATIONS`, and run
tests/storage/make_samples.py. A step works on the parsed JSON and the tensors, never on classes.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from halfknown.storage.container import Malformed

Tensors: TypeAlias = dict[str, NDArray[Any]]


def _as_it_is(document: dict[str, Any], tensors: Tensors) -> None:
    """For a format that only adds fields, each with a default that says what older files meant."""


def _curves_with_knots(document: dict[str, Any], tensors: Tensors) -> None:
    """Format 3 has curves of any shape in place of sigmoids, and `labeling`, which was "random"."""

    def stored(array: NDArray[Any]) -> dict[str, str]:
        tensors[name := f"curve {len(tensors)}"] = array
        return {"array": name}

    def curve(slope: float, intercept: float, ceiling: float = 1.0) -> dict[str, Any]:
        knots = np.array([0.0, 1.0])
        heights = intercept + slope * knots
        if ceiling < 1:  # on a grid so fine that no log-odds moves by 1e-8
            linear = np.sinh(np.linspace(-4.5, 4.5, 40_001)) - np.log1p(-ceiling)
            knots = (linear - intercept) / slope
            heights = np.log(ceiling) - np.logaddexp(-linear, np.log1p(-ceiling))
        return {"knots": stored(knots), "heights": stored(heights)}

    for tag, fields in list(_records(document["model"])):
        if tag == "curve":
            sigmoid = {name: fields.pop(name) for name in list(fields)}
            fields.update(curve(**sigmoid))
        elif tag == "tag-model":
            lines = (
                tensors[fields.pop(name)["array"]].tolist() for name in ("slopes", "intercepts")
            )
            fields["curves"] = [{"curve": curve(*line)} for line in zip(*lines, strict=True)]
        elif tag.endswith("-estimator"):
            fields["settings"]["dict"].append(["labeling", "random"])


def _records(node: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The tag and the fields of every record in this part of a document."""
    if isinstance(node, list):
        for item in node:
            yield from _records(item)
    elif isinstance(node, dict):
        [(tag, content)] = node.items()
        if isinstance(content, dict):
            yield tag, content
            content = list(content.values())
        yield from _records(content)


# The first turns format 1 into format 2, and so on. Each changes its arguments in place.
_MIGRATIONS: list[Callable[[dict[str, Any], Tensors], None]] = [_as_it_is, _curves_with_knots]

FORMAT = 1 + len(_MIGRATIONS)


def migrate(document: dict[str, Any], tensors: Tensors, version: int) -> None:
    if version < 1:
        raise Malformed("Formats count from 1.")
    for step in _MIGRATIONS[version - 1 :]:
        step(document, tensors)
