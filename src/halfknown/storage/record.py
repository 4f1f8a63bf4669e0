"""How the objects of one class are taken apart, checked and put together.

A `Record` lists a class's stored fields, each with a *kind*: a check of what the field may hold,
such as `floats("NK")`. A shape names each axis by a letter. Within one record, axes of the same
letter are equally long, and an axis with a capital letter is not empty.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from halfknown.storage.container import Malformed

# Settings that are code, or that belong to one machine. A loaded model has their defaults.
_LOCAL = ("module", "augment", "device", "checkpoint", "n_jobs")

Sizes: TypeAlias = dict[str, int]
Kind: TypeAlias = Callable[[Any, Sizes], bool]

ABSENT = object()  # stands for a field that the record does not have


class Record:
    """The stored form of a class whose constructor takes its fields.

    The names that stand in files never change. A field whose attribute has been renamed is listed
    under both names, as in "topics as lsa". `rule` is what must hold between the fields.
    """

    def __init__(
        self, cls: type, fields: dict[str, Kind], rule: Callable[[Any], bool] = lambda _: True
    ) -> None:
        self.cls, self.rule = cls, rule
        self.fields: dict[str, Kind] = {}  # by their stored names, like `attributes`
        self.attributes: dict[str, str] = {}
        for names, kind in fields.items():
            stored, _, renamed = names.partition(" as ")
            self.fields[stored], self.attributes[stored] = kind, renamed or stored

    def take_apart(self, whole: Any) -> dict[str, Any]:
        values = {name: getattr(whole, self.attributes[name], ABSENT) for name in self.fields}
        return {name: value for name, value in values.items() if value is not ABSENT}

    def put_together(self, values: dict[str, Any]) -> Any:
        if unknown := values.keys() - self.fields.keys():
            raise Malformed(f"{self.cls.__name__} has no field {min(unknown)!r}.")
        sizes: Sizes = {}
        for name, kind in self.fields.items():
            if not kind(values.get(name, ABSENT), sizes):
                raise Malformed(f"{self.cls.__name__}.{name} is not of its kind.")
        whole = self._build({self.attributes[name]: value for name, value in values.items()})
        if not self.rule(whole):
            raise Malformed(f"The fields of {self.cls.__name__} do not agree.")
        return whole

    def _build(self, values: dict[str, Any]) -> Any:
        return self.cls(**values)


class EstimatorRecord(Record):
    """The field "settings" goes to the constructor, and the rest are what `fit` has set.

    A setting that a file lacks takes its default. So a new optional setting needs no new format,
    and while it is None it is not even written.
    """

    def take_apart(self, whole: Any) -> dict[str, Any]:
        defaults = self.cls().get_params(deep=False)
        settings = {
            name: value
            for name, value in whole.get_params(deep=False).items()
            if name not in _LOCAL and not (value is None and defaults[name] is None)
        }
        if hasattr(settings.get("priors"), "to_dict"):  # a pandas series, whose index matters
            settings["priors"] = settings["priors"].to_dict()
        fitted = super().take_apart(whole)
        if hasattr(fitted.get("_network"), "plain"):  # a torch module
            fitted["_network"] = fitted["_network"].plain()
        return {"settings": settings} | fitted

    def _build(self, values: dict[str, Any]) -> Any:
        estimator = self.cls(**values.pop("settings"))
        vars(estimator).update(values)
        return estimator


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
