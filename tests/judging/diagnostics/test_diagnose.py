"""Each planted fault raises its warning, and sound data raises none."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from halfknown import NeuralPUClassifier, PUClassifier, diagnose
from halfknown.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
N = 1500
WORDS = [f"wo{a}{b}rd" for a in "abcdefgh" for b in "aeiou"]


def table(gaussians, seed=0, labeled=0.3, **world):
    X, y, truth = gaussians(**world).sample(N, labeled=labeled, seed=seed)
    rng = np.random.default_rng(seed + 100)
    columns = {
        "amount": rng.lognormal(3, 1, N).round(2),
        "shop": rng.choice(list("abc"), N),
        "note": [" ".join(rng.choice(WORDS, rng.integers(5, 15))) for _ in range(N)],
    }
    return pd.DataFrame({"x": X[:, 0], **columns}), y, truth


def fit(X, y, **settings):
    return PUClassifier(
        estimator=LogisticRegression(max_iter=1000), random_state=0, **settings
    ).fit(X, y)


def doubts(X, y, **settings):
    return " ".join(diagnose(fit(X, y, **settings), X))


@pytest.mark.parametrize("labeled", [0.1, 0.7])
def test_sound_data_raises_nothing(gaussians, labeled):
    X, y, _ = table(gaussians, labeled=labeled, gap=5)
    new = table(gaussians, seed=1, gap=5)[0]
    assert doubts(X, y, prior=0.3) == ""
    model = fit(X, y)
    for rows in new, new.head(1), new.head(20):
        assert diagnose(model, X, X_new=rows) == []


def leaking_columns(y):
    rng = np.random.default_rng(0)
    days = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=N), "D"))
    some = (y == 1) & (rng.random(N) < 0.5)
    return {
        "a value in it": days.where(some),
        "a blank in it": np.where(y, np.nan, rng.random(N)),
        "values from 2025-": days + pd.to_timedelta(400 * y, "D"),
        "values from 0 to": np.argsort(np.argsort(-y, kind="stable")) // 2,
        "the value 'closed'": np.where(some, "closed", rng.choice(["new", "open"], N)),
        "'confirmed' in it": [
            f"{a} {b}" + " confirmed" * s
            for a, b, s in zip(*rng.choice(WORDS, (2, N)), y, strict=True)
        ],
    }


@pytest.mark.parametrize("what", list(leaking_columns(np.zeros(N, dtype=int))))
def test_a_leak_is_named(gaussians, what):
    X, y, _ = table(gaussians)
    found = doubts(X.assign(extra=leaking_columns(y)[what]), y)
    assert found.startswith("Column 'extra' seems to give the label away")
    assert f"known positives have {what}" in found


def test_formats_that_differ(gaussians):
    X, y, _ = table(gaussians)
    rounded = X.assign(amount=np.where(y, X.amount.round(), X.amount))
    assert "'amount' is rounded to the nearest 1 in the known positives" in doubts(rounded, y)
    cut = X.assign(note=np.where(y, X.note, X.note.str[:50]))
    assert "'note' is cut off at 50 characters in the unlabeled rows" in doubts(cut, y)


def test_duplicates_beyond_chance(gaussians):
    X, y, _ = table(gaussians)
    twice = pd.concat([X, X[y == 1].head(40)])
    assert "40 of the" in doubts(twice, np.append(y, np.zeros(40, dtype=int)))
    assert "equal an unlabeled row" not in doubts(X[["x"]].round(2).assign(shop=X.shop), y)


def test_what_the_scores_show(gaussians):
    X, y, _ = table(gaussians)
    X = X[["x"]]
    assert "Found nothing" in doubts(X, np.roll(y, 1))
    assert "only 5 independent" in doubts(X, y * (y.cumsum() <= 5))
    assert "at most" in doubts(X, y, prior=0.7)
    assert "suggest a prior near" in doubts(X, y, prior=0.12)
    network = NeuralPUClassifier(0.9, method="nnpu", max_epochs=30, random_state=0)
    assert "at most" in diagnose(network.fit(X, y))[0]


def test_drift_names_the_columns(gaussians):
    X, y, _ = table(gaussians)
    model, (new, _, truth) = fit(X, y), table(gaussians, seed=1)
    changes = {
        "amount": new.amount * 2,
        "shop": new.shop.replace("a", "b"),
        "x": new.x.where(np.arange(N) % 3 > 0),
        "note": new.note.str.replace("woa", "other"),
    }
    for name, values in changes.items():
        [message] = diagnose(model, X_new=new.assign(**{name: values}))
        assert f"drifted from the training data in {name!r}, where" in message
    fewer = new[~truth | (np.arange(N) % 5 < 2)]
    assert "its mean probability is" in diagnose(model, X_new=fewer)[0]
    with pytest.raises(InputError, match="X_new"):
        diagnose(model, fewer)
