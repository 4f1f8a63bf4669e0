"""Running every diagnostic that a model and its data allow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints
from halfknown.core.calibration import ScoreHistogram, standardised
from halfknown.core.errors import InputError, Issue, estimator_keyword, naming_arguments
from halfknown.core.mechanism import Mechanism
from halfknown.core.result import FitResult, fit_result_of
from halfknown.count.estimate import Correction, Evidence, random_pick
from halfknown.features.predictor import FeatureTable, predictor_of
from halfknown.judging.diagnostics.backwards import backwards
from halfknown.judging.diagnostics.drift import drifted_columns, drifted_share
from halfknown.judging.diagnostics.duplicates import duplicates
from halfknown.judging.diagnostics.few_positives import few_positives
from halfknown.judging.diagnostics.formats import formats_differ
from halfknown.judging.diagnostics.fragile_count import fragile_count
from halfknown.judging.diagnostics.hard_edge import hard_edge
from halfknown.judging.diagnostics.high_prior import high_prior
from halfknown.judging.diagnostics.leak import leaks
from halfknown.judging.diagnostics.low_prior import low_prior
from halfknown.judging.diagnostics.no_signal import no_signal
from halfknown.judging.new_share import score_moments_of
from halfknown.judging.ranking import Ranking


def diagnose(model: Any, X: Any = None, *, X_new: Any = None) -> list[Issue]:
    """List the reasons to distrust a fitted binary model, each with what to do about it.

    Parameters
    ----------
    model : PUClassifier, NeuralPUClassifier or KernelPUClassifier
        A fitted binary model.
    X : optional
        The rows that it was fitted on, to look for columns that give the label away or were
        written differently for the known positives, and for duplicates.
    X_new : optional
        Rows to be scored, to look for drift.

    Returns
    -------
    list of Issue
        Empty if nothing was noticed. Each is a string, with a `code` and the `columns` concerned.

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
    ranking, result = Ranking.from_model(model), fit_result_of(model)
    predictor, issues = predictor_of(model), list[Issue]()
    with naming_arguments(estimator_keyword):
        if X is not None:
            table = predictor.table(X)
            if len(table.features) != len(result.scores.listed):
                raise InputError(
                    f"X has {len(table.features):,} rows, but the model was fitted on "
                    f"{len(result.scores.listed):,}; give those as X, and any others as X_new."
                )
            issues += data_issues(table, result, ranking, apart=result.sampling == "case-control")
        issues += estimate_issues(result, ranking)
        if X_new is not None:
            log_odds = predictor.scores(predictor.read(X_new), X_new)
            issues += drift_issues(model, predictor.table(X_new), log_odds)
    return issues


def data_issues(
    table: FeatureTable,
    result: FitResult,
    ranking: Ranking,
    *,
    apart: bool,
    copies: Ints | None = None,
) -> Iterator[Issue]:
    """Look for leaks, for formats that differ, and for duplicates.

    The positives are `apart` if they were collected separately. For a sample of a table, `copies`
    says how many of all the listed rows equal each sampled row.
    """
    features, columns, labels = table.features, table.columns, ranking.scores.labels
    sets = labels.known, ranking.searched
    each = (1, 1) if copies is None else tuple(labels.weights[rows].mean() for rows in sets)
    plain = [*leaks(features, columns, *sets, noun="known positives", apart=apart, each=each)]
    yield from plain
    count = None if result.prior_given else result.count
    if not plain and count and count.rests_on == "top rows":
        told = {column.name for column in result.mechanism.columns}
        told |= {result.edge.column} if result.edge else set()
        others = [column for column in columns if column.name not in told]
        if not result.is_random:  # which would take a leak for labels that favour the obvious
            log_odds, balanced = ranking.held_out
            count = random_pick(standardised(log_odds, balanced), balanced).count()
        yield from fragile_count(features, others, labels, count)
    yield from formats_differ(features, table.cells, columns, *sets)
    yield from duplicates(table, ranking.scores, copies)


def estimate_issues(result: FitResult, ranking: Ranking) -> Iterator[Issue]:
    """Look for reasons to distrust the prior, whether it was given or estimated."""
    scores, population, count = ranking.scores, ranking.population, result.count
    histogram = ScoreHistogram.from_scores(scores.log_odds, scores.labels)
    yield from few_positives(histogram, ranking.n_checked_positives)
    yield from hard_edge(result.edge)
    if count is not None:
        yield from backwards(count, population)
        yield from no_signal(count)
        yield from high_prior(count, population) if result.prior_given else ()
    if result.prior_given and scores.can_judge:
        log_odds, labels = ranking.held_out
        correction = Correction("random", Mechanism(sampling=result.sampling))
        evidence = Evidence(standardised(log_odds, labels), labels, correction, stacked=False)
        given = ranking.unlabeled_prior.estimate
        if count is None:
            yield from high_prior(evidence.calibrated(np.full(3, given)), population)
        yield from low_prior(given, evidence.count(), population)


def drift_issues(model: Any, table: FeatureTable, scores: Floats) -> Iterator[Issue]:
    """`scores` are the new rows', as the model's `Predictor` gives them."""
    moved = list(drifted_columns(predictor_of(model).profile, table.columns, table.features))
    yield from moved
    if not moved and (moments := score_moments_of(model)):
        yield from drifted_share(expit(scores), *moments.population)
