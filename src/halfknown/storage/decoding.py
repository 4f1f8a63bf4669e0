"""From JSON and tensors back to objects, of the listed classes only."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from halfknown.storage.container import MOST_JSON_BYTES, Malformed
from halfknown.storage.estimators import ESTIMATORS
from halfknown.storage.kinds import any_floats, count, ints
from halfknown.storage.parts import PARTS
from halfknown.storage.versions import Tensors

_RECORDS = PARTS | ESTIMATORS


def decode(node: Any, tensors: Tensors) -> Any:
    """Each tensor is used up, so that a small file cannot stand for a vast model."""
    if isinstance(node, list):
        return [decode(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    if tag in _RECORDS:
        return _RECORDS[tag].put_together({k: decode(v, tensors) for k, v in content.items()})
    if tag in ("array", "transposed"):
        array = tensors.pop(content)
        if array.dtype == bool:
            array = array.view(np.uint8) > 0  # NumPy trusts each byte to be 0 or 1
        return array.T if tag == "transposed" else array
    return _BUILDERS[tag](decode(content, tensors))


def _names(names: list[str]) -> NDArray[np.str_]:
    # NumPy gives every name the room of the longest.
    if len(names) * max(map(str.__len__, names), default=0) > MOST_JSON_BYTES:
        raise Malformed("The names take too much room.")
    return np.array(names, dtype=str)


def _objects(items: list[Any]) -> NDArray[np.object_]:
    if not all(item is None or isinstance(item, str | int | float) for item in items):
        raise Malformed("An array holds more than numbers and text.")
    return np.array(list(items), dtype=object)


def _sparse(content: list[Any]) -> Any:
    """SciPy does not check the indices, and reads wherever they point."""
    data, indices, starts, width = content
    sizes: dict[str, int] = {}
    if not (
        any_floats("n")(data, sizes)
        and ints("n")(indices, sizes)
        and ints("R")(starts, sizes)
        and count(width, sizes)
        and (indices < width).all()
        and (starts[0], starts[-1]) == (0, len(data))
        and (np.diff(starts) >= 0).all()
    ):
        raise Malformed("A sparse matrix points outside itself.")
    return sparse.csr_array((data, indices, starts), shape=(len(starts) - 1, width))


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "names": _names,
    "objects": _objects,
    "sparse": _sparse,
}
