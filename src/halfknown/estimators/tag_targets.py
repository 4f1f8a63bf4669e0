"""The one reading of `Y`, and of the priors that go with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, listing, suggestion, warn_of
from halfknown.core.sampling import PopulationCounts
from halfknown.core.settings import check_share, is_auto
from halfknown.core.tags import MIN_KNOWN, TagLabels, read_indicators
from halfknown.core.targets import read_binary, split_missing
from halfknown.features.frames import is_frame
from halfknown.judging.diagnostics.weak_tags import tags_left_out


@dataclass(frozen=True)
class WrittenTags:
    known: Mask  # (n_rows, n_tags)
    classes: NDArray[Any]  # the tags' names, or else the two values of a single column
    positive: int | None  # for a single column, the place in `classes` of the tag's value

    @classmethod
    def read(cls, Y: Any) -> Self:
        """A flat `Y` is one tag, and is read as a binary estimator reads it."""
        if isinstance(Y, cls):
            return Y
        if is_flat(Y):
            values, present = split_missing(Y)
            found = {*map(str, values[present])}
            if len(found) > 2 and values.dtype.kind != "f":
                raise InputError(
                    f"Only binary classification is supported in a flat Y, which holds "
                    f"{listing(sorted(found), 3)}; give a column of 1 and 0 for each tag, or let "
                    "halfknown.tag read the lists."
                )
            one = read_binary(Y)
            return cls(one.known[:, None], one.classes, one.positive)
        known = read_indicators(Y, "Y")
        names = (
            np.array(list(Y.columns), dtype=object) if is_frame(Y) else np.arange(known.shape[1])
        )
        if len(set(names)) < len(names):
            raise InputError("Two columns of Y have the same name; give each tag one column.")
        return cls(known, names, None)

    @property
    def names(self) -> list[Any]:
        return self.classes.tolist() if self.positive is None else [self.classes[self.positive]]

    def negatives(self, known_negative: Any) -> Mask:
        if known_negative is None:
            return np.zeros_like(self.known)
        negative = aligned(known_negative, self.names, "known_negative")
        if len(negative) != len(self.known):
            raise InputError("known_negative and Y differ in their rows; give it the shape of Y.")
        both = np.argwhere(negative & self.known)
        if both.size:
            raise InputError(
                f"Row {both[0, 0]} (counting from 0) has the tag {self.names[both[0, 1]]!r} both "
                "written and ruled out; mark it as one of the two."
            )
        return negative

    def learnable(self, negative: Mask, weights: Floats) -> Ints:
        """The places of the tags that can be learnt. A warning names the others."""
        n_known = np.count_nonzero(self.known[weights > 0], axis=0)
        is_open = (~(self.known | negative))[weights > 0].any(axis=0)
        if not (n_known * is_open).any():
            raise InputError(
                "No tag is written on some rows and missing from others, which leaves one class; "
                "mark the known tags with 1 in Y, and leave no weight at zero."
            )
        rare = n_known < min(MIN_KNOWN, n_known[is_open].max())
        names = np.array(self.names, dtype=object)
        warn_of(tags_left_out(names[rare].tolist(), names[~rare & ~is_open].tolist()))
        return np.flatnonzero(~rare & is_open)


def is_flat(Y: Any) -> bool:
    """Whether it has one plain value for each row. Lists of tags are not flat."""
    if Y is None or len(getattr(Y, "shape", "-")) > 1:
        return Y is None
    values = np.asarray(Y, dtype=object)
    return values.ndim == 1 and not any(isinstance(v, list | tuple | set) for v in values[:100])


def aligned(table: Any, names: list[Any], name: str) -> Mask:
    """Indicators with a column for each of these tags. A frame's are matched by name."""
    marks = read_indicators(np.reshape(table, (-1, 1)) if is_flat(table) else table, name)
    if is_frame(table) and (names != list(range(len(names))) or {*table.columns} == {*names}):
        if missing := [tag for tag in names if tag not in table.columns]:
            raise InputError(f"{name} has no column for {listing(missing)}; give one for each tag.")
        return marks[:, [list(table.columns).index(tag) for tag in names]]
    if marks.shape[1] != len(names):
        raise InputError(
            f"{name} has {marks.shape[1]} columns for {len(names)} tags; give one for each tag."
        )
    return marks


def given_shares(priors: Any, names: list[Any], learnt: Ints, labels: TagLabels) -> Floats:
    """For each tag that is learnt, the mixture proportion that its given prior implies, or NaN."""
    shares = np.full(len(learnt), np.nan)
    priors = {} if is_auto(priors) else priors.to_dict() if hasattr(priors, "to_dict") else priors
    if not isinstance(priors, Mapping):
        if np.ndim(priors) != 1 or len(priors) != len(names):
            raise InputError(f"priors is {priors!r}; give a share for each of {listing(names)}.")
        priors = dict(zip(names, priors, strict=True))
    if unknown := [name for name in priors if name not in names]:
        raise InputError(
            f"The priors name {unknown[0]!r}, which is no tag; {suggestion(unknown[0], names)}"
        )
    for tag, name in enumerate(names[place] for place in learnt):
        if name in priors:
            counts = PopulationCounts.from_labels(labels.of(tag), "censoring")
            prior = check_share(f"The prior of {name!r}", priors[name])
            slack = 0.1 * prior if np.ptp(labels.weights) else 1e-9  # a sample's shares are rough
            if not counts.prior(0) - slack <= prior <= counts.prior(1) + slack:
                raise InputError(
                    f"The prior of {name!r} is {prior:g}, but its labels put it between "
                    f"{counts.prior(0):.4g} and {counts.prior(1):.4g}; give its share of all rows, "
                    "known ones included."
                )
            shares[tag] = counts.unlabeled_prior(prior)
    return shares
