import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from halfknown import hide_labels


@pytest.fixture
def truth(shell):
    X, codes = load_wine(return_X_y=True, as_frame=True)
    truth = np.array(["barolo", "grignolino", "barbera"])[codes]
    kind = hide_labels(truth, 10, per_class=True, random_state=0)
    X.assign(kind=kind, id=X.index + 100).to_csv("wine.csv", index=False)
    return truth


def test_every_unlabeled_row_gets_a_class(shell, truth):
    priors = "--priors barolo=0.33,grignolino=0.4,barbera=0.27"
    scores, summary, _ = shell.results(f"classify wine.csv --label kind --id id {priors}")
    assert list(scores) == ["row", "id", "probability", "predicted"]
    assert len(scores) == summary["n_rows"] - summary["n_labeled"] == 148
    assert np.mean(scores["predicted"] == truth[scores["row"]]) > 0.88
    assert summary["classes"]["grignolino"]["prior"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--label kind --priors barolo", "cannot be read"),
        ("--label kind --priors barollo=0.5", "did you mean 'barolo'"),
        ("--label id", "nothing to classify"),
        ("--label color_intensity", "holds measurements"),
    ],
)
def test_bad_input(shell, truth, flags, message):
    assert message in shell.refusal(f"classify wine.csv {flags}")


def test_a_class_that_nobody_labelled(shell, truth):
    table = pd.read_csv("wine.csv").drop(columns="id")
    table["kind"] = np.where((truth != "barbera") & (table.index % 3 == 0), truth, None)
    table.to_csv("wine.csv", index=False)
    scores, summary, _ = shell.results("classify wine.csv --label kind --other-label unseen")
    assert summary["classes"]["unseen"]["n_labeled"] == 0
    assert np.mean(scores["predicted"][truth[scores["row"]] == "barbera"] == "unseen") > 0.8


def test_under_case_control_the_priors_are_shares_of_the_unlabeled_rows(shell, truth):
    table = pd.read_csv("wine.csv").drop(columns="id")
    table["kind"] = np.where((truth == "barolo") & (table.index >= 5), truth, table["kind"])
    table.to_csv("wine.csv", index=False)
    shares = {}
    for sampling in ("censoring", "case-control"):
        _, summary, _ = shell.results(f"classify wine.csv --label kind --sampling {sampling}")
        shares[summary["sampling"]] = summary["classes"]["barolo"]["prior"]
    assert shares["censoring"] == pytest.approx(59 / 178, abs=0.07)
    assert shares["case-control"] < 0.15
