"""Each experiment gives a table with one row for each case and seed."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.scoreboard import tasks
from halfknown import NeuralPUClassifier, PUClassifier

from .problems import Sources, synthetic
from .watching import SelectedAsKnown, Watched, outcome

PACES = (40, 80, 160, 320)
DESIGN_START = 10  # the epoch after which S grows in the experiment on its use
FEATURES = {
    "MNIST": "mnist edges components",
    "Fashion-MNIST": "fashion edges components",
    "CIFAR-10": "cifar pretrained components",
}
# Chosen for nnPU, on development splits of the three image sets. aaPU gets the same.
TUNED = {"alpha": 0.003, "gamma": 0.3}

_FORMS = {
    "uPU": {"method": "upu"},
    "nnPU": {"method": "nnpu"},
    "aaPU, printed": {"variant": "printed"},
    "aaPU": {},
}
# Experiments 1, 2 and 5 need a task that is hard, and a network that is free to overfit.
_HARD = {"name": "cifar components", "n_rows": 10_000}
_LOOSE = {"alpha": 1e-4}


def _every_epoch(max_epochs: int) -> dict:
    """Train to the end, and keep the epoch that validates best."""
    return {"max_epochs": max_epochs, "patience": max_epochs}


def _cases(**choices) -> list[dict]:
    return [dict(zip(choices, case, strict=True)) for case in product(*choices.values())]


def more_positives(sources: Sources) -> pd.DataFrame:
    def measure(added: int, noise: float, seed: int) -> dict:
        task = sources.task(seed=seed, **_HARD).with_more_labels(added, noise, seed)
        settings = {"method": "nnpu", "random_state": seed, **_LOOSE, **_every_epoch(60)}
        return Watched(task.prior, **settings).watch(task)

    cases = _cases(added=[0], noise=[0.0]) + _cases(added=[1000, 3000], noise=[0.0, 0.2, 0.4])
    return sources.store.results("more_positives", measure, cases)


def histograms(sources: Sources) -> pd.DataFrame:
    def measure(form: str, loss: str, seed: int) -> dict:
        task = sources.task(seed=seed, **_HARD)
        settings = {"loss": loss, "max_epochs": 100, "early_stopping": False, **_LOOSE}
        model = Watched(task.prior, random_state=seed, **_FORMS[form], **settings)
        seen = model.watch(task)
        top = np.argsort(-model.decision_function(task.X[task.y == 0]))[:1000]
        return seen | {"top_purity": task.truth[task.y == 0][top].mean()}

    cases = _cases(form=["nnPU", "uPU"], loss=["sigmoid", "logistic"])
    return sources.store.results("histograms", measure, cases)


def plane(sources: Sources) -> pd.DataFrame:
    def measure(form: str, seed: int) -> dict:
        task = synthetic(seed)
        settings = {"max_epochs": 200, "early_stopping": False, "learning_rate": 0.003, **_LOOSE}
        if form != "nnPU":
            settings |= {"selection_start": 100, "n_select": 1 if "printed" in form else 45}
        model = NeuralPUClassifier(task.prior, random_state=seed, **_FORMS[form], **settings)
        model.fit(task.X, task.y)
        return outcome(model, task) | {
            "scores": model.decision_function(task.X),
            "test_scores": model.decision_function(task.X_test).round(3),
        }

    return sources.store.results("plane", measure, _cases(form=["nnPU", "aaPU, printed", "aaPU"]))


def _rivals(sources: Sources, experiment: str, task_of, settings_of) -> pd.DataFrame:
    def measure(form: str, pace: int | str, seed: int) -> dict:
        task, settings = task_of(seed), settings_of(seed) | _FORMS[form]
        settings |= _every_epoch(settings["max_epochs"]) | {"n_select": pace, "random_state": seed}
        if pace == "auto":  # whose trial runs make no one curve
            return outcome(NeuralPUClassifier(task.prior, **settings).fit(task.X, task.y), task)
        return Watched(task.prior, **settings).watch(task)

    cases = _cases(form=["uPU", "nnPU"], pace=[0]) + _cases(form=["aaPU, printed"], pace=PACES)
    return sources.store.results(experiment, measure, cases + _cases(form=["aaPU"], pace=["auto"]))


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
        kind = SelectedAsKnown if use == "ordinary" else Watched
        settings = {"selection_start": DESIGN_START, "n_select": pace, **_LOOSE, **_every_epoch(60)}
        variant = "printed" if use == "printed" else "pooled"
        return kind(task.prior, variant=variant, random_state=seed, **settings).watch(task)

    cases = _cases(use=["pooled"], pace=[0])
    cases += _cases(use=["printed", "pooled", "ordinary"], pace=[16, 64])
    return sources.store.results("design", measure, cases)


def targets(sources: Sources) -> pd.DataFrame:
    def measure(data: str, form: str, seed: int) -> dict:
        task = sources.task(FEATURES[data], seed)
        if form == "PUClassifier":
            model = PUClassifier(task.prior, random_state=seed).fit(task.X, task.y)
            return {"error": np.mean(model.predict(task.X_test) != task.y_test)}
        model = NeuralPUClassifier(task.prior, random_state=seed, **_FORMS[form], **TUNED)
        return outcome(model.fit(task.X, task.y), task)

    cases = _cases(data=FEATURES, form=["PUClassifier", "nnPU", "aaPU"])
    return sources.store.results("targets", measure, cases)


def tables(sources: Sources) -> pd.DataFrame:
    def measure(data: str, form: str, seed: int) -> dict:
        task = tasks.binary_task(data, seed)
        model = NeuralPUClassifier(task.prior, random_state=seed, **_FORMS[form])
        return outcome(model.fit(task.X, task.y), task)

    cases = _cases(data=tasks.POSITIVE_CLASSES, form=_FORMS)
    return sources.store.results("tables", measure, cases)
