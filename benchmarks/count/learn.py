"""Learning the weights of the prior's traits.

They are those under which the posterior gives the truth its highest density: the true count, and
the true share of positives along the scores. Each problem's curves are sampled under a flattened
posterior, and the weights then only reweigh those samples, which is repeated as they move.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import t as student

from halfknown.core.calibration import score_bins
from halfknown.count.curves import N_STEPS
from halfknown.count.posterior import MODEL_ERROR, Posterior
from halfknown.count.prior import OF_FREQUENCY, OF_SHAPE, OF_TILT, Assumptions, traits

START = {"labels": 0.7, "log frequency": 0.5, "log missed": 0.5}
_FLATTENED, _PASSES = 0.6, 3
_REACH = 15  # in the log density. Samples further below the best are too few to be reweighed
_ROWS, _OF_CURVE = 40, 0.5  # the true labels count as so many rows, and then for so much
_RIDGE = 3.0
# A prior that rose without end towards no positive, or towards all, would be improper.
_BOUNDS = dict.fromkeys(["log frequency", "log missed", "log share", "log rest"], (0, np.inf))


class Samples(NamedTuple):
    """Each array has an axis for the problems, and then one for the curves."""

    traits: np.ndarray
    base: np.ndarray  # the log weights if every trait's weight were zero
    of_count: np.ndarray  # the log density of the truth
    of_curve: np.ndarray

    def __getitem__(self, problems):
        return Samples(*(array[problems] for array in self))


def traits_under(assumptions, problem):
    left_out = [
        *(OF_TILT if assumptions.labeling == "random" else ()),
        *(OF_FREQUENCY if assumptions.sampling == "case-control" else ()),
        *(() if assumptions.stacked else OF_SHAPE),
    ]
    names = traits(Posterior.given(problem.bins, START).curves)
    return [name for name in names if name not in left_out]


def _sampled(problem, weights):
    flattened = _FLATTENED * weights
    posterior = Posterior.given(problem.bins, flattened.to_dict())
    curves, log_weights = posterior.curves, np.log(posterior.weights + 1e-300)
    by_name = traits(curves)
    values = np.column_stack([by_name[name] for name in weights.index])
    near = log_weights > log_weights.max() - _REACH
    values = near[:, None] * (values - posterior.weights @ values)
    base = np.where(near, log_weights - values @ flattened.to_numpy(), -1e4)

    r, n_rows = curves.chances.clip(1e-5, 1 - 1e-3), curves.bins.unlabeled
    bins = score_bins(problem.scores, problem.labels, N_STEPS)
    hidden = np.bincount(bins, problem.truth & ~problem.known)
    spread = np.sqrt(MODEL_ERROR**2 + (r * (1 - r) @ n_rows + 1) / (curves.hidden + 1) ** 2)
    of_count = student.logpdf(np.log1p(hidden.sum()), 3, np.log1p(curves.hidden), spread)
    # Rows from where the hidden positives are, where the known ones are, and everywhere.
    wanted = 2 * hidden / hidden.sum() + curves.bins.histogram.known + n_rows / n_rows.sum()
    rows, share = np.minimum(_ROWS * wanted / 4, n_rows), hidden / np.maximum(n_rows, 1)
    of_curve = np.log(r) @ (rows * share) + np.log1p(-r) @ (rows * (1 - share))
    return [array.astype(np.float32) for array in (values, base, of_count, of_curve)]


def samples(problems, weights):
    return Samples(*map(np.stack, zip(*(_sampled(p, weights) for p in problems), strict=True)))


def fitted(drawn, weights, steps=60):
    """From these weights on."""
    flat = drawn.traits.reshape(-1, len(weights))
    shares = softmax(drawn.base + drawn.traits @ weights.to_numpy(np.float32), axis=1).ravel()
    units = np.sqrt(shares @ flat**2 / len(drawn.base)) + 1e-3
    centre = units * pd.Series(START).reindex(weights.index, fill_value=0).to_numpy()

    def cost(scaled):
        log_weights = drawn.base + (flat @ (scaled / units).astype(np.float32)).reshape(
            drawn.base.shape
        )
        value, pull = _RIDGE * np.sum((scaled - centre) ** 2) / 2, 0
        for term, factor in (
            (0, 1 + _OF_CURVE),
            (drawn.of_count, -1),
            (drawn.of_curve, -_OF_CURVE),
        ):
            total = logsumexp(log_weights + term, axis=1, keepdims=True)
            value += factor * total.sum(dtype=float)
            pull = pull + factor * np.exp(log_weights + term - total)
        return value, pull.ravel() @ flat / units + _RIDGE * (scaled - centre)

    bounds = [
        (-np.inf, 0) if name.endswith("squared") else _BOUNDS.get(name, (-np.inf, np.inf))
        for name in weights.index
    ]
    best = minimize(cost, units * weights, jac=True, bounds=bounds, options={"maxiter": steps})
    return pd.Series(best.x / units, weights.index)


def taught_by(problems, assumptions):
    """A random pick's prior comes from random picks, and the default's from as many of both."""
    return [p for p in problems if assumptions.labeling == "unknown" or p.pick == "random"]


def learnt(problems, assumptions):
    problems = taught_by(problems, assumptions)
    weights = pd.Series(START).reindex(traits_under(assumptions, problems[0]), fill_value=0)
    for turn in reversed(range(_PASSES)):
        weights = fitted(samples(problems[:: 3**turn], weights), weights)
    return weights


def table(problems):
    """A row for each trait, and a column for each of the assumptions."""
    every = product(["unknown", "random"], ["censoring", "case-control"], [True, False])
    columns = {each.column: learnt(problems, each) for each in map(Assumptions._make, every)}
    return pd.concat(columns, axis=1).rename_axis("trait").round(2) + 0.0
