"""One entrant's figures on one task."""

import time
import warnings

import numpy as np
from sklearn import metrics

from benchmarks.scoreboard.entrants import Entrant
from benchmarks.scoreboard.tasks import Task


def measure(entrant: Entrant, task: Task) -> dict[str, float]:
    start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        proba, prior, interval = entrant(task)
    seconds = time.perf_counter() - start
    if not all(np.isfinite(part).all() for part in (proba, prior, interval) if part is not None):
        raise ValueError(f"{entrant.__name__} gave a non-finite answer on {task.name}")
    if proba.ndim == 2:
        return {"accuracy": np.mean(proba.argmax(axis=1) == task.y_test), "seconds": seconds}
    figures = {"auc": metrics.roc_auc_score(task.y_test, proba)}
    if not np.isnan(task.truth).any():
        figures |= {
            "ap": metrics.average_precision_score(task.y_test, proba),
            "accuracy": metrics.accuracy_score(task.y_test, proba > 0.5),
            "f1": metrics.f1_score(task.y_test, proba > 0.5),
            "brier": metrics.brier_score_loss(task.y_test, proba.clip(0, 1)),
            "prior_error": np.nan if prior is None else abs(prior - task.prior),
        }
        if prior is not None and task.sampling == "censoring":
            figures["count_error"] = figures["prior_error"] / (task.prior - task.y.mean())
        if interval is not None:
            low, high = interval
            figures |= {"coverage": float(low <= task.prior <= high), "width": high - low}
    return figures | {"seconds": seconds}
