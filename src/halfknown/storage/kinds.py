"""The words in which the format says what a field may hold.

A shape names each axis by a letter. Within one record, axes of the same letter are equally long,
and an axis with a capital letter is not empty.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Sizes: TypeAlias = dict[str, int]
Kind: TypeAlias = Callable[[Any, Sizes], bool]

ABSENT = object()  # stands for a field that the record does not have


def anything(value: Any, sizes: Sizes) -> bool:
    return value is not ABSENT


def number(value: Any, sizes: Sizes) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def count(value: Any, sizes: Sizes) -> bool:
    return type(value) is int and value > 0


def a(*types: type) -> Kind:
    return lambda value, _: type(value) in types


def among(*choices: object) -> Kind:
    return lambda value, _: any(type(value) is type(c) and value == c for c in choices)


def either(*kinds: Kind) -> Kind:
    return lambda value, sizes: any(kind(value, sizes) for kind in kinds)


def or_none(kind: Kind) -> Kind:
    return either(among(None), kind)


def or_absent(kind: Kind) -> Kind:
    return either(among(ABSENT), kind)


def many(kind: Kind, shape: str = "") -> Kind:
    """A list or a tuple."""
    return lambda value, sizes: (
        type(value) in (list, tuple)
        and (not shape or _fits((len(value),), shape, sizes))
        and all(kind(item, sizes) for item in value)
    )


def apart(kind: Kind) -> Kind:
    """With axes of its own, whatever their letters."""
    return lambda value, _: kind(value, {})


def by_name(kind: Kind) -> Kind:
    return lambda value, sizes: (
        type(value) is dict and all(type(k) is str and kind(v, sizes) for k, v in value.items())
    )


def words(value: Any, sizes: Sizes) -> bool:
    """Different ones, each of them valid Unicode."""
    if type(value) is not tuple or len(set(value)) < len(value):
        return False
    return bool("".join(("-", *value)).encode())


def array(shape: str, *dtypes: str) -> Kind:
    return lambda value, sizes: (
        type(value) is np.ndarray
        and (not dtypes or value.dtype.name in dtypes)
        and _fits(value.shape, shape, sizes)
    )


def ints(shape: str) -> Kind:
    """None of them negative."""
    typed = array(shape, "int32", "int64")
    return lambda value, sizes: typed(value, sizes) and bool((value >= 0).all())


def any_floats(shape: str) -> Kind:
    return array(shape, "float32", "float64")


def floats(shape: str, within: float = math.inf) -> Kind:
    """Finite, and smaller in size than `within`."""
    typed = any_floats(shape)
    return lambda value, sizes: typed(value, sizes) and bool((np.abs(value) < within).all())


def sparse_floats(shape: str) -> Kind:
    return lambda value, sizes: (
        type(value) is sparse.csr_array
        and _fits(value.shape, shape, sizes)
        and floats("i")(value.data, {})
    )


def _fits(lengths: tuple[int, ...], shape: str, sizes: Sizes) -> bool:
    return len(lengths) == len(shape) and all(
        sizes.setdefault(axis, length) == length and (length > 0 or axis.islower())
        for axis, length in zip(shape, lengths, strict=True)
    )
