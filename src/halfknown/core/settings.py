"""Checks of the settings that users give."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from halfknown.core.errors import InputError


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def check_count(setting: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{setting} is {value!r}; give a whole number of at least {least}.")
    return int(value)


def check_count_or_auto(setting: str, value: Any, least: int = 1) -> int | None:
    """The count, or None for "auto"."""
    return None if is_auto(value) else check_count(setting, value, least)


def check_amount(setting: str, value: Any, *, zero: bool = True) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (zero or value):
        bound = "zero or more" if zero else "above zero"
        raise InputError(f"{setting} is {value!r}; give a finite number, {bound}.")
    return float(value)


def check_share(setting: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            f"{setting} is {value!r}; give a share above 0 and below 1, such as 0.2 for 20%."
        )
    return float(value)


def generator(random_state: Any) -> np.random.Generator:
    """A generator from anything that NumPy or scikit-learn takes as a seed."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral):
        return np.random.default_rng(check_count("The seed", random_state, least=0))
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
