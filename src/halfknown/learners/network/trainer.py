"""From an estimator's settings to a trained network, with the trial runs that this takes."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from halfknown.core.arrays import Floats, Ints
from halfknown.core.sampling import Problem
from halfknown.core.settings import (
    check_count,
    check_count_or_auto,
    check_share,
    is_auto,
)
from halfknown.learners.network.backend import Backend, Builder
from halfknown.learners.network.batches import split_validation
from halfknown.learners.network.methods import TEDn
from halfknown.learners.network.schedule import Schedule, TrainingResult, short_run, train
from halfknown.learners.network.settings import (
    backend_config,
    calibrates,
    is_improved,
    penalty,
    schedule_of,
    usual_batch_size,
)
from halfknown.learners.network.temperature import held_out_slope
from halfknown.learners.network.training import Epoch, Observer, TrainingRun, monitored_risk
from halfknown.risk.terms import Risk

MANY_KNOWN = 1000  # positives, of which a fifth can be spared
_CLEAR_LEAD = 0.5  # in validation risk, times the prior, with one held-out positive
_PENALTIES = (0.3, 1.0, 4.0)  # times the usual
MAX_STEPS = 50  # in an epoch. Equation 8 can pass its best within a hundred
_WARM_UP, _FILLING = 4, 80  # epochs

# It is shown what an `Observer` is, and the factor that calibrates that epoch's scores.
Watcher = Callable[[Epoch, Backend, Floats, float], None]


class Trained(NamedTuple):
    backend: Backend
    result: TrainingResult
    alpha: float | str
    slope: float  # by which the scores are to be multiplied
    scores: Floats  # of all rows
    trial_scores: Floats | None  # the same, if it was another network that held rows out


@dataclass(frozen=True)
class Trainer:
    """A problem that is ready to be trained on, once or under several settings."""

    build: Builder
    problem: Problem
    risk: Risk
    groups: Ints
    watch: Watcher | None = None

    def train(self, given: dict[str, Any], rng: np.random.Generator) -> Trained:
        """Where the held-out positives are too many to lose, a second run trains on all rows."""
        few = is_improved(given) and bool(np.sum(self.problem.codes == 0) < MANY_KNOWN)
        # uPU and the others overfit for good, so even a rough stop serves them better than none.
        corrected = given["method"] in ("nnpu", "aapu")
        schedule = replace(schedule_of(given), outlasts=few and corrected)
        share = check_share("validation_fraction", given["validation_fraction"])
        backend = self._backend(given, rng)
        estimates = isinstance(self.risk, TEDn) and self.risk.estimates
        share *= schedule.validates or estimates
        rows = split_validation(self.problem.codes, self.groups, share, rng)
        if corrected and len(given.get("alphas", ())) > 1 and len(rows[1]):
            given = given | {"alpha": self._best_penalty(given, rows, schedule, rng)}
            backend = self._backend(given, rng)
        trial, trial_scores, trial_slope, held_out = None, None, None, rows[1]

        def slope(scores: Floats) -> float:
            if not calibrates(given):
                return 1.0
            return held_out_slope(scores[held_out, 0].astype(float), self.problem.subset(held_out))

        if few and len(held_out) and not estimates:
            trial = train(self._run(backend, rows, given, rng, None), schedule)
            trial_scores, schedule = backend.scores(), schedule.after(trial)
            trial_slope = slope(trial_scores)
            backend, rows = self._backend(given, rng), (np.arange(len(self.groups)), held_out[:0])

        def observe(epoch: Epoch, backend: Backend, scores: Floats) -> None:
            if trial is not None:
                epoch["validation_risk"] = trial.history[epoch["epoch"] - 1]["validation_risk"]
            if self.watch is not None:
                self.watch(epoch, backend, scores, trial_slope or slope(scores))

        result = train(self._run(backend, rows, given, rng, observe), schedule)
        scores = backend.scores()
        result = replace(result, held_out=held_out)
        factor = trial_slope or slope(scores)
        return Trained(backend, result, given["alpha"], factor, scores, trial_scores)

    def _best_penalty(
        self,
        given: dict[str, Any],
        rows: tuple[Ints, Ints],
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> float:
        """The light one, moved towards the full one as far as that validates clearly better.

        Each gets a short run of nnPU, from the same start and on the same batches.
        """

        def risk(alpha: float) -> float:
            own = deepcopy(rng)
            run = self._run(self._backend(given | {"alpha": alpha}, own), rows, given, own, None)
            return short_run(run, schedule)

        light, full = given["alphas"]
        clear = (
            _CLEAR_LEAD * self.problem.priors[0] / np.sum(self.problem.codes[rows[1]] == 0) ** 0.5
        )
        return float(light * (full / light) ** np.clip((risk(light) - risk(full)) / clear, 0, 1))

    def _backend(self, given: dict[str, Any], rng: np.random.Generator) -> Backend:
        return self.build(backend_config(given, self.problem.priors), rng)

    def _run(
        self,
        backend: Backend,
        rows: tuple[Ints, Ints],
        given: dict[str, Any],
        rng: np.random.Generator,
        observe: Observer | None,
    ) -> TrainingRun:
        batch_size = check_count_or_auto("batch_size", given["batch_size"])
        batch_size = batch_size or usual_batch_size(len(rows[0]))
        return TrainingRun(backend, self.problem, self.risk, rows, batch_size, rng, observe)


def tuned_for_classes(
    trainer: Trainer, given: dict[str, Any], rng: np.random.Generator
) -> dict[str, Any]:
    """Choose the penalty and the number of epochs on held-out labels, for a last run on all.

    With several classes the labels are few, and a fifth of them is too much to lose for good.
    """
    defaults = _multiclass_defaults(trainer, given)
    given = given | {name: value for name, value in defaults.items() if is_auto(given[name])}
    if given["max_epochs"] == 1:
        given["n_select"] = 0
    if not given["early_stopping"]:
        return given
    trial = dict(given)
    if given["method"] == "aapu":  # selection pays only once S is large
        trial["patience"] = check_count("patience", given["patience"]) + _FILLING // 2
    alphas = [given["alpha"]]
    if is_auto(given["alpha"]) and given["method"] != "aapu":  # whose runs are long
        alphas = [factor * penalty("auto", trainer.problem.priors) for factor in _PENALTIES]
    # The same seed holds out the same rows for each.
    results = {alpha: trainer.train(trial | {"alpha": alpha}, deepcopy(rng))[1] for alpha in alphas}
    alpha = min(alphas, key=lambda alpha: min(map(monitored_risk, results[alpha].history)))
    epochs = results[alpha].kept_epoch
    chosen = {"alpha": alpha, "max_epochs": epochs, "early_stopping": False}
    if not results[alpha].history[epochs - 1]["n_selected"]:
        chosen["n_select"] = 0
    return given | chosen


def _multiclass_defaults(trainer: Trainer, given: dict[str, Any]) -> dict[str, int]:
    """What "auto" stands for. At the paper's n_s, S would never outweigh ten labels a class."""
    n_rows, max_epochs = len(trainer.problem.codes), check_count("max_epochs", given["max_epochs"])
    return {
        "batch_size": max(usual_batch_size(n_rows), n_rows // MAX_STEPS),
        "selection_start": max(min(_WARM_UP, max_epochs // 2), 1),
        "n_select": max(math.ceil(trainer.problem.hidden_counts.mean() / _FILLING), 1),
    }
