"""Reasons for every row, compact models from the commands, export, and watching new batches."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest

import halfknown
from halfknown.core.errors import collecting_issues
from tests.jobs.test_tag import run
from tests.jobs.test_tag import table as tagged

pytestmark = pytest.mark.usefixtures("short_distillation")
REASONS = [f"reason_{j}{end}" for j in (1, 2) for end in ("", "_value", "_effect")]


def claims(n=1500, share=0.25, seed=0):
    """A fraud has a large amount, or else came by phone."""
    rng = np.random.default_rng(seed)
    truth, by_phone = rng.random((2, n)) < [[share], [0.5]]
    table = pd.DataFrame(
        {
            "key": [f"k{row}" for row in range(n)],
            "amount": rng.normal(100 + 60 * (truth & ~by_phone), 10).round(1),
            "channel": np.where(truth & by_phone, "=phone", rng.choice(["web", "shop"], n)),
            "noise": rng.normal(size=n).round(3),
            "fraud": (truth & (rng.random(n) < 0.5)).astype(int),
        }
    )
    return table, truth


@pytest.fixture(scope="module")
def folder(tmp_path_factory, short_distillation):
    folder = tmp_path_factory.mktemp("deployed")
    claims()[0].to_csv(folder / "t.csv", index=False)
    line = f"find {folder}/t.csv --label fraud --id key --top 150"
    run(f"{line} --out {folder}/full")
    assert "The model is compact" in run(f"{line} --compact --reasons 2 --out {folder}/small")
    return folder


def assert_reasons_are_true(scores, table):
    rows = table.iloc[scores["row"]]
    expected = np.where(rows["channel"] == "=phone", "channel", "amount")
    assert (scores["reason_1"] == expected).mean() > 0.97
    assert (scores["reason_1_effect"] > 1).all()
    amounts = (scores["reason_1"] == "amount").to_numpy()
    assert (
        scores["reason_1_value"][amounts].astype(float).tolist() == rows["amount"][amounts].tolist()
    )


def test_find_adds_reasons_and_saves_a_compact_model_with_the_same_list(folder):
    full, small = (pd.read_csv(folder / name / "scores.csv") for name in ("full", "small"))
    assert small.drop(columns=REASONS).equals(full)
    assert_reasons_are_true(small[:120], claims()[0])
    assert "'=phone" in small["reason_1_value"].tolist()
    assert (small["reason_1_effect"][-300:] < 0).all()
    models = [halfknown.load(folder / name / "model.halfknown") for name in ("full", "small")]
    assert isinstance(models[1], halfknown.CompactModel)
    assert (models[1].prior_, models[1].cutoff_) == (models[0].prior_, models[0].cutoff_)
    summary = json.loads((folder / "small/summary.json").read_text())
    assert summary["compact"] == models[1].agreement_
    run(f"audit {folder}/small")
    assert not {*REASONS, "probability"} & {*pd.read_csv(folder / "small/audit.csv")}
    run(f"review {folder}/small --next 3")


@pytest.mark.parametrize("name", ["full", "small"])
def test_a_rows_reasons_do_not_depend_on_the_rows_beside_it(folder, name):
    model, new = folder / name / "model.halfknown", claims(300, seed=1)[0]
    scores = halfknown.score(model, new, reasons=2)
    assert_reasons_are_true(scores[scores["probability"] > 0.9], new)
    pd.testing.assert_frame_equal(
        halfknown.score(model, new[7:8], reasons=2)[REASONS[:3]], scores[7:8][REASONS[:3]]
    )
    assert halfknown.score(model, new[:3], reasons=5)["reason_4"].isna().all()


def test_reasons_name_words_and_find_the_few_columns_of_many():
    rng = np.random.default_rng(0)
    truth, worded = rng.random((2, 900)) < [[0.3], [0.5]]
    X = pd.DataFrame(rng.normal(size=(900, 40))).add_prefix("x")
    X["x33"] += 5 * (truth & ~worded)
    plain = [a + b + c for a in "bdgk" for b in "aeiou" for c in "lmn"]
    X["note"] = [" ".join([*rng.choice(plain, 8), *["refund"] * int(w)]) for w in truth & worded]
    model = halfknown.PUClassifier(random_state=0).fit(X, truth & (rng.random(900) < 0.6))
    with pytest.warns(halfknown.HalfknownWarning, match="drifted"):
        scores = halfknown.score(model, X[truth][:19], reasons=1)
    by_words = worded[truth][:19]
    assert (scores["reason_1"] == np.where(by_words, "note", "x33")).all()
    assert scores["reason_1_value"][by_words].str.contains("refund").all()


def test_a_streamed_table_has_reasons_for_every_row(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("halfknown.tables.formats.parts.LARGE", 1_000)
    monkeypatch.setattr("halfknown.tables.formats.parts.PARTITION_SIZE", 9_000)
    monkeypatch.setattr("halfknown.core.subsample.MAX_SAMPLED", (200, 200, 600))
    monkeypatch.setattr("halfknown.tables.dataset.SCORE_SAMPLE", 500)
    monkeypatch.setattr("halfknown.jobs.deployment.MAX_EXPLAINED", 100)
    with collecting_issues():
        result = halfknown.find(folder / "t.csv", label="fraud", id="key", reasons=1)
        scores = halfknown.score(result, folder / "t.csv", reasons=1)
    for each in (result.scores, scores):
        assert_reasons_are_true(each.filter(pl.col("probability") > 0.9).to_pandas(), claims()[0])
        assert each["reason_1"].null_count() < 0.02 * len(each)


@pytest.mark.parametrize("share", [0.02, 0.25, 0.6])
@pytest.mark.parametrize("name", ["full", "small"])
def test_a_new_batch_gets_its_own_share(folder, name, share):
    new, truth = claims(3000, share, seed=1)
    with collecting_issues():
        found = halfknown.drift(folder / name / "model.halfknown", new)
    low, high = found["share_interval"]
    assert low <= truth.mean() <= high < low + 0.12
    assert found["share"] == pytest.approx(truth.mean(), abs=0.03)


def test_score_gives_each_columns_drift(folder, tmp_path):
    new = claims(2000, seed=1)[0]
    new.assign(noise=new["noise"] + 1).to_csv(tmp_path / "new.csv", index=False)
    line = f"score {folder}/small/model.halfknown {tmp_path}/new.csv --out {tmp_path}/s.csv"
    said = run(f"{line} --summary {tmp_path}/s.json")
    summary = json.loads((tmp_path / "s.json").read_text())
    expected = {"noise": 0.383, "amount": 0, "channel": 0}  # 2 * Phi(1 / 2) - 1
    assert summary["drift"] == pytest.approx(expected, abs=0.05)
    assert summary["issues"][0]["columns"] == ["noise"]
    assert summary["cutoff"]["n_flagged"] == pd.read_csv(tmp_path / "s.csv")["flagged"].sum()
    assert f"'noise' {summary['drift']['noise']:.2f}" in said
    assert "share of positives is about 0.2" in said
    assert "ends in .json" in run(f"{line} --summary {tmp_path}/s.csv", status=1)
    assert "at most 10" in run(f"{line} --reasons 100", status=1)


def test_export_takes_a_compact_model_or_data_to_make_one(folder, tmp_path):
    table, out = claims(200, seed=1)[0], tmp_path / "m.onnx"
    expected = halfknown.load(folder / "small/model.halfknown").predict_proba(table)[:, 1]
    assert "--data" in run(f"export {folder}/full/model.halfknown --out {out}", status=1)
    for line in ("small/model.halfknown", f"full/model.halfknown --data {folder}/t.csv"):
        run(f"export {folder}/{line} --out {out}")
        inputs = {name: table[name].to_numpy() for name in ("amount", "channel", "noise")}
        [proba] = onnxruntime.InferenceSession(out).run(["probability"], inputs)
        assert proba == pytest.approx(expected, abs=1e-5)


def test_classify_and_tag_save_compact_models_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, _, truth = tagged(700)
    frame["class"] = np.where(np.arange(700) < 60, np.where(truth[:, 1], "x", "y"), "")
    frame.to_csv("t.csv", index=False)
    for line in (
        "tag t.csv --tags tags --ignore class",
        "classify t.csv --label class --ignore tags",
    ):
        run(f"{line} --id key --compact --out out")
        assert json.loads(Path("out/summary.json").read_text())["compact"]["overlap"] > 0.9
        assert "predicted" in halfknown.score("out/model.halfknown", "t.csv", reasons=1)
