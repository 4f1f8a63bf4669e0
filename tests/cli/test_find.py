import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from halfknown import NeuralPUClassifier


@pytest.fixture
def customers(shell, gaussians):
    X, y, truth = gaussians().sample(500)
    table = pd.DataFrame({"id": [f"{n:05}" for n in range(500)], "a": X[:, 0], "b": X[:, 1]})
    table["bought"] = np.where(y, "yes", None)
    table.to_csv("c.csv", index=False)
    return table, y, truth


def test_the_unlabeled_rows_come_out_best_first(shell, customers):
    _, y, truth = customers
    scores, summary, said = shell.results("find c.csv --label bought --id id")
    assert list(scores) == ["row", "id", "probability"]
    assert sorted(scores["row"]) == np.flatnonzero(y == 0).tolist()
    assert scores["id"].tolist() == [f"{row:05}" for row in scores["row"]]
    assert scores["probability"].is_monotonic_decreasing
    assert truth[scores["row"][:80]].mean() > 0.9
    assert (summary["n_rows"], summary["n_labeled"]) == (500, y.sum())
    low, high = summary["prior_interval"]
    assert low < truth.mean() < high <= summary["prior_upper_bound"]
    low, high = summary["hidden_positives_interval"]
    assert low < truth[y == 0].sum() < high
    assert summary["hidden_positives"] == round(scores["probability"].sum())
    assert summary["warnings"] == []
    assert all(f"  {name}  " in said for name in scores["id"][:5])


def test_the_label_and_the_id_are_never_features(shell, customers, sampling):
    table, y, _ = customers
    flags = f"--prior 0.3 --method nnpu --seed 4 --sampling {sampling}"
    scores, *_ = shell.results(f"find c.csv --label bought --id id {flags}")
    model = NeuralPUClassifier(0.3, method="nnpu", sampling=sampling, random_state=4)
    expected = model.fit(table[["a", "b"]], y).hidden_proba_
    assert scores["probability"].to_numpy() == pytest.approx(expected[scores["row"]])


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("a,y\n1,0\n2,0\n", "", "no known positive"),
        ("a,y\n1,\n2,\n", "", "no known positive"),
        ("a,y\n1,1\n2,1\n", "", "nothing to find"),
        ("a,y\n1,1\n2,0\n", "--prior 1.5", "above 0 and below 1"),
        ("a,y\n1,1\n2,0\n", "--prior 20%", "such as 0.2"),
        ("a,y\n1,1\n2,0\n", "--negative 0", "nothing to find"),
        ("a,y\n1,1\n2,0\n", "--negative no", "No row has 'no'"),
        ("a,y\n1,1\n2,0\n", "--group y", "both name 'y'"),
        ("a,y\n1,1\n2,0\n", "--unlabeled bad.csv", "either the data with --label"),
        ("a,y\n1,1\n2,0\n", "--prior 0.1", "below the 0.5 of all rows"),
        ("a,bought\n1,1\n2,0\n", "--label buoght", "did you mean 'bought'"),
        ("a,y\n1,gold\n2,plain\n", "", r"'gold', 'plain'.*--positive"),
        ("a,y\n1,gold\n2,plain\n", "--positive silver", r"'gold', 'plain'.*--positive"),
        ("a,y\n1,1\ninf,0\n", "", "column 'a' of bad.csv, row 1.* infinite"),
        ("y\n1\n0\n", "", "no column to learn from"),
        ("", "", "is empty"),
        (None, "", "Cannot read"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(shell, content, flags, message):
    if content is not None:
        Path("bad.csv").write_text(content)
    usual = " ".join(flag for flag in ("--label y", "--prior 0.6") if flag[:8] not in flags)
    assert re.search(message, shell.refusal(f"find bad.csv {usual} {flags}"))


def test_a_column_that_numbers_the_rows_is_set_aside(shell, customers):
    table = customers[0].drop(columns="id").rename(columns={"a": "^a$"})
    table.to_csv("plain.csv", index=False)
    table.to_csv("indexed.csv")
    plain, indexed = (
        shell.results(f"find {name}.csv --label bought --prior 0.3 --method nnpu")
        for name in ("plain", "indexed")
    )
    assert indexed[0].equals(plain[0])
    assert "only numbers the rows" in indexed[1]["warnings"][0]


def test_a_given_prior_fixes_the_count(shell, customers):
    _, summary, _ = shell.results("find c.csv --label bought --id id --prior 0.3")
    assert summary["prior_interval"] == [0.3, 0.3]
    assert summary["hidden_positives"] == 150 - customers[1].sum()


def test_known_negatives_and_groups(shell, customers):
    table, _, truth = customers
    checked = np.flatnonzero(~truth)[:40]
    table.loc[checked, "bought"] = "no"
    table.assign(home=table.index // 2).to_csv("c.csv", index=False)
    flags = "--label bought --id id --negative no --group home"
    scores, summary, _ = shell.results(f"find c.csv {flags}")
    assert not scores["row"].isin(checked).any()
    assert (summary["n_known_negative"], summary["warnings"]) == (40, [])
    assert summary["prior"] == pytest.approx(truth.mean(), abs=0.04)


def test_noise_is_called_noise(shell, customers):
    customers[0].drop(columns="a").to_csv("c.csv", index=False)
    _, summary, said = shell.results("find c.csv --label bought --id id")
    assert summary["has_signal"] is False
    assert "Found nothing" in said
    assert "About" not in said


def test_a_time_limit_is_reported_and_is_only_for_the_blend(shell, customers):
    line = "find c.csv --label bought --id id --jobs 2 --time-limit 0.001"
    assert "--time-limit is for the default method" in shell.refusal(f"{line} --method nnpu")
    _, summary, said = shell.results(line)
    assert [learner["name"] for learner in summary["learners"]] == ["forest"]
    assert "left out 6 of its learners" in said
