"""From the settings that the network estimators document to a trained network.

`given` is always an estimator's parameters, by name. Here they are checked, and each "auto" is
filled in.
"""

import math
from copy import deepcopy
from dataclasses import dataclass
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
from halfknown.network.training import (
    Observer,
    Run,
    Schedule,
    TrainingResult,
    monitored_risk,
    train,
)
from halfknown.pu.sampling import Problem
from halfknown.risk.selection import pooled_candidates, printed_candidates
from halfknown.risk.terms import Risk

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
        problem, schedule = self.problem, _schedule(given)
        share = check_share("validation_fraction", given["validation_fraction"])
        backend = self.build(_backend_config(given, problem.priors), rng)
        validates = schedule.validates or (isinstance(self.risk, TEDn) and self.risk.estimates)
        rows = split_validation(problem.codes, self.groups, share if validates else 0, rng)
        batch_size = check_count_or_auto("batch_size", given["batch_size"])
        batch_size = batch_size or usual_batch_size(len(rows[0]))
        result = train(
            Run(backend, problem, self.risk, rows, batch_size, rng, self.observe), schedule
        )
        return backend, result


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
    # As printed, S adds to the positives' weight, so it must stay small.
    candidates = printed_candidates if given.get("variant") == "printed" else pooled_candidates
    stopping = patience if given["early_stopping"] else None
    return Schedule(max_epochs, stopping, selecting, start, n_select, candidates)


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
    return BackendConfig(len(priors), sizes, given["solver"], rate, penalty(given["alpha"], priors))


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
