"""Scorers for scikit-learn's searches, which would otherwise take unlabeled rows for negatives."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, check_choice
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.core.result import fit_result_of, is_binary_model
from halfknown.core.sampling import PopulationCounts, Sampling, population_mask
from halfknown.core.targets import BinaryLabels, read_binary
from halfknown.features.predictor import predictor_of
from halfknown.judging.confusion import UNLABELED_ONLY, ConfusionDraws, ThresholdCounts
from halfknown.judging.evaluate import GivenPrior, read_scores
from halfknown.judging.ranking import mechanism_of_new_rows
from halfknown.judging.results import FREE_OF_THE_PRIOR, METRICS, OF_THE_ORDER


def make_scorer(
    metric: str = "auc",
    *,
    prior: Any = None,
    guide: Any = None,
    sampling: Sampling | None = None,
    pos_label: Any = None,
) -> Any:
    """Make a scorer for `GridSearchCV` and `cross_val_score` that needs no negatives.

    It judges any classifier that was fitted on known positives against unlabeled rows. AUC, F1 and
    accuracy are left unbiased, so that good models do not tie at 1; on few rows they can pass it.

    Parameters
    ----------
    metric : {"auc", "average_precision", "precision", "recall", "f1", "accuracy", "lift"}
        The first two judge the order of the scores, and the others `predict`.
    prior : float, PriorEstimate, or a fitted model, optional
        One for all candidates. Recall and lift need none. Without one, "auc" is that of the known
        positives against the unlabeled rows, which is lower than the true AUC but puts models in
        the same order. For biased labels, give a model that corrects for the bias.
    guide : PUClassifier, optional
        Fitted on the same `X` and `y`, in place of a prior. Each unlabeled row then counts as
        positive by the guide's probability. That is far less noisy, and so chooses better; but it
        underrates a candidate that knows something the guide does not.
    sampling : {"censoring", "case-control"}, optional
        Whether the population is all rows, or the unlabeled ones alone. By default that of the
        model or estimate given as `prior` or `guide`, or else censoring.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``, to pass as `scoring`. Higher is better. Like scikit-learn's
        own, it takes `sample_weight` and has `set_score_request`. `TunedThresholdClassifierCV`
        takes it too, unless it has a guide or corrects for biased labels.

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
    if guide is not None and (prior is not None or not is_binary_model(guide)):
        raise InputError(
            "A guide is a fitted PUClassifier, and brings its own prior; give no other."
        )
    given = GivenPrior.read(prior if guide is None else guide, sampling, pos_label)
    if given.prior is None and metric not in ("auc", *FREE_OF_THE_PRIOR):
        raise InputError(
            f"{metric} rests on the prior; give one for all candidates, such as "
            "prior=estimate_prior(X, y), or choose by 'auc'."
        )
    return _Scorer(metric, given, guide)


@dataclass(unsafe_hash=True, repr=False)
class _Scorer:
    """scikit-learn's own scorers cannot serve as a base: their metrics never see `X`."""

    metric: str
    given: GivenPrior
    guide: Any
    weights_request: bool | str | None = field(default=None, compare=False)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        target = read_binary(y, self.given.pos_label)
        return self._value(self._predictions(estimator, X, target), X, target, sample_weight)

    def __repr__(self) -> str:
        return f"halfknown.make_scorer({self.metric!r})"

    def set_score_request(self, *, sample_weight: bool | str | None = None) -> Self:
        """Say whether metadata routing is to pass the weights, or under which name."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing; call "
                "sklearn.set_config(enable_metadata_routing=True) first."
            )
        self.weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Until a request is set, routed weights are an error, and are never dropped."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weights_request)
        return request

    # scikit-learn reads these private names of whatever it is given as a scorer: the first
    # in a dict of scorers, and the others to tune a threshold.
    def _accept_sample_weight(self) -> bool:
        return True

    _sign = 1
    _get_metadata_request = get_metadata_routing  # in scikit-learn 1.7

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"pos_label": self.given.pos_label}

    def _score_func(
        self, y_true: Any, y_pred: Any, *, pos_label: Any = None, sample_weight: Any = None
    ) -> float:
        if self.guide is not None or self._reads_bias():
            raise InputError(
                "scikit-learn tunes a threshold without showing X to the scorer, which a guide or "
                "a correction for biased labels needs; use choose_cutoff, or give the prior as a "
                "number if the labels are a random pick."
            )
        target = read_binary(y_true, pos_label)
        return self._value(_is_positive(y_pred, target), None, target, sample_weight)

    def _reads_bias(self) -> bool:
        model = self.given.model
        return model is not None and fit_result_of(model).mechanism.model is not None

    def _value(self, predictions: Any, X: Any, target: BinaryLabels, sample_weight: Any) -> float:
        labels = PULabels.read(target.known, sample_weight=sample_weight)
        scores = read_scores(predictions, target)
        counts, population, unlabeled_prior = self._counts(X, scores, labels)
        if self.metric == "auc":
            pu_auc = np.trapezoid(counts.known, counts.unlabeled)
            return float((pu_auc - unlabeled_prior / 2) / (1 - unlabeled_prior))
        confusion = ConfusionDraws.given(counts, population, np.array([unlabeled_prior]))
        confusion = replace(confusion, possible=self.metric not in ("f1", "accuracy"))
        values = getattr(confusion, self.metric)[0]
        return float(values if self.metric in OF_THE_ORDER else values[counts.place(0.5)])

    def _counts(
        self, X: Any, scores: Floats, labels: PULabels
    ) -> tuple[ThresholdCounts, PopulationCounts, float]:
        """With the population that they are of, and the positives' share of its unlabeled rows."""
        model, steps = self.given.model, 2 * len(scores)
        mechanism = Mechanism() if model is None else mechanism_of_new_rows(model, X)
        if self.guide is not None:
            scores, labels = np.tile(scores, 2), _soft_labels(self.guide, X, labels, mechanism)
            population = PopulationCounts.from_labels(labels, "case-control")
            share = labels.total(labels.known) / population.size
        elif mechanism.biased:
            counts = ThresholdCounts.under_bias(scores, labels, mechanism, 0.5, steps)
            return counts, UNLABELED_ONLY, model.prior_
        else:
            population = PopulationCounts.from_labels(labels, self.given.sampling)
            share = float(self.given.unlabeled_prior(population) or 0)
        return ThresholdCounts.from_scores(scores, labels, 0.5, steps), population, share

    def _predictions(self, estimator: Any, X: Any, labels: BinaryLabels) -> Any:
        if self.metric not in OF_THE_ORDER:
            return _is_positive(estimator.predict(X), labels)
        if not hasattr(estimator, "decision_function"):
            return estimator.predict_proba(X)
        return estimator.decision_function(X) * (1 if labels.positive else -1)


def _is_positive(predicted: Any, labels: BinaryLabels) -> Any:
    return np.asarray(predicted) == labels.classes[labels.positive]


def _soft_labels(guide: Any, X: Any, labels: PULabels, mechanism: Mechanism) -> PULabels:
    """Each row twice: as a positive by its chance of being one, and as one of the population."""
    result, predictor = fit_result_of(guide), predictor_of(guide)
    log_odds = predictor.scores(predictor.read(X), X) - result.label_log_odds
    log_odds += mechanism.offsets(
        result.scores.labels, result.population.unlabeled_prior(result.prior)
    )
    weights = labels.weights * population_mask(labels.known, result.sampling)
    positives = weights * np.where(labels.known, 1, expit(log_odds))
    first = np.arange(2 * len(labels)) < len(labels)
    return PULabels.read(first, sample_weight=np.append(positives, weights))
