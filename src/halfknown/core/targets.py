"""The one reading of `y`."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from halfknown.core.arrays import Ints, Mask
from halfknown.core.errors import InputError, Issue, listing, warn, warn_of

UNLABELED = -1


@dataclass(frozen=True)
class BinaryLabels:
    known: Mask
    classes: NDArray[Any]  # sorted, as scikit-learn's metrics assume
    positive: int  # the positive value's place in `classes`


@dataclass(frozen=True)
class ClassLabels:
    codes: Ints  # each row's place in `classes`, or UNLABELED
    classes: NDArray[Any]


def read_binary(y: Any, pos_label: Any = None) -> BinaryLabels:
    labels, issues = binary_labels(y, pos_label)
    warn_of(issues)
    return labels


def binary_labels(y: Any, pos_label: Any = None) -> tuple[BinaryLabels, list[Issue]]:
    """Tell the known positives from the unlabeled rows."""
    values, present = split_missing(y)
    found = _distinct(values[present])
    if len(found) > 2:
        raise InputError(
            f"Only binary classification is supported. y holds {listing(found.tolist())}; "
            "give one value for the known positives and one for all other rows, "
            "or use MulticlassPUClassifier."
        )
    positive, issues = _positive_value(found.tolist(), pos_label)
    known = rows_equal_to(positive, values, present)
    if not known.any():
        raise InputError(
            f"There is no known positive, only one class: no label equals {positive!r}; "
            "label at least one positive row, or name its value with pos_label."
        )
    if known.all():
        raise InputError(
            "Every row is a known positive, which leaves one class; add the unlabeled rows."
        )
    classes = found if len(found) == 2 else _with_other_class(found)
    return BinaryLabels(known, classes, classes.tolist().index(positive)), issues


def read_classes(y: Any) -> ClassLabels:
    """Number the classes; -1 and missing values are unlabeled."""
    values, labeled = split_unlabeled(y)
    classes = _distinct(values[labeled])
    if not len(classes):
        raise InputError("No row is labelled; label at least one row of each class.")
    if len(classes) == 1:
        raise InputError(
            f"Only one class, {classes.tolist()[0]!r}, has labels; label a second class, "
            "or look for more rows of this one with `halfknown find` or a binary estimator."
        )
    _check_spellings(classes.tolist())
    codes = np.full(len(values), UNLABELED)
    codes[labeled] = np.searchsorted(classes, values[labeled].astype(classes.dtype))
    return ClassLabels(codes, classes)


def with_other(classes: NDArray[Any], other: Any) -> tuple[NDArray[Any], Ints]:
    """The classes with the one that nobody labelled, and where each stands if that one is last."""
    names = classes.tolist() + ([] if other is None else [other])
    if other is None or isinstance(other, str) != isinstance(names[0], str):
        return classes if other is None else np.array(names, dtype=object), np.arange(len(names))
    return np.unique(names, return_index=True)


def split_missing(y: Any) -> tuple[NDArray[Any], Mask]:
    """`y` as a flat array, and where it has a value."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None; give labels.")
    # Left to itself, NumPy turns ["a", nan] into ["a", "nan"].
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if values.dtype.kind in "OUT":
        return values, np.array([not is_missing(value) for value in values], dtype=bool)
    return values, values == values


def split_unlabeled(y: Any) -> tuple[NDArray[Any], Mask]:
    """Multiclass `y` as a flat array, and which rows are labelled."""
    values, present = split_missing(y)
    # An array of names can only hold -1 as text.
    marked = rows_equal_to(UNLABELED, values, present) | rows_equal_to("-1", values, present)
    return values, present & ~marked


def rows_equal_to(value: Any, values: NDArray[Any], present: Mask) -> Mask:
    equal = np.zeros(len(values), dtype=bool)
    equal[present] = values[present] == value
    return equal


def is_missing(value: Any) -> bool:
    """Whether a cell is None, NaN, NaT, pandas' NA or blank text."""
    if isinstance(value, str):
        return not value.strip()
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA refuses to be true or false
        return True
    except ValueError:  # and so does an array
        return False


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    try:
        found = np.unique(values)
    except TypeError:
        raise InputError("y mixes numbers and names; give labels of one kind.") from None
    if found.dtype == object and all(isinstance(value, Real | np.bool_) for value in found):
        found = np.array(found.tolist())
    if found.dtype.kind == "f" and not (np.isfinite(found) & (found == np.round(found))).all():
        raise InputError(
            "Unknown label type: y holds continuous or infinite values; "
            "give whole numbers or names."
        )
    return found


def _check_spellings(classes: list[Any]) -> None:
    plain = ["".join(str(name).split()).casefold() for name in classes]
    counts = Counter(plain)
    if alike := [name for name, key in zip(classes, plain, strict=True) if counts[key] > 1]:
        warn(
            "similar_class_names",
            f"The classes {listing(alike)} differ only in case or spaces, and were kept apart; "
            "spell each class one way.",
        )


def _positive_value(found: list[Any], pos_label: Any) -> tuple[Any, list[Issue]]:
    if pos_label is not None:
        return pos_label, []
    if set(found) <= {0, 1} or set(found) <= {-1, 1}:
        return 1, []
    issue = Issue(
        "positive_guessed",
        f"y holds {listing(found)}, and {found[-1]!r} was taken as the known positive; "
        "name the right value with pos_label.",
    )
    return found[-1], [issue]


def _with_other_class(found: NDArray[Any]) -> NDArray[Any]:
    """Name the negative class, when all unlabeled rows are missing values."""
    positive = found.tolist()[0]
    if isinstance(positive, str):
        return np.array(sorted([positive, f"not {positive}"]), dtype=object)
    return np.array(sorted([positive, not positive]), dtype=found.dtype)
