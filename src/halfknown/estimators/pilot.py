"""Which rows a second sample of a long table must have, if its positives are rare.

At one in a thousand, a uniform sample holds too few hidden positives to learn and count from. So a
quick model, the pilot, scores every row, and its top rows all join the sample, in place of as many
uniform ones. Each of them then stands only for itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Ints
from halfknown.core.labels import PULabels
from halfknown.core.subsample import (
    KNOWN_NEGATIVES,
    KNOWN_POSITIVES,
    UNLABELED_ROWS,
    Part,
    Partitions,
    sample_limits,
)
from halfknown.features.formats import Formats
from halfknown.features.schema import ParsedTable, Schema
from halfknown.learners.binary import cross_fit, prepare
from halfknown.learners.catalogue import QUICK
from halfknown.learners.ensemble import Ensemble

_RARE = 0.002  # known positives for each unlabeled row
_BY_SCORE = 0.25  # of the sample's unlabeled rows
_TO_LEARN_FROM = 5000, 20_000  # known positives, and unlabeled rows

# From a partition, the numbers of its unlabeled rows and their parsed columns.
Unlabeled = Callable[[Part], tuple[Ints, pl.DataFrame]]


def needs_pilot(strata: Ints, weights: Floats) -> bool:
    """Going by the first sample."""
    known, _, unlabeled = np.bincount(strata, weights, minlength=3)
    return bool(known < _RARE * unlabeled and (weights > 1).any())


@dataclass(frozen=True)
class Pilot:
    schema: Schema
    ensemble: Ensemble

    @classmethod
    def fit(cls, sample: pl.DataFrame, formats: Formats, strata: Ints, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        labels = PULabels.read(strata == KNOWN_POSITIVES, strata == KNOWN_NEGATIVES)
        rows, labels = labels.thinned(*_TO_LEARN_FROM, rng)
        schema, features = Schema.learn(ParsedTable(sample[rows], formats))
        fit = cross_fit(prepare(features, labels, rng), labels, QUICK[:2], rng)
        return cls(schema, fit.ensemble)

    def top_rows(self, table: Partitions[Part], unlabeled: Unlabeled[Part]) -> Ints:
        n_top = round(_BY_SCORE * sample_limits()[UNLABELED_ROWS])
        rows: Ints = np.empty(0, dtype=int)
        scores: Floats = np.empty(0)
        work = partial(self._top_of, unlabeled, n_top)
        for more_rows, more_scores in table.map("Sampling by score", work):
            rows, scores = _best(np.append(rows, more_rows), np.append(scores, more_scores), n_top)
        return rows

    def _top_of(self, unlabeled: Unlabeled[Part], n_top: int, part: Part) -> tuple[Ints, Floats]:
        rows, columns = unlabeled(part)
        if not len(rows):
            return rows, np.empty(0)
        features = self.schema.read(ParsedTable(columns, self.schema.formats), "The model")
        return _best(rows, self.ensemble.scores(features, None, fold=0), n_top)


def _best(rows: Ints, scores: Floats, n_top: int) -> tuple[Ints, Floats]:
    """Ties go to the earlier row, so it makes no difference how the table was cut."""
    order = np.lexsort([rows, -scores])[:n_top]
    return rows[order], scores[order]
