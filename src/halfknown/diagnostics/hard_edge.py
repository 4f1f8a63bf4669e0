"""Labels that stop abruptly at some value of a column."""

from collections.abc import Iterator

from halfknown._runtime.errors import Issue, arg
from halfknown.pu.mechanism import Edge, Mechanism


def hard_edge(edge: Edge | None, mechanism: Mechanism) -> Iterator[Issue]:
    if edge is None:
        return
    if edge.column in (column.name for column in mechanism.columns):
        cure = "No correction can learn what positives look like there, so check some of those rows"
    else:
        name = arg("time_column" if edge.kind == "date" else "biased_by")
        cure = f"To correct for it, name the column with {name}, and check some of those rows"
    yield Issue(
        "hard_edge",
        f"The labels stop where {edge.column!r} {edge.where}: there are {edge.n_unlabeled:,} "
        f"unlabeled rows and {edge.n_known:,} known positives there, though the other columns "
        f"suggest about {edge.n_expected:,.0f}. If nothing can be positive there, all is well. If "
        "nobody looked there, those rows may rank too low and the count may be too low. The "
        f"interval of an estimated count allows for that. {cure} by hand.",
        edge.column,
    )
