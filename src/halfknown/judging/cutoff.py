"""Where to cut the list."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, collecting_issues, warn
from halfknown.core.settings import check_amount, check_count, check_share
from halfknown.core.stored import ints, stored
from halfknown.judging.estimate import Estimate, the_rest, written
from halfknown.judging.guarantee import CONFIDENCE, recall_threshold
from halfknown.judging.hidden import HiddenPositives
from halfknown.judging.ranking import Ranking

_STEPS = 1000  # thresholds that are tried
_MANY = 1_000_000  # positives among new rows


@stored("cutoff", rows=ints("n"))
@dataclass(frozen=True)
class Cutoff:
    """Where a model's ranked list is cut, and what to expect above the cut.

    `choose_cutoff` returns it.

    Attributes
    ----------
    rule : str
        What was asked for, in words.
    log_odds : float
        `threshold` as log-odds.
    rows : ndarray of int
        The positions of the unlabeled rows that pass, likeliest first.
    true_finds, false_alarms : Estimate
        How many of those are positive, and how many are not. Both rest on the prior.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, choose_cutoff, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> cutoff = choose_cutoff(PUClassifier(random_state=0).fit(X, y), top=50)
    >>> cutoff.rule, len(cutoff.rows), cutoff.true_finds.estimate > 40
    ('the top 50', 50, True)
    """

    rule: str
    log_odds: float
    rows: Ints = field(repr=False, compare=False)
    true_finds: Estimate
    false_alarms: Estimate

    @property
    def threshold(self) -> float:
        """The least `predict_proba` with which a new row passes."""
        return float(expit(self.log_odds))

    @property
    def n_flagged(self) -> int:
        """How many rows pass. Of a table that was sampled, `rows` has only the sample's."""
        return round(self.true_finds.estimate + self.false_alarms.estimate)


@dataclass(frozen=True)
class ThresholdRule:
    """One way to cut. Checked when made, so that nobody waits for a fit to learn of a slip."""

    top: int | None = None
    recall: float | None = None
    miss_cost: float | None = None
    false_alarm_cost: float | None = None

    def __post_init__(self) -> None:
        if (self.miss_cost is None) != (self.false_alarm_cost is None):
            raise InputError("One cost says nothing alone; give those of a miss and a false alarm.")
        if [self.top, self.recall, self.miss_cost].count(None) != 2:
            raise InputError("Give one way to cut: the top rows, a recall, or the two costs.")
        if self.top is not None:
            check_count("top", self.top)
        elif self.recall is not None:
            check_share("recall", self.recall)
        else:
            check_amount("The cost of a miss", self.miss_cost, zero=False)
            check_amount("The cost of a false alarm", self.false_alarm_cost, zero=False)


def choose_cutoff(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    top: int | None = None,
    recall: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
) -> Cutoff:
    """Choose where to cut a model's list, and keep that in the model.

    From then on, until the next fit, `predict` says whether a row passes the cut-off, and so does
    `halfknown score` with the saved model. ``model.cutoff_ = None`` takes it back.

    Parameters
    ----------
    model : PUClassifier, NeuralPUClassifier or KernelPUClassifier
        A fitted binary model.
    X, y : optional
        Rows that the model has not seen, to choose by. Without them it goes by the rows that it
        held out in training, of which `KernelPUClassifier` has none.
    top : int, optional
        The number of unlabeled rows that pass, as when there is time to check only so many.
    recall : float, optional
        At least this share of the hidden positives should pass, nine times out of ten. That is a
        guarantee if the model's `labeling` is "random" and no row was checked. Otherwise it goes by
        the count's posterior, and so by any checked rows.
    miss_cost, false_alarm_cost : float, optional
        In any one unit. A row passes if leaving it would cost more than taking it, on average.

    Returns
    -------
    Cutoff
        With the `rows` that pass, and the expected `true_finds` and `false_alarms` among them.
        It is also `model.cutoff_`.

    References
    ----------
    Wilks (1941), "Determination of sample sizes for setting tolerance limits", Annals of
    Mathematical Statistics 12.

    Elkan (2001), "The foundations of cost-sensitive learning", IJCAI.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, choose_cutoff, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = PUClassifier(random_state=0).fit(X, y)
    >>> cutoff = choose_cutoff(model, recall=0.8)
    >>> hidden = (benign == 0) & (y == 0)
    >>> bool(hidden[cutoff.rows].sum() >= 0.8 * hidden.sum())
    True
    """
    rule = ThresholdRule(top, recall, miss_cost, false_alarm_cost)
    if X is None and hasattr(model, "sample_"):
        raise InputError(
            "This model kept only a sample of its rows, so it has no list to cut; give X and y of "
            "rows that it has not seen, or run `halfknown find` with the cut-off."
        )
    model.cutoff_ = cut(Ranking.from_model(model, X, y), rule)
    return model.cutoff_


def cut(ranking: Ranking, rule: ThresholdRule) -> Cutoff:
    if rule.top is not None:
        length = min(rule.top, ranking.length)
        if length < rule.top:
            warn(
                "short_list",
                f"The list has only {length:,} rows, so all of them pass; ask for fewer.",
            )
        words = f"the top {length:,}"
        log_odds = ranking.threshold_like(length)
    elif rule.recall is not None:
        words, length, log_odds = _for_recall(ranking, rule.recall)
    else:
        miss, alarm = float(rule.miss_cost or 0), float(rule.false_alarm_cost or 0)
        costs = f"{written(miss)} for a miss and {written(alarm)} for a false alarm"
        words = f"the least cost, at {costs}"
        # The same chance decides on either scale, as each says all that is known of its rows.
        log_odds = math.log(alarm) - math.log(miss)
        length = ranking.n_reaching(log_odds)
    finds = Estimate(*(float(part[0]) for part in ranking.finds(np.array([length]))))
    return Cutoff(words, float(log_odds), ranking.first(length), finds, the_rest(length, finds))


def _for_recall(ranking: Ranking, recall: float) -> tuple[str, int, float]:
    """The rule in words, the number of listed rows that pass, and the threshold for new rows."""
    hidden = ranking.by_posterior
    if hidden is None:
        return _by_known_positives(ranking, recall)
    log_odds = _reaching(hidden, ranking.held_out[0], recall)
    length = ranking.n_reaching(log_odds, ranking.label_log_odds)
    in_list, flagged = ranking.expected(np.array([ranking.length, length]))
    if ranking.n_checked_positives and flagged < recall * in_list:
        warn(
            "recall_counts_checked",
            f"The recall counts the {ranking.n_checked_positives:,} positives that you have "
            f"checked already. Of those still in the list, which are harder, about "
            f"{flagged / in_list:.0%} pass; ask for a higher recall, or for the top rows, to get "
            "more.",
        )
    as_new = _reaching(hidden, ranking.held_out_as_new(latest=False)[0], recall, checked_pass=False)
    grounds = (
        "the checked rows" if ranking.any_checked else "an estimate that no checked row supports"
    )
    return f"a recall of probably {recall:g} or more, by {grounds}", length, as_new


def _reaching(
    hidden: HiddenPositives, scores: Floats, recall: float, *, checked_pass: bool = True
) -> float:
    """The highest threshold at which nine draws in ten reach the recall, with their rows' luck."""
    if checked_pass:
        scores = np.where(hidden.found > 0, scores.max(), scores)
    ordered = np.sort(scores[hidden.unchecked > 0])[::-1]
    places = np.geomspace(1, len(ordered), _STEPS).round().astype(int) - 1
    thresholds = np.append(np.unique(ordered[places])[::-1], -np.inf)
    recalls = hidden.passing(scores, thresholds)[1:, :-1].clip(0, 1)
    n_hidden = max(hidden.unchecked @ expit(hidden.log_odds) + hidden.found.sum(), 1)
    luck = np.sqrt(recalls * (1 - recalls) / n_hidden) + 1e-12
    reached = ndtr((recalls - recall) / luck).mean(axis=0) >= CONFIDENCE
    return float(thresholds[reached.argmax() if reached.any() else -2])


def _by_known_positives(ranking: Ranking, recall: float) -> tuple[str, int, float]:
    n_hidden = max(round(ranking.expected(np.array([ranking.length]))[0]), 1)
    log_odds = recall_threshold(*ranking.held_out, recall, n_hidden)
    length = ranking.n_reaching(log_odds, ranking.label_log_odds)
    words = f"a recall of at least {recall:g}, with {CONFIDENCE:.0%} confidence"
    estimated = ranking.mechanism.source == "columns" or ranking.edge is not None
    if ranking.scores.trial_lead is not None and not estimated:
        warn(
            "recall_not_held_out",
            "The network trained on all known positives, so the recall was judged on a trial "
            "network and is not guaranteed; the default method guarantees it.",
        )
    elif not (ranking.scores.held_out.all() or estimated):
        warn(
            "recall_not_held_out",
            "The network trained on most of the listed rows, so the recall is guaranteed for "
            "new rows, and may be lower in the list; the default method guarantees both.",
        )
    if estimated:
        warn(
            "recall_not_guaranteed",
            "The known positives may be no random pick, so the recall rests on estimated chances "
            "of a label, and is not guaranteed; check a sample of the rows that do not pass.",
        )
    if not ranking.mechanism.biased:
        return words, length, log_odds
    # New rows have no label to miss. The latest rows are most like them, if there are enough.
    with collecting_issues():
        log_odds = recall_threshold(*ranking.held_out_as_new(latest=False)[:2], recall, _MANY)
        with suppress(InputError):
            latest = ranking.held_out_as_new(latest=True)[:2]
            log_odds = min(log_odds, recall_threshold(*latest, recall, _MANY))
    return words, length, log_odds
