from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import halfknown
from halfknown import MulticlassPUClassifier, NeuralPUClassifier, PUClassifier, explain, hide_labels
from halfknown.core.errors import InputError


def test_each_row_gets_its_own_reason():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "noise": rng.normal(size=1200),
            "day": pl.date_range(date(2020, 1, 1), date(2020, 12, 31), eager=True).sample(
                1200, with_replacement=True, seed=0
            ),
            "size": rng.normal(size=1200),
            "shop": rng.choice(list("abcdefgh"), 1200),
            "note": [
                " ".join(rng.choice([a + b for a in "abcdef" for b in "aeiou"], 4))
                for _ in range(1200)
            ],
        }
    ).with_columns(pl.col("note") + pl.Series(np.where(rng.random(1200) < 0.1, " refund", "")))
    causes = {
        "size": X["size"].to_numpy() > 1.3,
        "shop": X["shop"].to_numpy() == "c",
        "note": X["note"].str.contains("refund").to_numpy(),
    }
    count = np.sum(list(causes.values()), axis=0)
    model = PUClassifier(random_state=0).fit(X, hide_labels(count > 0, 0.5, random_state=0))
    causes["size"] &= X["size"].to_numpy() > 1.8
    rows = {name: np.flatnonzero(cause & (count == 1))[:4] for name, cause in causes.items()}
    why = explain(model, X, np.concatenate(list(rows.values())))
    assert set(list(why.important_columns)[:3]) == set(causes)
    assert sum(why.important_columns.values()) == pytest.approx(1)
    for name, own in rows.items():
        for row in own:
            column, value, _ = why.reasons[row][0]
            assert column == name
            assert value.startswith("refund") if name == "note" else value == X[name][int(row)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_linear_model_s_effects_are_its_terms(form):
    X = 1.0 * (np.random.default_rng(0).random((600, 6)) < 0.5)
    y = hide_labels(X[:, 4] > 0, 0.5, random_state=0)
    model = NeuralPUClassifier(0.5, method="nnpu", hidden_layer_sizes=(), max_epochs=20)
    model.set_params(learning_rate=0.05, random_state=0).fit(form(X), y)
    weight = np.diff(model.decision_function(form(np.array([np.zeros(6), np.eye(6)[4]]))))[0]
    why = explain(model, form(X))
    assert len(why.reasons) == 20
    assert next(iter(why.important_columns)).removeprefix("feature ") == "4"
    for row, [(column, value, effect), *_] in why.reasons.items():
        if form is np.asarray:
            assert (column, value, effect) == ("4", 1, pytest.approx(weight / 2, rel=1e-3))
        else:  # which counts as one text, and is set against an empty one
            empty, own = model.decision_function(form(np.array([np.zeros(6), X[row]])))
            assert (column, value.split(",")[0]) == ("the matrix", "feature 4")
            assert effect == pytest.approx(own - empty, rel=1e-3)
    with pytest.raises(InputError, match="from 0 to 599"):
        explain(model, form(X), [600])
    with pytest.raises(InputError, match="give the whole table"):
        explain(model, form(X[:1]))


def test_several_classes_get_reasons_for_the_predicted_one():
    truth = np.arange(300) % 3
    X = np.random.default_rng(0).normal(size=(300, 4)) + 5 * np.eye(4)[truth]
    y = hide_labels(truth, 10, per_class=True, random_state=0)
    why = explain(MulticlassPUClassifier(random_state=0).fit(X, y), X, range(30))
    assert list(why.important_columns)[-1] == "3"
    assert np.mean([why.reasons[row][0].column == str(truth[row]) for row in range(30)]) > 0.8


def test_the_report_the_file_and_explain_give_the_same_reasons():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(600, 30)).round(2))
    y = hide_labels(X[:, 27].to_numpy() + X[:, 3].to_numpy() > 1.5, 0.5, random_state=0)
    result = halfknown.find(X.with_columns(y=y), label="y", reasons=3)
    why = explain(result.model, X, result.scores["row"][:20])
    for line in result.scores[:20].iter_rows(named=True):
        shown = [r for r in result.summary["reasons"] if r["row"] == line["row"]]
        assert shown[0]["column"] in ("column_27", "column_3")
        assert all(reason["effect"] > 0 for reason in shown)
        for j, (ours, theirs) in enumerate(zip(shown, why.reasons[line["row"]], strict=True), 1):
            assert ours["column"] == theirs.column == line[f"reason_{j}"]
            assert ours["value"] == theirs.value == float(line[f"reason_{j}_value"])
            assert [ours["effect"], theirs.effect] == pytest.approx(
                [line[f"reason_{j}_effect"]] * 2, abs=1e-3
            )


def test_a_common_word_is_found_in_a_long_text():
    rng = np.random.default_rng(0)
    words = [a + b + c + d for a in "bdgkp" for b in "aeiou" for c in "lmnrs" for d in "aeiou"]
    truth = rng.random(600) < 0.3
    notes = [" ".join([*rng.choice(words, 90), *["refund"] * (3 * t)]) for t in truth.tolist()]
    X = pl.DataFrame({"note": notes})
    model = PUClassifier(random_state=0).fit(X, hide_labels(truth, 0.6, random_state=0))
    assert all(own[0].value.startswith("refund") for own in explain(model, X).reasons.values())


def test_the_one_category_that_matters_is_found_among_very_many():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({f"gene{j}": rng.choice(["aa", "ab", "bb"], 600) for j in range(130)})
    y = hide_labels(X["gene125"].to_numpy() == "bb", 0.5, random_state=0)
    model = NeuralPUClassifier(0.33, method="nnpu", hidden_layer_sizes=(), max_epochs=20)
    why = explain(model.set_params(learning_rate=0.05, random_state=0).fit(X, y), X)
    assert next(iter(why.important_columns)) == "gene125"
    assert {own[0][:2] for own in why.reasons.values()} == {("gene125", "bb")}
