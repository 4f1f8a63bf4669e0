"""How a class declares what a model file holds of it.

Each stored field has a *kind*: a check of what it may hold, such as `floats("NK")`. A shape names
each axis by a letter. Within one record, axes of the same letter are equally long, and an axis with
a capital letter is not empty.

A class may move or be renamed freely. A change to its tag or its fields takes a new format: see
`storage/versions.py`.
"""

import dataclasses
import math
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

Class = TypeVar("Class", bound=type)
Sizes: TypeAlias = dict[str, int]
Kind: TypeAlias = Callable[[Any, Sizes], bool]
Rule: TypeAlias = Callable[[Any], Any]

ABSENT = object()  # stands for a field that the record does not have


@dataclasses.dataclass
class Record:
    """The stored form of a class whose constructor takes its fields."""

    cls: Any
    fields: dict[str, Kind]
    rule: Rule | None = None

    def take_apart(self, whole: Any) -> dict[str, Any]:
        return {name: getattr(whole, name) for name in self.fields}

    def build(self, values: dict[str, Any]) -> Any:
        return self.cls(**values)


RECORDS: dict[str, Record] = {}  # by tag. Reading a file builds no other class


def stored(tag: str, /, holds: Rule | None = None, **kinds: Kind) -> Callable[[Class], Class]:
    """Let model files hold a dataclass or a named tuple, under this tag.

    A field's kind follows from its annotation, unless it is given here, as an array's must be. A
    field with `compare=False` is stored only if it is given. `holds` says whether the fields agree,
    lest a prediction hang or read out of bounds.
    """

    def declare(cls: Class) -> Class:
        assert tag not in RECORDS, tag
        hints = get_type_hints(cls)
        implied = {name: _implied(hints[name]) for name in _field_names(cls) if name not in kinds}
        RECORDS[tag] = Record(cls, implied | kinds, holds)
        return cls

    return declare


def _field_names(cls: Any) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.compare]
    return list(cls._fields)


def _implied(hint: Any) -> Kind:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is None:
        return {float: number, NoneType: among(None)}.get(hint) or a(hint)
    if origin is Literal:
        return among(*parts)
    if origin is UnionType:
        return either(*map(_implied, parts))
    if origin in (list, tuple):
        return many(_implied(parts[0]))
    if origin is dict:
        return by_name(_implied(parts[1]))
    raise TypeError(f"A stored field of type {hint} needs its kind to be given.")


def anything(value: Any, sizes: Sizes) -> bool:
    return value is not ABSENT


def number(value: Any, sizes: Sizes) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def count(value: Any, sizes: Sizes) -> bool:
    return type(value) is int and value > 0


def a(*types: type) -> Kind:
    """Of one of these classes or a subclass, except that True is no int."""
    return lambda value, _: (
        type(value) in types if type(value) is bool else isinstance(value, types)
    )


def among(*choices: object) -> Kind:
    return lambda value, _: any(type(value) is type(c) and value == c for c in choices)


def either(*kinds: Kind) -> Kind:
    return lambda value, sizes: any(kind(value, sizes) for kind in kinds)


def or_none(kind: Kind) -> Kind:
    return either(among(None), kind)


def optional(kind: Kind) -> Kind:
    """For an attribute that only some fits set."""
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


def modest_floats(shape: str) -> Kind:
    """For what works on scaled columns, and must not overflow when distances are taken."""
    return floats(shape, within=1e12)


def per_output(shape: str) -> Kind:
    """Floats, with one more axis in a model that has several outputs."""
    return either(floats(shape), floats(f"{shape}K"))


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
