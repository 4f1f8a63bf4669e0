"""From objects to JSON and tensors.

None, booleans, numbers, text and lists stand for themselves. Anything else becomes an object with
one key, its tag.
"""

import math
from collections.abc import Collection, Mapping
from copy import deepcopy
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from halfknown.learners.grown import SklearnTrees
from halfknown.problem.errors import InputError
from halfknown.problem.settings import generator
from halfknown.storage.estimators import ESTIMATORS
from halfknown.storage.parts import PARTS
from halfknown.storage.versions import Tensors

_RECORDS = {record.cls: (tag, record) for tag, record in (PARTS | ESTIMATORS).items()}


def encode(value: Any, tensors: Tensors) -> Any:
    """The value as JSON. Its arrays of numbers are added to `tensors`."""
    value = _plain(value)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if type(value) in _RECORDS:
        tag, record = _RECORDS[type(value)]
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
