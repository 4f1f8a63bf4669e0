"""Turning fully labelled data into a PU problem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError
from halfknown.core.settings import check_count, generator
from halfknown.core.targets import UNLABELED, read_binary, read_classes, split_missing


def hide_labels(
    y: Any,
    keep: float | int = 0.2,
    *,
    pos_label: Any = None,
    per_class: bool = False,
    bias: Any = None,
    random_state: Any = None,
) -> NDArray[Any]:
    """Keep a random few of the true labels and hide the rest, for experiments.

    Without a `bias` the labels are selected completely at random (SCAR). The result follows the
    censoring scheme: no row is added, dropped or moved.

    Parameters
    ----------
    y : array-like of shape (n_rows,)
        The true labels.
    keep : float or int, default=0.2
        The share (a float up to 1) or the number (an int) of the positives that keep their
        label; with `per_class`, of each class. At least one does.
    pos_label : value or list of values, optional
        The positive class or classes. Not needed for 1/0, 1/-1 or True/False.
    per_class : bool, default=False
        Make a problem for `MulticlassPUClassifier`, in which every class keeps some labels.
    bias : array-like of shape (n_rows,), optional
        A number for each row, to which its chance of keeping its label is proportional. A row with
        2 is twice as likely to as one with 1, and one with 0 or False never does.
    random_state : int, Generator or RandomState, optional
        Seeds the random draws. Give a whole number to get the same result each time.

    Returns
    -------
    ndarray of shape (n_rows,)
        1 for a known positive and 0 for an unlabeled row. With `per_class`, the kept labels,
        and for the other rows -1 among numbers or None among names.

    Examples
    --------
    >>> from halfknown import hide_labels
    >>> int(hide_labels([1] * 10 + [0] * 30, keep=0.3, random_state=0).sum())
    3
    >>> hide_labels(["a", "a", "b", "b"], keep=1, per_class=True, random_state=0).tolist()
    [None, 'a', None, 'b']
    >>> hide_labels([1, 1, 1, 0], keep=2, bias=[5, 0, 5, 5]).tolist()
    [1, 0, 1, 0]
    """
    values, present = split_missing(y)
    weights = None if bias is None else _read_bias(bias, len(values))
    pick = partial(_pick, keep=keep, weights=weights, rng=generator(random_state))
    if per_class:
        if pos_label is not None:
            raise InputError("pos_label and per_class exclude each other; give one of them.")
        return _hide_in_each_class(y, pick)
    if pos_label is None and len(set(values[present])) > 2:
        raise InputError(
            "y has more than two classes; name the positive ones with pos_label, "
            "or keep labels of every class with per_class=True."
        )
    if pos_label is None:
        positive = np.flatnonzero(read_binary(y).known)
    else:
        wanted = set(np.atleast_1d(pos_label).tolist())
        positive = np.flatnonzero(present)[[value in wanted for value in values[present]]]
    if not len(positive):
        raise InputError(f"No label equals {pos_label!r}; give a pos_label that y holds.")
    hidden = np.zeros(len(values), dtype=int)
    hidden[pick(positive)] = 1
    return hidden


def _hide_in_each_class(y: Any, pick: Callable[[Ints], Ints]) -> NDArray[Any]:
    labels = read_classes(y)
    hidden = np.full(len(labels.codes), UNLABELED if labels.classes.dtype.kind in "iuf" else None)
    for code, name in enumerate(labels.classes.tolist()):
        hidden[pick(np.flatnonzero(labels.codes == code))] = name
    return hidden


def _read_bias(bias: Any, n_rows: int) -> Floats:
    weights = np.asarray(bias)
    usable = weights.shape == (n_rows,) and weights.dtype.kind in "biuf"
    if not (usable and np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError(
            f"bias takes a number, 0 or more, for each of the {n_rows:,} rows; fill any blanks, "
            "and turn categories into numbers."
        )
    return weights.astype(float)


def _pick(rows: Ints, keep: float, weights: Floats | None, rng: np.random.Generator) -> Ints:
    if isinstance(keep, float | np.floating) and 0 < keep <= 1:
        count = max(1, round(keep * len(rows)))
    elif isinstance(keep, float | np.floating):
        raise InputError(f"keep is {keep}; give a share above 0 and up to 1, or a whole number.")
    else:
        count = check_count("keep", keep)
    if count > len(rows):
        raise InputError(f"keep is {count}, but a class has only {len(rows)} rows; keep fewer.")
    if weights is None:
        return rng.choice(rows, count, replace=False)
    rows = rng.permutation(rows[weights[rows] > 0])
    if count > len(rows):
        raise InputError(
            f"{count} labels are to be kept, but bias leaves only {len(rows)} of those rows a "
            "chance; keep fewer."
        )
    # Systematic sampling keeps the chances proportional, as drawing one row at a time does not.
    chances, sure = np.ones(len(rows)), np.zeros(len(rows), dtype=bool)
    while not sure.all():
        own = weights[rows[~sure]]
        chances[~sure] = (count - sure.sum()) * own / own.sum()
        if chances.max() <= 1:
            break
        sure, chances = chances >= 1, chances.clip(max=1)
    return rows[chances.cumsum()[:-1].searchsorted(rng.random() + np.arange(count))]
