"""The prior by itself."""

from collections.abc import Mapping
from typing import Any

from halfknown.core.errors import check_choice
from halfknown.core.result import PriorEstimate
from halfknown.core.sampling import Labeling, Sampling
from halfknown.core.settings import generator
from halfknown.count.classic import CLASSIC, bootstrapped
from halfknown.count.dedpul import dedpul
from halfknown.count.from_scores import ShareEstimator, bootstrapped_rows
from halfknown.estimators.default import PUClassifier
from halfknown.features.formats import ColumnType

PRIOR_METHODS = ("auto", *CLASSIC, "dedpul")


def estimate_prior(
    X: Any,
    y: Any,
    *,
    method: str | ShareEstimator = "auto",
    sampling: Sampling = "censoring",
    labeling: Labeling = "unknown",
    estimator: Any = None,
    pos_label: Any = None,
    categorical_features: Any = None,
    column_types: Mapping[Any, ColumnType] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    known_negative: Any = None,
    groups: Any = None,
) -> PriorEstimate:
    """Estimate the positives' share of the population, known ones included.

    It fits a `PUClassifier`, and reads the estimate from its out-of-fold scores.

    If you know what biased the labels, fit `PUClassifier` with `biased_by` or `time_column`, and
    read its `prior_`.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_rows, n_columns)
        A frame may hold numbers, dates, categories, text and missing values.
    y : array-like of shape (n_rows,)
        1, True or `pos_label` for a known positive. All other rows are unlabeled.
    method : {"auto", "elkan-noto", "best-bin", "dedpul"} or callable, default="auto"
        "auto" is the estimate of `PUClassifier`. The others are those of Elkan and Noto (2008),
        Garg et al. (2021) and Ivanov (2020), made from the same held-out scores. They take the
        labels for a random pick. Their intervals come from a bootstrap, and do not cover their
        bias.

        An estimator of your own is called as ``method(known, unlabeled)``, with the held-out scores
        of the known positives and of the unlabeled rows. The scores are log-odds up to a shift and
        a scale, and higher is more positive. It returns the positives' share of the *unlabeled*
        rows, from 0 to 1, which is then turned into the prior. It is called 100 more times, on
        resampled scores, for the interval.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    labeling : {"unknown", "random"}, default="unknown"
        How the known positives were picked. "unknown" allows that the obvious ones were likelier to
        get a label. "random" says that they are a random pick of all positives (SCAR), but for any
        bias that is named. Only then are a bound on the prior and a recall guaranteed.
    estimator : scikit-learn classifier, optional
        The learner that scores the rows, in place of the built-in ones. As in `PUClassifier`,
        "auto" goes by its scores only where they are clearly better than theirs.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of the
        type that its cells suggest. It also keeps a column that looks like a row number.
    n_jobs : int, optional
        Threads: one by default, and -1 for every core. The result is the same for any number.
    random_state : int, Generator or RandomState, optional
        Seeds the random draws. Give a whole number to get the same result each time.
    sample_weight : array-like of shape (n_rows,), optional
        How many rows of the population each row stands for.
    known_negative : mask of shape (n_rows,), optional
        Rows that were checked and are not positive.
    groups : array-like of shape (n_rows,), optional
        Rows with the same value, such as one customer's, are not independent. They are held out
        together, and count for less in an interval.

    Returns
    -------
    PriorEstimate
        The `prior`, its 90% `prior_interval`, and for a random pick a `prior_upper_bound`.

    References
    ----------
    Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.

    Garg, Wu, Smola, Balakrishnan and Lipton (2021), "Mixture proportion estimation and PU learning:
    a modern approach", NeurIPS.

    Ivanov (2020), "DEDPUL: difference-of-estimated-densities-based positive-unlabeled learning",
    arXiv 1902.06965.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import estimate_prior, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.5, pos_label=0, random_state=0)
    >>> round(estimate_prior(X, y, random_state=0).prior, 1)  # the truth is 0.37
    0.4

    Half of the known positives score above their median, and so should half of the hidden ones:

    >>> import numpy as np
    >>> def twice_the_top(known, unlabeled):
    ...     return min(2 * np.mean(unlabeled > np.median(known)), 1)
    >>> round(estimate_prior(X, y, method=twice_the_top, random_state=0).prior, 1)
    0.4
    """
    if not callable(method):
        check_choice("method", method, PRIOR_METHODS)
    model = PUClassifier(
        sampling=sampling,
        labeling=labeling,
        estimator=estimator,
        pos_label=pos_label,
        categorical_features=categorical_features,
        column_types=column_types,
        n_jobs=n_jobs,
        random_state=random_state,
    ).fit(X, y, sample_weight, known_negative=known_negative, groups=groups)
    return prior_by(method, model)


def prior_by(method: str | ShareEstimator, model: PUClassifier) -> PriorEstimate:
    """From the out-of-fold scores of a fitted model."""
    prior, interval = model.prior_, model.prior_interval_
    if method != "auto":
        result, rng = model._fit_result, generator(model.random_state)
        if isinstance(method, str) and method in CLASSIC:
            assert result.count is not None
            share, (low, high) = bootstrapped(method, result.count.histogram, rng)
        else:
            estimator, scores = method if callable(method) else dedpul, result.scores
            share, (low, high) = bootstrapped_rows(estimator, scores.log_odds, scores.labels, rng)
        prior = result.population.prior(share)
        interval = result.population.prior(low), result.population.prior(high)
    return PriorEstimate(
        prior, interval, model.prior_upper_bound_, model.sampling, model.pos_label, model.labeling
    )
