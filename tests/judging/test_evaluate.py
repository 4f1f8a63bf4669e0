from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from halfknown import KernelPUClassifier, NeuralPUClassifier, PUClassifier, evaluate, make_scorer
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.core.result import PriorEstimate, fit_result_of
from halfknown.judging.results import METRICS

RANDOM = {"labeling": "random"}


def true_metrics(truth, scores, threshold, weights=None):
    flagged, by = scores >= threshold, {"sample_weight": weights}
    precision = metrics.precision_score(truth, flagged, **by)
    return {
        "precision": precision,
        "recall": metrics.recall_score(truth, flagged, **by),
        "f1": metrics.f1_score(truth, flagged, **by),
        "accuracy": metrics.accuracy_score(truth, flagged, **by),
        "lift": precision / np.average(truth, weights=weights),
        "auc": metrics.roc_auc_score(truth, scores, **by),
        "average_precision": metrics.average_precision_score(truth, scores, **by),
    }


def mirrored(sampling, decimals=8):
    """The known positives are an exact copy of the hidden ones, so there is no luck at all."""
    rng = np.random.default_rng(0)
    positives, negatives = rng.normal(1.5, 1, 150).round(decimals), rng.normal(0, 1, 700)
    scores = np.concatenate([positives, positives, negatives.round(decimals)])
    y, truth = np.arange(1000) < 150, np.arange(1000) < 300
    return y, scores, truth, ~y if sampling == "case-control" else np.ones(1000, dtype=bool)


@pytest.mark.parametrize("decimals", [8, 0])
def test_without_luck_the_figures_are_scikit_learns(sampling, decimals):
    y, scores, truth, inside = mirrored(sampling, decimals)
    result = evaluate(
        y, scores, prior=truth[inside].mean(), sampling=sampling, threshold=1, **RANDOM
    )
    for name, true in true_metrics(truth[inside], scores[inside], 1).items():
        assert getattr(result, name).estimate == pytest.approx(true, abs=1e-3), name
    curves = result.curves
    passed = scores[inside][:, None] >= curves.thresholds
    assert curves.recall.estimate == pytest.approx(passed[truth[inside]].mean(axis=0))
    assert curves.false_positive_rate.estimate == pytest.approx(passed[~truth[inside]].mean(axis=0))
    assert curves.precision.estimate == pytest.approx(truth[inside] @ (1 * passed) / passed.sum(0))


def test_weights_and_known_negatives_count_in_the_population():
    y, scores, truth, _ = mirrored("censoring")
    weights, negative = np.where(truth, 1, 3.0), ~truth & (scores > 0.5)
    prior = np.average(truth, weights=weights)
    result = evaluate(
        y, scores, prior=prior, sample_weight=weights, known_negative=negative, **RANDOM
    )
    for name, true in true_metrics(truth, scores, 0, weights).items():
        assert getattr(result, name).estimate == pytest.approx(true, abs=2e-3), name


@pytest.mark.parametrize("prior", [0.3, "auto"])
def test_intervals_cover_the_truth(gaussians, sampling, prior):
    world, hits, widths = gaussians(gap=2.5), [], []
    X, _, truth = world.sample(100_000, seed=99)
    truths = true_metrics(truth, world.proba(X), 0.5)
    for seed in range(8):
        X, y, _ = world.sample(2000, sampling, labeled=0.2, seed=seed)
        result = evaluate(y, world.proba(X), prior=prior, sampling=sampling, **RANDOM)
        hits += [getattr(result, n).low <= truths[n] <= getattr(result, n).high for n in METRICS]
        widths.append(result.precision.high - result.precision.low)
    assert np.median(widths) < 0.8  # an estimated prior allows for an impure top
    assert np.mean(hits) >= 0.8


@pytest.mark.filterwarnings("ignore:Hardly any unlabeled row")
def test_by_default_the_recall_allows_for_labels_that_favour_the_obvious(gaussians):
    world = gaussians(gap=2.5)
    X, _, truth = world.sample(4000)
    proba = world.proba(X)
    y = truth & (np.random.default_rng(0).random(4000) < 0.3 * expit(1.5 * (X[:, 0] - 3)))
    true = metrics.recall_score(truth, proba >= 0.5)
    assert evaluate(y, proba).recall.low < true < evaluate(y, proba, **RANDOM).recall.low


def test_doubt_about_the_prior_widens_what_rests_on_it():
    y, scores, _, _ = mirrored("censoring")
    sure, unsure = (evaluate(y, scores, prior=p, threshold=1, **RANDOM) for p in (0.3, (0.2, 0.4)))
    assert (sure.recall, sure.lift) == (unsure.recall, unsure.lift)
    assert np.ptp(unsure.precision) > 2 * np.ptp(sure.precision)
    assert unsure.prior == pytest.approx((0.3, 0.2, 0.4), abs=2e-3)
    given = evaluate(y, scores, prior=PriorEstimate(0.3, (0.2, 0.4), 0.5, **RANDOM), threshold=1)
    assert given.precision == pytest.approx(unsure.precision)
    assert "The given prior is right" in str(sure)
    assert "random pick" in str(unsure)


def test_an_estimate_brings_its_sampling_scheme():
    y, scores, truth, inside = mirrored("case-control")
    prior, X = truth[inside].mean(), scores[:, None]
    estimate, model = (
        PriorEstimate(prior, (prior, prior), 1, "case-control", **RANDOM),
        LogisticRegression(),
    )
    true = metrics.roc_auc_score(truth[inside], scores[inside])
    assert evaluate(y, scores, prior=estimate).auc.estimate == pytest.approx(true, abs=1e-3)
    assert make_scorer(prior=estimate)(model.fit(X, y), X, y) == pytest.approx(true)


def test_scores_come_in_any_form():
    y, scores, _, _ = mirrored("censoring")
    proba, named = expit(scores), np.where(y, "fraud", "unknown")
    judge = partial(evaluate, prior=0.3, **RANDOM)
    expected = judge(y, scores)
    both = np.column_stack([proba, 1 - proba])
    for found in judge(y, proba), judge(named, both, pos_label="fraud"):
        assert found.precision.estimate == pytest.approx(expected.precision.estimate)
        assert found.auc.estimate == pytest.approx(expected.auc.estimate)
    assert judge(y, scores >= 0).f1.estimate == pytest.approx(expected.f1.estimate)
    backwards = judge(y, -scores).auc.estimate
    assert backwards == pytest.approx(1 - expected.auc.estimate, abs=1e-3)


def test_scores_that_say_nothing_are_no_perfect_model():
    y = np.arange(1000) < 100
    for scores in np.random.default_rng(0).random(1000), np.ones(1000):
        with pytest.warns(HalfknownWarning, match="Found nothing"):
            result = evaluate(y, scores)
        assert result.precision.low < 0.4
        assert result.auc.low <= 0.5 <= result.auc.high


def test_scores_learnt_by_heart_are_warned_of():
    y, scores, _, _ = mirrored("censoring")
    with pytest.warns(HalfknownWarning, match="If the model trained on these rows"):
        evaluate(y, scores + 10 * y)


def test_a_prior_that_the_scores_rule_out_is_warned_of():
    y, scores, _, _ = mirrored("censoring")
    with pytest.warns(HalfknownWarning, match="at most"):
        evaluate(y, scores, prior=0.8)


@pytest.mark.parametrize(
    ("scores", "settings", "cause"),
    [
        ([0.1, 0.2], {}, "one score for each row"),
        (None, {}, "one score for each row"),
        ([0.1, np.nan, 0.3], {}, "row 1"),
        (list("abc"), {}, "not numbers"),
        ([1, 2, 3], {"prior": 2}, "The prior is 2"),
        ([0.1, 0.2, 0.3], {"prior": 0.1}, "already labelled"),
        ([1, 2, 3], {"threshold": "high"}, "threshold"),
        ([1, 2, 3], {"sampling": "random"}, "no sampling"),
    ],
)
def test_bad_input(scores, settings, cause):
    with pytest.raises(InputError, match=cause):
        evaluate([1, 0, 0], scores, **settings)


def test_a_model_is_judged_by_rows_that_it_held_out(gaussians, sampling):
    X, y, truth = gaussians(gap=2.5).sample(1500, sampling)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(len(X), 10))])  # to learn by heart
    inside = (y == 0) | (sampling == "censoring")
    network = NeuralPUClassifier(0.3, method="nnpu", sampling=sampling, max_epochs=30)
    for model in PUClassifier(sampling=sampling), network:
        result = evaluate(model.set_params(random_state=0, **RANDOM).fit(X, y))
        true = metrics.roc_auc_score(truth[inside], fit_result_of(model).scores.log_odds[inside])
        assert result.auc.low - 0.02 <= true <= result.auc.high
        assert evaluate(model, threshold=0.9).recall.estimate < result.recall.estimate
        again = evaluate(y, X[:, 0], prior=model)
        assert again.prior.estimate == pytest.approx(model.prior_)
    assert 0.1 < fit_result_of(network).scores.held_out.mean() < 0.3


def test_a_model_that_held_nothing_out_is_not_judged(gaussians):
    X, y, _ = gaussians().sample(200)
    model = KernelPUClassifier(0.3, alpha=0.01, gamma=0.5).fit(X, y)
    with pytest.raises(InputError, match="flatter"):
        evaluate(model)
    with pytest.raises(InputError, match="only a threshold"):
        evaluate(model, prior=0.2)
    with pytest.raises(InputError, match="any other model"):
        evaluate(LogisticRegression())


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("names", [(0, 1), ("unknown", "fraud")])
def test_scorers_give_the_true_figure(sampling, metric, names):
    y, scores, truth, inside = mirrored(sampling)
    labels, X = np.array(names)[1 * y], scores[:, None]
    model = LogisticRegression(class_weight="balanced").fit(X, labels)
    scorer = make_scorer(metric, prior=truth[inside].mean(), sampling=sampling, pos_label=names[1])
    threshold = -model.intercept_[0] / model.coef_[0, 0]
    true = true_metrics(truth[inside], scores[inside], threshold)[metric]
    assert scorer(model, X, labels) == pytest.approx(true)


def test_scorers_work_in_cross_validation_and_ask_for_a_prior(gaussians):
    X, y, _ = gaussians(gap=2).sample(1500)
    good, poor = (
        cross_val_score(LogisticRegression(), X[:, [j]], y, scoring=make_scorer()).mean()
        for j in (0, 1)
    )
    assert good > poor + 0.2
    with pytest.raises(InputError, match="rests on the prior"):
        make_scorer("f1")


def test_a_guide_takes_the_noise_out_of_a_scorer(gaussians, sampling):
    X, y, truth = gaussians().sample(1500, sampling, labeled=0.15)
    guide = PUClassifier(0.3, sampling=sampling, random_state=0).fit(X, y)
    inside, errors = (y == 0) | (sampling == "censoring"), []
    for seed in range(10):
        other = LogisticRegression(class_weight="balanced").fit(X, y)
        other.coef_ = other.coef_ + np.array([0, 1 + seed / 2])
        true = true_metrics(truth[inside], other.decision_function(X[inside]), 0)
        for metric in "auc", "f1":
            scorers = make_scorer(metric, guide=guide), make_scorer(metric, prior=guide)
            errors.append([abs(scorer(other, X, y) - true[metric]) for scorer in scorers])
    guided, plain = np.mean(errors, axis=0)
    assert guided < min(plain, 0.02)
    search = GridSearchCV(other, {"C": [1]}, scoring={"auc": make_scorer(guide=guide)}, refit="auc")
    assert search.fit(X, y).best_score_ > 0.95


def test_probabilities_that_pass_one_are_not_taken_for_margins(gaussians):
    X, y, _ = (source := gaussians()).sample(2000)
    scores = 1.2 * source.proba(X)
    with pytest.warns(HalfknownWarning, match="cut at 0.5"):
        assert evaluate(y, scores, prior=0.3).precision.estimate > 0.85
