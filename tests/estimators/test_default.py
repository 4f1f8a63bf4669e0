import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from halfknown import NeuralPUClassifier, PUClassifier, estimate_prior, hide_labels
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.learners import binary as training


def fit(X, y, settings=None, **labels):
    return PUClassifier(random_state=0, **settings or {}).fit(X, y, **labels)


def hidden_auc(model, y, truth):
    return roc_auc_score(truth[y == 0], model.hidden_proba_[y == 0])


@pytest.mark.parametrize("prior", [0.05, 0.3, 0.8])
def test_prior_count_and_calibration_on_a_known_truth(gaussians, sampling, prior):
    world = gaussians(prior, gap=3.5)
    X, y, truth = world.sample(4000, sampling, labeled=0.5)
    model = fit(X, y, {"sampling": sampling})
    assert model.prior_ == pytest.approx(prior, abs=0.03)
    assert model.prior_interval_[0] < prior < model.prior_interval_[1] <= model.prior_upper_bound_
    low, high = model.hidden_positives_interval_
    assert low < truth[y == 0].sum() < high
    assert model.hidden_proba_[y == 0].sum() == pytest.approx(model.hidden_positives_)
    assert (model.hidden_proba_[y == 1] == 1).all()
    new = world.sample(2000, seed=1)[0]
    assert np.abs(model.predict_proba(new)[:, 1] - world.proba(new)).mean() < 0.035
    assert sum(learner["weight"] for learner in model.learners_) == pytest.approx(1)


def test_rows_left_out_of_training_are_scored_alike(gaussians, monkeypatch):
    monkeypatch.setattr(training, "MAX_UNLABELED", 1000)
    monkeypatch.setattr(training, "MAX_LABELED", 100)
    X, y, truth = gaussians().sample(6000)
    model = fit(X, y)
    assert hidden_auc(model, y, truth) > 0.99
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_called_noise(seed):
    X, y = np.random.default_rng(seed).normal(size=(1000, 10)), np.arange(1000) < 100
    with pytest.warns(HalfknownWarning, match="Found nothing"):
        model = fit(X, y)
    assert not model.has_signal_
    assert np.ptp(model.prior_interval_) > 0.6


@pytest.mark.filterwarnings("ignore:Found nothing")
@pytest.mark.parametrize("n_known", [1, 5])
def test_very_few_positives_still_rank_with_a_warning(gaussians, n_known):
    X, _, truth = gaussians(prior=0.1).sample(1000)
    y = hide_labels(truth, n_known, random_state=0)
    with pytest.warns(HalfknownWarning, match="unreliable"):
        assert hidden_auc(fit(X, y), y, truth) > 0.9


def test_a_given_prior_is_kept_and_doubted_where_the_data_refute_it(gaussians):
    X, y, _ = gaussians().sample(2000)
    with pytest.warns(HalfknownWarning, match="at most 0.3"):
        model = fit(X, y, {"prior": 0.6})
    assert model.prior_ == 0.6
    assert model.hidden_proba_.mean() == pytest.approx(0.6)


@pytest.mark.parametrize("kind", [PUClassifier, NeuralPUClassifier])
def test_known_negatives_improve_the_model(gaussians, kind):
    X, _, truth = gaussians(prior=0.7, gap=2.5).sample(1500)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(1500, 20))])
    y = hide_labels(truth, 100, random_state=0)
    negative = hide_labels(~truth, 100, random_state=0) == 1
    without = kind(0.7, random_state=0).fit(X, y)
    model = kind(0.7, random_state=0).fit(X, y, known_negative=negative)
    assert (model.hidden_proba_[negative] == 0).all()
    assert hidden_auc(model, y + negative, truth) > hidden_auc(without, y + negative, truth) + 0.005


def test_groups_keep_copies_of_a_row_from_posing_as_a_pattern():
    groups = np.repeat(np.arange(200), 5)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5))[groups] + rng.normal(0, 0.01, (1000, 5)), groups < 30
    assert fit(X, y).has_signal_
    with pytest.warns(HalfknownWarning, match="Found nothing"):
        fit(X, y, groups=groups)


def test_weights_undo_a_thinning_of_the_rows(gaussians):
    X, y, truth = gaussians().sample(6000)
    thinned = X[:, 0] < 1
    kept = ~thinned | (np.arange(6000) % 5 == 0)
    model = fit(X[kept], y[kept], sample_weight=np.where(thinned, 5, 1)[kept])
    assert model.prior_ == pytest.approx(truth.mean(), abs=0.025)


def test_rows_of_no_weight_teach_nothing(gaussians):
    X, y, truth = gaussians().sample(2000)
    wrong = ~truth & (np.arange(2000) % 2 == 0)
    model = fit(X, y | wrong, sample_weight=~wrong)
    assert model.predict(X[wrong]).mean() < 0.1


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        SVC(),
        GaussianNB(),
        KNeighborsClassifier(15),
        make_pipeline(make_column_transformer((StandardScaler(), ["a"])), LogisticRegression()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_classifier_can_be_the_learner(gaussians, estimator):
    X, y, truth = gaussians().sample(1500)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(kind=["x", "y"] * 750)
    model = fit(X, y, {"estimator": estimator})
    assert [learner["name"] for learner in model.learners_] == [type(estimator).__name__]
    assert np.mean(model.predict(X) == truth) > 0.93
    assert model.prior_interval_[0] < truth.mean() < model.prior_interval_[1]


@pytest.mark.parametrize("estimator", [LinearRegression(), LogisticRegression, "forest"])
def test_the_learner_must_be_a_classifier(estimator):
    with pytest.raises(InputError, match="give a scikit-learn classifier"):
        fit([[0], [1]], [0, 1], {"estimator": estimator})


def test_a_score_before_the_fit_says_so():
    with pytest.raises(NotFittedError):
        PUClassifier().score([[0], [1]], [0, 1])


def shops(rng):
    shop = rng.integers(600, size=9000)
    return pd.DataFrame({"shop": [f"s{n}" for n in shop]}), shop % 5 == 0


def weekends(rng):
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=1000), "D")
    return pd.DataFrame({"day": days}), days.day_of_week >= 5


def reviews(rng):
    truth = rng.random(800) < 0.3
    words = ["".join(rng.choice(list("abcdefgh"), 5)) for _ in range(400)]
    texts = [" ".join([*rng.choice(words, 8), *rng.choice(words[:12], 3 * t)]) for t in truth]
    return pd.DataFrame({"review": texts}), truth


def baskets(rng):
    X = sparse.random_array((1500, 3000), density=0.005, rng=rng).tolil()
    truth = rng.random(1500) < 0.3
    X[:, :8] = (rng.random((1500, 8)) < 0.5) & truth[:, None]
    return X.tocsr(), truth


def genes(rng):
    truth, X = rng.random(300) < 0.4, rng.normal(size=(300, 1000))
    X[truth, :20] += 1.5
    return X, truth


@pytest.mark.parametrize("make", [shops, weekends, reviews, baskets, genes])
def test_columns_as_they_come(make):
    X, truth = make(np.random.default_rng(0))
    y = hide_labels(truth, 0.4, random_state=0)
    model = fit(X, y)
    assert hidden_auc(model, y, truth) > 0.95
    assert np.mean(model.predict(X) == truth) > 0.9


@pytest.mark.parametrize("method", ["auto", "elkan-noto", "best-bin", "dedpul"])
def test_estimate_prior(gaussians, sampling, method):
    X, y, _ = gaussians(gap=5).sample(3000, sampling, labeled=0.5)
    estimate = estimate_prior(
        X, y, method=method, sampling=sampling, labeling="random", random_state=0
    )
    assert float(estimate) == pytest.approx(0.3, abs=0.04)
    assert estimate.prior_interval[0] <= estimate.prior <= estimate.prior_interval[1]
    assert 0.3 < estimate.prior_upper_bound < 0.4


def test_the_network_estimates_its_prior_too(gaussians, sampling):
    X, y, truth = gaussians().sample(1500, sampling)
    model = NeuralPUClassifier(method="nnpu", sampling=sampling, random_state=0).fit(X, y)
    assert model.prior_interval_[0] < 0.3 < model.prior_interval_[1]
    assert np.mean(model.predict(X) == truth) > 0.94


@pytest.mark.parametrize("copied", ["positives", "all rows"])
def test_copies_of_rows_do_not_shrink_the_prior(gaussians, copied):
    X, y, _ = gaussians().sample(1000, "case-control")
    X = np.hstack([X, np.random.default_rng(1).normal(size=(len(X), 8))])
    rows = np.append(np.arange(len(y)), np.flatnonzero(y | (copied == "all rows")))
    model, plain = (fit(X[r], y[r], {"sampling": "case-control"}) for r in (rows, slice(None)))
    assert plain.prior_ == pytest.approx(0.3, abs=0.05)
    assert model.prior_ == pytest.approx(plain.prior_, abs=0.05)


def test_a_few_unrelated_groups_change_little(gaussians):
    X, y, _ = gaussians().sample(1000)
    model = fit(X, y, groups=np.arange(1000) % 8)
    assert model.prior_interval_ == pytest.approx(fit(X, y).prior_interval_, abs=0.04)


def test_few_labels_of_a_very_common_class_are_a_signal(gaussians):
    X, _, truth = gaussians(prior=0.8, gap=5).sample(1500)
    assert fit(X, hide_labels(truth, 60, random_state=0)).has_signal_


def test_pipelines_and_models_of_counts_get_x_as_given():
    frame, truth = reviews(np.random.default_rng(0))
    texts, y = frame["review"].tolist(), hide_labels(truth, 0.4, random_state=0)
    counts = TfidfVectorizer().fit_transform(texts).tocoo()
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    for X, estimator in [(texts, pipeline), (counts, MultinomialNB())]:
        assert roc_auc_score(truth, fit(X, y, {"estimator": estimator}).decision_function(X)) > 0.9
