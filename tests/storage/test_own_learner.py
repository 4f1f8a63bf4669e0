"""A user's own learner is saved through skops, and loads only on trust."""

import subprocess
import sys
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import Tree
from typer.testing import CliRunner

from halfknown import HalfknownWarning, PUClassifier, hide_labels, load, save, score
from halfknown.cli.app import app
from halfknown.core.errors import InputError
from halfknown.storage.container import unseal
from halfknown.storage.versions import FORMAT

RNG = np.random.default_rng(0)
TRUTH = RNG.random(400) < 0.35
X = pd.DataFrame(RNG.normal(size=(400, 2)) + 3 * TRUTH[:, None], columns=["a", "b"])
X["kind"] = RNG.choice(["x", "y"], 400)
TEXTS = [" ".join(RNG.choice(["the", "and", "cat" if kind else "loan"], 8)) for kind in TRUTH]
Y = hide_labels(TRUTH, 0.5, random_state=0)

BOOSTED = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)
OF_LIGHTGBM = [
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
]
ENCODER = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")


def fit(estimator, rows=X):
    return PUClassifier(0.35, estimator=estimator, random_state=0).fit(rows, Y)


@pytest.mark.parametrize(
    ("estimator", "rows", "trusted"),
    [
        (LogisticRegression(C=0.5), X, []),
        (BOOSTED, X, OF_LIGHTGBM),
        (DecisionTreeClassifier(max_depth=2), X, [Tree]),  # which is bagged
        (make_pipeline(ENCODER, LogisticRegression()), X, ()),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), TEXTS, []),
    ],
    ids=["linear", "lightgbm", "tree", "pipeline", "texts"],
)
def test_the_scores_and_the_setting_come_back(path, estimator, rows, trusted):
    model = fit(estimator, rows)
    save(model, path)
    assert model.estimator is estimator
    save(load(path, trusted=trusted), path)
    loaded = load(path, trusted=trusted)
    assert (loaded.predict_proba(rows) == model.predict_proba(rows)).all()
    assert (loaded.predict(rows) == TRUTH).mean() > 0.9
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize("estimator", [None, LogisticRegression(C=0.1)])
def test_learners_that_joined_the_stack_come_back(path, estimator):
    extra = [LogisticRegression(), make_pipeline(ENCODER, LogisticRegression())]
    model = PUClassifier(0.35, estimator=estimator, extra_estimators=extra, random_state=0)
    save(model.fit(X, Y), path)
    assert model.extra_estimators is extra
    with pytest.raises(InputError, match="can run code"):
        load(path)
    loaded = load(path, trusted=[])
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    assert repr(loaded) == repr(model)


def test_the_learners_for_the_prior_leave_no_rows_in_the_file(path):
    model = PUClassifier(estimator=LogisticRegression(), random_state=0).fit(X, Y)
    save(model, path)
    text = unseal(path, FORMAT)[1]
    assert b"nystroem-basis" not in text
    assert b"knn-graph" not in text
    assert load(path, trusted=[]).prior_interval_ == model.prior_interval_


@pytest.mark.parametrize(
    ("estimator", "trusted", "parts"),
    [
        (LogisticRegression(), None, ["can run code", "trusted=[])"]),
        (BOOSTED, None, ["can run code", f"trusted={OF_LIGHTGBM})"]),
        (BOOSTED, [LGBMClassifier], [f"lacks: {OF_LIGHTGBM[:2]}.", f"trusted={OF_LIGHTGBM})"]),
    ],
)
def test_nothing_is_built_without_trust(path, estimator, trusted, parts):
    save(fit(estimator), path)
    with patch("skops.io.loads") as loads, pytest.raises(InputError) as refusal:
        load(path, trusted=trusted)
    assert [part for part in parts if part not in str(refusal.value)] == []
    assert not loads.called


@pytest.mark.parametrize("trusted", [True, "sklearn.tree._tree.Tree", Tree, [LogisticRegression()]])
def test_trust_is_a_list_of_types(sample, trusted):
    with pytest.raises(InputError, match="give a list of classes or of their full names"):
        load(sample("default"), trusted=trusted)


def test_score_takes_the_loaded_model_but_not_its_path(path):
    model, table = fit(LogisticRegression()), path.with_name("new.csv")
    save(model, path)
    X.to_csv(table, index=False)
    with pytest.raises(InputError, match=r"in Python .*trusted=\[\].* pass it to halfknown.score"):
        score(path, X)
    out = path.with_name("scores.csv")
    result = CliRunner().invoke(app, ["score", str(path), str(table), "--out", str(out)])
    assert result.exit_code != 0
    assert "trusted=[]" in result.output
    scores = score(load(path, trusted=[]), X)
    assert scores["probability"].to_numpy() == pytest.approx(model.predict_proba(X)[:, 1], abs=1e-4)


def test_another_version_of_the_learners_library_warns(path, monkeypatch):
    model, now = fit(BOOSTED), lightgbm.__version__
    with patch.object(lightgbm, "__version__", "3.0"):
        save(model, path)
    with pytest.warns(HalfknownWarning, match=f"lightgbm 3.0, but .* lightgbm {now},") as caught:
        loaded = load(path, trusted=OF_LIGHTGBM)
    assert [each.message.args[0].code for each in caught] == ["learner_version_differs"]
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()

    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(InputError, match=r"cannot be rebuilt here .*lightgbm 3.0, scikit-learn"):
        load(path, trusted=OF_LIGHTGBM)


def test_what_skops_cannot_save_leaves_no_file(path):
    nameless = FunctionTransformer(lambda rows: rows[["a", "b"]])
    with pytest.raises(InputError, match=r"skops cannot save your own Pipeline .*lambda"):
        save(fit(make_pipeline(nameless, LogisticRegression())), path)
    assert list(path.parent.iterdir()) == []


def test_a_missing_skops_is_named(path, monkeypatch):
    save(model := fit(LogisticRegression()), path)
    monkeypatch.setitem(sys.modules, "skops.io", None)
    for step in (lambda: save(model, path), lambda: load(path, trusted=[])):
        with pytest.raises(InputError, match=r"needs skops; .*pip install .\.\[skops\]"):
            step()


def test_other_files_need_no_skops(sample, path):
    program = (
        "import sys; sys.modules['skops'] = None; from halfknown import load, save; "
        "save(load(sys.argv[1], trusted=[]), sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", program, sample("default"), path], check=True)
    assert load(path).prior_ == load(sample("default")).prior_


def test_a_file_cannot_claim_a_learner_that_it_lacks(forged):
    with pytest.raises(InputError, match="is damaged"):
        load(forged("default", "default-estimator", "_reads_source", True), trusted=[])
