"""The estimated metrics against those that the hidden labels give."""

import numpy as np
import pandas as pd
from pulearn import ElkanotoPuClassifier
from pulearn import metrics as peer
from pulearn.priors import HistogramMatchPriorEstimator, ScarEMPriorEstimator
from scipy.special import expit
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

from benchmarks.scoreboard.entrants import matrices
from benchmarks.trust.fits import fitted, held_out_log_odds
from halfknown import evaluate


def true_metrics(truth, proba):
    flagged = proba >= 0.5
    return {
        "auc": metrics.roc_auc_score(truth, proba),
        "recall": metrics.recall_score(truth, flagged),
        "precision": metrics.precision_score(truth, flagged, zero_division=0),
        "f1": metrics.f1_score(truth, flagged),
        "accuracy": metrics.accuracy_score(truth, flagged),
        "average_precision": metrics.average_precision_score(truth, proba),
    }


def ours(who, evaluation, truths):
    for name, truth in truths.items():
        estimate, low, high = getattr(evaluation, name)
        covers = low - 1e-9 <= truth <= high + 1e-9
        yield {"who": who, "metric": name, "error": abs(estimate - truth)} | {
            "coverage": float(covers),
            "width": high - low,
        }


def theirs(who, y, proba, prior, truths):
    """pulearn gives no intervals for these."""
    prior = float(np.clip(prior, 1e-3, 1 - 1e-3))
    found = {
        "auc": peer.pu_roc_auc_score(y, proba, prior),
        "recall": peer.pu_recall_score(y, proba),
        "precision": peer.pu_precision_score(y, proba, prior),
        "f1": peer.pu_f1_score(y, proba, prior),
        "average_precision": peer.pu_average_precision_score(y, proba, prior),
    }
    for name, estimate in found.items():
        yield {"who": who, "metric": name, "error": abs(estimate - truths[name])}


def peer_priors(task):
    X = StandardScaler().fit_transform(matrices(task)[0])
    boosting = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    elkan_noto = ElkanotoPuClassifier(boosting, hold_out_ratio=0.2, random_state=0).fit(X, task.y)
    yield "Elkan-Noto prior", task.y.mean() / elkan_noto.c
    yield "histogram prior", HistogramMatchPriorEstimator().estimate(X, task.y).pi
    yield "EM prior", ScarEMPriorEstimator().estimate(X, task.y).pi
    yield "true prior", task.prior


def of_task(task, model, *, in_full):
    proba = expit(held_out_log_odds(model))
    inside = np.ones(len(proba), bool) if task.sampling == "censoring" else task.y == 0
    truths = true_metrics(task.truth[inside], proba[inside])
    yield from ours("halfknown", evaluate(model), truths)
    if not in_full:
        return
    yield from ours("halfknown, true prior", evaluate(task.y, proba, prior=task.prior), truths)
    for name, prior in peer_priors(task):
        yield from theirs(f"pulearn, {name}", task.y, proba, prior, truths)
    other = HistGradientBoostingClassifier(max_depth=3, class_weight="balanced", random_state=0)
    proba = cross_val_predict(other, matrices(task)[0], task.y, cv=3, method="predict_proba")[:, 1]
    truths = true_metrics(task.truth, proba)
    yield from ours("another model's scores alone", evaluate(task.y, proba), truths)
    yield from ours("another model, our prior", evaluate(task.y, proba, prior=model), truths)


def tables(seeds):
    for suite in ("tabular", "scarce", "case-control"):
        rows = pd.DataFrame(
            {"task": task.name, **row}
            for task, model in fitted(suite, seeds)
            for row in of_task(task, model, in_full=suite == "tabular")
        )
        table = rows.drop(columns="task").groupby(["who", "metric"], sort=False).mean()
        yield table.assign(ratio=table.width / table.error).rename_axis(columns=suite)
        if suite == "tabular":
            own = rows[rows.who == "halfknown"]
            yield own.pivot_table("error", "task", "metric", sort=False)
