"""The default, fitted once on each task."""

from dataclasses import replace
from functools import cache

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.model_selection import cross_val_predict

from benchmarks.scoreboard import tasks
from benchmarks.scoreboard.entrants import matrices
from halfknown import PUClassifier
from halfknown.core.result import fit_result_of

EASIER = 5


def fit(task, **settings):
    """These suites' labels are a random pick, and it is told so, even where they are `biased`."""
    model = PUClassifier(sampling=task.sampling, labeling="random", random_state=0, **settings)
    return model.fit(task.X, task.y)


@cache
def _fitted(suite, seed):
    chosen = map(biased, tasks.tabular(seed)) if suite == "biased" else tasks.SUITES[suite](seed)
    return [(task, fit(task)) for task in chosen]


def fitted(suite, seeds):
    return [pair for seed in seeds for pair in _fitted(suite, seed)]


def held_out_log_odds(model):
    return fit_result_of(model).scores.log_odds + fit_result_of(model).label_log_odds


def biased(task):
    """As many labels, but the easier half of the positives is five times likelier to get one.

    A supervised model says which are easy. It makes the task, and takes no part in solving it.
    """
    supervised = LGBMClassifier(n_estimators=50, num_leaves=15, n_jobs=1, verbose=-1)
    ease = cross_val_predict(
        supervised, matrices(task)[0], task.truth, cv=3, method="predict_proba"
    )
    rng, positives = np.random.default_rng(0), np.flatnonzero(task.truth)
    ranks = np.lexsort([rng.random(len(positives)), ease[positives, 1]]).argsort()
    weights = np.where(ranks >= len(positives) / 2, EASIER, 1)
    y = np.zeros_like(task.y)
    y[positives] = rng.random(len(positives)) < task.y.sum() * weights / weights.sum()
    return replace(task, y=y)
