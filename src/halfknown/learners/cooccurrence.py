"""What a row's other tags say about one tag.

With g a row's log-odds of tag t by its features, and y its written tags, the log-odds become

    g + (y - mean of y) @ W[:, t],    where W[t, t] = 0.

W is fitted to the labels by odds(t is written) = k * sigmoid(those log-odds), with a ridge penalty.

Whether a row has any other tag at all often says more about who tagged it than about the row. Rows
that nobody looked at have no tag, and a table of sightings has no row without one. Learnt from,
that would hide the missing tags just where they are. So as a rule only rows with another tag are
compared, and their mean probability stays what their features give. The exception is a table whose
tags exclude each other, in which rows without a tag are as common as chance would have it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from halfknown.core import threads
from halfknown.core.arrays import Floats, Mask
from halfknown.core.stored import floats, stored
from halfknown.core.tags import TagLabels

_PENALTY = 0.7
_STEPS = 15
_EXCLUSIVE, _UNTAGGED = 0.9, 0.5  # the least, of what the features alone would lead one to expect
_SHIFTS = 8


@stored("cooccurrence", effects=floats("KK"), intercepts=floats("K"))
@dataclass(frozen=True)
class Cooccurrence:
    effects: Floats  # W: (n_tags, n_tags), from a written tag to another's log-odds
    intercepts: Floats  # (n_tags,)
    exclusive: bool  # whether it also speaks of rows without another tag

    def __call__(self, known: Mask) -> Floats:
        """What the written tags add to the log-odds, shape (n_rows, n_tags)."""
        added = sparse.csr_array(known, dtype=np.float32) @ self.effects + self.intercepts
        return added if self.exclusive else added * _has_another(known)

    @classmethod
    def mean_of(cls, folds: list[Self]) -> Self:
        effects, intercepts = zip(*((each.effects, each.intercepts) for each in folds), strict=True)
        return cls(np.mean(effects, axis=0), np.mean(intercepts, axis=0), folds[0].exclusive)

    @classmethod
    def by_fold(cls, log_odds: Floats, labels: TagLabels, allowed: Mask) -> list[Self]:
        """One for each column of `allowed`, fitted on those rows. `log_odds` are out-of-fold."""
        known, weights = labels.known, labels.cell_weights()
        log_odds, another = log_odds.astype(np.float32), _has_another(known)
        exclusive = _exclude_each_other(log_odds, known, weights)

        def fit(rows: Mask) -> tuple[Floats, Floats]:
            rows = rows & (exclusive | known.any(axis=1))
            cells = weights[rows] * (exclusive | another[rows])
            return _fit(log_odds[rows], known[rows], cells)

        return [cls(*fitted, exclusive) for fitted in threads.each(fit, allowed.T)]


def _has_another(known: Mask) -> Mask:
    return known.sum(axis=1, keepdims=True) > known


def _odds_factors(proba: Floats, known: Mask, weights: Floats) -> Floats:
    """k for each tag: its known rows for each hidden one."""
    return np.sum(weights * known, axis=0) / (np.sum(weights * ~known * proba, axis=0) + 1e-9)


def _exclude_each_other(log_odds: Floats, known: Mask, weights: Floats) -> bool:
    proba = expit(log_odds)
    unwritten = 1 / (1 + proba * _odds_factors(proba, known, weights))
    another, weights = weights * _has_another(known), weights.mean(axis=1)
    together = np.sum(another * known) < _EXCLUSIVE * np.sum(another * (1 - unwritten))
    untagged = weights @ ~known.any(axis=1) > _UNTAGGED * (weights @ unwritten.prod(axis=1))
    return bool(together and untagged)


def _fit(log_odds: Floats, known: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """W and the intercepts. `weights` has one for each cell."""
    n_tags, tags = known.shape[1], sparse.csr_array(known, dtype=np.float32)
    proba, totals = expit(log_odds), np.maximum(weights.sum(axis=0), 1e-9)
    k, means = _odds_factors(proba, known, weights) + np.float32(1e-9), tags.T @ weights / totals
    # Each effect is measured in its own standard error, so that few steps suffice.
    scale = (1 - np.eye(n_tags)) / np.sqrt(_PENALTY + tags.T @ (weights * k * proba) / 4)
    written = np.nonzero(known)

    def objective(theta: Floats) -> tuple[float, Floats]:
        W = (theta.reshape(scale.shape) * scale).astype(np.float32)
        h = expit(log_odds + tags @ W - np.sum(means * W, axis=0))
        odds = k * h
        value = np.vdot(weights, np.log1p(odds)) - weights[written] @ np.log(odds[written] + 1e-30)
        slope = weights * (odds / (1 + odds) - known) * (1 - h)
        gradient = tags.T @ slope - means * slope.sum(axis=0) + _PENALTY * W
        return float(value + _PENALTY / 2 * np.vdot(W, W)), (gradient * scale).ravel()

    options = {"maxiter": _STEPS, "ftol": 1e-5, "maxcor": 5}
    theta = minimize(
        objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options
    ).x
    W = (theta.reshape(scale.shape) * scale).astype(np.float32)

    # Newton's method for the intercepts that keep each tag's expected number of hidden rows.
    moved, intercepts = log_odds + tags @ W, -np.sum(means * W, axis=0)
    weights = weights * ~known
    for _ in range(_SHIFTS):
        h = expit(moved + intercepts)
        excess, slope = np.sum(weights * (h - proba), axis=0), np.sum(weights * h * (1 - h), axis=0)
        intercepts -= np.clip(excess / (slope + 1e-9), -1, 1)
    return W, intercepts
