"""Tags that were left out, or whose scores or counts cannot be trusted. Each issue names them."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from halfknown.core.arrays import Mask
from halfknown.core.calibration import Count
from halfknown.core.errors import Issue, listing
from halfknown.core.tags import MIN_KNOWN
from halfknown.judging.diagnostics.few_positives import few_positives

_ROUGH = 4  # times the estimate, which the interval's upper end then passes


def tags_left_out(rare: Sequence[Any], everywhere: Sequence[Any]) -> Iterator[Issue]:
    if len(rare):
        yield Issue(
            "tags_left_out",
            f"{_these(rare)} written on fewer than {MIN_KNOWN} rows, which is too few to learn "
            "from, and so left out; tag more rows, or merge rare tags into broader ones.",
        )
    if len(everywhere):
        yield Issue(
            "tags_left_out",
            f"{_these(everywhere)} written or ruled out on every row, which leaves nothing to "
            "find, and so left out; add the rows that nobody has tagged.",
        )


def count_is_rough(count: Count) -> bool:
    is_wide = count.interval[1] > _ROUGH * count.unlabeled_prior
    return not count.has_signal or is_wide or any(few_positives(count.histogram))


def weak_tags(names: list[Any], counts: list[Count], given: Mask) -> Iterator[Issue]:
    """`given` marks the tags whose prior was given."""
    if blind := [name for name, m in zip(names, counts, strict=True) if not m.has_signal]:
        yield Issue(
            "no_signal",
            f"{_these(blind)} written on rows that look like any others, so the scores may be "
            "noise, and the count is a guess from the other tags; add columns that bear on them, "
            "or tag more rows.",
        )
    rough = [count.has_signal and count_is_rough(count) for count in counts] & ~given
    if rough.any():
        yield Issue(
            "tag_counts_rough",
            f"{_these([*compress(names, rough)])} written on few rows, or hard to tell from the "
            "other rows. The ranking still helps, but the count and the probabilities are rough; "
            "check some rows from the top of the list.",
        )
    high = [m.has_signal and m.unlabeled_prior > m.upper_bound for m in counts] & given
    if high.any():
        yield Issue(
            "prior_too_high",
            f"{_these([*compress(names, high)])} given a higher prior than a random pick of "
            "written tags would allow, so the probabilities may be too high; check it, or let it "
            "be estimated.",
        )


def every_row_tagged(names: Sequence[Any]) -> Iterator[Issue]:
    """For the tags that are seldom written beside another, in a table without untagged rows."""
    if names:
        yield Issue(
            "every_row_tagged",
            f"Hardly any row is without a tag. {_these(names)} seldom written beside another, so "
            "nothing shows how often that is forgotten. The ranking still helps, but the count and "
            "the probabilities may be far too low; add the rows that have no tag, or give priors.",
        )


def _these(names: Sequence[Any]) -> str:
    return f"The tag {names[0]!r} is" if len(names) == 1 else f"The tags {listing(names)} are"
