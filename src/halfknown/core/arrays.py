"""Names for the array types that pass between the packages, and their functions."""

from typing import Any, TypeAlias

import array_api_compat
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""

Matrix: TypeAlias = Any
"""Rows of numbers: a NumPy array or a SciPy CSR array."""


def array_namespace(array: Array) -> Any:
    """The array API for this array. torch.compile would warn of the usual look-up's cache."""
    if type(array) is np.ndarray:  # a batch's risk asks a dozen times, and the look-up is slow
        return np
    if type(array).__module__.startswith("torch"):
        import array_api_compat.torch as for_tensors

        return for_tensors
    return array_api_compat.array_namespace(array)
