"""Precision, recall and the rest, from known positives and unlabeled rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata

from halfknown._runtime.arrays import Floats
from halfknown._runtime.errors import InputError, warn, warn_of
from halfknown._runtime.settings import check_share, is_auto
from halfknown.diagnostics.few_positives import few_positives
from halfknown.diagnostics.high_prior import high_prior
from halfknown.diagnostics.no_plateau import no_plateau
from halfknown.diagnostics.no_signal import no_signal
from halfknown.diagnostics.seen_rows import seen_rows
from halfknown.diagnostics.uncorrected import uncorrected
from halfknown.evaluation.confusion import UNLABELED_ONLY, ConfusionDraws, ThresholdCounts
from halfknown.evaluation.estimate import Estimate
from halfknown.evaluation.ranking import Ranking, unlabeled_prior_of
from halfknown.evaluation.results import Evaluation, evaluation_at
from halfknown.prior.corrected import Correction
from halfknown.prior.mixture import estimate_mixture_proportion, standardised
from halfknown.pu.labels import PULabels, read_propensities
from halfknown.pu.mechanism import Mechanism
from halfknown.pu.result import PriorEstimate, fit_result_of, is_binary_model
from halfknown.pu.sampling import PopulationCounts, Sampling, check_sampling
from halfknown.pu.targets import BinaryLabels, read_binary


def evaluate(
    y: Any,
    scores: Any = None,
    *,
    prior: Any = "auto",
    sampling: Sampling | None = None,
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
        each of its `thresholds`. Without a stated bias, everything assumes that the known positives
        were selected completely at random from all positives (SCAR). All but recall and lift also
        rest on the prior.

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
        others = scores, sampling, pos_label, known_negative, sample_weight, groups, propensity
        if not is_auto(prior) or any(other is not None for other in others):
            raise InputError(
                "evaluate(model) takes only a threshold; for rows that it has not seen, call "
                "evaluate(y_new, model.predict_proba(X_new), prior=model)."
            )
        return _evaluate_model(y, threshold)
    given = GivenPrior.read(prior, sampling, pos_label)
    target = read_binary(y, given.pos_label)
    values = read_scores(scores, target)
    labels = PULabels.read(target.known, known_negative, sample_weight, groups)
    population = PopulationCounts.from_labels(labels, given.sampling)
    threshold = _threshold(threshold, values)
    if propensity is None:
        warn_of(
            uncorrected(fit_result_of(given.model).mechanism) if given.model is not None else ()
        )
        counts = ThresholdCounts.from_scores(values, labels, threshold)
        share = _unlabeled_prior(given, values, labels, population)
    else:
        mechanism = Mechanism("given", given.sampling, read_propensities(propensity, len(labels)))
        counts = ThresholdCounts.under_bias(values, labels, mechanism, threshold)
        share = given.unlabeled_prior(population) or _by_propensities(mechanism, values, labels)
        share, population = Estimate(*map(population.prior, share)), UNLABELED_ONLY
    confusion = ConfusionDraws.drawn(counts, population, share)
    place, corrected = counts.place(threshold), propensity is not None
    return evaluation_at(confusion, place, counts.thresholds, threshold, corrected=corrected)


@dataclass(frozen=True)
class GivenPrior:
    """The prior as a user gave it: a number, a range, an estimate or a model.

    A model or an estimate also brings the settings under which it was made.
    """

    prior: Estimate | None
    typed: bool  # by the user, and so perhaps not what the labels allow
    sampling: Sampling
    pos_label: Any
    model: Any  # if it came from one

    @classmethod
    def read(cls, prior: Any, sampling: Sampling | None, pos_label: Any) -> Self:
        typed, model = False, prior if is_binary_model(prior) else None
        if model is not None:
            result = fit_result_of(prior)
            interval = result.prior_interval
            prior = PriorEstimate(result.prior, interval, 1.0, result.sampling, prior.pos_label)
        if isinstance(prior, PriorEstimate):
            sampling = sampling or prior.sampling
            pos_label = prior.pos_label if pos_label is None else pos_label
            prior = Estimate(prior.prior, *prior.prior_interval)
        elif prior is None or is_auto(prior):
            prior = None
        elif not isinstance(prior, Estimate):
            ends = prior if isinstance(prior, tuple | list) and len(prior) == 2 else [prior] * 2
            low, high = sorted(check_share("The prior", end) for end in ends)
            prior, typed = Estimate((low + high) / 2, low, high), True
        check_sampling(sampling := sampling or "censoring")
        return cls(prior, typed, sampling, pos_label, model)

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
    how = {"corrected": ranking.mechanism.biased, "in_time_order": ranking.later is not None}
    return evaluation_at(
        confusion, counts.place(log_odds), expit(counts.thresholds), threshold, **how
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


def _by_rank(scores: Floats, labels: PULabels) -> Floats:
    return standardised(ndtri(rankdata(scores) / (len(scores) + 1)), labels)


def _by_propensities(mechanism: Mechanism, scores: Floats, labels: PULabels) -> Estimate:
    by_rank = _by_rank(scores, labels)
    mixture, _ = Correction(mechanism).estimate(by_rank, labels, None, gaussian_scores=False)
    warn_of([*few_positives(mixture.histogram), *no_plateau(mixture)])
    return Estimate(mixture.unlabeled_prior, *mixture.interval)


def _unlabeled_prior(
    given: GivenPrior, scores: Floats, labels: PULabels, population: PopulationCounts
) -> Estimate:
    """The positives' share of the unlabeled rows, as given or else estimated. Warns of issues."""
    by_rank = _by_rank(scores, labels)
    estimate = partial(estimate_mixture_proportion, gaussian_scores=False)
    if unlabeled_prior := given.unlabeled_prior(population):
        ranked = estimate(by_rank, labels, unlabeled_prior.low)
        if issues := [*high_prior(ranked, population)]:
            issues += seen_rows(ranked)
    else:
        # The estimate takes scores for log-odds. Another model's may be in any unit, so they are
        # read both as they stand and by rank, and the interval covers both readings.
        are_probabilities = 0 <= scores.min() <= scores.max() <= 1
        plain = logit(scores.clip(1e-4, 1 - 1e-4)) if are_probabilities else scores
        plain = standardised(plain.clip(*np.quantile(plain, [1e-4, 1 - 1e-4])), labels)
        ranked, other = estimate(by_rank, labels), estimate(plain, labels)
        ends = *ranked.interval, *other.interval
        middle = (ranked.unlabeled_prior + other.unlabeled_prior) / 2
        unlabeled_prior = Estimate(middle, min(ends), max(ends))
        plateaus = {*no_plateau(ranked), *no_plateau(other)}
        issues = [*no_signal(ranked), *seen_rows(ranked), *plateaus]
    warn_of((*few_positives(ranked.histogram), *issues))
    return unlabeled_prior
