"""Stacking: weighing the learners by their out-of-fold scores.

The binary default does it without a single negative, in `stacking_weights`. The multiclass default
does it on held-out labels, in `class_stacking_weights`, and then estimates the class priors and
shifts the stacked scores to match them.

References
----------
Wolpert (1992), "Stacked generalization", Neural Networks 5.

Saerens, Latinne and Decaestecker (2002), "Adjusting the outputs of a classifier to new a priori
probabilities: a simple procedure", Neural Computation 14.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from halfknown.core.arrays import Floats, Ints
from halfknown.core.labels import PULabels
from halfknown.risk.losses import logistic

MAX_ROWS = 5000  # of each set
_SHRINKAGE_TO_UNIFORM = 5.0  # towards equal weights, which decide when labels are few
_L2_PENALTY = 0.02  # keeps the weights finite where the classes do not overlap
MIN_WEIGHT = 0.03  # a learner below this is not worth running on new rows

_FLOOR = 0.03  # no learner may rule a class out
_FULL_AGREEMENT = 0.3  # the agreement beyond chance that earns full trust
_SHARPENING = 2.0
_SHRINKAGE_TO_DEFAULT = 2.0  # towards the default weights, which decide when labels are few


def stacking_weights(scores: Floats, labels: PULabels) -> Floats:
    """Weights of at least zero that sum to 1, for standardised scores (n_rows, n_learners).

    They maximise the likelihood of odds(labelled | x) = k * sigmoid(w . scores + b). Unlike in a
    plain logistic regression, these odds level off, so no learner gains by telling positives from
    each other.
    """
    n = scores.shape[1]
    sets = labels.known, labels.unlabeled
    rows = [r[:: len(r) // MAX_ROWS + 1] for r in map(np.flatnonzero, sets)]
    sizes = [labels.effective(s) for s in sets]
    shares = [labels.weights[r] / labels.weights[r].sum() for r in rows]
    weights = np.concatenate([size * share for size, share in zip(sizes, shares, strict=True)])
    Z, known = scores[np.concatenate(rows)], labels.known[np.concatenate(rows)]

    def objective(theta: Floats) -> tuple[float, Floats]:
        w, b, log_k = theta[:n], theta[n], theta[n + 1] + np.log(sizes[0] / sizes[1])
        g = Z @ w + b
        loss, slope = logistic(g)
        odds = log_k - loss
        softplus, minus_sigmoid = logistic(-odds)
        by_odds = -weights * (minus_sigmoid + known)
        by_g = -by_odds * slope
        total = w.sum()
        uneven = w / total - 1 / n
        value = weights @ (softplus - known * odds)
        value += _SHRINKAGE_TO_UNIFORM * uneven @ uneven + _L2_PENALTY * total**2
        by_w = by_g @ Z + 2 * _SHRINKAGE_TO_UNIFORM * (uneven - uneven @ w / total) / total
        return value, np.append(by_w + 2 * _L2_PENALTY * total, [by_g.sum(), by_odds.sum()])

    bounds = [(1e-6, None)] * n + [(None, None), (0, 20)]
    start = np.append(np.full(n, 2 / n), [-1, 1])
    w = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x[:n]
    w[w < MIN_WEIGHT * w.sum()] = 0
    return w / w.sum()


def normalised(values: Floats) -> Floats:
    """Rows that sum to 1. A row of zeros becomes even."""
    values = values + np.finfo(np.float32).tiny ** 0.5
    return values / values.sum(axis=1, keepdims=True)


def floored_log(proba: Floats) -> Floats:
    return np.log(proba + _FLOOR)


def adjusted_agreement(proba: Floats, reference: Floats) -> float:
    """Balanced accuracy against the reference's predictions, rescaled from 0 at chance to 1.

    It needs no labels, and so catches a graph in which one class has swallowed the rest even when
    none can be held out.
    """
    ours, theirs = proba.argmax(axis=1), reference.argmax(axis=1)
    sizes = np.bincount(theirs)
    recalls = np.bincount(theirs, ours == theirs)[sizes > 0] / sizes[sizes > 0]
    chance = 1 / proba.shape[1]
    return float(np.clip((recalls.mean() - chance) / (1 - chance) / _FULL_AGREEMENT, 0, 1))


def class_stacking_weights(held_out: Floats, codes: Ints, default: Floats) -> Floats:
    """Weights of at least zero for log-probabilities shaped (learners, labelled rows, classes).

    They maximise the likelihood of the labels, each class counting equally. Their sum is free, and
    so also sets how confident the stack is.
    """
    if not len(codes):
        return default
    truth = np.eye(held_out.shape[2])[codes]
    weights = 1 / np.bincount(codes)[codes]
    truth *= (weights / weights.mean())[:, None]

    def objective(w: Floats) -> tuple[float, Floats]:
        log_proba = log_softmax(np.tensordot(w, held_out, axes=1), axis=1)
        slope = np.exp(log_proba) * truth.sum(axis=1, keepdims=True) - truth
        value = _SHRINKAGE_TO_DEFAULT * np.sum((w - default) ** 2) - np.sum(truth * log_proba)
        shrinkage = 2 * _SHRINKAGE_TO_DEFAULT * (w - default)
        return value, np.tensordot(held_out, slope, axes=2) + shrinkage

    bounds = [(0, None)] * len(default)
    return minimize(objective, default, jac=True, method="L-BFGS-B", bounds=bounds).x


def offsets_for(shares: Floats, scores: Floats, weights: Floats) -> Floats:
    """What to add to each class's score so that the rows' mean probabilities are these shares."""
    offsets = np.zeros(len(shares))
    for _ in range(100):
        gap = np.log(shares / np.average(softmax(scores + offsets, axis=1), 0, weights))
        offsets += gap
        if np.abs(gap).max() < 1e-3:
            break
    return offsets


def estimate_class_priors(scores: Floats, weights: Floats) -> Floats:
    """The classes' shares of these rows, by a damped form of EM (Saerens et al. 2002).

    The scores treat all classes as equally common, as the labels do, so their plain mean is too
    even. Undamped, EM magnifies every fault of their calibration.
    """
    shares = np.full(scores.shape[1], 1 / scores.shape[1])
    for _ in range(10):
        proba = softmax(_SHARPENING * scores + np.log(shares) / 2, axis=1)
        shares = (weights @ proba + 1) / (weights.sum() + len(shares))
    # Errors alone make equal classes seem unequal, by about the error rate. Only the spread
    # beyond that is believed.
    error = 1 - np.average(softmax(scores, axis=1).max(axis=1), weights=weights)
    logs = np.log(shares)
    return softmax(max(1 - error**2 / (logs.var() + 1e-12), 0) * logs)
