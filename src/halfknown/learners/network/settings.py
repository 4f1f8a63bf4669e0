"""The settings that the network estimators document.

`given` is always an estimator's parameters, by name. Here they are checked, and each "auto" is
filled in.
"""

from typing import Any

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, check_choice
from halfknown.core.sampling import Problem
from halfknown.core.settings import (
    check_amount,
    check_count,
    check_count_or_auto,
    is_auto,
)
from halfknown.learners.network.backend import BackendConfig
from halfknown.learners.network.methods import WARM_START
from halfknown.learners.network.optimizers import SOLVERS
from halfknown.learners.network.schedule import Schedule

_LIGHTER = 0.56  # the share of the full penalty, with as many inputs as known positives
_WORTH_TRYING = 0.2  # below this share, the full penalty is tried too
_AVERAGED_RATE = 0.004
_PLAIN: dict[str, Any] = {"noise": 0.0, "averaging": False, "augment": None}


def is_improved(given: dict[str, Any]) -> bool:
    """Whether training goes past the papers. For several classes, which have no variant, never."""
    return given.get("variant") == "pooled"


def calibrates(given: dict[str, Any]) -> bool:
    """VPU and TEDn find their own level, without a given prior."""
    return is_improved(given) and given["method"] not in ("vpu", "tedn")


def with_usual(given: dict[str, Any], problem: Problem, n_inputs: int) -> dict[str, Any]:
    """Fill in those "auto" that depend on the variant. "noise" may stay, for the inputs."""
    given = _PLAIN | given
    averaging, augment = given["averaging"], given["augment"]
    if not (is_auto(averaging) or isinstance(averaging, bool | np.bool_)):
        raise InputError(f"averaging is {averaging!r}; give True, False or 'auto'.")
    if not (is_auto(augment) or augment is None or callable(augment)):
        raise InputError(f"augment is {augment!r}; give a function of a batch, None or 'auto'.")
    if not is_auto(given["noise"]):
        check_amount("noise", given["noise"])
    usual = _PLAIN
    if is_improved(given):
        # Noise does part of the penalty's work, and averaging allows longer steps.
        per_label = n_inputs / max(int(np.sum(problem.codes == 0)), 1)
        full, share = penalty("auto", problem.priors), min(_LIGHTER * per_label**0.75, 1.0)
        usual = {"alpha": share * full, "averaging": True}
        if is_auto(given["alpha"]) and share < _WORTH_TRYING:  # weak signals need the full penalty
            given["alphas"] = share * full, full
        if given["solver"] == "adam" and given["module"] is None:
            usual["learning_rate"] = _AVERAGED_RATE
    return given | {name: value for name, value in usual.items() if is_auto(given[name])}


def schedule_of(given: dict[str, Any]) -> Schedule:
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
    if given["method"] == "tedn" and max_epochs <= WARM_START:
        raise InputError(
            f"max_epochs is {max_epochs}, but TEDn only begins after a warm start of {WARM_START} "
            "epochs; give more."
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


def backend_config(given: dict[str, Any], priors: Floats) -> BackendConfig:
    check_choice("solver", given["solver"], SOLVERS)
    _, rate = SOLVERS[given["solver"]]
    if not is_auto(given["learning_rate"]):
        rate = check_amount("learning_rate", given["learning_rate"], zero=False)
    layers = given["hidden_layer_sizes"]
    listed = layers if np.iterable(layers) else [layers]
    sizes = [check_count("A size in hidden_layer_sizes", size) for size in listed]
    alpha = penalty(given["alpha"], priors)
    return BackendConfig(len(priors), sizes, given["solver"], rate, alpha, bool(given["averaging"]))
