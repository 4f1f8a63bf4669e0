"""A model that ranks the unchecked rows, and is quick enough to fit again after every few answers.

It learns from the positives against the checked negatives. A fresh sample of unchecked rows joins
those as weak negatives, so it can start from a single positive. A linear support vector machine
reads the text, and extra trees and boosted trees read the other columns.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.labels import PULabels
from halfknown.features.schema import Features
from halfknown.features.words import JoinedWords
from halfknown.learners.boosting import boost
from halfknown.learners.cross_fitting import draw_folds, out_of_fold
from halfknown.learners.feature_sets import Table
from halfknown.learners.forest import Forest
from halfknown.learners.protocol import Rows, TrainingRows
from halfknown.learners.targets import Examples
from halfknown.learners.trees import SklearnTrees

MAX_ROWS = 20_000  # to fit the transforms on
MAX_LABELED = 3000  # of each class, in one fit
_PRESUMED, _PRESUMED_WEIGHT = 1000, 0.25  # unchecked rows that stand in as negatives
_POSITIVE_WEIGHT = 10  # times that of all negatives, for the linear model
_C = 1e-3
_LSA_WEIGHT = 0.4
_STEM, _STEM_WEIGHT = 6, 4.0  # letters; and the length of a row of tf-idf
_TREES = 30
_BOOSTING, _FOREST_ON_TEXT = 0.5, 0.3  # weights in the sum; the others are 1


class _Columns(NamedTuple):
    table: Floats  # (n_rows, n_columns): the dense columns, and any text's LSA components
    n_dense: int
    terms: Matrix  # (n_rows, n_terms), sparse


@dataclass(frozen=True)
class Ranker:
    features: Features

    @cached_property
    def _columns(self) -> _Columns:
        features, rng = self.features, np.random.default_rng(0)
        sample = TrainingRows(features[rng.permutation(len(features))[:MAX_ROWS]])
        sample.fit(Table, rng)
        rows = Rows(sample.transforms, features)
        terms, stems = rows.parts.thin, JoinedWords.fit(features.vocabularies, _STEM)
        if stems.width:  # without tf-idf, which makes little of the common words that mark a topic
            present = _STEM_WEIGHT * normalize(stems.counts(features.blocks).sign())
            terms = sparse.hstack([terms, present], format="csr", dtype=np.float32)
        return _Columns(rows[Table], rows.parts.dense.shape[1], terms)

    def scores(
        self, labels: PULabels, rng: np.random.Generator, scored: Ints | None = None
    ) -> Floats:
        """Fit to these labels, and score all rows or some. Higher is likelier, on no set scale."""
        parts = labels.sample(MAX_LABELED, _PRESUMED, rng)
        sizes, rows = [len(part) for part in parts], np.concatenate(parts)
        known, weights = labels.known[rows], np.repeat([1, 1, _PRESUMED_WEIGHT], sizes)
        fold = Examples(rows, known.astype(float), weights, known)
        table, n_dense, terms = self._columns
        if scored is not None:
            table, terms = table[scored], terms[scored]
        total = (1 if n_dense else _FOREST_ON_TEXT) * _standardised(self._forest(fold, rng)(table))
        if n_dense:
            [boosted] = boost(self._columns.table[rows], [_renumbered(fold)], rng)
            total += _BOOSTING * _standardised(boosted(table))
        if terms.shape[1]:
            of_terms, of_table = np.split(self._linear(fold), [terms.shape[1]])
            total += _standardised(terms @ of_terms + _LSA_WEIGHT * (table @ of_table))
        return total

    def held_out_scores(self, labels: PULabels) -> Floats:
        """Each row's score by a fit without its fold."""
        rng = np.random.default_rng(0)
        folds = draw_folds(labels, rng)

        def score(fold: int, rows: Ints) -> Floats:
            others = replace(labels, weights=labels.weights * (folds != fold))
            if not (others.total(labels.known) and others.total(~labels.known)):
                others = labels  # a set that lies wholly in one fold cannot be held out
            return self.scores(others, rng, rows)

        return out_of_fold(folds, score)

    def _forest(self, fold: Examples, rng: np.random.Generator) -> Forest:
        state = np.random.RandomState(rng.integers(2**31))
        X = self._columns.table[fold.rows]
        weights = fold.weights if self._columns.n_dense else _balanced(fold, 1)
        with config_context(skip_parameter_validation=True):
            trees = [
                ExtraTreeRegressor(min_samples_leaf=3, max_features=0.25, random_state=state)
                .fit(X, fold.targets, weights, check_input=False)
                .tree_
                for _ in range(_TREES)
            ]
        return Forest(SklearnTrees(trees))

    def _linear(self, fold: Examples) -> Floats:
        table, _, terms = self._columns
        blocks = terms[fold.rows], sparse.csr_array(_LSA_WEIGHT * table[fold.rows])
        X = sparse.csr_matrix(sparse.hstack(blocks, format="csr"))
        model = LinearSVC(C=_C, tol=1e-2, dual=False)
        [weights] = model.fit(X, fold.known, _balanced(fold, _POSITIVE_WEIGHT)).coef_
        # Were common words to count against a row, rows with hardly any text would come first.
        usual = np.ravel(X.mean(axis=0))
        return (weights - min(weights @ usual, 0) / (usual @ usual) * usual).astype("f4")


def _balanced(fold: Examples, ratio: float) -> Floats:
    each = ratio * fold.weights[~fold.known].sum() / fold.known.sum()
    return np.where(fold.known, each, fold.weights)


def _renumbered(fold: Examples) -> Examples:
    return Examples(np.arange(len(fold.rows)), fold.targets, fold.weights, fold.known)


def _standardised(scores: Floats) -> Floats:
    return (scores - scores.mean()) / (scores.std() + 1e-9)
