"""What a binary fit leaves behind to be judged by."""

from dataclasses import dataclass, field
from typing import Any

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.calibration import Count
from halfknown.core.errors import InputError
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Edge, Mechanism
from halfknown.core.sampling import Labeling, PopulationCounts, Sampling
from halfknown.core.stored import array, floats, or_none, stored


@stored(
    "out-of-fold-scores",
    log_odds=floats("N"),
    held_out=array("N", "bool"),
    listed=array("N", "bool"),
    found=array("N", "bool"),
    trial_lead=or_none(floats("N")),
    holds=lambda scores: len(scores.labels) == len(scores.log_odds),
)
@dataclass(frozen=True)
class OutOfFoldScores:
    """The rows that a model was fitted on. Each array has one entry for each."""

    log_odds: Floats  # of the row being positive, were it unlabeled
    labels: PULabels  # in which checked rows are unlabeled
    held_out: Mask  # the rows whose score comes from a model that did not train on them
    listed: Mask  # the unlabeled rows that nobody has checked
    found: Mask  # the checked rows that proved positive
    folds: Ints | None = field(default=None, compare=False)  # model files do not keep these
    # If it was a trial run that held rows out: by how much its log-odds are the higher.
    trial_lead: Floats | None = None

    @property
    def judged(self) -> Floats:
        """The log-odds by the model that did not train on the held-out rows."""
        return self.log_odds if self.trial_lead is None else self.log_odds + self.trial_lead

    @property
    def can_judge(self) -> bool:
        """Whether both known positives and unlabeled rows were held out."""
        sets = self.labels.known, self.labels.unlabeled
        return all(self.labels.total(rows & self.held_out) > 0 for rows in sets)


@dataclass(frozen=True)
class FitResult:
    """Out-of-fold scores, labels and calibration: all that metrics, cut-offs and diagnostics read.

    They never see the learner, so they serve every binary model alike.
    """

    scores: OutOfFoldScores
    population: PopulationCounts
    sampling: Sampling
    count: Count | None  # None for a network or kernel model whose prior was given
    is_random: bool  # whether the labels are known to be a random pick, but for the mechanism
    prior: float
    prior_interval: tuple[float, float]
    prior_given: bool
    label_log_odds: float  # added to `scores.log_odds`, it gives the log-odds of `predict_proba`
    positive: Any  # the value of `y` that marks a known positive
    mechanism: Mechanism  # under a bias, its offsets are part of `scores.log_odds`
    edge: Edge | None
    later: OutOfFoldScores | None  # with dates: the latest rows, held out from a fit on the others


class BinaryModel:
    """A model that has a `FitResult` once it is fitted."""

    @property
    def _fit_result(self) -> FitResult:
        raise NotImplementedError


class Distilled:
    """A model that only mimics another, and so has none."""


def is_binary_model(model: Any) -> bool:
    return isinstance(model, BinaryModel)


def fit_result_of(model: Any) -> FitResult:
    if isinstance(model, Distilled):
        raise InputError(
            "A CompactModel has no training rows to be judged by; do this with the full model, and "
            "then make it compact."
        )
    if not is_binary_model(model):
        raise InputError(
            f"This takes a binary model of halfknown's, not a {type(model).__name__}; for any "
            "other model, call evaluate(y, scores) with scores of rows that it has not seen."
        )
    return model._fit_result


@dataclass(frozen=True)
class PriorEstimate:
    """An estimate of the positives' share of the population, from `estimate_prior`.

    `float()` of it is the prior. Give it to `evaluate` or `make_scorer` as `prior`.

    Attributes
    ----------
    prior : float
        The estimate.
    prior_interval : (low, high)
        Its 90% interval.
    prior_upper_bound : float
        The most that the prior can be, with 95% confidence. It says something only if
        `labeling` is "random".
    sampling, labeling, pos_label
        The settings under which it was made, which `evaluate` and the scorers take over.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import estimate_prior, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> estimate = estimate_prior(X, y, random_state=0)
    >>> low, high = estimate.prior_interval
    >>> low < float(estimate) < high <= estimate.prior_upper_bound
    True
    """

    prior: float
    prior_interval: tuple[float, float]
    prior_upper_bound: float
    sampling: Sampling = field(default="censoring", repr=False)  # for `evaluate` and scorers
    pos_label: Any = field(default=None, repr=False)
    labeling: Labeling = field(default="unknown", repr=False)

    def __float__(self) -> float:
        return self.prior
