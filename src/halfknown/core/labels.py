"""What is known of the rows of a binary problem apart from their features, and their folds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, arg
from halfknown.core.stored import array, floats, ints, stored
from halfknown.core.targets import UNLABELED, split_missing

POSITIVE, NEGATIVE = 0, 1


@stored("labels", codes=array("N", "int32", "int64"), weights=floats("N"), groups=ints("N"))
@dataclass(frozen=True)
class PULabels:
    """Each row's label, weight and group. Each array has shape (n_rows,)."""

    codes: Ints  # POSITIVE, NEGATIVE or UNLABELED
    weights: Floats
    groups: Ints  # a row that belongs with no other has a number of its own

    @classmethod
    def read(
        cls, known: Mask, known_negative: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        negative = read_negatives(known_negative, known)
        labels = cls(
            np.select([known, negative], [POSITIVE, NEGATIVE], UNLABELED),
            read_weights(sample_weight, len(known)),
            read_groups(groups, len(known)),
        )
        if not labels.unlabeled.any():
            raise InputError(
                "Every row is a known positive or a known negative; add the unlabeled rows."
            )
        if not (labels.total(labels.known) and labels.total(labels.unlabeled)):
            raise InputError(
                "sample_weight is zero for a whole class; give weight to some known positives "
                "and to some unlabeled rows."
            )
        return labels

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.codes[rows], self.weights[rows], self.groups[rows])

    @property
    def known(self) -> Mask:
        return self.codes == POSITIVE

    @property
    def negative(self) -> Mask:
        return self.codes == NEGATIVE

    @property
    def unlabeled(self) -> Mask:
        return self.codes == UNLABELED

    def sample(self, max_labeled: int, max_unlabeled: int, rng: np.random.Generator) -> list[Ints]:
        """Random known positives, known negatives and unlabeled rows, of those that have weight."""
        sets = self.known, self.negative, self.unlabeled
        return [
            rng.permutation(np.flatnonzero(rows & (self.weights > 0)))[:most]
            for rows, most in zip(sets, (max_labeled, max_labeled, max_unlabeled), strict=True)
        ]

    def thinned(
        self, max_known: int, max_unlabeled: int, rng: np.random.Generator
    ) -> tuple[Ints, Self]:
        """A sample without known negatives: its rows, and their labels, reweighted."""
        known, _, unlabeled = self.sample(max_known, max_unlabeled, rng)
        weights = [
            self.weights[rows] * self.total(of) / self.weights[rows].sum()
            for rows, of in ((known, self.known), (unlabeled, self.unlabeled))
        ]
        rows = np.append(known, unlabeled)
        return rows, type(self)(self.codes[rows], np.concatenate(weights), self.groups[rows])

    def before_checking(self, checked: Any) -> Self:
        """With the rows of this mask unlabeled again."""
        rows = _read_mask(checked, len(self), "checked")
        if (blank := rows & self.unlabeled).any():
            raise InputError(
                f"Row {blank.argmax()} (counting from 0) is checked but has no label; mark it as "
                "a positive in y, or in known_negative."
            )
        if not self.total(self.known & ~rows):
            raise InputError(
                "Every known positive is a checked row; the estimates need some that are a random "
                "pick of all positives, so leave those out of checked."
            )
        return type(self)(np.where(rows, UNLABELED, self.codes), self.weights, self.groups)

    def checked_since(self, before: Self) -> Mask:
        """The rows that have a label here, and had none `before`."""
        return before.unlabeled & ~self.unlabeled

    def share_left(self, share: float, before: Self) -> float:
        """What remains of the mixture proportion `share`, now that rows of `before` are checked."""
        if (self.codes == before.codes).all():
            return share
        left = share * before.total(before.unlabeled) - self.total(self.known & before.unlabeled)
        return float(np.clip(left / self.total(self.unlabeled), 1e-9, 1 - 1e-9))

    def shares_with(self, left: Floats, before: Self) -> Floats:
        """The mixture proportions of `before` under which so many positives are still unlabeled."""
        return (self.total(self.known & before.unlabeled) + left) / before.total(before.unlabeled)

    def total(self, rows: Mask) -> float:
        return float(self.weights[rows].sum())

    def effective(self, rows: Mask, values: Floats | None = None) -> float:
        """The effective sample size: how many independent rows of equal weight these are worth.

        Given each row's value, a group's rows count for less the more alike their values are.

        References
        ----------
        Kish (1965), "Survey Sampling", Wiley.
        """
        if not self.total(rows):
            return 0.0
        shares, groups = self.weights[rows] / self.total(rows), self.groups[rows]
        most, least = (1 / float(s @ s) for s in (shares, np.bincount(groups, shares)))
        if values is None or least > 0.999 * most:
            return most
        errors = shares * (values[rows] - shares @ values[rows])
        by_group = np.bincount(groups, errors)
        estimate = most * (errors @ errors + 1e-30) / (by_group @ by_group + 1e-30)
        # A handful of groups cannot show how much groups differ.
        return float(np.clip(estimate, least, min(most, least * len(np.unique(groups)) ** 2)))


def check_lengths(n_rows: int, n_values: int, name: str = "y") -> None:
    if n_rows != n_values:
        raise InputError(
            f"X has {n_rows:,} rows but {name} has {n_values:,} values; give one for each row."
        )


def _per_row(values: Any, n_rows: int, name: str) -> tuple[NDArray[Any], Mask]:
    if np.asarray(values).ndim != 1:
        raise InputError(f"{name} is not one-dimensional; give one value for each row.")
    flat, present = split_missing(values)
    check_lengths(n_rows, len(flat), name)
    return flat, present


def _read_mask(mask: Any, n_rows: int, name: str) -> Mask:
    rows = np.zeros(n_rows, dtype=bool)
    if mask is None:
        return rows
    values, present = _per_row(mask, n_rows, name)
    if not set(values[present].tolist()) <= {0, 1}:
        raise InputError(f"{name} is no mask; give True or False for each row.")
    rows[present] = values[present]
    return rows


def read_negatives(mask: Any, known: Mask) -> Mask:
    negative = _read_mask(mask, len(known), "known_negative")
    if (both := negative & known).any():
        raise InputError(
            f"Row {both.argmax()} (counting from 0) is both a known positive and a known "
            "negative; mark it as one of the two."
        )
    return negative


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    values, present = _per_row(sample_weight, n_rows, "sample_weight")
    try:
        weights = np.where(present, values, np.nan).astype(float)
    except ValueError:
        weights = np.full(n_rows, np.nan)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight has an unusable value; give finite numbers, zero or more.")
    return weights


def read_propensities(propensity: Any, n_rows: int) -> Floats:
    name = arg("propensity")
    values, present = _per_row(propensity, n_rows, name)
    try:
        chances = np.where(present, values, np.nan).astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} does not hold numbers; give chances such as 0.25.") from None
    check_propensities(chances, np.arange(n_rows), name)
    return chances


def check_propensities(chances: Floats, row_numbers: Ints, name: str) -> None:
    if (bad := ~((chances > 0) & (chances <= 1))).any():
        value = chances[bad.argmax()]
        raise InputError(
            f"In {name}, row {row_numbers[bad.argmax()]} (counting from 0) is "
            f"{'blank' if np.isnan(value) else f'{value:g}'}; give every row the chance, above 0 "
            "and at most 1, that it would have a label if it were positive."
        )


def read_groups(groups: Any, n_rows: int) -> Ints:
    numbers = np.arange(n_rows)
    if groups is not None:
        values, present = _per_row(groups, n_rows, "groups")
        names = values[present].astype(str) if values.dtype == object else values[present]
        _, first, inverse = np.unique(names, return_index=True, return_inverse=True)
        numbers[present] = numbers[present][first][inverse]
    return numbers


def stratified_group_folds(codes: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """Number the groups so that `number % k` makes k stratified folds. Returns each row's number.

    First come the groups with the most rows of the first class, then of the next, and the unlabeled
    last. scikit-learn's StratifiedGroupKFold loops over the groups in Python, and here every row
    may be one.
    """
    _, group = np.unique(groups, return_inverse=True)
    kinds = sorted(np.unique(codes), key=lambda code: (code < 0, code))
    counts = [-np.bincount(group, codes == kind) for kind in reversed(kinds)]
    order = np.lexsort([rng.random(group.max() + 1), *counts])
    return np.argsort(order)[group]
