"""From the settings that the network estimators document to a trained network.

`given` is always an estimator's parameters, by name. Here they are checked, and each "auto" is
filled in.
"""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halfknown._runtime.arrays import Floats, Ints
from halfknown._runtime.errors import InputError, check_choice
from halfknown._runtime.settings import (
    check_amount,
    check_count,
    check_count_or_auto,
    check_share,
    is_auto,
)
from halfknown.network.backend import Backend, BackendConfig, Builder
from halfknown.network.batches import split_validation
from halfknown.network.methods import TEDn
from halfknown.network.optimizers import SOLVERS
from halfknown.network.schedule import Schedule, TrainingResult, train
from halfknown.network.training import Epoch, Observer, Run, monitored_risk
from halfknown.pu.sampling import Problem
from halfknown.risk.terms import Risk

MANY_KNOWN = 1000  # positives, of which a fifth can be spared
_LIGHTER, _AVERAGED_RATE = 0.56, 0.004
_PENALTIES = (0.3, 1.0, 4.0)  # times the usual
MAX_STEPS = 50  # in an epoch. Equation 8 can pass its best within a hundred
_WARM_UP, _FILLING = 4, 80  # epochs


@dataclass(frozen=True)
class Trainer:
    """A problem that is ready to be trained on, once or under several settings."""

    build: Builder
    problem: Problem
    risk: Risk
    groups: Ints
    observe: Observer | None = None

    def train(
        self, given: dict[str, Any], rng: np.random.Generator
    ) -> tuple[Backend, TrainingResult]:
        """Where the held-out positives are too many to lose, a second run trains on all rows."""
        few = is_improved(given) and bool(np.sum(self.problem.codes == 0) < MANY_KNOWN)
        # uPU and the others overfit for good, so even a rough stop serves them better than none.
        schedule = replace(_schedule(given), outlasts=few and given["method"] in ("nnpu", "aapu"))
        share = check_share("validation_fraction", given["validation_fraction"])
        backend = self.build(_backend_config(given, self.problem.priors), rng)
        estimates = isinstance(self.risk, TEDn) and self.risk.estimates
        share *= schedule.validates or estimates
        rows = split_validation(self.problem.codes, self.groups, share, rng)
        if not (few and len(rows[1])) or estimates:
            return backend, train(self._run(backend, rows, given, rng, self.observe), schedule)

        trial = train(self._run(backend, rows, given, rng, None), schedule)
        scores = backend.scores()

        def observe(epoch: Epoch, backend: Backend, scores: Floats) -> None:
            epoch["validation_risk"] = trial.history[epoch["epoch"] - 1]["validation_risk"]
            if self.observe is not None:
                self.observe(epoch, backend, scores)

        backend = self.build(_backend_config(given, self.problem.priors), rng)
        all_rows = np.arange(len(self.groups)), rows[1][:0]
        final = train(self._run(backend, all_rows, given, rng, observe), schedule.after(trial))
        n_select = final.n_select or trial.n_select
        return backend, replace(final, n_select=n_select, held_out=rows[1], trial_scores=scores)

    def _run(
        self,
        backend: Backend,
        rows: tuple[Ints, Ints],
        given: dict[str, Any],
        rng: np.random.Generator,
        observe: Observer | None,
    ) -> Run:
        batch_size = check_count_or_auto("batch_size", given["batch_size"])
        batch_size = batch_size or usual_batch_size(len(rows[0]))
        return Run(backend, self.problem, self.risk, rows, batch_size, rng, observe)


def is_improved(given: dict[str, Any]) -> bool:
    """Whether training goes past the papers. For several classes, which have no variant, never."""
    return given.get("variant") == "pooled"


def with_usual(given: dict[str, Any], problem: Problem, n_inputs: int) -> dict[str, Any]:
    """Fill in those "auto" that depend on the variant. "noise" may stay, for the inputs."""
    averaging, augment = given.get("averaging", False), given.get("augment")
    if not (is_auto(averaging) or isinstance(averaging, bool | np.bool_)):
        raise InputError(f"averaging is {averaging!r}; give True, False or 'auto'.")
    if not (is_auto(augment) or augment is None or callable(augment)):
        raise InputError(f"augment is {augment!r}; give a function of a batch, None or 'auto'.")
    given = {"noise": 0.0, "averaging": False, "augment": None} | given
    if not is_auto(given["noise"]):
        check_amount("noise", given["noise"])
    usual: dict[str, Any] = {"noise": 0.0, "averaging": False, "augment": None}
    if is_improved(given):
        # Noise does part of the penalty's work, and averaging allows longer steps.
        per_label = n_inputs / max(int(np.sum(problem.codes == 0)), 1)
        alpha = penalty("auto", problem.priors) * min(_LIGHTER * per_label**0.75, 1.0)
        usual = {"alpha": alpha, "averaging": True}
        if given["solver"] == "adam" and given["module"] is None:
            usual["learning_rate"] = _AVERAGED_RATE
    return given | {name: value for name, value in usual.items() if is_auto(given[name])}


def _schedule(given: dict[str, Any]) -> Schedule:
    max_epochs = check_count("max_epochs", given["max_epochs"])
    patience = check_count("patience", given["patience"])
    start = check_count_or_auto("selection_start", given["selection_start"])
    n_select = check_count_or_auto("n_select", given["n_select"], least=0)
    selecting = given["method"] == "aapu" and n_select != 0
    if selecting and start and start >= max_epochs:
        raise InputError(
            f"selection_start is {start}, so nothing selected would ever be trained on; "
            f"give an epoch below max_epochs, which is {max_epochs}."
        )
    stopping = patience if given["early_stopping"] else None
    return Schedule(max_epochs, stopping, selecting, start, n_select, is_improved(given))


def usual_batch_size(n_rows: int) -> int:
    return int(np.clip(n_rows // 10, 16, 256))


def penalty(alpha: Any, priors: Floats) -> float:
    """The weight of the L2 penalty. "auto" is less for a rare class, which has less risk."""
    if is_auto(alpha):
        return float(0.04 * np.mean(priors * (1 - priors)))
    return check_amount("alpha", alpha)


def _backend_config(given: dict[str, Any], priors: Floats) -> BackendConfig:
    check_choice("solver", given["solver"], SOLVERS)
    _, rate = SOLVERS[given["solver"]]
    if not is_auto(given["learning_rate"]):
        rate = check_amount("learning_rate", given["learning_rate"], zero=False)
    layers = given["hidden_layer_sizes"]
    listed = layers if np.iterable(layers) else [layers]
    sizes = [check_count("A size in hidden_layer_sizes", size) for size in listed]
    alpha = penalty(given["alpha"], priors)
    return BackendConfig(len(priors), sizes, given["solver"], rate, alpha, bool(given["averaging"]))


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
