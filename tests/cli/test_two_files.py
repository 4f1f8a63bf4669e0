import numpy as np
import pandas as pd
import pytest

LINE = "find --positives p.csv --unlabeled u.csv"


def table(X):
    return pd.DataFrame({"id": [f"r{n}" for n in range(len(X))], "a": X[:, 0], "b": X[:, 1]})


def test_two_files_are_case_control(shell, gaussians):
    X, y, truth = gaussians().sample(600, "case-control", labeled=1.0)
    table(X)[y == 0].to_csv("u.csv", index=False)
    table(X)[y == 1].iloc[:, ::-1].assign(confirmed="yes").to_csv("p.csv", index=False)
    scores, summary, _ = shell.results(f"{LINE} --id id")
    assert summary["sampling"] == "case-control"
    assert summary["prior"] == pytest.approx(truth[y == 0].mean(), abs=0.03)
    assert scores["id"].tolist() == [f"r{row}" for row in scores["row"]]
    assert np.mean((scores["probability"] > 0.5) == truth[scores["row"]]) > 0.95
    assert "'confirmed'" in summary["warnings"][0]


@pytest.mark.parametrize("by_id", [True, False])
def test_rows_in_both_files_count_once(shell, gaussians, sampling, by_id):
    X, y, truth = gaussians().sample(800, labeled=0.5)
    rows = table(X) if by_id else table(X).drop(columns="id")
    rows.to_csv("u.csv", index=False)
    rows[y == 1].to_csv("p.csv", index=False)
    scores, summary, _ = shell.results(f"{LINE} --sampling {sampling}" + " --id id" * by_id)
    assert summary["warnings"][0].startswith(f"{y.sum()} of the unlabeled rows also stand")
    assert sorted(scores["row"]) == np.flatnonzero(y == 0).tolist()
    assert summary["prior"] == pytest.approx(truth.mean(), abs=0.03)
    assert summary["hidden_positives"] == pytest.approx(truth[y == 0].sum(), abs=20)


def test_rows_that_are_equal_by_chance_stay_unlabeled(shell, gaussians):
    X, y, _ = gaussians().sample(400, "case-control")
    rows = table(X.round()).drop(columns="id")
    rows[y == 0].to_csv("u.csv", index=False)
    rows[y == 1].to_csv("p.csv", index=False)
    scores, summary, _ = shell.results(LINE)
    assert len(scores) == 400
    assert "--id" in summary["warnings"][0]


def test_files_with_no_column_in_common(shell):
    pd.DataFrame({"a": [1, 5]}).to_csv("u.csv", index=False)
    pd.DataFrame({"b": [1, 5]}).to_csv("p.csv", index=False)
    assert "no column in common" in shell.refusal(LINE)


def test_files_that_each_count_their_ids_from_one_share_no_row(shell, gaussians):
    X, y, _ = gaussians().sample(400, "case-control")
    table(X[y == 0]).to_csv("u.csv", index=False)
    table(X[y == 1]).to_csv("p.csv", index=False)
    scores, summary, _ = shell.results(f"{LINE} --id id")
    assert len(scores) == 400
    assert "different cases" in summary["warnings"][0]
