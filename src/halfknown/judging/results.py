"""What `evaluate` returns."""

from dataclasses import dataclass, field

from halfknown.core.arrays import Floats
from halfknown.judging.confusion import ConfusionDraws
from halfknown.judging.estimate import Estimate, from_draws

AT_A_THRESHOLD = ("precision", "recall", "f1", "accuracy", "lift")
OF_THE_ORDER = ("auc", "average_precision")
METRICS = (*AT_A_THRESHOLD, *OF_THE_ORDER)
FREE_OF_THE_PRIOR = ("recall", "lift")

_ON_LABELS = {
    "random": "The known positives are a random pick of all positives.",
    "propensities": "The chances of a label, by which the known positives are weighted, are right.",
    "unknown": "The labels favour the obvious positives no more than is usual.",
    "checked rows": "Your answers for the checked rows are right.",
}


@dataclass(frozen=True)
class MetricCurves:
    """The ROC curve and the precision-recall curve, with an interval at each threshold."""

    thresholds: Floats  # falling
    recall: Estimate
    precision: Estimate
    false_positive_rate: Estimate


@dataclass(frozen=True)
class Evaluation:
    """How well a model does on the whole population, as estimated by `evaluate`.

    Printing it gives a table, which says what each figure rests on.

    Attributes
    ----------
    precision : Estimate
        The share of the rows that pass `threshold` that are positive.
    recall : Estimate
        The share of the positives that pass.
    f1 : Estimate
        The harmonic mean of precision and recall.
    accuracy : Estimate
        The share of all rows that are on the right side of `threshold`.
    lift : Estimate
        How many times as many positives pass as would among as many rows taken at random.
    auc : Estimate
        The area under the ROC curve: the chance that a positive scores above a negative.
    average_precision : Estimate
        The area under the precision-recall curve.
    prior : Estimate
        The positives' share of the population, on which the other figures rest.
    prior_given : bool
        Whether the prior was given as one number, and so taken as exact.
    threshold : float
        The least score with which a row passes.
    curves
        Falling `thresholds`, and `recall`, `precision` and `false_positive_rate` along them, each
        an `Estimate` of arrays.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import evaluate, hide_labels
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(2000) < 0.3
    >>> scores = rng.normal(np.where(truth, 1.5, -1.5))
    >>> y = hide_labels(truth, keep=0.2, random_state=0)
    >>> evaluation = evaluate(y, scores, prior=0.3)
    >>> evaluation.threshold, round(evaluation.recall.estimate, 1)
    (0.0, 0.9)
    """

    precision: Estimate
    recall: Estimate
    f1: Estimate
    accuracy: Estimate
    lift: Estimate
    auc: Estimate
    average_precision: Estimate
    prior: Estimate
    prior_given: bool
    threshold: float
    curves: MetricCurves = field(repr=False)
    _grounds: str  # a key of `_ON_LABELS`
    _in_time_order: bool

    def __repr__(self) -> str:
        lines = [f"{f'At {self.threshold:.4g}':18} estimate  90% interval    rests on"]
        for name in (*METRICS, "prior"):
            estimate, low, high = getattr(self, name)
            is_free = name in FREE_OF_THE_PRIOR and self._grounds in ("random", "propensities")
            needs = "A" if is_free else "A, B"
            rest = f"{f'{low:.3f} to {high:.3f}':15} {needs}"
            given = name == "prior" and self.prior_given
            lines.append(f"{name:18} {estimate:8.3f}  {'as given' if given else rest}")
        lines.append(f"A: {_ON_LABELS[self._grounds]}")
        lines.append(
            "B: The given prior is right."
            if self.prior_given
            else "B: The estimate of the prior, whose own interval is allowed for."
        )
        if self._in_time_order:
            lines.append("These are for the latest rows, scored by a fit on the earlier ones.")
        return "\n".join(lines)


def evaluation_at(
    confusion: ConfusionDraws,
    place: int,
    thresholds: Floats,
    threshold: float,
    grounds: str,
    *,
    in_time_order: bool = False,
) -> Evaluation:
    """The figures at `thresholds[place]`. The thresholds are given in the user's unit."""
    along = (getattr(confusion, name) for name in ("recall", "precision", "false_positive_rate"))
    return Evaluation(
        **{name: from_draws(getattr(confusion, name)[:, place]) for name in AT_A_THRESHOLD},
        **{name: from_draws(getattr(confusion, name)) for name in OF_THE_ORDER},
        prior=from_draws(confusion.prior[:, 0]),
        prior_given=bool((confusion.unlabeled_prior == confusion.unlabeled_prior[0]).all()),
        threshold=threshold,
        curves=MetricCurves(thresholds[1:], *(from_draws(draws[:, 1:]) for draws in along)),
        _grounds=grounds,
        _in_time_order=in_time_order,
    )
