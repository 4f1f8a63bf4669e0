"""A row that was asked about or answered, and how it came up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from halfknown.core.labels import NEGATIVE, POSITIVE, PULabels

# "rank": as one of the likeliest. "chance": by a draw for the count. "proof": by the final sample.
# "audit": by an audit's sample. "hand": nobody asked for it.
Picked = Literal["rank", "chance", "proof", "audit", "hand"]


class Check(NamedTuple):
    row: int
    picked: Picked
    chance: float | None = None  # of a row that was drawn: its chance in that one draw
    depth: int | None = None  # how many rows were answered or stood before it, when it came up
    positive: bool | None = None  # None while it is only asked, and for "unsure"


def labels_with(checks: Sequence[Check], labels: PULabels) -> PULabels:
    codes = labels.codes.copy()
    for check in checks:
        if check.positive is not None:
            codes[check.row] = POSITIVE if check.positive else NEGATIVE
    return replace(labels, codes=codes)


def n_found(checks: Sequence[Check]) -> int:
    return sum(check.positive is True for check in checks)
