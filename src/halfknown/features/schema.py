"""Which columns a model was trained on, and reading the same ones from new data."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.errors import (
    InputError,
    Issue,
    estimator_keyword,
    listing,
    naming_arguments,
    suggestion,
    warn_of,
)
from halfknown.core.stored import count, stored
from halfknown.features.categories import are_codes, spelling_of
from halfknown.features.cells import Table
from halfknown.features.column_filters import select_columns, set_aside_issues
from halfknown.features.columns import UNUSED, CategoryColumn, Column, TextColumn, fit_column
from halfknown.features.few_rows import read_plain
from halfknown.features.formats import SPARSE, ColumnFormat, ColumnType, Formats, checked_types
from halfknown.features.frames import array_columns, frame_columns, is_frame
from halfknown.features.inference import is_numeric
from halfknown.features.missing_codes import may_hold_codes
from halfknown.features.names import Names
from halfknown.features.parsing import Columns, Notation, parse_tables

_ENOUGH_TO_TELL = 20  # cells


@dataclass(frozen=True)
class Features:
    """Typed and checked, but not yet scaled. Any part may have no columns."""

    numbers: Floats  # NaN where missing
    codes: Ints  # categories
    n_codes: tuple[int, ...]  # how many codes each category column has
    blocks: tuple[Matrix, ...]  # sparse: the input itself, or a text's counts
    vocabularies: dict[int, tuple[str, ...]] = field(default_factory=dict)  # of blocks of words

    def __getitem__(self, rows: Ints) -> Self:
        blocks = tuple(block[rows] for block in self.blocks)
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows], blocks=blocks)

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True)
class ParsedTable:
    """Columns whose types are settled. An estimator takes it as `X`, and infers nothing more."""

    features: pl.DataFrame | Matrix  # a column without a format, such as an embedding's, is numbers
    formats: Formats
    id_column: str | None = None


@stored("schema", width=count, holds=lambda schema: len(schema.columns) in (0, schema.width))
@dataclass(frozen=True)
class Schema:
    columns: dict[str, Column]  # empty for a sparse matrix
    width: int
    named: bool  # whether the names came from a frame, or are mere positions
    # A model file keeps these two among its extras.
    formats: Formats = field(default_factory=dict, compare=False)
    id_column: str | None = field(default=None, compare=False)

    @classmethod
    def learn(cls, X: Any, categorical: Any = None, types: Any = None) -> tuple[Self, Features]:
        """The schema of the training data, and that data as read by it."""
        given = X if isinstance(X, ParsedTable) else None
        X, formats = (given.features, given.formats) if given else (X, {})
        id_column = given.id_column if given else None
        if sparse.issparse(X):
            if categorical is not None or types:
                raise InputError(
                    "A sparse matrix holds numbers alone; drop categorical_features and "
                    "column_types."
                )
            return cls({}, X.shape[1], False, formats, id_column), _sparse_features(X)
        cells, aside = _cells(X), set[str]()
        if given is None:
            wanted = _given_types(categorical, types, list(cells))
            cells, formats, aside = _infer(cells, wanted, is_frame(X))
        kinds = {name: form["type"] for name, form in formats.items()}
        columns = {
            name: UNUSED if name in aside else fit_column(kinds.get(name, "number"), values)
            for name, values in cells.items()
        }
        schema = cls(columns, len(columns), is_frame(X), formats, id_column)
        return schema, schema._features(cells)

    @cached_property
    def column_formats(self) -> Formats:
        """How to parse new rows. Where a model has no format for a column, its type gives one."""
        if not self.columns:
            return {SPARSE: {"type": "number", "width": self.width}}
        if any("embedding" in form for form in self.formats.values()):
            return self.formats
        formats: dict[str, Any] = {}
        for name, column in self.columns.items():
            if column != UNUSED or not self.named or name in self.formats:
                formats[name] = self.formats.get(name) or {"type": column.kind}
                # Even where spellings are exact, a file may write the code 1 as 1.0.
                if isinstance(column, CategoryColumn) and (
                    name not in self.formats or are_codes(column.levels)
                ):
                    formats[name] = spelling_of(column.levels) | formats[name]
        return formats

    @cached_property
    def n_codes(self) -> tuple[int, ...]:
        each = self.columns.values()
        return tuple(len(own.levels) + 1 for own in each if isinstance(own, CategoryColumn))

    def read(self, X: Any, reader: str) -> Features:
        """New data. Frames are matched by name, anything else by position.

        A `ParsedTable` raises no issue, since its parser has seen more of the table than this.
        """
        if not self.columns:
            features = _sparse_features(X.features if isinstance(X, ParsedTable) else X)
            self._check_width(features.blocks[0].shape[1], reader)
            return features
        if plain := read_plain(X, self.columns, self.column_formats, self.named):
            return Features(*plain, self.n_codes, ())
        cells = self.cells(X, reader)
        if not isinstance(X, ParsedTable):
            types: dict[str, ColumnType] = {
                name: form["type"]
                for name, form in self.column_formats.items()
                if name in cells and not _is_ready(cells[name], form)
            }
            with naming_arguments(estimator_keyword):
                parsed = parse_tables(
                    [Table("X", cells, {})], types, Notation(), self.column_formats
                )
            cells |= parsed.columns[0]
            warn_of([*parsed.issues, *self.unseen_values(cells)])
        return self._features(cells)

    def unseen_values(self, cells: Columns) -> Iterator[Issue]:
        for name, column in self.columns.items():
            if not isinstance(column, CategoryColumn) or len(cells[name]) < _ENOUGH_TO_TELL:
                continue
            if column.levels and (column.read(name, cells[name]) == len(column.levels)).all():
                yield Issue(
                    "unseen_values",
                    f"No value in column {name!r} was seen in training; check that it is still "
                    f"written as it was, such as {column.levels[0]!r}.",
                    name,
                )

    def cells(self, X: Any, reader: str) -> Columns:
        """Of new data, under the names of the columns. One that was set aside may be missing."""
        X = X.features if isinstance(X, ParsedTable) else X
        if not (self.named and is_frame(X)):
            by_position = list(_cells(X.toarray() if sparse.issparse(X) else X).values())
            self._check_width(len(by_position), reader)
            return dict(zip(self.columns, by_position, strict=True))
        cells = frame_columns(X, wanted=self.columns)
        if len(cells) < len(self.columns):  # files have their names tidied, and matched loosely
            everything = frame_columns(X)
            names = Names([name for name in everything if name not in cells])
            matches = {name: names.get(name) for name in self.columns if name not in cells}
            cells |= {name: everything[own] for name, own in matches.items() if own}
        if missing := [n for n, c in self.columns.items() if n not in cells and c != UNUSED]:
            cure = ", or let halfknown.score embed them" if "(embedding " in missing[0] else ""
            raise InputError(
                f"X lacks {listing(missing)}; give every column that {reader} was fitted on{cure}."
            )
        blank = next(iter(cells.values()))  # any will do, as no cell of an unused column is read
        return {name: cells.get(name, blank) for name in self.columns}

    def _check_width(self, width: int, reader: str) -> None:
        if width != self.width:
            raise InputError(
                f"X has {width} features, but {reader} is expecting {self.width} features as "
                "input; give the columns that it was fitted on."
            )

    def _features(self, cells: Columns) -> Features:
        n_rows = len(next(iter(cells.values())))
        numbers: list[Floats] = [np.empty((n_rows, 0))]
        codes: list[Ints] = [np.empty((n_rows, 0), dtype=np.int32)]
        blocks: list[Matrix] = []
        words = {}
        for name, column in self.columns.items():
            if isinstance(column, CategoryColumn):
                codes.append(column.read(name, cells[name])[:, None])
            elif isinstance(column, TextColumn):
                words[len(blocks)] = column.vocabularies[0]
                blocks += column.read(name, cells[name])
            else:
                numbers.append(column.read(name, cells[name]))
        return Features(np.hstack(numbers), np.hstack(codes), self.n_codes, tuple(blocks), words)


def _is_ready(cells: pl.Series, form: ColumnFormat) -> bool:
    """Whether they are numbers already, without any code for a missing value."""
    plain = form["type"] == "number" and is_numeric(cells) and "missing" not in form
    return plain and not ("range" in form and may_hold_codes(cells))


def _infer(
    cells: Columns, types: dict[str, ColumnType], named: bool
) -> tuple[Columns, Formats, set[str]]:
    """The parsed columns, their formats, and those set aside, just as `find` has them.

    The numbers of an array, which has no names, are taken as they are.
    """
    wanted = {n: types.get(n) for n, c in cells.items() if named or n in types or not is_numeric(c)}
    tables = [Table("X", cells, {})]
    with naming_arguments(estimator_keyword):
        chosen = select_columns(tables, wanted, Notation(), lenient=True)
        if len(chosen.set_aside) == len(cells):  # so a row number is all there is to go by
            wanted |= {name: "number" for name in chosen.identifiers if is_numeric(cells[name])}
            chosen = select_columns(tables, wanted, Notation(), lenient=True)
        identifiers = {name: chosen.set_aside[name] for name in chosen.identifiers}
        warn_of([*chosen.issues, *set_aside_issues(identifiers, identifiers)])
    return cells | chosen.columns[0], chosen.formats, set(chosen.set_aside)


def _cells(X: Any) -> dict[str, pl.Series]:
    return frame_columns(X) if is_frame(X) else array_columns(X)


def _sparse_features(X: Any) -> Features:
    checked = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    matrix = sparse.csr_array(checked, copy=True)
    matrix.sum_duplicates()
    if np.isinf(matrix.data).any():
        column = matrix.indices[np.isinf(matrix.data).argmax()]
        raise InputError(f"Column {column} of X has an infinite value; correct it or use NaN.")
    matrix.data[np.isnan(matrix.data)] = 0
    matrix.eliminate_zeros()
    empty = np.empty((matrix.shape[0], 0))
    return Features(empty, empty.astype(np.int32), (), (matrix,))


def _given_types(categorical: Any, types: Any, names: list[str]) -> dict[str, ColumnType]:
    """Columns are given by name or by position. Categories may also be given by a mask."""
    chosen = [] if categorical is None else categorical
    chosen = [chosen] if isinstance(chosen, str | Integral) else list(chosen)
    if len(chosen) == len(names) and all(isinstance(c, bool | np.bool_) for c in chosen):
        chosen = list(compress(names, chosen))
    by_position: dict[Any, str] = {key: name for j, name in enumerate(names) for key in (j, name)}
    settings = {"categorical_features": dict.fromkeys(chosen, "category")}
    settings["column_types"] = checked_types("column_types", types)
    given: dict[str, Any] = {}
    for setting, columns in settings.items():
        for column, kind in columns.items():
            if column not in by_position or isinstance(column, bool | np.bool_):
                raise InputError(
                    f"{setting} names {column!r}, which is no column of X; "
                    f"{suggestion(column, names)}"
                )
            given[by_position[column]] = kind
    return given
