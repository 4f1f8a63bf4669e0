"""Reasons for any row, whatever other rows come with it.

As in `explain.py`, a column's effect is how far the row's log-odds fall when that column takes
other values. Here those are typical values of the training data, which a model's profile has.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core import progress
from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.features.cells import text_of
from halfknown.features.predictor import ColumnFeatures, FeatureTable, Predictor
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features
from halfknown.judging.explain import MAX_COLUMNS, MAX_WORDS, MIN_EFFECT, margins

MAX_REASONS = 10
_LEVELS = np.array([0.125, 0.375, 0.625, 0.875])  # the quantiles that stand for a column
_TRIAL_ROWS, _WORDS = 40, 5
_CELLS = 1_000_000  # that are scored at once


def reason_columns(n_reasons: int) -> list[str]:
    return [f"reason_{j + 1}{end}" for j in range(n_reasons) for end in ("", "_value", "_effect")]


@dataclass(frozen=True)
class RowReasons:
    predictor: Predictor
    columns: list[ColumnFeatures]  # those that are tried
    background: Features  # a row for each of the levels
    n_reasons: int

    @classmethod
    def prepare(cls, predictor: Predictor, table: FeatureTable, n_reasons: int) -> Self:
        """Of very many columns, those are tried that matter most in made-up rows."""
        like, profile = table.features[np.zeros(1, dtype=int)], predictor.profile
        columns = [c for c in table.columns if c.kind != "category" or c.words]
        width = like.numbers.shape[1] + like.codes.shape[1]
        levels = np.tile(_LEVELS[:, None], width)
        for column in columns:  # all dimensions of an embedding at once are typical only at 0.5
            levels[:, column.numbers * (column.kind == "bundle")] = 0.5
        draft = cls(predictor, columns, _typical(profile, like, levels), n_reasons)
        if len(columns) <= MAX_COLUMNS:
            return draft
        trial = _typical(profile, like, np.random.default_rng(0).random((_TRIAL_ROWS, width)))
        sizes = np.abs(draft._effects(trial)[0]).mean(axis=0)
        sizes[[bool(column.blocks) for column in columns]] = np.inf  # which those rows lack
        return replace(
            draft, columns=[columns[j] for j in np.argsort(-sizes, kind="stable")[:MAX_COLUMNS]]
        )

    def __call__(self, table: FeatureTable) -> dict[str, pl.Series]:
        """For each reason: its column's name, the row's value there, and its effect."""
        effects, outputs = self._effects(table.features)
        # A row that scores below the typical one gets the reasons for that.
        signs = np.where(effects.sum(axis=1, keepdims=True) < 0, -1, 1)
        order = np.argsort(-signs * effects, axis=1, kind="stable")
        order = np.pad(order, [(0, 0), (0, self.n_reasons)], mode="edge")[:, : self.n_reasons]
        chosen = np.take_along_axis(effects, order, axis=1)
        shown = (signs * chosen >= MIN_EFFECT) & (np.arange(self.n_reasons) < len(self.columns))
        values = pl.concat(
            self._values(table, column, ((order == j) & shown).any(axis=1), outputs, signs[:, 0])
            for j, column in enumerate(self.columns)
        )
        names, n_rows, found = pl.Series([c.name for c in self.columns]), len(order), []
        for j, places in enumerate(order.T):
            cells = values.gather(places * n_rows + np.arange(n_rows))
            for part in (names.gather(places), cells, pl.Series(chosen[:, j].round(3))):
                found.append(part.scatter(np.flatnonzero(~shown[:, j]), None))
        return dict(zip(reason_columns(self.n_reasons), found, strict=True))

    def _effects(self, features: Features) -> tuple[Floats, Ints]:
        """Shape (n_rows, n_columns). Also each row's likeliest class or tag, which they are for."""
        width = features.numbers.shape[1] + features.codes.shape[1] + 10
        height = _CELLS // (width * len(_LEVELS) * len(self.columns)) + 1
        parts = []
        for start in range(0, len(features), height):
            progress.report("Finding reasons", start, len(features))
            with progress.reporting_to(lambda *_: None):
                parts.append(
                    self._batch(features[np.arange(len(features))[start : start + height]])
                )
        effects, outputs = map(np.concatenate, zip(*parts, strict=True))
        return effects, outputs

    def _batch(self, features: Features) -> tuple[Floats, Ints]:
        own, shape = (
            margins(self.predictor, features),
            (len(features), len(self.columns), len(_LEVELS)),
        )
        rows, columns, levels = np.indices(shape).reshape(3, -1)
        changed, outputs = features[rows], own.argmax(axis=1)
        for j, column in enumerate(self.columns):
            at, typical = np.flatnonzero(columns == j)[:, None], self.background
            changed.numbers[at, column.numbers] = typical.numbers[levels[at], column.numbers]
            changed.codes[at, column.codes] = typical.codes[levels[at], column.codes]
            for block in (changed.blocks[k] for k in column.blocks):  # a text is set against none
                block.data[(columns == j).repeat(np.diff(block.indptr))] = 0
                block.eliminate_zeros()
        after = margins(self.predictor, changed)[np.arange(len(rows)), outputs[rows]]
        return own.max(axis=1)[:, None] - after.reshape(shape).mean(axis=2), outputs

    def _values(
        self, table: FeatureTable, column: ColumnFeatures, wanted: Mask, outputs: Ints, signs: Ints
    ) -> pl.Series:
        """As text. That of a text is the words whose removal moves the score most."""
        values = pl.repeat(None, len(wanted), dtype=pl.String, eager=True)
        if not column.blocks:
            return values if column.kind == "bundle" else text_of(table.cells[column.name])
        for rows in np.array_split(np.flatnonzero(wanted), wanted.sum() // 300 + 1):
            words = self._words(table.features[rows], column, outputs[rows], signs[rows])
            values.scatter(rows, pl.Series(words, dtype=pl.String))
        return values

    def _words(
        self, features: Features, column: ColumnFeatures, outputs: Ints, signs: Ints
    ) -> list[str | None]:
        block, number = features.blocks[column.blocks[0]], column.blocks[0]
        block.sort_indices()  # the commonest first, so that a long text keeps its rarer words
        rows, terms = block.nonzero()
        tried = block.indptr[1:][rows] - np.arange(len(rows)) <= MAX_WORDS
        rows, terms, found = rows[tried], terms[tried], [list[str]() for _ in outputs]
        if len(rows):
            changed = features[rows]
            without = changed.blocks[number]
            without.data[without.indices == terms.repeat(np.diff(without.indptr))] = 0
            without.eliminate_zeros()
            with progress.reporting_to(lambda *_: None):
                drops = margins(self.predictor, features)[rows] - margins(self.predictor, changed)
            drops = signs[rows] * drops[np.arange(len(rows)), outputs[rows]]
            for j in np.argsort(-drops, kind="stable")[: np.sum(drops > 0)]:
                found[rows[j]].append(column.term(terms[j]))
        return [", ".join(words[:_WORDS]) or None for words in found]


def _typical(profile: TrainingProfile, like: Features, levels: Floats) -> Features:
    """Rows with each number, and then each category, at these quantiles. Texts are empty."""
    of_numbers, of_codes = np.hsplit(levels, [like.numbers.shape[1]])
    steps = np.rint(of_numbers * (profile.cuts.shape[1] + 1) - 1).clip(0, profile.cuts.shape[1] - 1)
    numbers = profile.cuts[np.arange(len(profile.cuts)), steps.astype(int)]
    numbers[np.abs(of_numbers - 0.5) * 2 > 1 - profile.shares[0][:, -1]] = np.nan
    codes = (of_codes[:, :, None] > profile.shares[1].cumsum(axis=1)).sum(axis=2)
    codes = np.minimum(codes, np.array(like.n_codes, dtype=int) - 1).astype(np.int32)
    blocks = tuple(sparse.csr_array((len(levels), block.shape[1])) for block in like.blocks)
    return replace(like, numbers=numbers, codes=codes, blocks=blocks)
