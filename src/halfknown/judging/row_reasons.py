"""The reasons for a row's score, for `explain`, for a report and for the file of scores alike.

A column's effect is how far the row's log-odds fall when that column takes typical values of the
training data, which a model's profile has. So a row's reasons do not depend on the rows beside it.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core import progress
from halfknown.core.arrays import Floats, Ints
from halfknown.features.cells import text_of
from halfknown.features.predictor import ColumnFeatures, FeatureTable, Predictor
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features
from halfknown.judging.importance import (
    entries_at,
    importances,
    margins,
    score_drops,
    with_column_of,
)

MAX_REASONS, MIN_EFFECT = 10, 0.05
N_SHOWN = 3  # reasons for each row, by `explain` and in a report
MAX_COLUMNS = 25  # that are tried
_LEVELS = np.array([0.125, 0.375, 0.625, 0.875])  # the quantiles that stand for a column
_MADE_UP, _FOR_A_MEAN = 500, 100  # rows: to weigh a wide table's columns; for a typical score
_WORDS, _TRIED_WORDS = 5, 20
_CELLS, _TEXTS = 1_000_000, 300  # that are scored at once


class Reason(NamedTuple):
    column: str
    value: Any  # the cell; of a text, the words that count most
    effect: float  # how much higher the log-odds are than with typical values there


def reason_columns(n_reasons: int) -> list[str]:
    return [f"reason_{j + 1}{end}" for j in range(n_reasons) for end in ("", "_value", "_effect")]


@dataclass(frozen=True)
class RowReasons:
    predictor: Predictor
    columns: list[ColumnFeatures]  # those that are tried
    typical: Features  # a row for each of the levels
    typical_scores: Floats  # a margin for each class or tag
    n_reasons: int

    @classmethod
    def prepare(cls, predictor: Predictor, table: FeatureTable, n_reasons: int = N_SHOWN) -> Self:
        """Of `table`, only the columns count, and none of the rows."""
        like, profile = table.features, predictor.profile
        columns = [c for c in table.columns if c.kind != "category" or c.words] or table.columns
        width = like.numbers.shape[1] + like.codes.shape[1]
        levels = np.tile(_LEVELS[:, None], width)
        for column in columns:
            if column.kind == "bundle":  # all of its dimensions at once are typical only at 0.5
                levels[:, column.numbers] = 0.5
        made_up = _at_levels(profile, like, np.random.default_rng(0).random((_MADE_UP, width)))
        usual = margins(predictor, made_up[np.arange(_FOR_A_MEAN)]).mean(axis=0)
        if len(columns) > MAX_COLUMNS:
            ranked = [unit.column for unit, _ in importances(predictor, made_up, columns)]
            texts = [column for column in columns if column.blocks]  # which those rows lack
            columns = [*texts, *(column for column in ranked if not column.blocks)][:MAX_COLUMNS]
        return cls(predictor, columns, _at_levels(profile, like, levels), usual, n_reasons)

    def __call__(self, table: FeatureTable) -> dict[str, pl.Series]:
        """For the file of scores: each reason's column, the row's value there, and its effect."""
        everyone = pl.DataFrame({"row": np.arange(len(table.features))})
        found = self._found(table.features, either_way=True)
        values = found["words"].clone()
        for name, cells in self._cells(table).items():
            at = (found["column"] == name).arg_true()
            values.scatter(at, text_of(cells).gather(found["row"].gather(at)))
        found = found.with_columns(pl.col("effect").round(3), value=values)
        series = []
        for rank in range(self.n_reasons):
            own = everyone.join(found.filter(rank=rank), "row", "left", maintain_order="left")
            series += own.select("column", "value", "effect").get_columns()
        return dict(zip(reason_columns(self.n_reasons), series, strict=True))

    def listed(self, table: FeatureTable, rows: Ints, *, either_way: bool) -> list[list[Reason]]:
        """The same for each of these rows, with its values as the table has them."""
        if not len(rows):
            return []
        reasons: list[list[Reason]] = [[] for _ in rows]
        cells = self._cells(table)
        for at, _, name, effect, words in self._found(table.features[rows], either_way).rows():
            value = cells[name][int(rows[at])] if name in cells else words
            reasons[at].append(Reason(name, value if value == value else None, effect))
        return reasons

    def _cells(self, table: FeatureTable) -> dict[str, pl.Series]:
        """Of the columns whose value is a cell, unlike that of a text or an embedding."""
        plain = [c.name for c in self.columns if not c.blocks and c.kind != "bundle"]
        return {name: table.cells[name] for name in plain}

    def _found(self, features: Features, either_way: bool) -> pl.DataFrame:
        """A line for each reason, with its `row`, `rank`, `column`, `effect` and any `words`.

        With `either_way`, a row that scores below the typical one gets the reasons for that, if a
        column lowers its score at all.
        """
        scores, effects = self._effects(features)
        is_low = scores.max(axis=1) < self.typical_scores[scores.argmax(axis=1)]
        signs = np.where(either_way & is_low & (effects.min(axis=1) <= -MIN_EFFECT), -1, 1)
        strengths = signs[:, None] * effects
        order = np.argsort(-strengths, axis=1, kind="stable")[:, : self.n_reasons]
        rows, ranks = np.nonzero(np.take_along_axis(strengths, order, axis=1) >= MIN_EFFECT)
        places = order[rows, ranks]
        words = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
        for j, column in enumerate(self.columns):
            lines = np.flatnonzero(places == j) if column.blocks else np.empty(0, dtype=int)
            for start in range(0, len(lines), _TEXTS):
                own = rows[lines[start : start + _TEXTS]]
                found = self._words(features[own], column, scores[own], signs[own])
                words.scatter(lines[start : start + _TEXTS], found)
        names = pl.Series([column.name for column in self.columns]).gather(places)
        about = {"row": rows, "rank": ranks, "column": names, "effect": effects[rows, places]}
        return pl.DataFrame({**about, "words": words})

    def _effects(self, features: Features) -> tuple[Floats, Floats]:
        """The rows' margins, and each column's effect on the highest: shape (n_rows, n_columns)."""
        width = features.numbers.shape[1] + features.codes.shape[1] + 10
        height = _CELLS // (width * len(_LEVELS) * len(self.columns)) + 1
        scores, effects = margins(self.predictor, features), []
        for start in range(0, len(features), height):
            progress.report("Finding reasons", start, len(features))
            rows = np.arange(start, min(start + height, len(features)))
            own = features[rows.repeat(len(_LEVELS))]
            typical = self.typical[np.tile(np.arange(len(_LEVELS)), len(rows))]
            changed = [with_column_of(own, typical, column) for column in self.columns]
            drops = score_drops(self.predictor, scores[rows].repeat(len(_LEVELS), axis=0), changed)
            effects.append(drops.reshape(len(changed), len(rows), -1).mean(axis=2).T)
        return scores, np.concatenate(effects, dtype=float)

    def _words(
        self, features: Features, column: ColumnFeatures, scores: Floats, signs: Ints
    ) -> pl.Series:
        """For each row, the words whose removal moves its score most, in the way of its sign.

        A long text first loses them a handful at a time, to see which are worth trying singly.
        """
        number = column.blocks[0]

        def strongest(entries: pl.DataFrame) -> pl.DataFrame:
            trial = pl.col("row") * _TRIED_WORDS + pl.int_range(pl.len()).over("row") % _TRIED_WORDS
            keys = entries.select(trial).to_series().to_numpy()
            keys, trials = np.unique(keys, return_inverse=True)
            rows = keys // _TRIED_WORDS
            changed = features[rows]
            blocks = list(changed.blocks)
            blocks[number] -= entries_at(blocks[number], trials, entries["term"].to_numpy())
            changed = replace(changed, blocks=tuple(blocks))
            [drops] = signs[rows] * score_drops(self.predictor, scores[rows], [changed])
            return entries.with_columns(drop=drops[trials]).sort("drop", "term", descending=True)

        rows, terms = features.blocks[number].sorted_indices().nonzero()
        found: list[list[str]] = [[] for _ in scores]
        if len(rows):
            entries = strongest(pl.DataFrame({"row": rows.astype(int), "term": terms}))
            is_long = pl.len().over("row") > _TRIED_WORDS
            again = entries.filter(is_long, pl.int_range(pl.len()).over("row") < _TRIED_WORDS)
            if len(again):
                entries = pl.concat([entries.filter(~is_long), strongest(again)])
            for row, term, _ in entries.filter(pl.col("drop") > 0).rows():
                found[row].append(column.term(term))
        return pl.Series([", ".join(words[:_WORDS]) or None for words in found], dtype=pl.String)


def _at_levels(profile: TrainingProfile, like: Features, levels: Floats) -> Features:
    """Rows with each number, and then each category, at these quantiles. Texts are empty."""
    of_numbers, of_codes = np.hsplit(levels, [like.numbers.shape[1]])
    steps = np.rint(of_numbers * (profile.cuts.shape[1] + 1) - 1).clip(0, profile.cuts.shape[1] - 1)
    numbers = profile.cuts[np.arange(len(profile.cuts)), steps.astype(int)]
    numbers[np.abs(of_numbers - 0.5) * 2 > 1 - profile.shares[0][:, -1]] = np.nan
    codes = sum(of_codes > bound for bound in profile.shares[1].cumsum(axis=1).T)
    codes = np.minimum(codes, np.array(like.n_codes, dtype=int) - 1).astype(np.int32)
    blocks = tuple(sparse.csr_array((len(levels), b.shape[1]), dtype=b.dtype) for b in like.blocks)
    return replace(like, numbers=numbers, codes=codes, blocks=blocks)
