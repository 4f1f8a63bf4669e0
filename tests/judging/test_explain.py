from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import sparse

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
    for (column, value, effect), *_ in why.reasons.values():
        assert (column.removeprefix("feature "), value) == ("4", 1)
        assert effect == pytest.approx(weight / 2, rel=1e-3)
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
