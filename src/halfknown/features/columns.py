"""From a parsed column to its features: numbers, date parts, category codes or counts of terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.errors import InputError
from halfknown.core.stored import many, stored, words
from halfknown.features.formats import ColumnType

MAX_TERMS = 50_000  # of each kind
BATCH_SIZE = 20_000
_NGRAM_LENGTHS = (2, 3, 4)
# In characters. N-grams tell much in short texts; in long ones they drown the words.
_NGRAM_REACH = 250
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
MAX_LEVELS = 10_000


def _words(texts: pl.DataFrame) -> pl.DataFrame:
    term = pl.col("text").str.extract_all(rf"{_UNSPACED}|\w\w+")
    return texts.select("row", term=term).explode("term").drop_nulls()


def _character_ngrams(texts: pl.DataFrame) -> pl.DataFrame:
    start = pl.col("text").str.head(_NGRAM_REACH).str.replace_all(r"\d", "0")
    places = pl.int_ranges(pl.col("text").str.len_chars())
    indices = texts.with_columns(start).with_columns(at=places).explode("at").drop_nulls()
    return pl.concat(
        indices.select("row", term=pl.col("text").str.slice(pl.col("at"), length)).filter(
            pl.col("term").str.len_chars() == length
        )
        for length in _NGRAM_LENGTHS
    )


_SPLITTERS: tuple[Callable[[pl.DataFrame], pl.DataFrame], ...] = (_words, _character_ngrams)


@stored("text-column", vocabularies=many(words, "N"))
@dataclass(frozen=True)
class TextColumn:
    kind: ClassVar[str] = "text"
    vocabularies: tuple[tuple[str, ...], ...]  # words, then n-grams if the texts are short

    @staticmethod
    def suits(text: pl.Series) -> bool:
        """Several words to a cell, and too many different cells for categories."""
        varied = text.is_unique().sum() > 0.2 * len(text)
        n_words = text.head(BATCH_SIZE).str.count_matches(rf"{_UNSPACED}|\b\p{{L}}{{2,}}\b")
        return bool(varied and n_words.sum() >= 1.5 * len(n_words))

    @classmethod
    def fit(cls, cells: pl.Series) -> Self:
        texts = _numbered(cells.gather_every(len(cells) // BATCH_SIZE + 1))

        def vocabulary(terms: pl.DataFrame) -> tuple[str, ...]:
            counts = terms.unique().group_by("term").len().filter(pl.col("len") > 1)
            return tuple(counts.sort("len", "term", descending=True)["term"].head(MAX_TERMS))

        lengths = texts["text"].drop_nulls().str.len_chars()
        short = (lengths <= _NGRAM_REACH).sum() >= len(lengths) / 2
        return cls(tuple(vocabulary(split(texts)) for split in _SPLITTERS[: 1 + short]))

    def read(self, name: str, cells: pl.Series) -> list[Matrix]:
        """One matrix of counts for each vocabulary."""
        starts = range(0, len(cells), BATCH_SIZE)
        batches = [_numbered(cells.slice(start, BATCH_SIZE)) for start in starts]
        return [
            sparse.vstack([_counts(split(p), vocabulary, len(p)) for p in batches], format="csr")
            for split, vocabulary in zip(_SPLITTERS, self.vocabularies, strict=False)
        ]


def _numbered(cells: pl.Series) -> pl.DataFrame:
    return cells.str.to_lowercase().to_frame("text").with_row_index("row")


def _counts(terms: pl.DataFrame, vocabulary: tuple[str, ...], n_rows: int) -> Matrix:
    known = pl.Series("term", vocabulary, dtype=pl.String).to_frame().with_row_index("column")
    found = terms.join(known, on="term")
    indices = tuple(found[axis].cast(pl.Int32).to_numpy() for axis in ("row", "column"))
    ones = np.ones(len(found), dtype=np.float32)
    return sparse.csr_array((ones, indices), shape=(n_rows, len(vocabulary)))


@stored("number-column")
@dataclass(frozen=True)
class NumberColumn:
    kind: ClassVar[str] = "number"

    def read(self, name: str, cells: pl.Series) -> Floats:
        """Shape (n_rows, 1), NaN where a value is missing."""
        numbers = cells.cast(pl.Float64).to_numpy()
        infinite = np.isinf(numbers)
        if infinite.any():
            raise InputError(
                f"The number in column {name!r}, row {infinite.argmax()} (counting from 0), is "
                "infinite; correct it or leave the cell empty."
            )
        return numbers[:, None]


@stored("date-column")
@dataclass(frozen=True)
class DateColumn:
    kind: ClassVar[str] = "date"

    def read(self, name: str, cells: pl.Series) -> Floats:
        """Shape (n_rows, 4): days since 1970, month, weekday and hour, all in local time."""
        days = cells.dt.epoch("s") / 86_400
        parts = [days, cells.dt.month(), cells.dt.weekday(), cells.dt.hour()]
        return np.column_stack([part.cast(pl.Float64).to_numpy() for part in parts])


@stored("category-column", levels=words)
@dataclass(frozen=True)
class CategoryColumn:
    kind: ClassVar[str] = "category"
    levels: tuple[str, ...]  # commonest first; "" stands for a missing value

    @classmethod
    def fit(cls, cells: pl.Series) -> Self:
        """A value seen once says nothing about any other row, so it gets no level."""
        counts = cells.fill_null("").alias("level").value_counts()
        counts = counts.filter(pl.col("count") > 1).sort("count", "level", descending=[True, False])
        return cls(tuple(counts["level"].head(MAX_LEVELS)))

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def read(self, name: str, cells: pl.Series) -> Ints:
        """Each cell's place in `levels`. Rare and unseen values share the code after the last."""
        if not self.levels:
            return np.zeros(len(cells), dtype=np.int32)
        codes = cells.fill_null("").cast(pl.Enum(self.levels), strict=False)
        return codes.to_physical().cast(pl.Int32).fill_null(len(self.levels)).to_numpy()


Column = NumberColumn | DateColumn | CategoryColumn | TextColumn
UNUSED = CategoryColumn(())  # with no level it adds no feature, and so stands for one set aside


def fit_column(kind: ColumnType, cells: pl.Series) -> Column:
    if kind in ("number", "date"):
        return NumberColumn() if kind == "number" else DateColumn()
    return CategoryColumn.fit(cells) if kind == "category" else TextColumn.fit(cells)
