"""A fitted model as a function of rows, for whatever scores or explains rows with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats
from halfknown.core.decision import DecisionRule
from halfknown.core.errors import InputError, collecting_issues
from halfknown.features.columns import CategoryColumn, DateColumn, TextColumn
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features, Schema

Bundles = Mapping[str, Sequence[str]]  # columns that count as one, such as an embedding's
_DATE_PARTS = 4


@dataclass(frozen=True)
class ColumnFeatures:
    """Where one of the user's columns went among the `Features`."""

    name: str
    kind: str  # that of the column, or "bundle", or "matrix" for all of a sparse one
    numbers: list[int] = field(default_factory=list)
    codes: list[int] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    words: Sequence[str] = ()  # the levels of a category, or the terms of the first block

    def term(self, j: int) -> str:
        return self.words[j] if self.words else f"feature {j}"

    def shown(self, value: float, digits: int = 10) -> str:
        """One of its numbers, for a message. With few digits, a date loses its time."""
        if self.kind == "date":
            moment = np.datetime64(round(value * 86_400), "s").astype(str).replace("T", " ")
            return moment[:10] if digits < 10 else moment.removesuffix(" 00:00:00")
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


@dataclass(frozen=True)
class FeatureTable:
    """Rows as a model reads them, with the way back to the user's columns."""

    features: Features
    columns: list[ColumnFeatures]
    cells: dict[str, pl.Series]  # empty for a sparse matrix


@dataclass(frozen=True)
class Predictor:
    """The two halves of `decision_function`, so that features are read once and scored often."""

    schema: Schema | None  # None for a torch module, whose input has no columns
    profile: TrainingProfile
    read: Callable[[Any], Features]
    cells: Callable[[Any], dict[str, pl.Series]]  # X's own, under the names of the columns
    # From the features and X itself, which only a module or a user's pipeline needs.
    scores: Callable[[Features, Any], Floats]
    rule: DecisionRule  # what kind of scores those are, and what follows from them
    # For a cross-fitted model: the log-odds of unlabeled rows by the models of one fold alone.
    out_of_fold: Callable[[Features, int], Floats] | None = None
    needs_source: bool = False
    moments: Any = None  # the `ScoreMoments` of a binary model that has no `FitResult`

    def table(self, X: Any, bundles: Bundles | None = None) -> FeatureTable:
        """For rows that were fitted or scored, whose warnings have been given."""
        if self.schema is None:
            raise InputError("A torch module's input has no columns to look at; leave out X.")
        with collecting_issues():
            features = self.read(X)
        cells = self.cells(X) if self.schema.columns else {}
        return FeatureTable(features, features_by_column(self.schema, bundles), cells)


class Predicting:
    """A model that has a `Predictor` once it is fitted."""

    @property
    def _predictor(self) -> Predictor:
        raise NotImplementedError


def predictor_of(model: Any) -> Predictor:
    if not isinstance(model, Predicting):
        raise InputError(f"This takes a model of halfknown's, not a {type(model).__name__}.")
    return model._predictor


def blanked(features: Features, columns: Sequence[ColumnFeatures]) -> Features:
    """With these numbers, dates or categories constant. A model fitted on that ignores them."""
    numbers, codes = features.numbers.copy(), features.codes.copy()
    for column in columns:
        numbers[:, column.numbers] = 0
        codes[:, column.codes] = [features.n_codes[j] - 1 for j in column.codes]
    return replace(features, numbers=numbers, codes=codes)


def features_by_column(schema: Schema, bundles: Bundles | None = None) -> list[ColumnFeatures]:
    if not schema.columns:
        return [ColumnFeatures("the matrix", "matrix", blocks=[0])]
    columns = {column.name: column for column in _each(schema)}
    for name, members in (bundles or {}).items():
        numbers = [j for member in members for j in columns.pop(member).numbers]
        name = f"{name} (embedded)" if name in columns else name
        columns[name] = ColumnFeatures(name, "bundle", numbers)
    return list(columns.values())


def _each(schema: Schema) -> Iterator[ColumnFeatures]:
    n_numbers = n_codes = n_blocks = 0
    for name, column in schema.columns.items():
        if isinstance(column, CategoryColumn):
            yield ColumnFeatures(name, column.kind, codes=[n_codes], words=column.levels)
            n_codes += 1
        elif isinstance(column, TextColumn):
            blocks = list(range(n_blocks, n_blocks + len(column.vocabularies)))
            n_blocks += len(blocks)
            yield ColumnFeatures(name, column.kind, blocks=blocks, words=column.vocabularies[0])
        else:
            width = _DATE_PARTS if isinstance(column, DateColumn) else 1
            yield ColumnFeatures(name, column.kind, list(range(n_numbers, n_numbers + width)))
            n_numbers += width
