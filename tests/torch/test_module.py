"""A torch module in the estimators."""

import pickle
import random
import subprocess
import sys
import threading
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from torch import nn
from torch.nn.utils import parametrizations, prune
from torch.utils.data import DataLoader, Dataset, Subset, TensorDataset

from halfknown import MulticlassPUClassifier, NeuralPUClassifier, load, save
from halfknown.core import progress
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.learners.network.backend import BackendConfig, NumpyBackend
from halfknown.torch.backend import TorchBackend
from halfknown.torch.inputs import Inputs
from halfknown.torch.scorer import Scorer

KINDS = np.arange(240) % 3
IMAGES = np.random.default_rng(0).normal(size=(240, 1, 6, 6)).astype(np.float32)
IMAGES[np.arange(240), 0, 2 * KINDS] += 2.5  # a bright line, whose height tells the kind
TRUTH = KINDS == 0
Y = (TRUTH & (np.arange(240) < 120)).astype(int)


def network(n_outputs=1, activation=nn.ReLU):
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), activation(), nn.Flatten(), nn.Dropout(0.2)
    return nn.Sequential(*layers, nn.Linear(64, n_outputs))


def classifier(**settings):
    usual = {"prior": 1 / 3, "max_epochs": 4, "learning_rate": 0.02, "batch_size": 64}
    return NeuralPUClassifier(**usual | {"module": network(), "random_state": 0} | settings)


@pytest.fixture(scope="module")
def fitted():
    return classifier(max_epochs=10, selection_start=3, n_select=4).fit(IMAGES, Y)


class Augmented(Dataset):
    def __len__(self):
        return len(IMAGES)

    def __getitem__(self, row):
        shift = random.random() + np.random.rand() + torch.rand(()).item()  # noqa: NPY002
        return IMAGES[row] + shift / 10, "a label that nothing reads"


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(9, 1)

    def forward(self, input_ids, attention_mask):
        return {"logits": (self.words(input_ids)[..., 0] * attention_mask).sum(dim=1)}


class Squashed(nn.Linear):
    def forward(self, images):
        return super().forward(images.flatten(1)).sigmoid().squeeze(1)


def test_it_finds_the_hidden_positives(fitted):
    assert np.mean(fitted.predict(IMAGES) == TRUTH) > 0.95
    assert TRUTH[fitted.selected_[:12]].all()
    assert not fitted.module_.training
    assert fitted.module_[1].running_mean.all()


@pytest.mark.parametrize(("solver", "averaging"), [("adam", False), ("sgd", False), ("adam", True)])
def test_steps_equal_those_of_the_numpy_network(solver, averaging):
    rng, config = np.random.default_rng(0), BackendConfig(2, [5], solver, 0.05, 0.01, averaging)
    X, rows = IMAGES.reshape(240, -1), np.arange(240)
    ours = NumpyBackend.build(X, config, rng)
    module = nn.Sequential(nn.Linear(36, 5), nn.ReLU(), nn.Linear(5, 2))
    for layer, (W, b) in zip(module[::2], ours.network.layers(ours.network.theta), strict=True):
        layer.load_state_dict({"weight": torch.tensor(W.T), "bias": torch.tensor(b)})
    theirs = TorchBackend(Scorer.from_module(module, "cpu", 2, 50), Inputs(X), rows, config, rng)
    before = ours.scores()
    for backend in (ours, theirs):
        for batch in rows.reshape(8, 30):
            backend.step(batch, lambda scores: (scores - 1) / 30)
    assert np.abs(ours.scores() - before).mean() > 0.2
    np.testing.assert_allclose(theirs.scores(), ours.scores(), atol=1e-4)


def test_p_and_u_share_each_forward_pass():
    known, passes = set(IMAGES[Y == 1, 0, 0, 0].tolist()), []

    def note(module, given):
        if module.training:
            passes.append(np.mean([corner in known for corner in given[0][:, 0, 0, 0].tolist()]))

    module = network()
    module.register_forward_pre_hook(note)
    classifier(module=module, method="nnpu", early_stopping=False).fit(IMAGES, Y)
    assert len(passes) == 4 * 4
    assert 0 < min(passes) <= max(passes) < 1


def test_a_seeded_fit_repeats_and_touches_nothing_else():
    def generators():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), random.getstate(), numpy_state[1].tolist()

    model = classifier(method="nnpu", max_epochs=2)
    weights, before = deepcopy(model.module.state_dict()), generators()
    first = model.fit(Augmented(), Y).predict_proba(Augmented())
    assert generators() == before
    assert model.module.training
    torch.testing.assert_close(model.module.state_dict(), weights, rtol=0, atol=0)
    torch.manual_seed(1)
    random.seed(1)
    assert (clone(model).fit(Augmented(), Y).predict_proba(Augmented()) == first).all()
    assert (model.set_params(random_state=1).fit(IMAGES, Y).hidden_proba_ != first[:, 1]).any()


def test_every_form_of_the_same_rows_gives_the_same_model(tmp_path):
    np.save(tmp_path / "images.npy", IMAGES)
    tensor = torch.tensor(IMAGES)
    model = classifier(method="nnpu", max_epochs=1)
    expected = model.fit(IMAGES, Y).hidden_proba_
    for X in [
        IMAGES.astype(float),
        IMAGES.tolist(),
        np.load(tmp_path / "images.npy", mmap_mode="r"),
        tensor.clone().requires_grad_(),
        TensorDataset(tensor, torch.tensor(TRUTH)),
        list(zip(tensor, KINDS, strict=True)),
        Subset(IMAGES.tolist(), range(240)),
    ]:
        assert (model.fit(X, torch.tensor(Y)).hidden_proba_ == expected).all()


def test_dicts_are_keyword_arguments_without_the_labels():
    ids = np.random.default_rng(0).integers(3, size=(240, 5)) + 3 * KINDS[:, None]
    columns = {"input_ids": ids, "attention_mask": np.ones_like(ids), "labels": TRUTH}
    items = [{key: values[row].tolist() for key, values in columns.items()} for row in range(240)]
    model = classifier(module=Tokens(), method="nnpu", learning_rate=0.3, max_epochs=10)
    assert (model.fit(columns, Y).predict(items) == TRUTH).all()
    with pytest.raises(InputError, match="tokens; give prior"):
        model.set_params(prior="auto").fit(items, Y)


def test_lazy_layers_bytes_and_other_precisions():
    pixels = (IMAGES > 1.2).astype(np.uint8)
    for dtype in (torch.float64, torch.bfloat16):
        module = nn.Sequential(nn.Flatten(), nn.LazyLinear(1, dtype=dtype))
        model = classifier(module=module, method="nnpu", learning_rate=0.2).fit(pixels, Y)
        assert np.mean(model.predict(pixels) == TRUTH) > 0.9


def test_it_learns_inside_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        model = classifier(method="nnpu").fit(IMAGES, Y)
    assert np.mean(model.predict(IMAGES) == TRUTH) > 0.9


def test_frozen_layers_stay_as_they_are():
    module = network()
    module[:2].requires_grad_(False)
    trained = classifier(module=module, method="nnpu").fit(IMAGES, Y).module_
    torch.testing.assert_close(trained[:2].state_dict(), module[:2].state_dict(), rtol=0, atol=0)
    assert not torch.equal(trained[-1].weight, module[-1].weight)


@pytest.mark.parametrize("method", ["aapu", "supervised"])
def test_several_classes(method, tmp_path):
    y = np.where(np.arange(240) >= 210, np.array(["top", "middle", "low"])[KINDS], None)
    settings = {"method": method, "learning_rate": 0.02, "max_epochs": 6, "random_state": 0}
    model = MulticlassPUClassifier([1 / 3] * 3, module=network(3), **settings).fit(IMAGES, y)
    assert np.mean(model.predict(IMAGES) == np.array(["top", "middle", "low"])[KINDS]) > 0.9
    save(model, tmp_path / "model")
    assert (
        load(tmp_path / "model", module=network(3)).predict(IMAGES) == model.predict(IMAGES)
    ).all()
    with pytest.raises(InputError, match="choose a method"):
        model.set_params(method="auto").fit(IMAGES, y)


def test_the_prior_of_images_is_estimated_with_a_warning_and_without_lightgbm(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    large = torch.tensor(IMAGES).repeat(1, 1, 1, 8)
    module = nn.Sequential(nn.Flatten(), nn.Linear(288, 1))
    with pytest.warns(HalfknownWarning, match="from 144 averages of each row's raw values"):
        model = classifier(prior="auto", module=module).fit(TensorDataset(large), Y)
    assert model.prior_ == pytest.approx(1 / 3, abs=0.05)


def test_it_works_in_scikit_learn(fitted):
    assert cross_val_score(classifier(method="nnpu"), IMAGES, Y, cv=2).min() > 0.7
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy.predict_proba(IMAGES) == fitted.predict_proba(IMAGES)).all()
    assert not hasattr(clone(fitted), "module_")


def test_a_resumed_fit_comes_to_the_same(tmp_path):
    def interrupt(*_):
        epochs.append(1)
        if len(epochs) == 4:
            raise KeyboardInterrupt

    settings, epochs = {"selection_start": 2, "n_select": 3, "max_epochs": 5}, []
    plain = classifier(**settings).fit(Augmented(), Y)
    with pytest.raises(KeyboardInterrupt), progress.reporting_to(interrupt):
        classifier(checkpoint=tmp_path, **settings).fit(Augmented(), Y)
    assert len(list(tmp_path.glob("scores-*"))) == 3
    resumed = classifier(checkpoint=tmp_path, **settings).fit(Augmented(), Y)
    assert resumed.history_ == plain.history_
    torch.testing.assert_close(
        resumed.module_.state_dict(), plain.module_.state_dict(), rtol=0, atol=0
    )
    for other in (network(activation=nn.Tanh), resumed.module_):
        with pytest.raises(InputError, match="differs in 'module'"):
            classifier(checkpoint=tmp_path, module=other, **settings).fit(Augmented(), Y)
    with pytest.raises(InputError, match="differs in 'X'"):
        resumed.fit(IMAGES, Y)


def test_a_saved_model_loads_into_a_module_of_the_same_make(fitted, tmp_path):
    path = tmp_path / "model.halfknown"
    save(
        clone(fitted).set_params(checkpoint=tmp_path, device=torch.device("cpu")).fit(IMAGES, Y),
        path,
    )
    assert (
        load(path, module=network()).predict_proba(IMAGES) == fitted.predict_proba(IMAGES)
    ).all()
    with pytest.raises(InputError, match=r"load\(path, module="):
        load(path)
    with pytest.raises(InputError, match="do not fit this module"):
        load(path, module=network(2))
    with pytest.warns(HalfknownWarning, match="layers are of other kinds"):
        load(path, module=network(activation=nn.Tanh))


GAP = np.where(np.arange(240)[:, None, None, None] == 17, np.nan, IMAGES)


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"module": Tokens}, IMAGES, "give an instance"),
        ({"module": network(2)}, IMAGES, "a model with one output"),
        ({"module": nn.Sequential(network(), nn.Sigmoid())}, IMAGES, "ends in Sigmoid"),
        ({"module": Squashed(36, 1)}, IMAGES, "ends in Sigmoid"),
        ({"module": network().requires_grad_(False)}, IMAGES, "frozen"),
        ({"module": network().half()}, IMAGES, r"give module\.float"),
        ({"module": None}, IMAGES, "flatten its rows"),
        ({"module": nn.BatchNorm3d(1)}, IMAGES, "It says: expected 5D input"),
        ({"module": nn.Flatten()}, IMAGES, "no parameters"),
        ({"device": "abacus"}, IMAGES, "cannot use the device 'abacus'"),
        ({"categorical_features": [0]}, IMAGES, "leave categorical_features out"),
        ({}, IMAGES[:, 0], r"fails on the first rows of X, a tensor of shape \(2, 6, 6\)"),
        ({}, IMAGES[:100], "X has 100 rows"),
        ({}, IMAGES[:0], "empty"),
        ({}, GAP, "Row 17 of X"),
        ({}, ["some text"] * 240, "tokenise"),
        ({}, [IMAGES[0], IMAGES[1, :, :3]] * 120, "resize or pad"),
        ({}, pd.DataFrame(IMAGES[:, 0, 0]), "to_numpy"),
        ({}, DataLoader(Augmented()), r"its \.dataset"),
    ],
)
def test_unusable_input(settings, X, message):
    with pytest.raises(InputError, match=message):
        classifier(**settings).fit(X, Y)


def test_a_gap_in_new_rows_is_reported(fitted):
    with pytest.raises(InputError, match="row 17 of X"):
        fitted.predict(GAP)


WITHOUT_TORCH = """
import sys
import halfknown
for name in halfknown.__all__:
    getattr(halfknown, name)
assert not {"torch", "lightgbm"} & set(sys.modules)
sys.modules["torch"] = None
import halfknown.torch
"""


def test_torch_is_imported_late_and_its_absence_explained():
    result = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True)
    assert 'This needs PyTorch; run `pip install ".[torch]"`' in result.stderr


@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
@pytest.mark.parametrize(
    "wrap",
    [
        nn.utils.weight_norm,
        nn.utils.spectral_norm,
        parametrizations.weight_norm,
        lambda layer: prune.l1_unstructured(layer, "weight", 0.2),
    ],
)
def test_a_module_whose_weights_are_computed_from_others(wrap, tmp_path):
    wrap((module := network())[-1])
    module(torch.from_numpy(IMAGES))
    before = deepcopy(module.state_dict())
    model = classifier(module=module)
    proba = model.fit(IMAGES, Y).predict_proba(IMAGES)
    torch.testing.assert_close(module.state_dict(), before)
    assert not torch.equal(model.module_[-1].weight, module[-1].weight)
    np.testing.assert_array_equal(clone(model).fit(IMAGES, Y).predict_proba(IMAGES), proba)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model", module=module)
    np.testing.assert_array_equal(loaded.predict_proba(IMAGES), proba)


def test_a_module_that_cannot_be_copied_gets_a_message():
    (module := network()).lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be copied .*lock"):
        classifier(module=module).fit(IMAGES, Y)


class Merging(nn.Linear):
    """Trains an addition to frozen weights, which it merges into them for evaluation."""

    def __init__(self):
        super().__init__(36, 1)
        self.weight.requires_grad = self.merged = False
        self.addition = nn.Parameter(torch.zeros(1, 36))

    def train(self, mode=True):
        if self.merged == mode:
            self.weight.data += (-1 if mode else 1) * self.addition.data
            self.merged = not mode
        return super().train(mode)

    def forward(self, images):
        rows = images.flatten(1)
        return super().forward(rows) + (0 if self.merged else rows @ self.addition.T)


def test_a_layer_that_merges_its_weights_for_evaluation_is_averaged_too():
    torch.manual_seed(0)
    model = classifier(module=Merging(), max_epochs=10).fit(IMAGES, Y)
    assert np.mean(model.predict(IMAGES) == TRUTH) > 0.95
