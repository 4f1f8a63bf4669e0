"""A fit that is cut off goes on to the result that it would have had."""

from itertools import count
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from halfknown import MulticlassPUClassifier, NeuralPUClassifier
from halfknown.core.errors import InputError
from halfknown.learners.network.backend import NumpyBackend

SMALL = {"hidden_layer_sizes": (8,), "learning_rate": 0.03, "batch_size": 100, "random_state": 0}


@pytest.fixture(scope="module")
def data(gaussians):
    return gaussians().sample(300, labeled=0.5)[:2]


@pytest.fixture
def model(tmp_path):
    return NeuralPUClassifier(0.3, max_epochs=6, checkpoint=tmp_path / "run", **SMALL)


@pytest.mark.parametrize(
    "plain",
    [
        NeuralPUClassifier(0.3, max_epochs=8, patience=3, **SMALL),
        NeuralPUClassifier(0.3, method="nnpu", solver="sgd", max_epochs=4, **SMALL),
        MulticlassPUClassifier([0.7, 0.3], method="nnpu", max_epochs=4, **SMALL),
    ],
    ids=["paces", "sgd", "trial runs"],
)
def test_a_fit_that_is_killed_at_every_write_comes_to_the_same(
    plain, gaussians, tmp_path, monkeypatch
):
    X, y, truth = gaussians().sample(300, labeled=0.5)
    if isinstance(plain, MulticlassPUClassifier):
        y = np.where(np.arange(300) < 40, truth, -1)
    steps, step, rename = [], NumpyBackend.step, Path.replace
    monkeypatch.setattr(NumpyBackend, "step", lambda *given: steps.append(1) or step(*given))
    plain.fit(X, y)
    n_steps = len(steps)

    def killed_after(allowed):
        writes = count()

        def replace(*paths):
            if next(writes) == allowed:
                raise KeyboardInterrupt
            rename(*paths)

        return replace

    resumed = clone(plain).set_params(checkpoint=tmp_path)
    for attempt in range(200):
        monkeypatch.setattr(Path, "replace", killed_after(attempt % 5))
        try:
            resumed.fit(X, y)
            break
        except KeyboardInterrupt:
            continue
    assert 4 < attempt < 199
    assert (resumed.predict_proba(X) == plain.predict_proba(X)).all()
    assert resumed.history_ == plain.history_
    assert resumed.selected_.tolist() == plain.selected_.tolist()

    steps.clear()
    again = clone(resumed).fit(X, y)
    assert len(steps) == 0 < n_steps
    assert (again.predict_proba(X) == plain.predict_proba(X)).all()
    assert len(list(tmp_path.glob("state-*"))) == 1
    assert not list(tmp_path.glob("unfinished*"))


def test_another_fit_is_refused_and_leaves_the_checkpoint_whole(model, data):
    X, y = data
    expected = model.fit(X, y).predict_proba(X)
    moved = X.copy()
    moved[7, 1] += 0.1
    others = {
        "'X'": (model, moved, y),
        "'y'": (model, X, y[::-1]),
        "'gamma'": (clone(model).set_params(gamma=0.5), X, y),
        "'random_state'": (clone(model).set_params(random_state=1), X, y),
    }
    for name, (other, *given) in others.items():
        with pytest.raises(InputError, match=f"another fit, which differs in {name}"):
            clone(other).fit(*given)
    assert (clone(model).fit(X, y).predict_proba(X) == expected).all()


@pytest.mark.parametrize(("owner", "name"), [(NumpyBackend, "scores"), (Path, "replace")])
def test_a_fit_that_is_overtaken_stops_and_harms_nothing(model, data, monkeypatch, owner, name):
    calls, usual, rival = count(), getattr(owner, name), clone(model)

    def overtaken(*given):
        if next(calls) == 3:
            rival.fit(*data)
        return usual(*given)

    monkeypatch.setattr(owner, name, overtaken)
    with pytest.raises(InputError, match="Another fit is using"):
        model.fit(*data)
    assert (model.fit(*data).hidden_proba_ == rival.hidden_proba_).all()


def test_a_loop_that_has_changed_is_refused(model, data, monkeypatch):
    model.fit(*data)
    monkeypatch.setattr("halfknown.learners.network.batches.MIN_LABELED", 2)
    with pytest.raises(InputError, match="other batches"):
        model.fit(*data)


@pytest.mark.parametrize("pattern", ["identity*", "scores-2*", "state-*"])
def test_damage_is_reported(model, data, pattern):
    model.fit(*data)
    file = next(model.checkpoint.glob(pattern))
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"damaged, in {file.name}; delete it"):
        model.fit(*data)


def test_unusable_settings(model, data, tmp_path):
    (tmp_path / "file").touch()
    for settings, message in [
        ({"random_state": None}, "give random_state a whole number"),
        ({"checkpoint": True}, "give the path of a folder"),
        ({"checkpoint": tmp_path / "file"}, "Cannot write the checkpoint"),
        ({"device": "cuda"}, "built-in network runs on the CPU"),
    ]:
        with pytest.raises(InputError, match=message):
            clone(model).set_params(**settings).fit(*data)
