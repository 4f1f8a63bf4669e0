"""Running every diagnostic that a model and its data allow."""

from collections.abc import Iterator
from typing import Any

from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from halfknown.diagnostics.drift import drifted_columns, drifted_share
from halfknown.diagnostics.duplicates import duplicates
from halfknown.diagnostics.few_positives import few_positives
from halfknown.diagnostics.formats import formats_differ
from halfknown.diagnostics.high_prior import high_prior
from halfknown.diagnostics.leak import leaks
from halfknown.diagnostics.low_prior import low_prior
from halfknown.diagnostics.no_plateau import no_plateau
from halfknown.diagnostics.no_signal import no_signal
from halfknown.estimators.binary import BinaryClassifier
from halfknown.evaluation.ranking import Ranking
from halfknown.evaluation.reading import Reading
from halfknown.prior.assessment import assess, standardised
from halfknown.prior.histogram import Histogram
from halfknown.problem.arrays import Floats, Ints
from halfknown.problem.draw import evened
from halfknown.problem.errors import InputError
from halfknown.problem.sampling import population
from halfknown.problem.settings import is_auto


def diagnose(model: Any, X: Any = None, *, X_new: Any = None) -> list[str]:
    """Reasons to distrust a fitted binary model, each in plain words with what to do.

    Parameters
    ----------
    model : PUClassifier, NeuralPUClassifier or KernelPUClassifier
    X : optional
        The rows that it was fitted on, to look for columns that give the label away or were
        written differently for the known positives, and for duplicates.
    X_new : optional
        Rows to be scored, to look for drift.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, diagnose, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> X["treated"] = y
    >>> diagnose(PUClassifier(random_state=0).fit(X, y), X)[0][:47]
    "Column 'treated' seems to give the label away: "
    """
    ranking = Ranking.of(model)
    messages: list[str] = []
    if X is not None:
        reading = Reading.of(model, X)
        if len(reading.features) != len(ranking.scored.listed):
            raise InputError(
                f"X has {len(reading.features):,} rows, but the model was fitted on "
                f"{len(ranking.scored.listed):,}; give those as X, and any others as X_new."
            )
        messages += data_doubts(reading, ranking, apart=model.sampling == "case-control")
    messages += estimate_doubts(model, ranking)
    if X_new is not None:
        proba = model.predict_proba(X_new)[:, model._positive]
        messages += drift(model, Reading.of(model, X_new), proba)
    return messages


def data_doubts(
    reading: Reading, ranking: Ranking, *, apart: bool, copies: Ints | None = None
) -> Iterator[str]:
    """`copies` is for a sample of a table, as `duplicates` takes it."""
    features, places, scored = reading.features, reading.places, ranking.scored
    sets = scored.evidence.known, ranking.searched
    weights = scored.evidence.weights
    each = (1, 1) if copies is None else (weights[sets[0]].mean(), weights[sets[1]].mean())
    yield from leaks(features, places, *sets, noun="known positives", apart=apart, each=each)
    yield from formats_differ(features, reading.cells, places, *sets)
    yield from duplicates(features, scored, copies)


def estimate_doubts(model: BinaryClassifier, ranking: Ranking) -> Iterator[str]:
    scored, census, own = ranking.scored, ranking.census, model._assessment
    yield from few_positives(Histogram.of(scored.log_odds, scored.evidence))
    if own is not None:
        yield from no_signal(own)
        yield from no_plateau(own) if is_auto(model.prior) else high_prior(own, census)
    if not is_auto(model.prior) and scored.can_judge:
        log_odds, evidence = ranking.held_out
        scores, share = standardised(log_odds, evidence), ranking.share.estimate
        if own is None:
            yield from high_prior(assess(scores, evidence, share), census)
        yield from low_prior(share, assess(scores, evidence), census)


def drift(model: Any, reading: Reading, proba: Floats | None) -> Iterator[str]:
    """`proba` is a binary model's."""
    check_is_fitted(model, "classes_")
    moved = list(drifted_columns(model._profile, reading.places, reading.features))
    yield from moved
    if proba is not None and not moved:
        scored = model._scored
        inside = population(~scored.evidence.unlabeled, model.sampling)
        usual = scored.log_odds[evened(scored.evidence.weights, inside)]
        yield from drifted_share(proba, expit(usual + model._label_log_odds))
