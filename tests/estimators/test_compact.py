"""The compact model, its file, and its ONNX export."""

import json
from datetime import date, datetime

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import halfknown
from halfknown import HalfknownWarning, MulticlassPUClassifier, MultilabelPUClassifier, PUClassifier
from halfknown.core.errors import collecting_issues
from halfknown.features.predictor import predictor_of

pytestmark = pytest.mark.usefixtures("short_distillation")


def orders(n=1500, seed=0):
    """Every kind of column that can be exported, and three conditions on them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3, 1, n)),
            "age": np.where(rng.random(n) < 0.05, -9999, rng.integers(18, 90, n)),
            "region": rng.choice(["North", "South", "East", None], n),
            "shop": [f"s{k:03}" for k in rng.zipf(1.1, n) % 700],
            "opened": np.datetime64("2024-01-01") + rng.integers(400 * 24, size=n).astype("m8[h]"),
            "same": 1,
        }
    )
    X.loc[::31, "opened"] = None
    conditions = X["amount"] > 30, X["region"] == "North", X["opened"].dt.month > 8
    return X, np.column_stack(conditions)


@pytest.fixture(scope="module", params=["binary", "classes", "tags"])
def case(request, short_distillation):
    X, truth = orders()
    shown = np.random.default_rng(1).random(truth.shape) < 0.5
    with collecting_issues() as issues:
        if request.param == "binary":
            y = np.where((truth[:, 0] | truth.all(axis=1)) & shown[:, 0], "fraud", "unchecked")
            model = PUClassifier(pos_label="fraud", random_state=0).fit(X, y)
            halfknown.choose_cutoff(model, top=100)
        elif request.param == "classes":
            y = np.where(shown[:, 0], np.select(truth.T[:2], ["a", "b"], "c"), None)
            model = MulticlassPUClassifier(random_state=0).fit(X, y)
        else:
            Y = pd.DataFrame(truth & shown, columns=["a", "b", "c"])
            model = MultilabelPUClassifier(random_state=0).fit(X, Y)
        small = model.compact(X)
    assert "compact_disagrees" not in {issue.code for issue in issues}
    return model, small


def test_it_mimics_the_model_and_says_how_well(case):
    (model, small), new = case, orders(seed=2)[0]
    difference = np.abs(small.predict_proba(new) - model.predict_proba(new)).mean()
    assert difference < 0.03
    assert small.agreement_["mean_difference"] == pytest.approx(difference, abs=0.015)
    assert (small.predict(new) == model.predict(new)).mean() > 0.95
    assert small.decision_function(new).shape == model.decision_function(new).shape
    for name in ("classes_", "prior_", "prior_interval_", "priors_", "cutoff_"):
        assert np.array_equal(getattr(small, name, None), getattr(model, name, None))


def test_its_file_is_small_and_scores_alike(case, tmp_path):
    (model, small), new = case, orders(200, seed=2)[0]
    halfknown.save(small, path := tmp_path / "m")
    assert (halfknown.load(path).predict_proba(new) == small.predict_proba(new)).all()
    assert path.stat().st_size < 500_000
    assert [*halfknown.score(path, new)] == [*halfknown.score(model, new)]


def test_its_file_holds_nothing_for_each_training_row(monkeypatch):
    """So its arrays are as large for many rows as for few."""
    from halfknown.storage.codec import encode

    monkeypatch.setattr("halfknown.learners.distillation._STEPS", 5)
    sizes = []
    for n in (400, 1200):
        X = np.random.default_rng(0).normal(size=(n, 3))
        model = PUClassifier(random_state=0).fit(X, (X[:, 0] > 0) & (np.arange(n) % 2 == 0))
        halfknown.choose_cutoff(model, top=n // 10)
        with pytest.warns(HalfknownWarning, match="keep the full model"):
            encode(model.compact(X), tensors := {})
        sizes.append([tensor.shape for tensor in tensors.values()])
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("form", [lambda X: X, pl.from_pandas, lambda X: X[X.columns[::-1]]])
def test_one_row_scores_as_it_does_among_many(case, form):
    small, new = case[1], orders(40, seed=2)[0]
    alone = np.vstack([small.predict_proba(form(new[row : row + 1])) for row in range(40)])
    assert alone == pytest.approx(small.predict_proba(new), abs=1e-9)


def feed(session, X):
    def column(cells):
        if cells.dtype.kind == "M":
            return (cells - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        return (
            cells.to_numpy(float) if cells.dtype.kind in "if" else cells.fillna("").to_numpy(object)
        )

    return {each.name: column(X[each.name]) for each in session.get_inputs()}


def test_onnxruntime_gives_the_same(case, tmp_path):
    small, new = case[1], orders(600, seed=2)[0]
    new.loc[:5, "region"] = ["north", "SOUTH", "East ", "NA", "West", ""]
    new.loc[6:9, "amount"] = [-999, 1e35, 1e12, 0]
    new.loc[10:12, "opened"] = pd.to_datetime(
        ["1969-12-31 23:00", "2000-02-29 00:00", "2100-03-01 01:00"]
    )
    halfknown.to_onnx(small, path := tmp_path / "m.onnx")
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    assert [each.name for each in session.get_inputs()] == [*new.columns[:-1]]
    with collecting_issues():
        proba, predicted = small.predict_proba(new), small.predict(new)
    outputs, about = (
        session.run(None, feed(session, new)),
        session.get_modelmeta().custom_metadata_map,
    )
    if small.cutoff_:
        assert outputs[0] == pytest.approx(proba[:, 0], abs=1e-5)
        assert (outputs[1] == (predicted == "fraud")).all()
        assert json.loads(about["positive"]) == "fraud"
    else:
        assert outputs[0] == pytest.approx(proba, abs=1e-5)
        assert json.loads(about["classes"]) == ["a", "b", "c"]


@pytest.mark.parametrize("columns", [["region"], ["amount"], ["opened"]])
def test_onnx_with_one_kind_of_column(columns, tmp_path, monkeypatch):
    monkeypatch.setattr("halfknown.learners.distillation._STEPS", 30)
    X, truth = orders(300)
    with collecting_issues():
        model = PUClassifier(random_state=0).fit(X[columns], truth.any(axis=1) & (X.index % 2 == 0))
        halfknown.to_onnx(small := model.compact(X), tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert session.run(None, feed(session, X))[0] == pytest.approx(
        small.predict_proba(X)[:, 1], abs=1e-5
    )


@pytest.mark.parametrize("kind", ["text", "sparse"])
def test_words_can_be_compacted_but_not_exported(kind, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.random(1200) < 0.3
    counts = rng.poisson(0.015 + 0.25 * np.outer(truth, np.arange(625) < 15))
    words = np.array(
        [a + b + c + d for a in "bdgkl" for b in "aeiou" for c in "mnprs" for d in "aeiou"]
    )
    texts = pd.DataFrame({"note": [" ".join(words.repeat(row)) for row in counts]})
    X = texts if kind == "text" else sparse.csr_array(counts)
    with collecting_issues():
        model = PUClassifier(random_state=0).fit(X[:800], truth[:800] & (np.arange(800) % 2 == 0))
        small = model.compact(X[:800])
    full, own = (roc_auc_score(truth[800:], m.decision_function(X[800:])) for m in (model, small))
    assert own > full - 0.01
    with pytest.raises(
        ValueError, match="text or images in 'note'" if kind == "text" else "sparse"
    ):
        halfknown.to_onnx(small, tmp_path / "m.onnx")


def test_what_cannot_be_done_is_named(case, tmp_path):
    (model, small), (X, truth) = case, orders(300)
    piped = PUClassifier(0.4, estimator=make_pipeline(LogisticRegression()))
    with collecting_issues():
        piped.fit(X[["age"]], truth[:, 0])
    for call, message in [
        (lambda: model.compact(X[:20]), "only 20 rows"),
        (lambda: piped.compact(X[["age"]]), "reads its input itself"),
        (lambda: halfknown.to_onnx(model, tmp_path / "m.onnx"), r"model\.compact\(X\)"),
        (lambda: halfknown.to_onnx(small, tmp_path), "is a folder"),
        (lambda: small.fit(X, truth), "fit the full one"),
        (lambda: halfknown.evaluate(small), "CompactModel"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_short_cut_for_few_rows_reads_as_the_parser_does(case, monkeypatch):
    odd = {
        "amount": [None, 3, 10**30, True, -999.0, "1,234.5", np.float32(0.1)],
        "region": [None, "north", "", "NA", "West", 7],
        "opened": [None, date(2024, 3, 9), datetime(1960, 1, 2, 3, 4, 5), "2024-03-09"],
    }
    row, read = orders(2, seed=3)[0][1:].assign(age=40), predictor_of(case[1]).read
    frames = [row.assign(**{name: [cell]}) for name, cells in odd.items() for cell in cells]
    frames.append(row.assign(opened=row["opened"].dt.tz_localize("Asia/Tokyo")))
    with collecting_issues():
        quick = [read(frame) for frame in frames]
        monkeypatch.setattr("halfknown.features.few_rows.MAX_ROWS", 0)
        for found, frame in zip(quick, frames, strict=True):
            np.testing.assert_allclose(found.numbers, read(frame).numbers, rtol=1e-15)
            assert (found.codes == read(frame).codes).all()


@pytest.mark.parametrize("codes", [(1.0, -2.0), (False, True)])
def test_codes_declared_as_categories_are_known_as_files_write_them(codes, tmp_path, monkeypatch):
    monkeypatch.setattr("halfknown.learners.distillation._STEPS", 100)
    truth = np.arange(300) < 100
    X = pd.DataFrame({"k": np.array(codes)[1 * truth]})
    X.to_csv(tmp_path / "t.csv", index=False)
    with collecting_issues():
        model = PUClassifier(categorical_features=["k"], random_state=0).fit(
            X, truth & (X.index % 2 == 0)
        )
        scores = halfknown.score(model, tmp_path / "t.csv")["probability"].to_numpy()
        halfknown.to_onnx(small := model.compact(X), tmp_path / "m.onnx")
    assert scores == pytest.approx(model.predict_proba(X)[:, 1])
    [exported] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        None, {"k": X["k"].astype(str).to_numpy(object)}
    )
    assert exported == pytest.approx(small.predict_proba(X)[:, 1], abs=1e-5)
