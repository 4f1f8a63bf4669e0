"""The rows that a model learns from: all of a table, or a weighted sample of a large one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, arg
from halfknown.core.subsample import KNOWN_POSITIVES, UNLABELED_ROWS, draw
from halfknown.features.cells import Table, text_of
from halfknown.features.column_filters import FIRST_ROWS
from halfknown.tables.formats.partitioned import OpenTable, PartitionedTable
from halfknown.tables.ids import loosely_among

MAX_LABELS = 10_000  # different ones in a partition of a large table
MAX_FORCED = 500_000


@dataclass(frozen=True)
class LabelRule:
    """Each row's stratum by its label and its id, in a form that any partition can apply.

    The last stratum is that of the unlabeled rows. A row whose id is listed is in the first.
    """

    label: str | None = None  # the names of the columns
    id: str | None = None
    of_label: dict[str, int] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)
    unlabeled: int = UNLABELED_ROWS

    def keys(self, table: Table) -> pl.DataFrame:
        blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)
        label, id_ = (text_of(table.columns[n]) if n else blank for n in (self.label, self.id))
        return pl.DataFrame({"label": label, "id": id_})

    def __call__(self, rows: Table | pl.DataFrame) -> Ints:
        """Of a table, or of its keys."""
        keys = self.keys(rows) if isinstance(rows, Table) else rows
        strata = keys["label"].replace_strict(
            self.of_label, default=self.unlabeled, return_dtype=pl.Int32
        )
        on_list = keys["id"].is_in(self.listed).fill_null(False).to_numpy()
        return np.where(on_list, KNOWN_POSITIVES, strata.to_numpy())


@dataclass(frozen=True)
class ForcedRows:
    """Rows that the sample must have, since something is known of them in particular."""

    loose_ids: frozenset[str] = frozenset()
    row_indices: tuple[int, ...] = ()
    n_replaced: int = 0  # unlabeled rows that are not drawn, to make room for these

    def __bool__(self) -> bool:
        return bool(self.loose_ids or self.row_indices)

    def __or__(self, other: Self) -> Self:
        ids, indices = self.loose_ids | other.loose_ids, self.row_indices + other.row_indices
        return type(self)(ids, indices, self.n_replaced + other.n_replaced)

    def __call__(self, table: Table, id_column: str | None) -> Mask:
        rows = np.isin(table.row_numbers, self.row_indices)
        if id_column and self.loose_ids:
            rows |= loosely_among(text_of(table.columns[id_column]), self.loose_ids).to_numpy()
        return rows


@dataclass(frozen=True)
class Sample:
    cells: Table  # its `row_indices` are None if these are all the rows
    weights: Floats
    table: PartitionedTable
    strata: LabelRule

    @cached_property
    def tops(self) -> list[Table]:
        """The table's first rows, if the sample skips some of them."""
        if self.cells.row_indices is None:
            return []
        return [self.table.rows(np.arange(min(len(self.table), FIRST_ROWS)))]


def count_labels(
    source: OpenTable, strata: LabelRule, loose_ids: frozenset[str] = frozenset()
) -> tuple[PartitionedTable, pl.DataFrame]:
    """The table, and its distinct labels with any of these ids, each standing for its rows.

    The columns are `label`, `id`, `partition`, the first such `row`, and their number `n`.
    """
    table, tallies = source.counted(partial(_tally, strata, loose_ids, source.large))
    each = enumerate(zip(tallies, table.partitions, strict=True))
    return table, pl.concat(
        tally.with_columns(pl.col("row").cast(pl.Int64) + partition.first, partition=j)
        for j, (tally, partition) in each
    )


def sample_table(
    table: PartitionedTable,
    strata: LabelRule,
    counted: pl.DataFrame,
    limits: Sequence[int],
    seed: int,
    forced: ForcedRows | None = None,
) -> Sample:
    """Up to `limits` rows of each stratum. A table that is not large is taken whole."""
    counts = np.zeros((len(table.partitions), len(limits)), dtype=int)
    np.add.at(counts, (counted["partition"].to_numpy(), strata(counted)), counted["n"].to_numpy())
    if not table.large or (counts.sum(axis=0) <= limits).all():
        return Sample(table.whole(), np.ones(len(table)), table, strata)
    forced = forced or ForcedRows()
    limits = [*limits[:-1], limits[-1] - forced.n_replaced]
    is_forced = partial(forced, id_column=strata.id)
    cells, weights = draw(table, strata, counts, limits, np.random.default_rng(seed), is_forced)
    sure = is_forced(cells)
    if sure.sum() > MAX_FORCED:
        raise InputError(
            f"{sure.sum():,} rows of {cells.source} match a known positive or a checked row, and "
            f"the limit is {MAX_FORCED:,}; mark the positives in a {arg('label')} column, and give "
            f"an {arg('id')} that is different in every row."
        )
    return Sample(cells, weights, table, strata)


def needs_all_rows(what: str, source: OpenTable) -> None:
    if source.large:
        raise InputError(
            f"{what} needs all of {source.header.source} in memory, but it is read in pieces; do "
            f"without that, or give {arg('whole', True)} and no {arg('scheduler')}."
        )


def _tally(strata: LabelRule, loose_ids: frozenset[str], large: bool, table: Table) -> pl.DataFrame:
    keys, row = strata.keys(table), pl.col("row")
    if large and keys["label"].n_unique() > MAX_LABELS:
        raise InputError(
            f"Column {strata.label!r} has over {MAX_LABELS:,} different values; give "
            f"{arg('label')} the column of labels."
        )
    maybe = loosely_among(keys["id"], loose_ids) if loose_ids else pl.lit(False)
    shown = pl.when(maybe | (row < 3)).then("id")  # the first few, for a message
    groups = keys.with_row_index("row").group_by("label", shown, maintain_order=True)
    return groups.agg(row.first(), n=pl.len())
