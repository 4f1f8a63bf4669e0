"""A sample of a large table in which hardly any row is a hidden positive."""

from collections.abc import Iterator

from halfknown.core.errors import Issue

_ENOUGH = 30


def thin_sample(n_hidden: float, n_sampled: int, n_unlabeled: int) -> Iterator[Issue]:
    """`n_hidden` is how many of the sampled rows are expected to be positive."""
    if n_sampled < n_unlabeled and n_hidden < _ENOUGH:
        yield Issue(
            "thin_sample",
            f"The estimates rest on a sample of {n_sampled:,} unlabeled rows, of which only about "
            f"{n_hidden:,.0f} are positive. The order of the list holds, but the number "
            "of positives and the probabilities are rough; leave out rows that cannot be "
            "positive, or check a sample (halfknown audit).",
        )
