"""Permutation importance: how far scores move when a column takes the values of other rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from halfknown.core import progress
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.features.predictor import ColumnFeatures, Predictor
from halfknown.features.schema import Features

MAX_TRIED = 100  # columns
_SAMPLE = 1000  # rows that stand for the others
_TRIALS = 3000  # to weigh all columns


class Unit(NamedTuple):
    """What is weighed: a column of a table, or one feature of a sparse matrix."""

    column: ColumnFeatures
    term: int | None = None

    @property
    def name(self) -> str:
        return self.column.name if self.term is None else self.column.term(self.term)


def importances(
    predictor: Predictor, features: Features, columns: list[ColumnFeatures]
) -> list[tuple[Unit, float]]:
    """The units that were tried, each with its share of the influence, the largest first."""
    rng = np.random.default_rng(0)
    sample = features[rng.permutation(len(features))[:_SAMPLE]]
    scores = margins(predictor, sample)
    units = _candidates(sample, columns, scores)
    # Half of the rows come from the top, where a rare class shows.
    half = int(np.clip(_TRIALS // len(units), 30, 200)) // 2
    top = np.argsort(-scores.max(axis=1), kind="stable")[: max(half, len(sample) // 10)]
    rows = np.append(rng.permutation(top)[:half], rng.integers(len(sample), size=half))
    own, others = sample[rows], sample[rng.integers(len(sample), size=len(rows))]
    changed = [_swapped(own, others, unit) for unit in units]
    effects = np.abs(score_drops(predictor, scores[rows], changed)).mean(axis=1)
    shares = effects / (effects.sum() or 1.0)
    return [(units[j], float(shares[j])) for j in np.argsort(-shares, kind="stable")]


def margins(predictor: Predictor, features: Features) -> Floats:
    """Log-odds, with a column for the positives, each tag, or each class against the rest."""
    with progress.reporting_to(lambda *_: None):
        scores = predictor.scores(features, None)
    if predictor.rule.kind != "classes":
        return scores.reshape(len(scores), -1)
    scores = scores.clip(-1e3, 1e3)
    others = [logsumexp(np.delete(scores, k, axis=1), axis=1) for k in range(scores.shape[1])]
    return scores - np.column_stack(others)


def score_drops(predictor: Predictor, before: Floats, changed: Sequence[Features]) -> Floats:
    """How far each change lowers each row's highest margin, shape (n_changes, n_rows).

    `before` has the rows' `margins`, and each of `changed` has all of those rows.
    """
    blocks = zip(*(each.blocks for each in changed), strict=True)
    together = replace(
        changed[0],
        numbers=np.vstack([each.numbers for each in changed]),
        codes=np.vstack([each.codes for each in changed]),
        blocks=tuple(sparse.vstack(block, format="csr") for block in blocks),
    )
    after = margins(predictor, together).reshape(len(changed), *before.shape)
    return before.max(axis=1) - after[:, np.arange(len(before)), before.argmax(axis=1)]


def with_column_of(own: Features, others: Features, column: ColumnFeatures) -> Features:
    """Each row with this column as its counterpart among the others has it."""
    numbers, codes = own.numbers.copy(), own.codes.copy()
    numbers[:, column.numbers] = others.numbers[:, column.numbers]
    codes[:, column.codes] = others.codes[:, column.codes]
    blocks = [others.blocks[j] if j in column.blocks else b for j, b in enumerate(own.blocks)]
    return replace(own, numbers=numbers, codes=codes, blocks=tuple(blocks))


def entries_at(block: Matrix, rows: Ints, terms: Ints) -> Matrix:
    """The block with all of its other entries left out."""
    places = rows.astype(np.int32), terms.astype(np.int32)  # as forests want their indices
    return block.multiply(sparse.csr_array((np.ones(len(rows), dtype=bool), places), block.shape))


def _swapped(own: Features, others: Features, unit: Unit) -> Features:
    if unit.term is None:
        return with_column_of(own, others, unit.column)
    [ours], [theirs] = own.blocks, others.blocks
    places = np.arange(len(own)), np.full(len(own), unit.term)
    return replace(own, blocks=(ours - entries_at(ours, *places) + entries_at(theirs, *places),))


def _candidates(features: Features, columns: list[ColumnFeatures], scores: Floats) -> list[Unit]:
    """What is worth trying: of very many, those that go most closely with the scores."""
    centred = scores - scores.mean(axis=0)
    if columns[0].kind == "matrix":
        block = features.blocks[0]
        sizes = np.sqrt(np.ravel(block.power(2).sum(axis=0))) + 1e-12
        closeness = np.abs(block.T @ centred).max(axis=1) / sizes
        terms = np.argsort(-closeness, kind="stable")[:MAX_TRIED]
        return [Unit(columns[0], int(term)) for term in terms]

    def explained(column: ColumnFeatures) -> float:
        """The scores' sum of squares that the column accounts for."""
        if column.kind == "number":
            ranks = features.numbers[:, column.numbers[0]].argsort(kind="stable").argsort()
            return float(np.max((ranks @ centred) ** 2) / (len(ranks) * ranks.var() + 1e-12))
        if column.kind != "category":
            return np.inf
        codes = features.codes[:, column.codes[0]]
        sizes = np.bincount(codes).clip(1)
        return max(float(np.sum(np.bincount(codes, each) ** 2 / sizes)) for each in centred.T)

    if len(columns) > MAX_TRIED:
        columns = sorted(columns, key=explained, reverse=True)[:MAX_TRIED]
    return [Unit(column) for column in columns]
