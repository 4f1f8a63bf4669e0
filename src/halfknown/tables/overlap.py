"""P/U overlap: rows that stand both among the positives and among the unlabeled rows."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core.arrays import Ints, Mask
from halfknown.core.errors import InputError, Issue, arg, warn, warn_of
from halfknown.features.cells import Table, as_typed, text_of
from halfknown.features.formats import Formats
from halfknown.tables.columns import TableFeatures, read_partition, text_columns
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.partitioned import PartitionedTable
from halfknown.tables.ids import loose_ids

_ENOUGH_PAIRS, MIN_AGREEMENT = 10, 0.2
_KEYS = 1_000_000  # about so many rows of a large table tell how often its rows repeat
_RARELY = 0.02  # rows that repeat less often than this are told apart by their cells


class EqualRows(NamedTuple):
    n_rows: int  # of the unlabeled rows that equal a known positive
    repeats: float  # the share of the unlabeled rows that equal another

    @property
    def by_chance(self) -> bool:
        return self.n_rows > 0 and self.repeats > _RARELY


def find_overlap(
    u: pl.DataFrame,
    p: pl.DataFrame,
    u_ids: pl.Series | None,
    p_ids: pl.Series | None,
    equal: EqualRows | None = None,
) -> Ints:
    """For each unlabeled row, the same row among the positives, or -1.

    Where `u` is only a sample, `equal` is of all the rows.
    """
    match, issues = overlap_by_id(u, p, u_ids, p_ids)
    warn_of(issues)
    if match is not None and u_ids is not None and p_ids is not None:
        # Where either row lacks an id, as many papers lack a DOI, the cells tell.
        u_keys = row_keys(u)
        equal_to = np.where(u_keys.is_unique(), _matches(u_keys, row_keys(p)), -1)
        lacks_id = u_ids.is_null().to_numpy() | p_ids.is_null().to_numpy()[equal_to]
        match = np.where(
            (match < 0) & lacks_id & (_share_repeated(u_keys) <= _RARELY), equal_to, match
        )
    if match is None:
        u_keys = row_keys(u)
        match = _matches(u_keys, row_keys(p))
        equal = equal or EqualRows(int((match >= 0).sum()), _share_repeated(u_keys))
        if equal.by_chance:
            warn(
                "rows_equal_by_chance",
                f"{equal.n_rows:,} unlabeled rows equal a known positive in every column. "
                "Rows often repeat in this data, so they were left unlabeled; if they are the "
                f"same cases, name the column that identifies them with {arg('id')}.",
            )
            return np.full(len(u), -1)
    return _announced(match)


def find_overlap_of_files(u_checksums: pl.Series, p_checksums: pl.Series) -> Ints:
    """The same for two folders, where content alone tells: each may well have its own 001.jpg."""
    return _announced(_matches(u_checksums.alias("key"), p_checksums.alias("key")))


def find_copies(checksums: pl.Series, labeled: Mask) -> Mask:
    """In one folder, the unlabeled files that are copies of labelled ones."""
    copies = checksums.is_in(checksums.filter(labeled).implode()).to_numpy() & ~labeled
    if (copies | labeled).all():
        raise InputError(
            "Every unlabeled file is a copy of a labelled one, so there is nothing to find; add "
            "the files that nobody checked."
        )
    if copies.any():
        warn(
            "labeled_files_repeated",
            f"{copies.sum():,} of the unlabeled files are copies of labelled ones; they count "
            "once, and are left out of the list.",
        )
    return copies


def comparable(read: TableFeatures) -> pl.DataFrame:
    """What two rows must share to be the same row."""
    if isinstance(read.features, pl.DataFrame):
        return _compared(read.features, read.formats, read.identifiers.values())
    rows = sparse.lil_array(read.features)
    return pl.DataFrame({"cells": [str(pair) for pair in zip(rows.rows, rows.data, strict=True)]})


def equal_rows_in(table: PartitionedTable, positives: TableFeatures) -> tuple[Ints, EqualRows]:
    """The rows of a large table that equal a positive. None if its rows repeat too often."""
    formats, ids = positives.formats, list(positives.identifiers)
    table = table.with_text_of([*text_columns(formats), *ids])
    wanted, every = row_keys(comparable(positives)), len(table) // _KEYS + 1
    compare = partial(_compare, table.request.options, formats, ids, wanted, every)
    rows, keys = zip(*table.map("Comparing", compare), strict=True)
    indices = np.concatenate(rows)
    equal = EqualRows(len(indices), _share_repeated(pl.concat(keys)))
    return indices[:0] if equal.by_chance else indices, equal


def _compare(
    options: FileOptions,
    formats: Formats,
    ids: list[str],
    wanted: pl.Series,
    every: int,
    table: Table,
) -> tuple[Ints, pl.Series]:
    """Also some of the keys, picked by their value, so that a row's copies come with it."""
    features, _ = read_partition(table, formats, options)
    keys = row_keys(_compared(features, formats, (table.columns[name] for name in ids)))
    equal = keys.is_in(wanted.implode()).to_numpy()
    return table.row_numbers[equal], keys.filter(keys % every == 0)


def _share_repeated(keys: pl.Series) -> float:
    return float(keys.is_duplicated().sum()) / max(len(keys), 1)


def _compared(features: pl.DataFrame, formats: Formats, ids: Iterable[pl.Series]) -> pl.DataFrame:
    columns = [
        as_typed(cells) if formats[cells.name]["type"] == "text" else cells
        for cells in features
        if cells.name in formats
    ]
    columns += [loose_ids(text_of(cells)) for cells in ids]
    return pl.DataFrame({str(j): cells for j, cells in enumerate(columns)})


def _announced(match: Ints) -> Ints:
    count = (match >= 0).sum()
    if count:
        warn(
            "rows_in_both_files",
            f"{count:,} of the unlabeled rows also stand among the positives; they count as known "
            "positives, and are left out of the list.",
        )
    return match


def overlap_by_id(
    u: pl.DataFrame, p: pl.DataFrame, u_ids: pl.Series | None, p_ids: pl.Series | None
) -> tuple[Ints | None, list[Issue]]:
    """None if the ids may each be a file's own, and rows with one id are no more alike than others.

    That is so when both files count from 1. Any other id that names one row in each file decides.
    """
    if u_ids is None or p_ids is None:
        return None, []
    match, issues = _match_ids(u_ids, p_ids)
    rows = np.flatnonzero(match >= 0)
    unique = all(ids.drop_nulls().n_unique() >= 0.9 * ids.count() for ids in (u_ids, p_ids))
    if len(rows) >= _ENOUGH_PAIRS and (not unique or _counts_up(p_ids)):
        ours, theirs = _values(u[rows]).to_numpy(), _values(p[match[rows]]).to_numpy()
        alike = np.mean(ours == theirs)
        chance = np.mean(ours == np.roll(theirs, len(rows) // 2, axis=0))
        if alike - chance < MIN_AGREEMENT * (1 - chance):
            issue = Issue(
                "ids_disagree",
                f"{len(rows):,} ids occur in both files, but those rows have little else in "
                "common, so they were taken as different cases; if they are the same, check that "
                "both files describe them in the same way.",
            )
            return None, [*issues, issue]
    return match, issues


def _match_ids(u_ids: pl.Series, p_ids: pl.Series) -> tuple[Ints, list[Issue]]:
    exact = _matches(u_ids.alias("key"), p_ids.alias("key"))
    u_keys, p_keys = (loose_ids(ids).alias("key") for ids in (u_ids, p_ids))
    loose = _matches(u_keys, p_keys)
    strays = np.flatnonzero((exact < 0) & (loose >= 0) & ~np.isin(loose, exact))
    if not len(strays):
        return exact, []
    one, other = p_ids[int(loose[strays[0]])], u_ids[int(strays[0])]
    issue = Issue(
        "ids_matched_loosely",
        f"{len(strays):,} ids are written differently in the two files, as {one!r} and {other!r} "
        "are; they were taken to be the same.",
        u_ids.name,
    )
    match = exact.copy()
    match[strays] = loose[strays]
    return match, [issue]


def _counts_up(ids: pl.Series) -> bool:
    """As 1, 2, 3 do, or S01, S02, S04."""
    numbers = ids.drop_nulls().str.extract(r"^\D*(\d{1,15})$").cast(pl.Int64)
    return not numbers.has_nulls() and bool(np.ptp(numbers.to_numpy()) < 2 * len(numbers))


def _values(table: pl.DataFrame) -> pl.DataFrame:
    """Numbers to 12 digits, since a spreadsheet keeps fewer than a text file does."""
    columns = (cells.alias(str(j)) for j, cells in enumerate(table))
    rounded = (c.round_sig_figs(12) if c.dtype.is_float() else c for c in columns)
    return pl.DataFrame([cells.cast(pl.String) for cells in rounded])


def row_keys(table: pl.DataFrame) -> pl.Series:
    return _values(table).hash_rows().alias("key")


def _matches(keys: pl.Series, among: pl.Series) -> Ints:
    indices = among.to_frame().with_row_index("place").unique("key", keep="first")
    found = keys.to_frame().join(indices, on="key", how="left", maintain_order="left")
    return found["place"].cast(pl.Int64).fill_null(-1).to_numpy()
