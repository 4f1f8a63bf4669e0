from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import halfknown


@pytest.fixture
def table(shell, gaussians):
    X, y, truth = gaussians().sample(300, labeled=0.5)
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(360, size=300), "D")
    table = pd.DataFrame(
        {"id": [f"{n:04}" for n in range(300)], "a": X[:, 0].round(3), "day": days}
    )
    table["zip"] = np.where(truth ^ (rng.random(300) < 0.2), "01067", "20095")
    table["y"], table["kind"] = (
        y,
        halfknown.hide_labels(np.where(truth, "b", "a"), 15, per_class=True, random_state=0),
    )
    table.to_csv("train.csv", index=False, date_format="%d/%m/%Y")
    return table


def scored(shell, line, out="s.csv"):
    result = shell.run(f"score {line} --out {out}")
    assert result.exit_code == 0, result.output
    return pd.read_csv(out, dtype={"id": str}) if out.endswith("csv") else pd.read_parquet(out)


def test_a_new_file_is_read_as_the_training_file_was(shell, table):
    shell.results("find train.csv --label y --id id --ignore kind")
    everyone = scored(shell, "out/model.halfknown train.csv")
    assert list(everyone) == ["row", "id", "probability"]
    assert everyone["id"].equals(table["id"])
    assert everyone["probability"][table["y"] == 1].mean() > 0.85

    # On their own, these days could be months, and a spreadsheet has dropped the codes' zeros.
    few = table[table["day"].dt.day <= 12].drop(columns=["y", "id"]).iloc[:, ::-1]
    few = few.assign(zip=few["zip"].astype(int), extra=1).rename(columns=str.upper)
    few.to_csv("new.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    again = scored(shell, "out/model.halfknown new.csv --keep extra", "s.parquet")
    assert list(again) == ["row", "probability", "EXTRA"]
    assert again["probability"].to_numpy() == pytest.approx(everyone["probability"][few.index])


def test_classes_are_predicted_as_classify_did(shell, table):
    listed, *_ = shell.results("classify train.csv --label kind --id id --ignore y")
    again = scored(shell, "out/model.halfknown train.csv").loc[listed["row"]]
    pd.testing.assert_frame_equal(again.reset_index(drop=True), listed)


@pytest.mark.parametrize("given", ["frame", "array", "sparse"])
def test_a_model_saved_from_python(shell, table, given):
    X, line = table[["a", "day", "zip"]], "train.csv"
    if given != "frame":
        X, line = table[["a"]].to_numpy(), "train.csv --ignore id,day,zip,y,kind"
    if given == "sparse":
        dump_svmlight_file(X, table["y"], line := "train.svm")
        X = sparse.csr_array(X)
    y = np.where(table["y"], "fraud", "unchecked")
    model = halfknown.NeuralPUClassifier(0.3, method="nnpu", pos_label="fraud", random_state=0)
    halfknown.save(model.fit(X, y), "m.halfknown")
    proba = scored(shell, f"m.halfknown {line}")["probability"].to_numpy()
    assert proba == pytest.approx(model.predict_proba(X)[:, 0])


def test_bad_input_leaves_the_files_as_they_were(shell, table):
    shell.results("find train.csv --label y --ignore kind,id --method nnpu --prior 0.3")
    table.drop(columns="zip").to_csv("short.csv", index=False)
    Path("cut.halfknown").write_bytes(Path("out/model.halfknown").read_bytes()[:-40])
    before = Path("train.csv").read_bytes()
    for line, message in [
        ("out/model.halfknown short.csv --out s.csv", "lacks 'zip'"),
        ("cut.halfknown train.csv --out s.csv", "damaged"),
        ("train.csv train.csv --out s.csv", "model"),
        ("out/model.halfknown train.csv --out train.csv", "would overwrite"),
        ("out/model.halfknown train.csv --out s", ".parquet"),
    ]:
        result = shell.run(f"score {line}")
        assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert not Path("s.csv").exists()
    assert Path("train.csv").read_bytes() == before


def test_svmlight_that_counts_from_one_is_reported(shell, table):
    X = sparse.csr_array(table[["a"]].to_numpy())
    halfknown.save(halfknown.NeuralPUClassifier(0.3, max_epochs=2).fit(X, table["y"]), "m")
    dump_svmlight_file(X, table["y"], "one.svm", zero_based=False)
    said = shell.run("score m one.svm --out s.csv").stderr
    assert "above number 0" in said
    assert "zero_based=True" in said


@pytest.fixture
def lab(shell, gaussians):
    X, y, truth = gaussians().sample(200, labeled=0.5)
    lab = pd.DataFrame({"ph": (7 + X[:, 0] / 4).round(2), "y": y})
    lab["fat"] = [f"{abs(x) * 10:.0f}%" for x in X[:, 1]]
    lab["day"] = [f"{1 + n % 28:02}/{1 + n % 12:02}/2024" for n in range(200)]
    lab["zip"], lab["area"] = np.where(truth, "0123", "04567"), np.where(X[:, 0] > 2, "NA", "EU")
    lab.to_csv("lab.csv", index=False)
    shell.results("find lab.csv --label y --method nnpu --prior 0.3")
    return lab


def test_what_changed_since_training_is_reported(shell, lab):
    usual = {"ph": "7.1", "fat": "5%", "day": "25/01/2024", "zip": "0123", "area": "EU"}

    def run(**changed):
        Path("new.csv").write_text(";".join(usual) + "\n" + ";".join((usual | changed).values()))
        return shell.run("score out/model.halfknown new.csv --out s.csv").stderr

    assert run() == ""
    expected = pd.read_csv("s.csv")
    assert "was read as '0123'" in run(zip="123.0")
    assert pd.read_csv("s.csv").equals(expected)
    assert "--decimal" in run(ph="6,125")
    assert "--date-order" in run(day="02/01/2024")
    assert "had '%' in training" in run(fat="5")
    assert "far outside" in run(ph="710")
    assert "no value at all" in run(ph="")
    assert "'Asia', were not seen" in run(area="Asia")


def test_a_python_model_keeps_its_categories_whatever_their_spelling(shell, lab):
    X = lab[["ph", "area"]].assign(flag=pd.Categorical(lab["ph"] > 7.5))
    model = halfknown.NeuralPUClassifier(0.3, method="nnpu", random_state=0).fit(X, lab["y"])
    halfknown.save(model, "m")
    X.to_csv("new.csv", index=False)
    proba = scored(shell, "m new.csv")["probability"].to_numpy()
    assert proba == pytest.approx(model.predict_proba(X)[:, 1])
