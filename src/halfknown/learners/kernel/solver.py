"""Solving the dual by sequential minimal optimisation (SMO).

The dual variables have a fixed sum, so each update raises one and lowers another by as much. A
row's term in the dual, min(s, cost - s), has slope 1 up to half its cost and -1 beyond. So each row
has two one-sided derivatives: `up`, its score plus the slope above s, and `down`, its score plus
the slope below. They differ only at the kink and at the ends. The solution is optimal when no `up`
exceeds any `down`, and the largest excess is the *violation*.

An update that touched every row's score would cost a row of the kernel matrix. So the work is done
on three nested sets of rows. Pairs are updated within a small *block* (the working set). The scores
of the *active* rows follow after each block, and those of all rows after each round, when the
duality gap is measured.

References
----------
Sansone, De Natale and Zhou (2016), "Efficient training for positive unlabeled learning",
arXiv:1608.06807.

Fan, Chen and Lin (2005), "Working set selection using second order information for training support
vector machines", JMLR 6.
"""

from dataclasses import dataclass
from math import inf

import numpy as np
from scipy.linalg.blas import daxpy

from halfknown.core.arrays import Floats, Ints
from halfknown.learners.kernel.kernels import Expansion, Kernel, Points, RowCache
from halfknown.learners.kernel.objective import Objective

_BLOCK = 256  # rows
_ROUND_CUT, _BLOCK_CUT = 0.1, 0.3  # the share of its starting violation at which each one ends
_ROUNDING = 1e-13  # a violation this small, relative to the scores, is noise

# By a dual variable's region: at zero, below the kink, at the kink, above it, at the cost.
_ABOVE = (1.0, 1.0, -1.0, -1.0, -inf)
_BELOW = (inf, 1.0, 1.0, -1.0, -1.0)
MIN_CURVATURE = 1e-12  # between equal rows it is zero, and the step runs to a kink or an end


@dataclass(frozen=True)
class Limits:
    gap: float
    steps: int
    megabytes: float


@dataclass(frozen=True)
class Solution:
    model: Expansion
    duals: Floats
    fitted: Floats  # f on the training rows
    objective: float
    gap: float
    steps: int


def solve(
    kernel: Kernel,
    points: Points,
    objective: Objective,
    limits: Limits,
    start: Floats | None = None,
) -> Solution:
    """Minimise the objective, until the duality gap or the number of steps reaches its limit.

    `start` is a warm start: the `duals` of a solution for the same rows, with any kernel and alpha.
    """
    if start is None:
        known = np.flatnonzero(objective.rewards)
        similarity = kernel.sums(points[known], objective.rewards[known], points)
        start = objective.initial_duals(similarity)
    duals, steps = start.copy(), 0
    weights = objective.weights(duals)
    used = np.flatnonzero(weights)
    scores = kernel.sums(points[used], weights[used], points)
    while True:
        bias = objective.best_bias(scores)
        dual, primal = objective.bounds(duals, scores, bias)
        if primal - dual <= limits.gap:
            break
        taken = _round(kernel, points, objective, duals, scores, limits, limits.steps - steps)
        if not taken:
            break
        steps += taken
    model = Expansion.from_weights(kernel, points, objective.weights(duals), bias)
    return Solution(model, duals, scores + bias, primal, max(primal - dual, 0.0), steps)


def _round(
    kernel: Kernel,
    points: Points,
    objective: Objective,
    duals: Floats,
    scores: Floats,
    limits: Limits,
    max_steps: int,
) -> int:
    """Cut the violation among the rows that have one. Updates `duals` and `scores` in place."""
    up, down = (scores + slope for slope in slopes(duals, objective.costs))
    violation = up.max() - down.min()
    if violation <= _ROUNDING * (1 + np.abs(scores).max()):
        return 0
    inside = (up > down.min() - violation) | (down < up.max() + violation)
    active, inactive = np.flatnonzero(inside), np.flatnonzero(~inside)
    cache = RowCache(kernel, points[active], limits.megabytes)
    before, unit = duals.copy(), 1 / (2 * objective.alpha)
    block: Ints = active[:0]
    steps = 0
    while steps < max_steps:
        above, below = slopes(duals[active], objective.costs[active])
        up, down = scores[active] + above, scores[active] + below
        left = up.max() - down.min()
        if left <= _ROUND_CUT * violation:
            break
        block = _next_block(up, down, block)
        rows, members = active[block], cache.points[block]
        gram = unit * kernel(members, members)
        goal, budget = _BLOCK_CUT * left, min(max_steps - steps, 4 * _BLOCK)
        updated, taken = smo(gram, scores[rows], duals[rows], objective.costs[rows], goal, budget)
        moved = updated != duals[rows]
        if not moved.any():
            break
        scores[active] -= cache.sums(block[moved], unit * (updated - duals[rows])[moved])
        duals[rows] = updated
        block, steps = block[moved], steps + taken
    changed = np.flatnonzero(duals != before)
    shifts = unit * (duals - before)[changed]
    scores[inactive] -= kernel.sums(points[changed], shifts, points[inactive])
    return steps


def _next_block(up: Floats, down: Floats, last: Ints) -> Ints:
    """The rows with the highest `up` and lowest `down`, and the last block's that can still move.

    Without the latter, two blocks can undo each other's work for a long time.
    """
    if len(up) <= _BLOCK:
        return np.arange(len(up))
    kept = last[up[last] == down[last]][: _BLOCK // 2]
    each = (_BLOCK - len(kept)) // 2
    best = (np.argpartition(side, each)[:each] for side in (-up, down))
    return np.unique(np.concatenate([kept, *best]))


def slopes(duals: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """What to add to each row's score to get `up`, and to get `down`. Infinite at a bound."""
    kinks = costs / 2
    regions = (duals > 0).astype(int) + (duals >= kinks) + (duals > kinks) + (duals >= costs)
    movable = costs > 0
    above, below = np.take(_ABOVE, regions), np.take(_BELOW, regions)
    return np.where(movable, above, -inf), np.where(movable, below, inf)


def smo(
    gram: Floats, scores: Floats, duals: Floats, costs: Floats, goal: float, max_steps: int
) -> tuple[Floats, int]:
    """Update pairs until the violation is at most `goal`. Returns the duals and the steps taken.

    `gram` has shape (n, n): raising row i's dual variable by 1 lowers the scores by gram[i].
    """
    diagonal = gram.diagonal()
    curvature = np.maximum(diagonal[:, None] + diagonal - 2 * gram, MIN_CURVATURE)
    scales = 1 / np.sqrt(curvature)
    above, below = slopes(duals, costs)
    scores, work = scores.copy(), np.empty(len(scores))
    # Python's own floats are several times quicker than NumPy's, one at a time.
    dual, cost = duals.tolist(), costs.tolist()
    steps = 0
    while steps < max_steps:
        i = int(np.add(scores, above, work).argmax())
        best_up = work.item(i)
        np.subtract(best_up, np.add(scores, below, work), work)
        if steps % 8 == 0 and work.max() <= goal:
            break
        # The partner that gains most from a full step (Fan, Chen and Lin 2005).
        j = int(np.multiply(work, scales[i], work).argmax())
        excess = best_up - scores.item(j) - below.item(j)
        if excess <= 0:
            break
        # The slope changes at the kink, so a step stops there, and a later one may go on.
        ceiling = cost[i] / 2 if dual[i] < cost[i] / 2 else cost[i]
        floor = cost[j] / 2 if dual[j] > cost[j] / 2 else 0.0
        room, room_down = ceiling - dual[i], dual[j] - floor
        step = min(excess / curvature.item(i, j), room, room_down)
        dual[i] = ceiling if step == room else dual[i] + step
        dual[j] = floor if step == room_down else dual[j] - step
        for k in (i, j):
            now, half = dual[k], cost[k] / 2
            region = (now > 0) + (now >= half) + (now > half) + (now >= cost[k])
            above[k], below[k] = _ABOVE[region], _BELOW[region]
        scores = daxpy(gram[j], daxpy(gram[i], scores, a=-step), a=step)
        steps += 1
    return np.array(dual), steps
