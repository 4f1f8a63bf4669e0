"""Learning when only some of the positives are labelled."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `halfknown --help` does not wait for scikit-learn.
_HOMES = {
    "KernelPUClassifier": "estimators.kernel",
    "MulticlassPUClassifier": "estimators.multiclass",
    "NeuralPUClassifier": "estimators.neural",
    "PUClassifier": "estimators.default",
    "choose_cutoff": "evaluation.cutoff",
    "diagnose": "evaluation.diagnose",
    "estimate_prior": "estimators.prior",
    "evaluate": "evaluation.evaluate",
    "explain": "evaluation.reasons",
    "hide_labels": "problem.hiding",
    "load": "storage.model_file",
    "make_scorer": "evaluation.scorers",
    "save": "storage.model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
