"""The float32 matrices that models train on, with numbers of any scale brought to about one."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from halfknown.core.arrays import Floats, Ints, Mask, Matrix
from halfknown.core.errors import InputError
from halfknown.core.stored import any_floats, array, modest_floats, stored
from halfknown.features.schema import Features
from halfknown.features.words import JoinedWords

WIDEST_DENSE = 500  # more sparse columns than this are cheaper kept sparse
MIN_ALIKE = 8  # columns
_ROW_LENGTH = 4.0
_APART = 0.3  # the weight of each sparse column, beside several texts as one
_FARTHEST = 4.0  # no training value ends up further from its column's mean
MAX_ROWS = 50_000  # enough for a median


def _squash(values: Floats, unit: Floats) -> Floats:
    """Linear within about one unit of zero, and logarithmic beyond."""
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip(values / unit, -1e300, 1e300))


@stored(
    "dense-scaler",
    center=any_floats("n"),
    unit=any_floats("n"),
    mean=any_floats("n"),
    spread=any_floats("n"),
)
@dataclass(frozen=True)
class DenseScaler:
    center: Floats
    unit: Floats
    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, numbers: Floats) -> Self:
        step = len(numbers) // MAX_ROWS + 1
        if _share_a_scale(numbers):
            # Scaling each by itself would make the faintest pixel count as much as any other.
            unit, spreads = 10 * np.ptp(numbers), numbers.std(axis=0)
            usual = np.sqrt(np.mean(spreads[spreads > 0] ** 2))
            spread = np.where(spreads > 0, usual / unit, np.inf)
            ones = np.ones(len(spread))
            return cls(numbers.mean(axis=0), unit * ones, 0 * ones, spread)
        fitted = [_fit_column(column[~np.isnan(column)], step) for column in numbers.T]
        return cls(*np.array(fitted).reshape(-1, 4).T)

    def transform(self, numbers: Floats) -> Floats:
        """Missing values become the mean, which is zero."""
        scaled = (_squash(numbers - self.center, self.unit) - self.mean) / self.spread
        return np.nan_to_num(scaled.clip(*self.limits)).astype(np.float32)

    @property
    def limits(self) -> tuple[float, float]:
        return -2 * _FARTHEST, 2 * _FARTHEST


def _share_a_scale(numbers: Floats) -> bool:
    """Whether most columns span one range, as pixels do, or they look like principal components."""
    lows, highs = numbers.min(axis=0), numbers.max(axis=0)
    varied = lows < highs
    if varied.sum() < MIN_ALIKE or np.isnan(lows).any():
        return False
    alike = (lows == lows[varied].min()) & (highs == highs[varied].max())
    if alike.sum() >= 0.6 * varied.sum():
        return True
    with np.errstate(over="ignore", invalid="ignore"):
        spreads = numbers.std(axis=0)
        centred = np.abs(numbers.mean(axis=0)) < 0.3 * spreads
        falling = (spreads[1:] < 1.15 * spreads[:-1]).all() and spreads[0] > 1.5 * spreads[-1]
    return bool(centred.all() and falling and spreads[0] < 30 * spreads[-1])


def _fit_column(values: Floats, step: int) -> tuple[float, float, float, float]:
    if not len(values) or values.min() == values.max():
        return 0.0, 1.0, 0.0, np.inf  # nothing was learnt of it, so it must count for nothing
    center = float(np.median(values[::step]))
    distances = np.abs(values[values != center] - center)
    unit = np.median(distances[:: len(distances) // MAX_ROWS + 1])
    squashed = _squash(values - center, unit)
    mean = squashed.mean()
    # The standard deviation alone would blow up a column that is nearly always the same.
    spread = max(squashed.std(), np.abs(squashed - mean).max() / _FARTHEST)
    return center, unit, mean, spread


@stored(
    "sparse-scaler",
    unit=any_floats("n"),
    idf=modest_floats("n"),
    holds=lambda scaler: (scaler.unit > 0).all(),
)
@dataclass(frozen=True)
class SparseScaler:
    """Zeros stay zeros. A wide matrix is treated as counts of terms are, by tf-idf."""

    unit: Floats
    idf: Floats

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        """A column's unit is the geometric mean of its sizes, which outliers hardly move."""
        n_rows, width = matrix.shape
        counts = np.bincount(matrix.indices, minlength=width)
        logs = np.bincount(matrix.indices, np.log(np.abs(matrix.data)), minlength=width)
        unit = np.where(counts, np.exp(logs / np.maximum(counts, 1)), np.inf)
        return cls(unit, 1 + np.log((1 + n_rows) / (1 + counts)))

    def transform(self, matrix: Matrix) -> Matrix:
        data = _squash(matrix.data, self.unit[matrix.indices]).clip(-_FARTHEST, _FARTHEST)
        scaled = sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
        if matrix.shape[1] > WIDEST_DENSE:
            scaled.data *= self.idf[matrix.indices]
            scaled = _ROW_LENGTH * normalize(scaled)
        return scaled.astype(np.float32)


@stored(
    "joined-text",
    holds=lambda text: text.words.places.min() == 0 and text.words.width == len(text.scaler.unit),
)
@dataclass(frozen=True)
class JoinedText:
    """Several text columns read as one, such as a title and an abstract."""

    words: JoinedWords
    scaler: SparseScaler

    @classmethod
    def fit(cls, features: Features) -> Self | None:
        words = JoinedWords.fit(features.vocabularies)
        if len(words.blocks) < 2 or words.width <= WIDEST_DENSE:
            return None
        return cls(words, SparseScaler.fit(words.counts(features.blocks)))

    def transform(self, features: Features) -> Matrix:
        return self.scaler.transform(self.words.counts(features.blocks))


@dataclass(frozen=True)
class Parts:
    dense: Floats  # scaled numbers, then missing-value indicators, then common levels
    n_numbers: int
    rare_levels: Matrix  # one-hot
    counts: Matrix  # text, and wide sparse input

    @cached_property
    def thin(self) -> Matrix:
        if not self.rare_levels.shape[1]:
            return self.counts
        return sparse.hstack([self.rare_levels, self.counts], format="csr", dtype=np.float32)

    def joined(self) -> Matrix:
        if not self.thin.shape[1]:
            return self.dense
        return sparse.hstack([sparse.csr_array(self.dense), self.thin], format="csr")

    def check_varied(self) -> None:
        if not (self.thin.nnz or np.ptp(self.dense, axis=0).any()):
            raise InputError("No column tells any rows apart; add columns that describe each row.")


@stored("design", has_missing=array("n", "bool"))
@dataclass(frozen=True)
class Design:
    numbers: DenseScaler
    has_missing: Mask
    blocks: tuple[SparseScaler, ...]
    joined_text: JoinedText | None = None

    @classmethod
    def fit(cls, features: Features) -> Self:
        missing = np.isnan(features.numbers)
        return cls(
            DenseScaler.fit(features.numbers),
            np.logical_and(missing.any(axis=0), ~missing.all(axis=0)),
            tuple(map(SparseScaler.fit, features.blocks)),
            JoinedText.fit(features),
        )

    @classmethod
    def learn(cls, features: Features) -> tuple[Self, Matrix]:
        """The design of the training rows, and their matrix."""
        design = cls.fit(features)
        parts = design.parts(features)
        parts.check_varied()
        return design, parts.joined()

    def parts(self, features: Features) -> Parts:
        blocks = [s.transform(b) for s, b in zip(self.blocks, features.blocks, strict=True)]
        numbers = [self.numbers.transform(features.numbers)]
        numbers += [block.toarray() for block in blocks if block.shape[1] <= WIDEST_DENSE]
        wide = [block for block in blocks if block.shape[1] > WIDEST_DENSE]
        if self.joined_text is not None:
            wide = [self.joined_text.transform(features), *(_APART * block for block in wide)]
        common, rare = _one_hot(features)
        flags = np.isnan(features.numbers[:, self.has_missing])
        return Parts(
            np.hstack([*numbers, flags, common], dtype=np.float32),
            sum(part.shape[1] for part in numbers),
            rare,
            sparse.hstack(wide, format="csr", dtype=np.float32) if wide else _no_columns(rare),
        )

    def transform(self, features: Features) -> Matrix:
        return self.parts(features).joined()


def _no_columns(like: Matrix) -> Matrix:
    return like[:, :0] if like.shape[1] else like


def _one_hot(features: Features) -> tuple[Mask, Matrix]:
    """The levels that fit in a dense matrix, and the rest. An unseen value sets no column."""
    starts, places, n_common = _level_places(features.n_codes)
    rows, columns = np.nonzero(features.codes < np.array(features.n_codes, dtype=int) - 1)
    positions = places[features.codes[rows, columns] + starts[columns]]
    common, is_common = np.zeros((len(features), n_common), dtype=bool), positions < n_common
    common[rows[is_common], positions[is_common]] = True
    shape = len(features), len(places) - n_common
    if not shape[1]:
        return common, sparse.csr_array(shape, dtype=np.float32)
    indices = rows[~is_common].astype(np.int32), (positions[~is_common] - n_common).astype(np.int32)
    return common, sparse.csr_array((np.ones(len(indices[0]), np.float32), indices), shape)


@lru_cache(maxsize=8)
def _level_places(n_codes: tuple[int, ...]) -> tuple[Ints, Ints, int]:
    """Where each column's levels start, each level's column among all, and how many are dense."""
    n_levels = np.array(n_codes, dtype=int) - 1
    starts = np.cumsum(n_levels) - n_levels
    ranks = np.arange(n_levels.sum()) - np.repeat(starts, n_levels)
    n_common = len(ranks) if len(ranks) <= WIDEST_DENSE else WIDEST_DENSE // 2
    is_rare = np.argsort(np.argsort(ranks, kind="stable")) >= n_common
    return starts, np.argsort(np.argsort(is_rare, kind="stable")), n_common
