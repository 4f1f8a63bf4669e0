"""Precision, recall and the rest, from known positives and unlabeled rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata

from halfknown.core.arrays import Floats
from halfknown.core.calibration import standardised
from halfknown.core.errors import InputError, warn, warn_of
from halfknown.core.labels import PULabels, read_propensities
from halfknown.core.mechanism import Mechanism
from halfknown.core.result import PriorEstimate, fit_result_of, is_binary_model
from halfknown.core.sampling import (
    Labeling,
    PopulationCounts,
    Sampling,
    check_labeling,
    check_sampling,
)
from halfknown.core.settings import check_share, is_auto
from halfknown.core.targets import BinaryLabels, read_binary
from halfknown.count.estimate import Correction, Evidence
from halfknown.judging.confusion import UNLABELED_ONLY, ConfusionDraws, ThresholdCounts
from halfknown.judging.diagnostics.few_positives import few_positives
from halfknown.judging.diagnostics.high_prior import high_prior
from halfknown.judging.diagnostics.no_signal import no_signal
from halfknown.judging.diagnostics.seen_rows import seen_rows
from halfknown.judging.diagnostics.uncorrected import uncorrected
from halfknown.judging.estimate import Estimate
from halfknown.judging.hidden import HiddenPositives
from halfknown.judging.ranking import Ranking, unlabeled_prior_of
from halfknown.judging.results import Evaluation, evaluation_at


def evaluate(
    y: Any,
    scores: Any = None,
    *,
    prior: Any = "auto",
    sampling: Sampling | None = None,
    labeling: Labeling | None = None,
    threshold: float | None = None,
    pos_label: Any = None,
    known_negative: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    propensity: Any = None,
) -> Evaluation:
    """Estimate how good any model's scores are, from known positives and unlabeled rows alone.

    ``evaluate(model)`` judges a fitted `PUClassifier` or `NeuralPUClassifier` by the rows that it
    held out in training, and takes no other setting but `threshold`. It allows for any bias that
    the model corrects. A `PUClassifier` with a `time_column` is judged in time order: on the latest
    rows, by a fit on the earlier ones.

    Parameters
    ----------
    y : array-like of shape (n_rows,), or a fitted model
        1, True or `pos_label` for a known positive. All other rows are unlabeled.
    scores : array-like of shape (n_rows,) or (n_rows, 2)
        Probabilities, margins or 0/1 predictions, higher for positives, **for rows that the model
        did not train on**; or the two columns of `predict_proba`.
    prior : "auto", float, (low, high), PriorEstimate, or a fitted model
        The positives' share of the population. A range widens the intervals. "auto"
        estimates it from `scores`, and comes out too high if they are weak; so to judge a weak
        model, or to compare several, give them all one result of `estimate_prior`.
    sampling : {"censoring", "case-control"}, optional
        Censoring: all rows are the population. Case-control: the known positives were collected
        separately, so the unlabeled rows alone are. By default that of the model or estimate given
        as `prior`, or else censoring.
    labeling : {"unknown", "random"}, optional
        "random" says that the known positives are a random pick of all positives (SCAR), which
        narrows the intervals. By default that of the model or estimate given as `prior`, or else
        "unknown", which allows that the obvious positives were likelier to get a label.
    threshold : float, optional
        A row passes if its score is at least this. By default 0 if any score is negative, and
        otherwise 0.5. Only ``evaluate(model)`` applies a model's cut-off by itself; with scores,
        give ``model.cutoff_.threshold``.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.
    known_negative : mask of shape (n_rows,), optional
        Rows that were checked and are not positive.
    groups : array-like of shape (n_rows,), optional
        Rows with the same value, such as one customer's, are not independent. They are held out
        together, and count for less in an interval.
    sample_weight : array-like of shape (n_rows,), optional
        How many rows of the population each row stands for.
    propensity : array-like of shape (n_rows,), optional
        If the known positives are biased: each row's chance of having a label if it is positive.

    Returns
    -------
    Evaluation
        Its `precision`, `recall`, `f1`, `accuracy`, `lift`, `auc`, `average_precision` and `prior`
        are for the whole population, and each has an `estimate`, and the `low` and `high` of a 90%
        interval. `curves` has the same for `recall`, `precision` and `false_positive_rate`, at
        each of its `thresholds`. Printing it says what the figures rest on.

    References
    ----------
    Jain, White and Radivojac (2017), "Recovering true classifier performance in positive-unlabeled
    learning", AAAI.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import evaluate, hide_labels
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(5000) < 0.3
    >>> scores = rng.normal(np.where(truth, 1.5, -1.5))
    >>> result = evaluate(hide_labels(truth, keep=0.2, random_state=0), scores)
    >>> bool(result.precision.low < truth[scores >= 0].mean() < result.precision.high)
    True
    """
    if hasattr(y, "fit"):
        others = (
            scores,
            sampling,
            labeling,
            pos_label,
            known_negative,
            sample_weight,
            groups,
            propensity,
        )
        if not is_auto(prior) or any(other is not None for other in others):
            raise InputError(
                "evaluate(model) takes only a threshold; for rows that it has not seen, call "
                "evaluate(y_new, model.predict_proba(X_new), prior=model)."
            )
        return _evaluate_model(y, threshold)
    given = GivenPrior.read(prior, sampling, pos_label, labeling)
    target = read_binary(y, given.pos_label)
    values = read_scores(scores, target)
    labels = PULabels.read(target.known, known_negative, sample_weight, groups)
    population = PopulationCounts.from_labels(labels, given.sampling)
    threshold = _threshold(threshold, values)
    mechanism = Mechanism(sampling=given.sampling)
    if propensity is not None:
        mechanism = Mechanism("given", given.sampling, read_propensities(propensity, len(labels)))
    elif given.model is not None:
        warn_of(uncorrected(fit_result_of(given.model).mechanism))
    correction = Correction(given.labeling, mechanism)
    evidence = Evidence(_as_log_odds(values, labels), labels, correction, stacked=False)
    share, hidden = _unlabeled_prior(given, evidence, population), None
    if mechanism.biased:
        counts = ThresholdCounts.under_bias(values, labels, mechanism, threshold)
        share, population = Estimate(*map(population.prior, share)), UNLABELED_ONLY
    else:
        counts = ThresholdCounts.from_scores(values, labels, threshold)
    if not correction.is_random:
        positives = HiddenPositives.from_scores(evidence.scores, labels, mechanism, share)
        hidden = None if positives is None else positives.passing(values, counts.thresholds)
    confusion = ConfusionDraws.drawn(counts, population, share, hidden)
    grounds = _grounds(correction.is_random, mechanism)
    return evaluation_at(confusion, counts.place(threshold), counts.thresholds, threshold, grounds)


@dataclass(frozen=True)
class GivenPrior:
    """The prior as a user gave it: a number, a range, an estimate or a model.

    A model or an estimate also brings the settings under which it was made.
    """

    prior: Estimate | None
    typed: bool  # by the user, and so perhaps not what the labels allow
    sampling: Sampling
    pos_label: Any
    labeling: Labeling
    model: Any  # if it came from one

    @classmethod
    def read(
        cls, prior: Any, sampling: Sampling | None, pos_label: Any, labeling: Labeling | None = None
    ) -> Self:
        typed, model = False, prior if is_binary_model(prior) else None
        if model is not None:
            result = fit_result_of(prior)
            interval = result.prior_interval
            prior = PriorEstimate(
                result.prior, interval, 1.0, result.sampling, prior.pos_label, prior.labeling
            )
        if isinstance(prior, PriorEstimate):
            sampling, labeling = sampling or prior.sampling, labeling or prior.labeling
            pos_label = prior.pos_label if pos_label is None else pos_label
            prior = Estimate(prior.prior, *prior.prior_interval)
        elif prior is None or is_auto(prior):
            prior = None
        elif not isinstance(prior, Estimate):
            ends = prior if isinstance(prior, tuple | list) and len(prior) == 2 else [prior] * 2
            low, high = sorted(check_share("The prior", end) for end in ends)
            prior, typed = Estimate((low + high) / 2, low, high), True
        sampling, labeling = sampling or "censoring", labeling or "unknown"
        check_sampling(sampling)
        check_labeling(labeling)
        return cls(prior, typed, sampling, pos_label, labeling, model)

    def unlabeled_prior(self, population: PopulationCounts) -> Estimate | None:
        if self.prior is None:
            return None
        if self.typed:
            population.check_prior(self.prior.estimate)
        return unlabeled_prior_of(self.prior, population)


def _evaluate_model(model: Any, threshold: float | None) -> Evaluation:
    ranking = Ranking.from_model(model)
    if threshold is not None:
        return evaluate_ranking(ranking, logit(check_share("threshold", threshold)))
    return evaluate_ranking(ranking, model.cutoff_.log_odds if model.cutoff_ else 0.0)


def evaluate_ranking(ranking: Ranking, log_odds: float = 0.0) -> Evaluation:
    confusion = ranking.confusion_at(log_odds)
    counts, threshold = confusion.counts, float(expit(log_odds))
    grounds = (
        "checked rows" if ranking.any_checked else _grounds(ranking.is_random, ranking.mechanism)
    )
    return evaluation_at(
        confusion,
        counts.place(log_odds),
        expit(counts.thresholds),
        threshold,
        grounds,
        in_time_order=ranking.later is not None,
    )


def read_scores(scores: Any, labels: BinaryLabels) -> Floats:
    try:
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The scores are not numbers; give probabilities or margins.") from None
    if values.ndim == 2 and values.shape[1] in (1, 2):
        values = values[:, min(labels.positive, values.shape[1] - 1)]
    if values.shape != labels.known.shape:
        raise InputError(
            f"y has {len(labels.known):,} values but the scores have the shape {values.shape}; "
            "give one score for each row."
        )
    if not (finite := np.isfinite(values)).all():
        raise InputError(
            f"The score of row {finite.argmin()} (counting from 0) is missing or infinite; "
            "correct it, or leave the row out."
        )
    return values


def _threshold(threshold: Any, scores: Floats) -> float:
    if threshold is None:
        low, high = scores.min(), scores.max()
        usual = 0.5 if low >= 0 else 0.0
        if high < 0 or (low >= 0 and high > 1):
            warn(
                "unclear_threshold",
                f"The scores run from {low:.3g} to {high:.3g}, as neither probabilities nor "
                f"margins do, and were cut at {usual:g}; give the threshold.",
            )
        return usual
    if np.asarray(threshold).dtype.kind not in "iuf" or not np.isfinite(threshold):
        raise InputError(f"threshold is {threshold!r}; give a finite number.")
    return float(threshold)


def _grounds(is_random: bool, mechanism: Mechanism) -> str:
    if not is_random:
        return "unknown"
    return "propensities" if mechanism.biased else "random"


def _as_log_odds(scores: Floats, labels: PULabels) -> Floats:
    """Another model's scores may be in any unit. Probabilities have a natural one."""
    if 0 <= scores.min() <= scores.max() <= 1:
        scores = logit(scores.clip(1e-4, 1 - 1e-4))
    # The mean with their normal scores tames long tails, and parts what the clipping has joined.
    by_rank = ndtri(rankdata(scores) / (len(scores) + 1))
    plain = standardised(scores.clip(*np.quantile(scores, [1e-3, 1 - 1e-3])), labels)
    return standardised(plain + standardised(by_rank, labels), labels)


def _unlabeled_prior(
    given: GivenPrior, evidence: Evidence, population: PopulationCounts
) -> Estimate:
    """The positives' share of the unlabeled rows, as given or else estimated. Warns of issues."""
    share = given.unlabeled_prior(population)
    if share is None:
        count = evidence.count()
        share, issues = Estimate(*count.shares.tolist()), [*no_signal(count), *seen_rows(count)]
    else:
        count = evidence.calibrated(np.full(3, share.low))
        issues = [*high_prior(count, population)]
        issues += seen_rows(count) if issues else ()
    warn_of([*few_positives(count.histogram), *issues])
    return share
