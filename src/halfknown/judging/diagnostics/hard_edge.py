"""Labels that stop abruptly at some value of a column."""

from collections.abc import Iterator

from halfknown.core.errors import Issue, arg
from halfknown.core.mechanism import Edge


def hard_edge(edge: Edge | None) -> Iterator[Issue]:
    if edge is not None:
        yield Issue(
            "hard_edge",
            f"The labels stop where {edge.column!r} {edge.where}: there are {edge.n_unlabeled:,} "
            f"unlabeled rows and {edge.n_known:,} known positives there, though the other columns "
            f"suggest about {edge.n_expected:,.0f}. If nothing can be positive there, all is well. "
            "If nobody looked there, those rows rank too low and the count is too low. No "
            "weights can mend that: check a sample of those rows by hand "
            "(halfknown audit), and fit again with the answers. If the column was filled in after "
            f"the check, or numbers the rows, leave it out ({arg('ignore')}).",
            edge.column,
        )
