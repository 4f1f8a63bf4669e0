"""The experiments of the slides. Each gives a table with one row for each case and seed."""

from functools import partial

import numpy as np
import pandas as pd

from halfknown import NeuralPUClassifier

from .problems import FEATURES, Sources, synthetic
from .store import cases
from .watching import Pooled, SelectedAsKnown, Watched, outcome

PACES = (40, 80, 160, 320)
DESIGN_START = 10  # the epoch after which S grows in the experiment on its use
# Chosen for nnPU, on development splits of the three image sets. aaPU gets the same.
TUNED = {"alpha": 0.003, "gamma": 0.3}

_FORMS = {
    "uPU": {"method": "upu", "variant": "printed"},
    "nnPU": {"method": "nnpu", "variant": "printed"},
    "aaPU, printed": {"variant": "printed"},
    "aaPU": {},
}
# Experiments 1, 2 and 5 need a task that is hard, and a network that is free to overfit.
_HARD = {"name": "cifar components", "n_rows": 10_000}
_LOOSE = {"alpha": 1e-4}


def _every_epoch(max_epochs: int) -> dict:
    """Train to the end, and keep the epoch that validates best."""
    return {"max_epochs": max_epochs, "patience": max_epochs}


def more_positives(sources: Sources) -> pd.DataFrame:
    def measure(added: int, noise: float, seed: int) -> dict:
        task = sources.task(seed=seed, **_HARD).with_more_labels(added, noise, seed)
        settings = {**_FORMS["nnPU"], "random_state": seed, **_LOOSE, **_every_epoch(60)}
        return Watched(task.prior, **settings).watch(task)

    each = cases(added=[0], noise=[0.0]) + cases(added=[1000, 3000], noise=[0.0, 0.2, 0.4])
    return sources.store.results("more_positives", measure, each)


def histograms(sources: Sources) -> pd.DataFrame:
    def measure(form: str, loss: str, seed: int) -> dict:
        task = sources.task(seed=seed, **_HARD)
        settings = {"loss": loss, "max_epochs": 100, "early_stopping": False, **_LOOSE}
        model = Watched(task.prior, random_state=seed, **_FORMS[form], **settings)
        seen = model.watch(task)
        top = np.argsort(-model.decision_function(task.X[task.y == 0]))[:1000]
        return seen | {"top_purity": task.truth[task.y == 0][top].mean()}

    each = cases(form=["nnPU", "uPU"], loss=["sigmoid", "logistic"])
    return sources.store.results("histograms", measure, each)


def plane(sources: Sources) -> pd.DataFrame:
    def measure(form: str, seed: int) -> dict:
        task = synthetic(seed)
        settings = {"max_epochs": 200, "early_stopping": False, "learning_rate": 0.003, **_LOOSE}
        if form == "aaPU, printed":
            settings |= {"selection_start": 100, "n_select": 1}
        settings = {} if form == "aaPU" else settings
        model = NeuralPUClassifier(task.prior, random_state=seed, **_FORMS[form], **settings)
        model.fit(task.X, task.y)
        return outcome(model, task) | {
            "scores": model.decision_function(task.X),
            "test_scores": model.decision_function(task.X_test).round(3),
        }

    return sources.store.results("plane", measure, cases(form=["nnPU", "aaPU, printed", "aaPU"]))


def _rivals(sources: Sources, experiment: str, task_of, settings_of) -> pd.DataFrame:
    def measure(form: str, pace: int, seed: int) -> dict:
        task, settings = task_of(seed), settings_of(seed) | _FORMS[form]
        settings |= _every_epoch(settings["max_epochs"]) | {"n_select": pace, "random_state": seed}
        return Watched(task.prior, **settings).watch(task)

    each = cases(form=["uPU", "nnPU"], pace=[0]) + cases(form=["aaPU, printed"], pace=PACES)
    return sources.store.results(experiment, measure, each)


def cifar_features(sources: Sources) -> pd.DataFrame:
    settings = {"max_epochs": 30, "selection_start": 10, **TUNED}
    task_of = partial(sources.task, FEATURES["CIFAR-10"])
    return _rivals(sources, "cifar_features", task_of, lambda seed: settings)


def cifar_pixels(sources: Sources, full_size: bool) -> pd.DataFrame:
    from .convolution import FULL, SMALL  # late, to keep torch apart from LightGBM

    size = FULL if full_size else SMALL
    task_of = partial(sources.task, "cifar", n_rows=size.n_rows)
    return _rivals(sources, f"cifar_pixels-{size.name}", task_of, size.settings)


def epoch_time(sources: Sources, full_size: bool) -> pd.DataFrame:
    from .convolution import FULL, SMALL, epoch_seconds

    size = FULL if full_size else SMALL

    def measure(seed: int) -> dict:
        return epoch_seconds(size, sources.task("cifar", seed, size.n_rows), seed)

    return sources.store.results(f"epoch_time-{size.name}", measure, [{}])


def design(sources: Sources) -> pd.DataFrame:
    def measure(use: str, pace: int, seed: int) -> dict:
        task = sources.task(seed=seed, **_HARD)
        kind = {"pooled": Pooled, "ordinary": SelectedAsKnown, "printed": Watched}[use]
        settings = {"selection_start": DESIGN_START, "n_select": pace, **_LOOSE, **_every_epoch(60)}
        return kind(task.prior, variant="printed", random_state=seed, **settings).watch(task)

    each = cases(use=["pooled"], pace=[0])
    each += cases(use=["printed", "pooled", "ordinary"], pace=[16, 64])
    return sources.store.results("design", measure, each)
