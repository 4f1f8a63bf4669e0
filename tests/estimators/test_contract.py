"""What every estimator promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from halfknown import (
    HalfknownWarning,
    KernelPUClassifier,
    MulticlassPUClassifier,
    MultilabelPUClassifier,
    NeuralPUClassifier,
    PUClassifier,
    hide_labels,
)

QUICK = {"hidden_layer_sizes": (16,), "max_epochs": 15, "learning_rate": 0.02, "random_state": 0}


@pytest.fixture(scope="module", autouse=True)
def _small_learners():
    """Hundreds of fits on toy tables. No promise hangs on the number of trees or steps."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("halfknown.learners.forest._CLASS_TREES", 3)
        patch.setattr("halfknown.learners.forest.MAX_TREES", 8)
        patch.setattr("halfknown.learners.tag_network._STEPS", 15)
        patch.setattr("halfknown.learners.boosting._ROUNDS", 10)
        patch.setattr("halfknown.learners.mixture._STEPS", 3)
        patch.setattr("halfknown.learners.spreading._ROUNDS", 1)
        yield


def exemptions(estimator):
    if isinstance(estimator, MulticlassPUClassifier):
        return {"check_classifiers_classes": "-1 marks an unlabeled row"}
    if isinstance(estimator, PUClassifier | MultilabelPUClassifier):
        checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
        return dict.fromkeys(checks, "repeated rows would fall into different folds")
    return {}


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
@parametrize_with_checks(
    [
        PUClassifier(random_state=0),
        NeuralPUClassifier(0.1, sampling="case-control", **QUICK),
        KernelPUClassifier(0.1, sampling="case-control", alpha=1e-2, random_state=0),
        MulticlassPUClassifier(random_state=0),
        MulticlassPUClassifier(method="nnpu", **QUICK),
        MultilabelPUClassifier(random_state=0),
    ],
    expected_failed_checks=exemptions,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(
    scope="module",
    params=[
        PUClassifier(random_state=0),
        NeuralPUClassifier(0.3, **QUICK),
        KernelPUClassifier(0.3, random_state=0),
        MulticlassPUClassifier(random_state=0),
        MulticlassPUClassifier([0.7, 0.3], method="aapu", **QUICK),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def case(request, gaussians):
    """A fitted estimator with its data: a frame with wild scales, categories and gaps."""
    numbers, _, truth = gaussians().sample(600)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"huge": np.exp(numbers[:, 0]) * 1e9, "tiny": numbers[:, 1] * 1e-9})
    X["colour"] = rng.choice(["red", "green", None], 600)
    X.loc[::17, "tiny"] = np.nan
    per_class = isinstance(request.param, MulticlassPUClassifier)
    y = hide_labels(truth.astype(int), 60, per_class=per_class, random_state=0)
    return clone(request.param).fit(X, y), X, y, truth


def test_it_learns_from_a_frame_as_it_comes(case):
    model, X, _, truth = case
    assert np.mean(model.predict(X) == truth) > 0.92


def test_probabilities_are_probabilities_even_for_strange_rows(case):
    strange = pd.DataFrame({"huge": [-1e300, None], "tiny": [1e300, None], "colour": ["?", None]})
    with pytest.warns(HalfknownWarning, match="read as a gap"):
        gaps = case[0].predict_proba(strange)
    proba = np.vstack([gaps, case[0].predict_proba(strange.replace({-1e300: -1e29, 1e300: 1e29}))])
    assert ((proba >= 0) & (proba <= 1)).all()
    assert proba.sum(axis=1) == pytest.approx(1)


def test_a_score_does_not_depend_on_its_batch(case):
    model, X, *_ = case
    alone = np.vstack([model.predict_proba(X[row : row + 1]) for row in range(20)])
    assert alone == pytest.approx(model.predict_proba(X)[:20], abs=1e-9)


def test_the_seed_decides_the_result(case):
    model, X, y, _ = case
    again, other = (clone(model).set_params(random_state=seed).fit(X, y) for seed in (0, 1))
    assert (again.predict_proba(X) == model.predict_proba(X)).all()
    assert (other.predict_proba(X) != model.predict_proba(X)).any()


def test_pickle(case):
    model, X, *_ = case
    assert (pickle.loads(pickle.dumps(model)).predict_proba(X) == model.predict_proba(X)).all()


def test_score_estimates_the_true_accuracy(case):
    model, X, y, truth = case
    assert model.score(X, y) == pytest.approx(np.mean(model.predict(X) == truth), abs=0.07)


def test_a_grid_search_over_a_pipeline(case):
    model, X, y, _ = case
    pipeline = make_pipeline(StandardScaler(), clone(model))
    shift = {"standardscaler": [StandardScaler(), StandardScaler(with_mean=False)]}
    search = GridSearchCV(pipeline, shift, cv=2, error_score="raise")
    assert search.fit(X[["huge", "tiny"]], y).best_score_ > 0.8
