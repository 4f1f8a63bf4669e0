import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import roc_auc_score

from halfknown import MulticlassPUClassifier, hide_labels
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.learners import multiclass as training

CENTRES = [[0, 0], [7, 0], [0, 7]]
NAMES = np.array(["cat", "dog", "hare"])
X, CODES = make_blobs(600, centers=CENTRES, random_state=0)
TRUTH = NAMES[CODES]


def few(truth, count=10):
    return hide_labels(truth, count, per_class=True, random_state=0)


def fit(X, y, **settings):
    quick = {"hidden_layer_sizes": (32,), "max_epochs": 40, "learning_rate": 0.01}
    return MulticlassPUClassifier(random_state=0, **quick | settings).fit(X, y)


@pytest.mark.parametrize("method", ["auto", "upu", "nnpu", "aapu", "supervised"])
@pytest.mark.parametrize("count", [1, 3, 10])
def test_each_method_separates_blobs(method, count):
    model = fit(X, few(TRUTH, count), method=method, priors=[1 / 3] * 3)
    assert np.mean(model.predict(X) == TRUTH) > (0.95 if count == 10 else 0.85)


@pytest.mark.parametrize("loss", ["logistic", "sigmoid", "double-hinge"])
def test_aapu_selects_for_each_class(loss):
    settings = {"early_stopping": False, "selection_start": 10, "n_select": 2, "max_epochs": 20}
    model = fit(X, few(TRUTH), method="aapu", loss=loss, priors=[1 / 3] * 3, **settings)
    assert np.bincount(CODES[model.selected_]).tolist() == [20, 20, 20]


def test_equation_8_stops_before_it_has_overfitted():
    X, truth = load_digits(return_X_y=True)
    settings = {"method": "upu", "priors": [0.1] * 10, "max_epochs": 80}
    tuned, last = (fit(X, few(truth), early_stopping=stop, **settings) for stop in (True, False))
    assert len(tuned.history_) < 80
    assert np.mean(tuned.predict(X) == truth) > np.mean(last.predict(X) == truth) + 0.02


def test_the_default_follows_the_shape_of_the_unlabeled_rows():
    X, truth = make_moons(1500, noise=0.06, random_state=0)
    model = fit(X[:1000], few(truth[:1000], 4))
    assert np.mean(model.predict(X[1000:]) == truth[1000:]) > 0.98


def test_the_default_notices_when_distances_mislead():
    rng = np.random.default_rng(0)
    truth, X = rng.integers(3, size=1500), rng.random((1500, 200)) < 0.4
    X[:, :9] = rng.random((1500, 9)) < np.where(np.arange(9) % 3 == truth[:, None], 0.97, 0.03)
    X[:, 9:] = X[:, 9:29].repeat(10, axis=1)[:, :191] ^ (rng.random((1500, 191)) < 0.3)
    model = fit(X, few(truth, 15))
    assert np.mean(model.predict(X) == truth) > 0.9
    graph = next(learner for learner in model.learners_ if learner["name"] == "graph")
    assert graph["accuracy"] < 0.8
    assert graph["weight"] < 0.25  # it starts at 0.3


def test_probabilities_are_calibrated_where_classes_overlap():
    X, truth = make_blobs(3000, centers=[[0, 0], [2.5, 0], [0, 2.5]], random_state=0)
    proba = fit(X, few(truth, 60)).predict_proba(X)
    assert proba.max(axis=1).mean() == pytest.approx(
        np.mean(proba.argmax(axis=1) == truth), abs=0.05
    )


@pytest.mark.parametrize("method", ["auto", "nnpu"])
def test_shares_come_from_the_unlabeled_rows(sampling, method):
    X, truth = make_blobs([500, 150, 50], centers=CENTRES, random_state=0)
    counts = np.array([500, 150, 50]) - 30 * (sampling == "case-control")
    model = fit(X, few(truth, 30), sampling=sampling, method=method)
    assert model.priors_ == pytest.approx(counts / counts.sum(), abs=0.01)


def test_given_priors_are_used():
    X, truth = make_blobs(900, centers=[[0, 0], [2, 0], [0, 2]], random_state=0)
    model = fit(X, few(NAMES[truth]), priors={"hare": 0.5, "cat": 0.2, "dog": 0.3})
    assert model.priors_ == pytest.approx([0.2, 0.3, 0.5])
    assert model.predict_proba(X).mean(axis=0) == pytest.approx(model.priors_, abs=0.03)


def test_rows_beyond_the_graph_are_classified_too(monkeypatch):
    monkeypatch.setattr(training, "MAX_UNLABELED", 200)
    assert np.mean(fit(X, few(TRUTH)).predict(X) == TRUTH) > 0.98


@pytest.mark.parametrize(
    "settings",
    [{}, {"priors": {"cat": 1 / 3, "hare": 1 / 3}}, {"method": "nnpu", "early_stopping": False}],
)
def test_a_class_that_nobody_labelled(settings):
    y = np.where(TRUTH == "dog", None, few(TRUTH, 25))
    model = fit(X, y, other_label="dog", **settings)
    assert model.classes_.tolist() == NAMES.tolist()
    assert model.priors_ == pytest.approx([1 / 3] * 3, abs=0.05)
    assert roc_auc_score(TRUTH == "dog", model.predict_proba(X)[:, 1]) > 0.95
    assert np.mean(model.predict(X) == TRUTH) > 0.9


@pytest.mark.filterwarnings("ignore:With so few labels, the other class")
def test_the_other_class_may_be_a_name_among_numbers():
    model = fit(X, np.where(CODES == 2, -1, few(CODES)), other_label="other")
    assert model.classes_.tolist() == [0, 1, "other"]
    assert np.mean(model.predict(X[CODES == 2]) == "other") > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"priors": [0.5, 0.4, 0.3]}, "sum to 1.2"),
        ({"priors": [0.2, 0.2, 0.2]}, "other_label"),
        ({"priors": [0.5, 0.3, 0.2], "other_label": "fox"}, "leaves nothing for 'fox'"),
        ({"priors": [0.98, 0.01, 0.01]}, "already labelled 'dog'"),
        ({"other_label": "cat"}, "a new name"),
        ({"other_label": "fox", "method": "supervised"}, "never sees"),
        ({"method": "graph"}, "'auto'"),
    ],
)
def test_unusable_settings(settings, message):
    with pytest.raises(InputError, match=message):
        fit(X, few(TRUTH), **settings)


def test_fully_labelled_data_warns():
    with pytest.warns(HalfknownWarning, match="No row is unlabeled"):
        fit(X, TRUTH)


def test_no_other_class_is_invented():
    with pytest.warns(HalfknownWarning, match="no clear sign"):
        model = fit(X, few(TRUTH), other_label="fox")
    assert np.mean(model.predict(X) == TRUTH) > 0.97


def test_copies_of_labelled_rows_do_not_make_noise_look_learnable():
    X = np.random.default_rng(0).normal(size=(150, 10))
    y = few(np.arange(150) % 3)
    with pytest.warns(HalfknownWarning, match="Found nothing"):
        model = fit(np.tile(X, (4, 1)), np.tile(y, 4))
    assert max(learner["accuracy"] for learner in model.learners_) < 0.6


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
def test_a_single_unlabeled_row():
    proba = fit([[0.0], [1.0], [2.0]], [0, -1, 1], other_label=9).predict_proba([[0.0]])
    assert proba.sum() == pytest.approx(1)
