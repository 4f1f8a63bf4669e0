"""Scorers for scikit-learn's searches, which would otherwise take unlabeled rows for negatives."""

from typing import Any

import numpy as np
from sklearn import metrics

from halfknown.evaluation.evaluate import read_scores
from halfknown.evaluation.given import Given
from halfknown.evaluation.outcomes import Outcomes
from halfknown.evaluation.results import FREE_OF_THE_PRIOR, METRICS, OF_THE_ORDER
from halfknown.evaluation.tally import Tally
from halfknown.problem.census import Census
from halfknown.problem.errors import InputError, check_choice
from halfknown.problem.evidence import Evidence
from halfknown.problem.labels import read_binary
from halfknown.problem.sampling import Sampling


def make_scorer(
    metric: str = "auc",
    *,
    prior: Any = None,
    sampling: Sampling | None = None,
    pos_label: Any = None,
) -> Any:
    """A scorer for `GridSearchCV` and `cross_val_score` that needs no negatives.

    It judges any classifier that was fitted on known positives against unlabeled rows. AUC, F1 and
    accuracy are left unbiased, so that good models do not tie at 1; on few rows they can pass it.

    Parameters
    ----------
    metric : {"auc", "average_precision", "precision", "recall", "f1", "accuracy", "lift"}
        The first two judge the order of the scores, and the others `predict`.
    prior : float, a result of `estimate_prior`, or a fitted model, optional
        One for all candidates. Recall and lift need none. Without one, "auc" is that of the known
        positives against the unlabeled rows, which is lower than the true AUC but puts models in
        the same order.
    sampling, pos_label
        As for `evaluate`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from halfknown import hide_labels, make_scorer
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> grid = {"n_neighbors": [1, 30]}
    >>> search = GridSearchCV(KNeighborsClassifier(), grid, scoring=make_scorer("auc"))
    >>> search.fit(X, y).best_params_
    {'n_neighbors': 30}
    """
    check_choice("metric", metric, METRICS)
    given = Given.read(prior, sampling, pos_label)
    if given.prior is None and metric not in ("auc", *FREE_OF_THE_PRIOR):
        raise InputError(
            f"{metric} rests on the prior; give one for all candidates, such as "
            "prior=estimate_prior(X, y), or choose by 'auc'."
        )
    method = ("decision_function", "predict_proba") if metric in OF_THE_ORDER else "predict"
    settings = {"metric": metric, "given": given, "pos_label": given.pos_label}
    return metrics.make_scorer(_score, response_method=method, **settings)


def _score(
    y: Any, answers: Any, *, metric: str, given: Given, pos_label: Any, sample_weight: Any = None
) -> float:
    """scikit-learn reads `pos_label` too, to turn the answers the right way up."""
    labels = read_binary(y, pos_label)
    if metric not in OF_THE_ORDER:
        answers = np.asarray(answers) == labels.classes[labels.positive]
    scores = read_scores(answers, labels)
    evidence = Evidence.read(labels.known, sample_weight=sample_weight)
    census = Census.of(evidence, given.sampling)
    share = float(given.share(census) or 0)
    tally = Tally.of(scores, evidence, 0.5, steps=len(scores))
    if metric == "auc":
        return float((np.trapezoid(tally.known, tally.unlabeled) - share / 2) / (1 - share))
    outcomes = Outcomes.given(
        tally, census, np.array([share]), possible=metric not in ("f1", "accuracy")
    )
    values = getattr(outcomes, metric)[0]
    return float(values if metric in OF_THE_ORDER else values[tally.place(0.5)])
