"""Names for the array types that pass between the packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""

Matrix: TypeAlias = Any
"""Rows of numbers: a NumPy array or a SciPy CSR array."""
