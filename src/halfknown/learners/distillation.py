"""Distillation: one small network, the *student*, that learns to give another model's scores.

The other model, the *teacher*, can score any row, so the student need not make do with the real
ones. It also trains on rows that are made by swapping cells between them.

References
----------
Buciluă, Caruana and Niculescu-Mizil (2006), "Model compression", KDD.

Hinton, Vinyals and Dean (2015), "Distilling the knowledge in a neural network", arXiv:1503.02531.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import expit

from halfknown.core import progress, threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import stored
from halfknown.features.design import Design, Parts
from halfknown.features.predictor import ColumnFeatures
from halfknown.features.schema import Features
from halfknown.learners.bases import LinearSplineBasis, Projection
from halfknown.learners.neighbours import ExactIndex
from halfknown.learners.network.backend import BackendConfig, NumpyBackend
from halfknown.learners.network.batches import shuffled_repeats
from halfknown.learners.network.mlp import Network

MAX_ROWS, MAX_CELLS = 40_000, 30_000_000  # real and made up together
_LOCAL = 0.5  # of the made-up rows take cells from a neighbour, and the rest from any row
_FROM_ANY, _FROM_NEAR = 0.15, 0.5  # a cell's chance to be swapped
_NEIGHBOURS, _SEARCHED, _DIMENSIONS = 8, 12_000, 30
_DROPPED = 0.15  # of a text's terms
_HIDDEN, _STEPS, _BATCH, _RATE, _PENALTY = [160, 96], 4000, 256, 6e-3, 2e-6
_TEMPERATURE = 2.5  # above 1, the order of the unlikely rows counts too
MAX_TERM_SCORES = 32
_DAMPING = 1.0
BATCH_SIZE = 1024


@stored("student")
@dataclass(frozen=True)
class Student:
    design: Design
    splines: LinearSplineBasis
    terms: Projection | None  # from the sparse columns to a few linear scores
    network: Network

    def __call__(self, features: Features) -> Floats:
        """Log-odds, shape (n_rows, n_outputs)."""
        if len(features) > BATCH_SIZE:
            rows = np.arange(len(features))
            batches = threads.in_batches(lambda at: self(features[rows[at]]), len(rows), BATCH_SIZE)
            return np.vstack(batches)
        values, (*hidden, last) = self.inputs(features, float), self._layers
        for W, b in hidden:
            values = values @ W
            values += b
            values.clip(0, out=values)
        return values @ last[0] + last[1]

    @cached_property
    def _layers(self) -> list[tuple[Floats, Floats]]:
        """In float32, a score's last digits would depend on the rows that come with it."""
        return self.network.layers(self.network.theta.astype(float))

    def inputs(self, features: Features, dtype: DTypeLike = np.float32) -> Floats:
        parts = self.design.parts(features)
        blocks = [parts.dense, self.splines(parts.dense[:, : parts.n_numbers])]
        if self.terms is not None:
            blocks.append(self.terms(parts.thin.astype(float)))
        return np.hstack(blocks, dtype=dtype)

    @classmethod
    def fit(
        cls,
        teacher: Callable[[Features], Floats],
        features: Features,
        columns: list[ColumnFeatures],
        rng: np.random.Generator,
    ) -> Self:
        """`teacher` gives log-odds of shape (n_rows, n_outputs)."""
        design = Design.fit(features)
        parts = design.parts(features)
        splines = LinearSplineBasis.fit(parts.dense[:, : parts.n_numbers])
        width = parts.dense.shape[1] + len(splines.columns) + 10 * parts.thin.nnz // len(features)
        n_rows = max(min(MAX_ROWS, MAX_CELLS // (width + 1)), len(features))
        rows = _with_swaps(features, parts, columns, n_rows, rng)
        progress.report("Compacting", 0, _STEPS)
        with progress.reporting_to(lambda *_: None):
            log_odds = teacher(rows).clip(-15, 15) / _TEMPERATURE
        terms = _term_scores(design.parts(rows).thin, log_odds) if parts.thin.shape[1] else None
        draft = cls(design, splines, terms, Network((), np.empty(0)))
        return replace(draft, network=_train(draft.inputs(rows), expit(log_odds), rng))


def _with_swaps(
    features: Features,
    parts: Parts,
    columns: list[ColumnFeatures],
    n_rows: int,
    rng: np.random.Generator,
) -> Features:
    """The real rows, and then copies that have some cells of a neighbour or of any other row."""
    n_real = len(features)
    sources = np.arange(n_rows) % n_real
    rows, made = features[sources], np.arange(n_rows) >= n_real
    local = rng.random(n_rows) < _LOCAL
    donors = np.where(
        local, _neighbours(parts.dense, sources, rng), rng.integers(n_real, size=n_rows)
    )
    chances = made * np.where(local, _FROM_NEAR, _FROM_ANY)
    for column in columns:
        swapped = np.flatnonzero(rng.random(n_rows) < chances)[:, None]
        for own, real, at in [
            (rows.numbers, features.numbers, column.numbers),
            (rows.codes, features.codes, column.codes),
        ]:
            own[swapped, at] = real[donors[swapped], at]
    for block in rows.blocks:
        block.data[made.repeat(np.diff(block.indptr)) & (rng.random(block.nnz) < _DROPPED)] = 0
        block.eliminate_zeros()
    return rows


def _neighbours(dense: Floats, sources: Ints, rng: np.random.Generator) -> Ints:
    """For each of the `sources`, one of the rows that are nearest to it."""
    if not dense.shape[1]:
        return sources
    points = Projection.principal(dense, _DIMENSIONS, rng)(dense)
    nearest = ExactIndex.fit(points[:_SEARCHED]).nearest(
        points, min(_NEIGHBOURS, len(points) // 16 + 1)
    )
    return nearest[sources, rng.integers(nearest.shape[1], size=len(sources))]


def _term_scores(thin: Matrix, log_odds: Floats) -> Projection:
    """Ridge regressions for the outputs' principal components, each scaled to unit spread."""
    centred = log_odds - log_odds.mean(axis=0)
    components = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :MAX_TERM_SCORES]
    X = sparse.hstack([thin, np.full((len(centred), 1), 10.0)], format="csr", dtype=float)
    solved = threads.each(lambda y: lsqr(X, y, _DAMPING, iter_lim=40)[0][:-1], components.T)
    axes = np.column_stack(list(solved))
    axes = (axes / ((thin @ axes).std(axis=0) + 1e-9)).astype(np.float32)
    return Projection(axes, (thin @ axes).mean(axis=0))


def _train(X: Floats, targets: Floats, rng: np.random.Generator) -> Network:
    """By cross-entropy on soft targets, with a rate that falls to zero."""
    config = BackendConfig(targets.shape[1], _HIDDEN, "adam", _RATE, _PENALTY)
    backend, targets = NumpyBackend.build(X, config, rng), targets.astype(np.float32)
    batches = shuffled_repeats(np.arange(len(X)), _STEPS * _BATCH, rng).reshape(_STEPS, _BATCH)

    def gradient(rows: Ints, scores: Floats) -> Floats:
        return (expit(scores) - targets[rows]) / _BATCH

    for step, rows in enumerate(batches):
        progress.report("Compacting", step, _STEPS)
        backend.optimizer.learning_rate = _RATE * (1 - step / _STEPS)
        backend.step(rows, partial(gradient, rows))
    network = backend.model()
    for part in network.layers(network.theta)[-1]:
        part *= _TEMPERATURE
    return network
