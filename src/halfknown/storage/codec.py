"""From objects to JSON and tensors, and back to objects of the listed classes only.

None, booleans, numbers, text and lists stand for themselves. Anything else becomes an object with
one key, its tag.
"""

import math
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from halfknown.core.errors import InputError
from halfknown.core.settings import generator
from halfknown.core.stored import ABSENT, Record, Sizes, any_floats, count, ints
from halfknown.learners.trees import SklearnTrees
from halfknown.storage.container import MAX_JSON_BYTES, Malformed
from halfknown.storage.records import BY_TAG
from halfknown.storage.versions import Tensors

_BY_CLASS = {record.cls: (tag, record) for tag, record in BY_TAG.items()}


def encode(value: Any, tensors: Tensors) -> Any:
    """The value as JSON. Its arrays of numbers are added to `tensors`."""
    value = _plain(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if type(value) in _BY_CLASS:
        tag, record = _BY_CLASS[type(value)]
        return {tag: {k: encode(v, tensors) for k, v in record.take_apart(value).items()}}
    if isinstance(value, np.ndarray):
        return _encode_array(value, tensors)
    if sparse.issparse(value):
        rows = sparse.csr_array(value)
        return {"sparse": encode([rows.data, rows.indices, rows.indptr, rows.shape[1]], tensors)}
    if isinstance(value, Mapping):
        return {"dict": [encode([key, item], tensors) for key, item in value.items()]}
    if isinstance(value, Collection) and not isinstance(value, bytes):
        items = [encode(item, tensors) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    raise _unstorable(type(value).__name__)


def _plain(value: Any) -> Any:
    """The stand-in for a value that has no form of its own in a file."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, SklearnTrees):
        return value.plain()
    if isinstance(value, np.random.Generator | np.random.RandomState):
        # Its state is no longer the one that `fit` began with, and NumPy takes a state on trust.
        return int(generator(deepcopy(value)).integers(2**31))
    return value


def _encode_array(array: NDArray[Any], tensors: Tensors) -> Any:
    if array.dtype.kind in "OUT" and array.ndim == 1:
        return {"names" if array.dtype.kind == "U" else "objects": encode(array.tolist(), tensors)}
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise _unstorable(array.dtype.name)
    # The order in memory is kept, since the rounding of a matrix product depends on it.
    transposed = array.flags.f_contiguous and not array.flags.c_contiguous
    name = str(len(tensors))
    # safetensors silently scrambles an array in any other order.
    tensors[name] = np.asarray(array.T if transposed else array, order="C")
    return {"transposed" if transposed else "array": name}


def _unstorable(type_name: str) -> InputError:
    return InputError(
        f"A model file cannot hold the {type_name} among this model's labels or settings; "
        "use numbers or text instead, and fit it again."
    )


def decode(node: Any, tensors: Tensors) -> Any:
    """Each tensor is used up, so that a small file cannot stand for a vast model."""
    if isinstance(node, list):
        return [decode(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    if tag in BY_TAG:
        return _put_together(BY_TAG[tag], {k: decode(v, tensors) for k, v in content.items()})
    if tag in ("array", "transposed"):
        array = tensors.pop(content)
        if array.dtype == bool:
            array = array.view(np.uint8) > 0  # NumPy trusts each byte to be 0 or 1
        return array.T if tag == "transposed" else array
    return _BUILDERS[tag](decode(content, tensors))


def _put_together(record: Record, values: dict[str, Any]) -> Any:
    owner = record.cls.__name__
    if unknown := values.keys() - record.fields.keys():
        raise Malformed(f"{owner} has no field {min(unknown)!r}.")
    sizes: Sizes = {}
    for name, kind in record.fields.items():
        if not kind(values.get(name, ABSENT), sizes):
            raise Malformed(f"{owner}.{name} is not of its kind.")
    whole = record.build(values)
    if record.rule is not None and not record.rule(whole):
        raise Malformed(f"The fields of {owner} do not agree.")
    return whole


def _names(names: list[str]) -> NDArray[np.str_]:
    # NumPy gives every name the room of the longest.
    if len(names) * max(map(str.__len__, names), default=0) > MAX_JSON_BYTES:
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
