"""From the settings that `NeuralPUClassifier` documents to a trained network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from halfknown.network.backend import NumpyBackend
from halfknown.network.batches import split_validation
from halfknown.network.mlp import Network
from halfknown.network.optimizers import SOLVERS, Optimizer
from halfknown.network.run import Run
from halfknown.network.training import Outcome, Schedule, train
from halfknown.problem import settings
from halfknown.problem.arrays import Floats, Ints, Matrix
from halfknown.problem.errors import InputError, check_choice
from halfknown.problem.sampling import Problem
from halfknown.risk.terms import Risk


@dataclass(frozen=True)
class Task:
    X: Matrix
    problem: Problem
    risk: Risk
    groups: Ints

    def train(self, given: dict[str, Any], rng: np.random.Generator) -> tuple[Network, Outcome]:
        X, problem = self.X, self.problem
        schedule, optimizer = _schedule(given), _optimizer(given)
        share = settings.check_share("validation_fraction", given["validation_fraction"])
        sizes = (X.shape[1], *_hidden_sizes(given["hidden_layer_sizes"]), len(problem.priors))
        alpha = penalty(given["alpha"], problem.priors)
        backend = NumpyBackend(X, Network.random(sizes, rng), optimizer, alpha)
        rows = split_validation(problem.codes, self.groups, share if schedule.validates else 0, rng)
        batch_size = settings.check_count_or_auto("batch_size", given["batch_size"])
        batch_size = batch_size or usual_batch_size(len(rows[0]))
        outcome = train(Run(backend, problem, self.risk, rows, batch_size, rng), schedule)
        return backend.network, outcome


def _schedule(given: dict[str, Any]) -> Schedule:
    max_epochs = settings.check_count("max_epochs", given["max_epochs"])
    patience = settings.check_count("patience", given["patience"])
    start = settings.check_count_or_auto("selection_start", given["selection_start"])
    pace = settings.check_count_or_auto("n_select", given["n_select"], least=0)
    selecting = given["method"] == "aapu" and pace != 0
    if selecting and start and start >= max_epochs:
        raise InputError(
            f"selection_start is {start}, so nothing selected would ever be trained on; "
            f"give an epoch below max_epochs, which is {max_epochs}."
        )
    return Schedule(
        max_epochs, patience if given["early_stopping"] else None, selecting, start, pace
    )


def usual_batch_size(n_rows: int) -> int:
    return int(np.clip(n_rows // 10, 16, 256))


def penalty(alpha: Any, priors: Floats) -> float:
    if settings.is_auto(alpha):
        return float(0.04 * np.mean(priors * (1 - priors)))
    return settings.check_amount("alpha", alpha)


def _optimizer(given: dict[str, Any]) -> Optimizer:
    check_choice("solver", given["solver"], SOLVERS)
    solver, rate = SOLVERS[given["solver"]]
    if not settings.is_auto(given["learning_rate"]):
        rate = settings.check_amount("learning_rate", given["learning_rate"], zero=False)
    return solver(rate)


def _hidden_sizes(sizes: Any) -> list[int]:
    return [
        settings.check_count("A size in hidden_layer_sizes", size)
        for size in (sizes if np.iterable(sizes) else [sizes])
    ]
