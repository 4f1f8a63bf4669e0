"""Known positives or negatives that come as a list of ids."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Mask
from halfknown.core.errors import InputError, arg, listing, warn
from halfknown.core.targets import is_missing
from halfknown.features.cells import text_of
from halfknown.features.frames import is_frame
from halfknown.features.names import Names, folded
from halfknown.tables.formats.lists import read_list
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.source import source_name
from halfknown.tables.ids import EXACT_DIGITS, loose_ids, loosely, may_be_rounded
from halfknown.tables.label_column import Marks, as_label, read_marks

_MOST, _ENOUGH = 50, 3  # columns that are tried; ids that end alike


@dataclass(frozen=True)
class IdList:
    """Which column of a list holds the ids shows only beside the table's own."""

    source: str
    columns: list[pl.Series]

    @classmethod
    def read(
        cls, given: Path | pl.Series, name: str, options: FileOptions, *, whole_lines: bool = False
    ) -> Self:
        """`whole_lines` is for ids such as file names, which may have spaces and commas in them."""
        if isinstance(given, pl.Series):
            return cls("the list of ids", [given])
        columns = _columns_of(given, name, options, whole_lines)
        distinct = [text_of(cells).drop_nulls().unique(maintain_order=True) for cells in columns]
        return cls(source_name(given), distinct)

    @cached_property
    def loose(self) -> frozenset[str]:
        return frozenset(loose_ids(pl.concat(self.columns)))

    def match(self, ids: pl.Series) -> tuple[Mask, list[str]]:
        """The rows that are listed, and the listed ids that match no row."""
        present = loose_ids(ids).drop_nulls().implode()
        hits = [loose_ids(cells).is_in(present) for cells in self.columns]
        counts = [int(each.sum()) for each in hits]
        # A rank or a row number matches many a table's ids by accident.
        unlike_ranks = [
            0 if _is_rank(cells) else n for n, cells in zip(counts, self.columns, strict=True)
        ]
        counts = unlike_ranks if 2 * max(unlike_ranks) > max(counts) else counts
        best, *others = sorted(range(len(counts)), key=lambda j: -counts[j])
        listed = self.columns[best]
        if others and counts[best]:
            rival = self.columns[others[0]]
            if counts[others[0]] > 0.8 * counts[best] and not rival[1:].equals(listed[1:]):
                raise InputError(
                    f"Two columns of {self.source} could hold the ids ({listing(listed[:2])} or "
                    f"{listing(rival[:2])}); put the name {ids.name!r} above the right one."
                )
            if best:
                listed = listed if hits[best][0] else listed[1:]  # which is its header
                warn(
                    "id_column_guessed",
                    f"The ids of {self.source} were found in the column with "
                    f"{listing(listed[:2])}; if that is wrong, put the name {ids.name!r} above "
                    "the right one.",
                )
        matches, unmatched = matched_ids(ids, listed, self.source)
        return ids.alias("").is_in(list(matches.values())).fill_null(False).to_numpy(), unmatched


def _is_rank(cells: pl.Series) -> bool:
    numbers = cells[1:].cast(pl.Int64, strict=False).to_numpy()  # below any header
    return len(numbers) > 1 and numbers[0] <= 2 and bool((np.diff(numbers) == 1).all())


def _columns_of(path: Path, name: str, options: FileOptions, whole_lines: bool) -> list[pl.Series]:
    """The column called `name`. Failing that, each line whole, and then each column."""
    table, has_header = read_list(path, [name], options.encoding, whole_lines=whole_lines)
    if has_header:
        return [table.columns[Names(table.columns).require(name, f"{arg('id')} in {table.source}")]]
    columns = [text_of(cells) for cells in table.columns.values()]
    if whole_lines and table.about["format"] == "text":
        return [pl.concat(columns)]
    if len(table) > 1 and len(columns) > 1:
        if columns[0][0] is None and _is_rank(columns[0]):  # as pandas and R write a series
            columns = [cells[1:] for cells in columns]
        return [columns[0].clear(), *columns[:_MOST]]
    whole = pl.concat(columns)
    words = whole.str.extract_all(r"\S+")
    if not (words.list.len() > 1).any():
        return [whole]
    if len(whole) == 1:
        return [whole, words.explode()]
    return [whole, words.list.first(), words.list.last()]


def as_paths_in(folder: Path, paths: pl.Series, listed: pl.Series) -> pl.Series:
    """Listed files as `paths` spells them. A list may give more of the path, or just the name."""
    present, own = set(paths), f"/{folder.resolve().name}/"
    by_name: dict[str, list[str]] = {}
    for path in map(PurePosixPath, paths):
        for name in {path.name, path.stem}:
            by_name.setdefault(folded(name), []).append(str(path))

    def spelled(entry: str) -> str:
        plain = str(PurePosixPath(entry.replace("\\", "/")))
        steps = f"/{plain}".split(own)
        for path in (entry, plain, *(own.join(steps[n:]) for n in range(1, len(steps)))):
            if path in present:
                return path
        alike = by_name.get(folded(plain), [plain])
        if len(alike) > 1:
            raise InputError(
                f"{entry!r} on the list of positives could be any of {listing(alike, 3)}; list "
                f"each file by its path within {folder}."
            )
        return alike[0]

    return pl.Series(map(spelled, listed), dtype=pl.String)


def matched_ids(ids: pl.Series, listed: pl.Series, source: str) -> tuple[dict[str, str], list[str]]:
    """From each listed id to the way that `ids` spells it, and the listed ids that match none."""
    present, long = set(ids.drop_nulls()), listed.filter(listed.str.len_chars() > EXACT_DIGITS)
    if (
        len(long) >= _ENOUGH
        and all(map(may_be_rounded, long))
        and not all(map(may_be_rounded, ids.drop_nulls()[:3]))
    ):
        raise InputError(
            f"The ids in {source}, such as {long[0]!r}, seem to have been rounded by a "
            "spreadsheet, and may now be those of other rows; export them again as text."
        )
    matches = {id_: id_ for id_ in listed if id_ in present}
    if strays := [id_ for id_ in listed if id_ not in present]:
        alike: dict[str, list[str]] = {}
        for id_ in present:
            alike.setdefault(loosely(id_), []).append(id_)
        candidates = {id_: alike.get(loosely(id_), []) for id_ in strays}
        near = {id_: rows[0] for id_, rows in candidates.items() if len(rows) == 1}
        if near:
            was, now = next(iter(near.items()))
            warn(
                "ids_matched_loosely",
                f"{len(near):,} of the ids in {source} match a row only regardless of case, zeros "
                f"or a standard prefix, as {was!r} does {now!r}; they were taken to be the same.",
                ids.name,
            )
        matches |= near
    unmatched = [id_ for id_ in strays if id_ not in matches]
    if not matches:
        raise InputError(
            f"No id in {source} ({listing(unmatched, 3)}) is in column {ids.name!r} "
            f"({listing(ids.head(3))}); give {arg('id')} the column that the list refers to."
        )
    if unmatched:
        warn(
            "ids_unmatched",
            f"{len(unmatched):,} of the ids in {source} matched no row: {listing(unmatched)}.",
            ids.name,
        )
    return matches, unmatched


def marks_of(
    labels: pl.Series | None,
    positive: str | None,
    negative: str | None,
    on_list: Mask | None,
    rows: pl.Series,
    exact: bool,
) -> Marks:
    """What a label column says, held against a list of ids. One of the two may be missing."""
    none = np.zeros(len(rows), dtype=bool)
    marks = (
        Marks(none, none, None) if labels is None else read_marks(labels, positive, negative, exact)
    )
    if on_list is None:
        return marks
    both = on_list & marks.negative
    if both.any():
        raise InputError(
            f"Row {rows[int(both.argmax())]} (counting from 0) is on the list of positives but "
            f"labelled {negative!r}; correct one of the two."
        )
    if (on_list | marks.known | marks.negative).all():
        raise InputError(
            "The list of ids leaves no row unlabeled, so there is nothing to find; add the "
            "unlabeled rows."
        )
    return marks


def as_id_list(given: Any, setting: str) -> Path | pl.Series | None:
    """The path of a list, or else the ids themselves as text."""
    if given is None or isinstance(given, str | os.PathLike):
        return Path(given) if given else None
    if is_frame(given) or not isinstance(given, Collection) or not len(given):
        raise InputError(f"{arg(setting)} holds no list; give the ids, or a file that has them.")
    ids = [as_label(id_) for id_ in given if not is_missing(id_)]
    return text_of(pl.Series(ids, dtype=pl.String)).unique(maintain_order=True)
