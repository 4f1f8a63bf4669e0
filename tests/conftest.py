import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy.special import expit


class TwoGaussians:
    """Unit normals in two dimensions, `gap` apart in the first. Every true figure is known."""

    def __init__(self, prior=0.3, gap=4.0):
        self.prior, self.gap = prior, gap

    def rows(self, truth, rng):
        return rng.normal(size=(len(truth), 2)) + np.outer(truth, [self.gap, 0])

    def proba(self, X):
        return expit(self.gap * (X[:, 0] - self.gap / 2) + np.log(self.prior / (1 - self.prior)))

    def sample(self, n, sampling="censoring", labeled=0.3, seed=0):
        """X, y and the truth. The population has n rows; about labeled * prior * n are known."""
        rng = np.random.default_rng(seed)
        truth = rng.random(n) < self.prior
        if sampling == "censoring":
            known = truth & (rng.random(n) < labeled)
        else:
            truth = np.append(truth, np.ones(round(labeled * self.prior * n), dtype=bool))
            known = np.arange(len(truth)) >= n
        return self.rows(truth, rng), known.astype(int), truth


@pytest.fixture(scope="session")
def gaussians():
    return TwoGaussians


class Claims:
    """Frauds show in `a` and `b`. Large amounts are likelier to be fraud, and to be looked at."""

    def __init__(self, n=4000, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        size = rng.random(n)
        self.truth = rng.random(n) < 0.2 + 0.2 * size
        self.age = rng.integers(600, size=n)
        a, b = (rng.normal(size=(2, n)) + 2.5 * self.truth).round(4)
        self.X = pd.DataFrame({"a": a, "b": b, "amount": (10 * 100**size).round(2)})
        self.X["region"] = rng.choice(["north", "south", "east"], n)
        self.X["opened"] = np.datetime64("2025-01-01") - self.age
        self.by_amount = 0.04 * 15**size
        self.by_region = np.where(self.X["region"] == "north", 0.6, 0.08)

    def labels(self, propensity):
        return (self.truth & (self.rng.random(len(self.truth)) < propensity)).astype(int)

    def delayed(self, mean=250):
        """The labels so far, and their dates."""
        delays = self.rng.exponential(mean, len(self.truth)).astype(int)
        y = self.truth & (delays <= self.age)
        return y.astype(int), (self.X["opened"] + pd.to_timedelta(delays, "D")).where(y)

    def hidden(self, y):
        return self.truth.sum() - y.sum()


@pytest.fixture(scope="session")
def claims():
    return Claims


@pytest.fixture(params=["censoring", "case-control"])
def sampling(request):
    return request.param


@pytest.fixture
def finite_differences():
    def gradient(function, point, step=1e-6):
        steps = step * np.eye(point.size).reshape(-1, *point.shape)
        slopes = [(function(point + s) - function(point - s)) / (2 * step) for s in steps]
        return np.reshape(slopes, point.shape)

    return gradient


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder with two models of random weights, `image` and `text`."""
    import torch
    import transformers

    torch.manual_seed(0)
    root = tmp_path_factory.mktemp("models")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16, "initializer_range": 0.3}
    config = transformers.ViTConfig(image_size=16, patch_size=8, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(root / "image")
    transformers.ViTImageProcessorPil(size=16).save_pretrained(root / "image")
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] cat dog pet vet bank loan rate cash the and of".split()  # noqa: SIM905
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=16, **sizes)
    transformers.BertModel(config).save_pretrained(root / "text")
    vocabulary = {word: number for number, word in enumerate(words)}
    transformers.BertTokenizer(vocabulary).save_pretrained(root / "text")
    return root


@pytest.fixture
def embedding_here(tmp_path, monkeypatch):
    """An empty cache, and a thread for a worker: each new process takes seconds to import torch."""
    monkeypatch.setenv("HALFKNOWN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("halfknown.tables.embeddings.worker.start", lambda: ThreadPoolExecutor(1))


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if (program := next(found, None)) is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture(scope="module")
def short_distillation():
    """A fifth of the rows and steps that `compact` takes, which is enough for simple tables."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("halfknown.learners.distillation.MAX_ROWS", 8000)
        patch.setattr("halfknown.learners.distillation._STEPS", 800)
        yield
