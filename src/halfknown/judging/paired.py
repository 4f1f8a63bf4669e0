"""Judging several methods on the same held-out rows, run after run.

References
----------
Nadeau and Bengio (2003), "Inference for the generalization error", Machine Learning 52.
"""

from collections.abc import Mapping

import numpy as np
from scipy.stats import norm
from scipy.stats import t as student
from sklearn.metrics import roc_auc_score

from halfknown.core.arrays import Floats, Mask
from halfknown.judging.estimate import LEVELS, Estimate

N_FOLDS = 5  # each run holds out one
METRICS = {"auc": "AUC", "accuracy": "Accuracy", "f1": "F1"}
BEST, NOISE, WORSE = "best", "within noise", "worse"


def figures(
    scores: Floats, flagged: Mask, positives: Floats, population: Floats, prior: float
) -> dict[str, float]:
    """From each row's weight in a sample of the positives, and in a sample of the population.

    With all the true positives and their true share, these are the usual figures exactly. With the
    known positives alone they are estimates, which are left unclipped so that good methods do not
    tie at 1.
    """
    recall, share = (np.average(flagged, weights=weights) for weights in (positives, population))
    is_first = np.arange(2 * len(scores)) < len(scores)
    weights = np.append(positives, population)
    against_all = roc_auc_score(is_first, np.tile(scores, 2), sample_weight=weights)
    return {
        "auc": float((against_all - prior / 2) / (1 - prior)),
        "accuracy": float(2 * prior * recall + 1 - share - prior),
        "f1": float(2 * prior * recall / (share + prior)),
    }


def steps(positives: Floats, population: Floats, prior: float) -> dict[str, float]:
    """About how far each of the `figures` moves when one held-out row is judged otherwise."""
    positive, row = (1 / int(np.count_nonzero(weights)) for weights in (positives, population))
    return {"auc": row, "accuracy": max(2 * prior * positive - row, row), "f1": positive}


def over_runs(values: Floats, tail: float = LEVELS[0]) -> Estimate:
    """The mean, with an interval that leaves this chance on either side."""
    n, mean = len(values), float(values.mean())
    error = np.sqrt(_share_of_variance(n) * values.var(ddof=1))
    margin = float(student.isf(tail, n - 1) * error)
    return Estimate(mean, mean - margin, mean + margin)


def _share_of_variance(n_runs: int) -> float:
    """How much of one run's variance is left in the mean.

    Runs share most of their training rows, so they agree more than fresh data would. Nadeau and
    Bengio's correction adds the ratio of held-out to training rows to the usual 1 / n.
    """
    return 1 / n_runs + 1 / (N_FOLDS - 1)


def verdicts(values: Mapping[str, Floats], step: float) -> dict[str, str]:
    """Whether each method's gap to the one with the highest mean is more than noise.

    The gaps are taken run by run, so a hard set of rows, which lowers all alike, adds no noise. Any
    rival might lead by luck, so the chance of wrongly calling a method worse is split among them.

    A few runs can have the same gap by chance. But a gap is a count of rows, each worth one `step`,
    so its variance is at least about gap * step, and it must stand out against that too.
    """
    best = max(values, key=lambda name: values[name].mean())
    tail = LEVELS[0] / max(len(values) - 1, 1)
    least = norm.isf(tail) ** 2 * _share_of_variance(len(values[best])) * step
    gaps = {name: values[best] - own for name, own in values.items()}
    return {
        name: WORSE if gap.mean() > least and over_runs(gap, tail).low > 0 else NOISE
        for name, gap in gaps.items()
    } | {best: BEST}
