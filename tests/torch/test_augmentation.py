"""What a module's training batches look like."""

import numpy as np
import pytest
import torch
from torch import nn

from halfknown import NeuralPUClassifier, load, save
from halfknown.core.errors import InputError
from halfknown.torch.augmentation import shifted

Y = np.arange(60) < 15


def batches_seen(X, **settings):
    """The inputs of each pass in training, and of each in scoring."""
    seen = {True: [], False: []}
    module = nn.Sequential(nn.Flatten(), nn.Linear(X[0].size, 1))
    module.register_forward_pre_hook(lambda m, given: seen[m.training].append(given[0]))
    NeuralPUClassifier(0.5, module=module, max_epochs=2, random_state=0, **settings).fit(X, Y)
    return torch.cat(seen[True]).numpy(), torch.cat(seen[False]).numpy()


def unchanged(rows, X):
    return np.mean([(row == X).reshape(len(X), -1).all(axis=1).any() for row in rows])


@pytest.mark.parametrize("channels_last", [False, True])
def test_each_image_moves_whole_by_up_to_a_sixteenth(channels_last):
    torch.manual_seed(0)
    images = torch.zeros(500, 3, 32, 16, dtype=torch.uint8)
    images[:, :, 10, 8] = torch.tensor([1, 2, 3])
    moved = shifted(images.movedim(1, 3)).movedim(3, 1) if channels_last else shifted(images)
    assert (moved.sum(dim=(2, 3)) == torch.tensor([1, 2, 3])).all()
    places = {tuple(place) for place in moved.all(dim=1).nonzero()[:, 1:].tolist()}
    assert places == {(row, column) for row in range(8, 13) for column in range(7, 10)}


@pytest.mark.parametrize(
    ("shape", "settings", "changes"),
    [
        ((1, 16, 16), {}, True),
        ((1, 16, 16), {"augment": None}, False),
        ((1, 16, 16), {"variant": "printed"}, False),
        ((16, 16), {}, False),  # perhaps a sequence
        ((16, 16), {"noise": 0.1}, True),
        ((16, 16), {"augment": lambda batch: batch.flip(2)}, True),
        ((7,), {}, True),
        ((7,), {"noise": 0}, False),
    ],
)
def test_only_training_batches_change(shape, settings, changes):
    X = np.random.default_rng(0).normal(size=(60, *shape)).astype(np.float32)
    X = X.cumsum(axis=-1).cumsum(axis=-2) if X.ndim == 4 else X  # as smooth as a picture
    original = X.copy()
    training, scoring = batches_seen(X, **settings)
    assert unchanged(training, X) < 0.3 if changes else unchanged(training, X) == 1
    assert unchanged(scoring, X) == 1
    assert (original == X).all()


def test_a_grid_whose_cells_are_unrelated_is_not_shifted():
    X = np.random.default_rng(0).normal(size=(60, 1, 16, 16)).astype(np.float32)
    assert unchanged(batches_seen(X)[0], X) == 1


def test_noise_keeps_to_each_columns_scale_and_range_and_spares_codes():
    rng = np.random.default_rng(0)
    columns = rng.uniform(0, 1e-3, 60), rng.uniform(1, 1e3, 60), rng.integers(5, size=60)
    X = np.column_stack(columns).astype(np.float32)
    training, _ = batches_seen(X)
    assert (X.min(axis=0) <= training).all()
    assert (training <= X.max(axis=0)).all()
    assert training.std(axis=0) == pytest.approx(X.std(axis=0), rel=0.2)
    assert [np.isin(training[:, k], X[:, k]).mean() < 0.2 for k in (0, 1)] == [True, True]
    assert set(training[:, 2]) == set(X[:, 2])


def test_unusable_augmentation_is_refused():
    X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    with pytest.raises(InputError, match="one item for each row"):
        batches_seen(X, augment=lambda batch: batch[0])
    tokens = nn.Sequential(nn.Embedding(9, 1), nn.Flatten())
    with pytest.raises(InputError, match="noise for floats"):
        NeuralPUClassifier(0.5, module=tokens, noise=0.1).fit(np.arange(60)[:, None] % 9, Y)


def test_a_model_with_a_function_to_augment_is_saved_and_resumed(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    settings = {"module": nn.Linear(4, 1), "max_epochs": 3, "random_state": 0}
    first, again = (
        NeuralPUClassifier(0.5, augment=flip, checkpoint=tmp_path / "run", **settings).fit(X, Y)
        for flip in [lambda batch: -batch for _ in range(2)]
    )
    save(again, tmp_path / "model")
    loaded = load(tmp_path / "model", module=nn.Linear(4, 1))
    assert (loaded.predict_proba(X) == first.predict_proba(X)).all()
    with pytest.raises(InputError, match="differs in 'augment'"):
        again.set_params(augment=lambda batch: batch * 0).fit(X, Y)
