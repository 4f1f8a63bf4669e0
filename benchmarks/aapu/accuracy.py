"""Where selection helps: aaPU beside nnPU, with one row for each case and seed."""

from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.scoreboard import tasks
from halfknown import NeuralPUClassifier, PUClassifier, estimate_prior
from halfknown.learners.network import trainer
from halfknown.risk import selection

from .problems import FEATURES, Sources, overlapping
from .store import cases
from .watching import outcome

PIXELS = {"MNIST pixels": "mnist components first_50"}
_FORMS = {
    "nnPU": {"method": "nnpu"},
    # The best of nine settings, on the images with seeds 20 and 21.
    "nnPU, tuned": {"method": "nnpu", "alpha": 0.001, "gamma": 0.3},
    "aaPU": {},
    "nnPU, printed": {"method": "nnpu", "variant": "printed"},
    "aaPU, printed": {"variant": "printed"},
}
_TOP = selection.FreshSelection.top


def _only_growing():
    """Each epoch's pick, with the rows of the one before at the top of the scores."""
    picked = {}

    def top(scores, problem, *rest):
        scores = scores.copy()
        scores[picked.get(len(scores), [])] = np.inf
        picked[len(scores)] = (chosen := _TOP(scores, problem, *rest)).rows
        return chosen

    return patch.object(selection.FreshSelection, "top", top)


# What is taken out: the settings that do so, or else a change to the library.
_WITHOUT = {
    "nothing": ({}, nullcontext),
    "noise": ({"noise": 0}, nullcontext),
    "averaging": ({"averaging": False}, nullcontext),
    "picking afresh": ({}, _only_growing),
    "S as known": ({}, lambda: patch.object(selection, "counted_as_known", lambda roles: roles)),
    "the second run": ({}, lambda: patch.object(trainer, "MANY_KNOWN", 0)),
    "the lighter penalty": ({"alpha": 0.01}, nullcontext),
}


def _fit(task, form: str, seed: int, prior: float | None = None, **more) -> dict:
    prior = task.prior if prior is None else prior
    if form == "PUClassifier":
        model = PUClassifier(prior, random_state=seed)
    else:
        model = NeuralPUClassifier(prior, random_state=seed, **_FORMS[form], **more)
    return outcome(model.fit(task.X, task.y), task)


def few_known(sources: Sources) -> pd.DataFrame:
    def measure(data: str, known: int, form: str, seed: int) -> dict:
        return _fit(sources.few_known((PIXELS | FEATURES)[data], seed, known), form, seed)

    forms = [*_FORMS, "PUClassifier"]
    each = cases(data=PIXELS | FEATURES, known=[100, 300], form=forms)
    return sources.store.results("few_known", measure, each)


def ablation(sources: Sources) -> pd.DataFrame:
    def measure(data: str, without: str, seed: int) -> dict:
        task, (more, change) = (
            sources.few_known((PIXELS | FEATURES)[data], seed, 100),
            _WITHOUT[without],
        )
        with change():
            return _fit(task, "aaPU", seed, **more)

    each = cases(data=[*PIXELS, "CIFAR-10"], without=_WITHOUT)
    return sources.store.results("ablation", measure, each)


def convolution(sources: Sources) -> pd.DataFrame:
    from .convolution import SMALL  # late, to keep torch apart from LightGBM

    def measure(form: str, shifts: bool, seed: int) -> dict:
        task = sources.task("cifar", seed, n_rows=3000, n_known=200)
        more = {"module": SMALL.network(seed), "augment": "auto" if shifts else None}
        return _fit(task, form, seed, max_epochs=30, batch_size=128, **more)

    each = cases(form=["aaPU"], shifts=[True, False]) + cases(form=["nnPU"], shifts=[True])
    each += cases(form=["nnPU, printed"], shifts=[False])
    return sources.store.results("convolution", measure, each)


def gain_map(sources: Sources) -> pd.DataFrame:
    @cache
    def estimated(data: str, known: int, prior: float, seed: int) -> float:
        task = sources.few_known(FEATURES[data], seed, known, prior)
        return float(estimate_prior(task.X, task.y, random_state=seed))

    def measure(data: str, known: int, prior: float, told: str, form: str, seed: int) -> dict:
        used = prior if told == "given" else estimated(data, known, prior, seed)
        task = sources.few_known(FEATURES[data], seed, known, prior)
        return _fit(task, form, seed, used) | {"prior_used": used}

    each = cases(
        data=FEATURES,
        known=[50, 100, 300, 1000],
        prior=[0.15, 0.4, 0.7],
        told=["given", "estimated"],
        form=["nnPU", "aaPU"],
    )
    return sources.store.results("gain_map", measure, each)


def tables(sources: Sources) -> pd.DataFrame:
    def measure(suite: str, data: str, form: str, seed: int) -> dict:
        if suite == "overlapping":
            return _fit(overlapping(int(data), seed), form, seed)
        frequency = {"tabular": tasks.LABEL_FREQUENCY, "scarce": 0}[suite]
        return _fit(tasks.binary_task(data, seed, frequency), form, seed)

    forms = ["nnPU", "aaPU", "nnPU, printed", "PUClassifier"]
    each = cases(suite=["tabular", "scarce"], data=tasks.POSITIVE_CLASSES, form=forms)
    each += cases(suite=["overlapping"], data=["8", "30"], form=forms)
    return sources.store.results("tables", measure, each)
