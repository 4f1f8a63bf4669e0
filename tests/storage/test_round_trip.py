import subprocess
import sys
import warnings
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import save_npz
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from halfknown import (
    KernelPUClassifier,
    MulticlassPUClassifier,
    NeuralPUClassifier,
    PUClassifier,
    load,
    save,
)
from halfknown.core.errors import InputError
from halfknown.features.predictor import predictor_of
from halfknown.storage.model_file import model_bytes

SMALL = {"hidden_layer_sizes": (5,), "max_epochs": 4, "random_state": 0}
MODELS = [
    PUClassifier(random_state=0),
    KernelPUClassifier(0.33, random_state=0),
    KernelPUClassifier(0.33, kernel="linear", alpha=0.01, random_state=0),
    *(NeuralPUClassifier(0.33, method=method, **SMALL) for method in ("aapu", "nnpu", "upu")),
    MulticlassPUClassifier(random_state=0),
    MulticlassPUClassifier(other_label="cedar", random_state=0),
    *(
        MulticlassPUClassifier([0.33] * 3, method=method, **SMALL)
        for method in ("aapu", "nnpu", "upu", "supervised")
    ),
]
ELSEWHERE = """
import sys
from pathlib import Path
import numpy as np, polars as pl, scipy.sparse, halfknown

folder = Path(sys.argv[1])
rows = {
    "frame": pl.read_parquet(folder / "frame.parquet"),
    "sparse": scipy.sparse.load_npz(folder / "sparse.npz"),
    "array": np.load(folder / "array.npy"),
}
for file in folder.glob("*.halfknown"):
    proba = halfknown.load(file).predict_proba(rows[file.stem.split("-")[0]])
    np.save(file.with_suffix(".npy"), proba)
assert "lightgbm" not in sys.modules
"""
X = np.random.default_rng(0).normal(np.arange(60)[:, None] % 3, size=(60, 3))
CODES = np.where(np.arange(60) < 30, np.arange(60) % 3, -1)


def reloaded(model, y, path):
    with warnings.catch_warnings(action="ignore"):
        save(model.fit(X, y), path)
    loaded = load(path)
    assert loaded.classes_.dtype.kind == model.classes_.dtype.kind.replace("T", "O")
    assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())
    return loaded


def test_a_new_process_gives_exactly_the_same_scores(make, tmp_path):
    (frame, truth), matrix = make.table(300), make.wide(300)[0]
    array = np.random.default_rng(0).normal(truth[:, None], size=(300, 4))
    frame.write_parquet(tmp_path / "frame.parquet")
    save_npz(tmp_path / "sparse.npz", matrix)
    np.save(tmp_path / "array.npy", array)
    expected = {}
    for kind, rows in {"frame": frame, "sparse": matrix, "array": array}.items():
        for number, model in enumerate(MODELS):
            model = make.fitted(clone(model), rows[:150], truth[:150])
            save(model, tmp_path / f"{kind}-{number}.halfknown")
            expected[f"{kind}-{number}"] = model.predict_proba(rows)
    subprocess.run([sys.executable, "-c", ELSEWHERE, tmp_path], check=True)
    for name, proba in expected.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), proba, name)


def test_settings_and_fitted_attributes_come_back(make, path):
    for model in make.samples().values():
        save(model, path)
        loaded = load(path, module=getattr(model, "module", None))
        assert type(loaded) is type(model)
        assert vars(loaded).keys() == vars(model).keys()
        for name, value in vars(model).items():
            if not name.startswith("_"):
                np.testing.assert_equal(getattr(loaded, name), value, name)
        assert model_bytes(loaded) == path.read_bytes()


ODD_COLUMNS = {
    "extremes": {"vast": X[:, 0] * 1e300, "tiny": X[:, 1] * 1e-300, "same": 1, "gaps": np.nan},
    "no signal": {"flag": np.arange(60) % 2 == 0},
    "categories": {"kind": list("abc") * 20, "once": [f"id{k}" for k in range(60)]},
    "no word twice": {"x": X[:, 0], "note": [f"{c}{c} {c}q" for c in map(chr, range(1377, 1437))]},
}


@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_the_checks_let_odd_but_real_models_pass(name, make, path):
    frame = pd.DataFrame(ODD_COLUMNS[name])
    for model in (MODELS[k] for k in (0, 1, 2, 3, 7)):
        model = make.fitted(clone(model), frame, np.arange(60) % 3)
        save(model, path)
        with warnings.catch_warnings(action="ignore"):
            assert (load(path).predict_proba(frame) == model.predict_proba(frame)).all()


def test_known_negatives_and_a_pandas_frame(make, path):
    frame, truth = make.table(150)
    frame = frame.to_pandas().astype({"region": "category"}).rename(columns={"size": "^.*$"})
    shown = np.arange(150) < 75
    model = PUClassifier(random_state=0)
    model.fit(frame, shown & (truth == 0), known_negative=shown & (truth == 2))
    save(model, path)
    shuffled = frame.iloc[:, ::-1].assign(extra=1)
    assert (load(path).predict_proba(shuffled) == model.predict_proba(frame)).all()


@pytest.mark.parametrize(
    "pair",
    [
        np.array([0, 1], dtype=np.uint8),
        np.array([False, True]),
        np.array([-1.0, 1.0], dtype=np.float32),
        np.array([np.nan, 2.0]),
        np.array(["unknown", "frå"]),
        np.array(["unknown", "fraud"], dtype="T"),
        np.array([None, "fraud"]),
    ],
    ids=str,
)
def test_binary_labels_keep_their_type(pair, path):
    model = NeuralPUClassifier(0.33, pos_label=pair[1], **SMALL)
    assert reloaded(model, pair[(CODES == 0).astype(int)], path).pos_label == pair[1]


@pytest.mark.parametrize(
    ("names", "other"),
    [([1, 2, 3, -1], "rest"), (["a", "b", "c", None], 0), ([1.0, 2.0, 2**40, np.nan], 7)],
)
def test_classes_keep_their_type(names, other, path):
    priors = dict.fromkeys(names[:3], 0.3)
    model = MulticlassPUClassifier(priors, method="nnpu", other_label=other, **SMALL)
    assert reloaded(model, [names[k] for k in CODES], path).get_params() == model.get_params()


def test_settings_of_other_types_become_plain(path):
    model = MulticlassPUClassifier(
        pd.Series([0.2, 0.3, 0.5], [2, 1, 0]),
        method="upu",
        hidden_layer_sizes=range(3, 5),
        max_epochs=np.int64(3),
        categorical_features=pd.Index([1]),
    )
    loaded = reloaded(model, CODES, path)
    assert loaded.priors == {2: 0.2, 1: 0.3, 0: 0.5}
    assert (loaded.hidden_layer_sizes, loaded.categorical_features) == ([3, 4], [1])
    assert clone(loaded).fit(X, CODES).priors_ == pytest.approx(model.priors_)


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState])
def test_a_generator_becomes_a_seed_and_is_not_advanced(kind, path):
    model = NeuralPUClassifier(0.33, **SMALL | {"random_state": kind(0)})
    assert type(reloaded(model, CODES == 0, path).random_state) is int
    assert model_bytes(model) == path.read_bytes()


def test_a_refit_keeps_nothing_of_an_earlier_network(path):
    model = MulticlassPUClassifier([0.33] * 3, method="nnpu", **SMALL).fit(X, CODES)
    reloaded(clone(model.set_params(method="auto")), CODES, path)
    fresh = path.read_bytes()
    reloaded(model, CODES, path)
    assert path.read_bytes() == fresh


def test_how_columns_are_written_travels_with_the_model(path):
    frame = pd.DataFrame({"größe": [f"{x:.2f} €".replace(".", ",") for x in X[:, 0]], "z": X[:, 1]})
    model = NeuralPUClassifier(0.33, **SMALL).fit(frame, CODES == 0)
    save(model, path)
    assert predictor_of(load(path)).schema.formats["größe"]["written"] == ","
    assert (load(path).predict_proba(frame) == model.predict_proba(frame)).all()


def test_what_cannot_be_saved_is_named_and_leaves_the_earlier_file(sample, path):
    path.write_bytes(b"earlier")
    altered = load(sample("neural"))
    altered._network.theta[0] = np.nan
    refusals = {
        "cannot hold a LogisticRegression": LogisticRegression(),
        "is not fitted": PUClassifier(),
        "cannot hold the date": load(sample("neural")).set_params(pos_label=date(2024, 1, 1)),
        "would not load again": altered,
    }
    for message, model in refusals.items():
        with pytest.raises(InputError, match=message):
            save(model, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


def test_a_path_that_cannot_be_written(sample, path):
    model = load(sample("neural"))
    with pytest.raises(InputError, match="is a folder; give a file"):
        save(model, path.parent)
    path.touch()
    with pytest.raises(InputError, match=r"Cannot write .* give another path"):
        save(model, path / "below-a-file.halfknown")
