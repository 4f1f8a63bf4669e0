"""Metrics, cut-offs and warnings, as the commands give them."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def truth(shell, gaussians):
    X, y, truth = gaussians(gap=3).sample(1200)
    table = pd.DataFrame({"signal": X[:, 0], "noise": X[:, 1], "label": y})
    table.to_csv("data.csv", index=False)
    table.assign(signal=table.signal + 2, seen=np.where(y, "2024-05-01", "")).to_csv(
        "bad.csv", index=False
    )
    return truth


def test_a_cut_off_is_kept_and_applied_by_score(shell, truth):
    scores, summary, output = shell.results(
        "find data.csv --label label --recall 0.8 --labeling random"
    )
    cutoff, flagged = summary["cutoff"], scores.row[scores.flagged]
    assert list(flagged) == list(scores.row[: cutoff["n_flagged"]])
    assert truth[flagged].sum() >= 0.8 * truth[scores.row].sum()
    assert cutoff["true_finds"]["low"] <= truth[flagged].sum() <= cutoff["true_finds"]["high"]
    assert f"about {cutoff['true_finds']['estimate']} true finds" in output
    assert summary["important_columns"][0]["name"] == summary["reasons"][0]["column"] == "signal"
    assert summary["reasons"][0]["row"] == scores.row[0]

    result = shell.run("score out/model.halfknown data.csv --out new.csv")
    new = pd.read_csv("new.csv")
    assert list(new.flagged) == list(new.probability >= cutoff["threshold"])
    assert f"{new.flagged.sum()} of them pass" in result.output
    assert not result.stderr
    called = new.probability >= 0.5
    for name, true in {"precision": truth[called].mean(), "recall": called[truth].mean()}.items():
        assert summary["metrics"][name]["low"] <= true <= summary["metrics"][name]["high"]
    drifted = shell.run("score out/model.halfknown bad.csv --out new.csv")
    assert "drifted from the training data in 'signal'" in drifted.stderr


def test_a_network_has_metrics_and_a_leak_is_warned_of(shell, truth):
    scores, summary, _ = shell.results(
        "find bad.csv --label label --method nnpu --prior 0.3 --top 7"
    )
    assert scores.flagged.sum() == 7
    assert set(summary["metrics"]["auc"]) == {"estimate", "low", "high"}
    assert any("'seen' seems to give the label away" in text for text in summary["warnings"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--top 5 --recall 0.5", "one way to cut"),
        ("--miss-cost 5", "a miss and a false alarm"),
        ("--recall 90", "such as 0.2 for 20%"),
        ("--recall 0.99 --labeling random", "takes 230 independent known positives"),
        ("--checked data.csv", "no column 'positive'"),
        ("--checked data.csv --method nnpu", "leave out --method"),
    ],
)
def test_refusals(shell, truth, flags, cause):
    assert cause in shell.refusal(f"find data.csv --label label {flags}")
