"""A user's own learner in a model file.

Before a model is written, `packed` moves all objects of the user's into one `SkopsArchive`, which
takes the place of the setting `estimator`. Each fold's `SklearnModel`, and `extra_estimators`, keep
only the positions of their classifiers in that archive. What is left is stored and checked like any
other model, so a file is read without building anything of the user's. `unpack` then puts those
objects back, if the reader trusts their types.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from halfknown.core.errors import InputError, warn
from halfknown.estimators.default import PUClassifier
from halfknown.learners.sklearn_adapter import SklearnModel
from halfknown.storage.skops_archive import (
    SkopsArchive,
    installed_versions,
    require_skops,
    trusted_names,
)
from halfknown.storage.trial import is_packed, try_out

MAX_REASON = 200  # characters of another library's error message


def packed(model: Any) -> Any:
    """A copy of the model in the form that a file holds, or the model itself if it has that."""
    if type(model) is not PUClassifier or not hasattr(model, "_ensemble"):
        return model
    objects = [model.estimator]

    def position(classifier: Any) -> int:
        objects.append(classifier)
        return len(objects) - 1

    hollow = copy(model)
    _exchange_classifiers(hollow, position)
    if model.estimator is None and len(objects) == 1:
        return model
    name = ", ".join(dict.fromkeys(type(each).__name__ for each in objects if each is not None))
    require_skops(f"Saving a model with your own {name}")
    try:
        hollow.estimator = SkopsArchive.pack(objects)
        # skops writes some things that it cannot read, such as the name of a lambda.
        _fill(copy(hollow), hollow.estimator.types_to_trust())
    except Exception as error:
        raise InputError(
            f"skops cannot save your own {name} ({_reason(error)}); define its classes and "
            "functions at the top level of a module, with no lambda, or keep the model with joblib."
        ) from error
    return hollow


def unpack(model: Any, trusted: Any, path: Path) -> None:
    """Give a model that was read from `path` its learner back, if it had one of the user's."""
    names = None if trusted is None else trusted_names(trusted)
    if not is_packed(model):
        return
    archive = model.estimator
    require_skops(
        f"{path} holds a user's own learner. Loading it, which only halfknown.load(path, "
        "trusted=[...]) in Python does,"
    )
    try:
        needed = archive.types_to_trust()
    except Exception as error:
        raise InputError(
            f"skops cannot read the learner in {path} ({_reason(error)}); install skops "
            f"{archive.skops_version}, which saved it, or save the model again."
        ) from error
    if names is None or not {*needed} <= {*names}:
        raise _not_trusted(path, needed, names)

    try:
        _warn_of_versions(archive.versions, installed_versions(needed), path)
        _fill(model, needed)
    except Exception as error:
        if isinstance(error, Warning):  # the user has asked for warnings to be raised
            raise
        raise InputError(
            f"The learner in {path} cannot be rebuilt here ({_reason(error)}); install what it was "
            f"saved with ({_listed(archive.versions)}), and make any code of your own importable "
            "under the name that it had."
        ) from error


def _fill(model: PUClassifier, trusted: list[str]) -> None:
    objects = model.estimator.unpack(trusted)
    model.estimator = objects[0]
    _exchange_classifiers(model, objects.__getitem__)
    if not model._reads_source:  # a pipeline need not take blank rows
        try_out(model)


def _exchange_classifiers(model: PUClassifier, exchange: Callable[[Any], Any]) -> None:
    """Its ensemble is replaced by a copy, since another model may share it."""

    def exchanged(fitted: Any) -> Any:
        is_own = isinstance(fitted, SklearnModel)
        return SklearnModel(list(map(exchange, fitted.estimators))) if is_own else fitted

    ensemble = model._ensemble
    members = [replace(each, models=list(map(exchanged, each.models))) for each in ensemble.members]
    model._ensemble = replace(ensemble, members=members)
    if model.extra_estimators:
        model.extra_estimators = list(map(exchange, model.extra_estimators))


def _not_trusted(path: Path, needed: list[str], given: list[str] | None) -> InputError:
    if given is not None:
        cause = f"with types that trusted lacks: {[name for name in needed if name not in given]}"
    else:
        cause = "which can run code when it is loaded"
    types = " and each of these types" if needed else ""
    return InputError(
        f"{path} holds a user's own learner, {cause}. If you trust the file's source{types}, load "
        f"it in Python with model = halfknown.load(path, trusted={needed}). Then use that model, "
        "or pass it to halfknown.score in place of the path."
    )


def _warn_of_versions(then: dict[str, str], now: dict[str, str], path: Path) -> None:
    if changed := [name for name in then if name in now and now[name] != then[name]]:
        old, new = (_listed({name: each[name] for name in changed}) for each in (then, now))
        warn(
            "learner_version_differs",
            f"The learner in {path} was saved with {old}, but is loaded with {new}, so its scores "
            "may differ; install what it was saved with, or fit and save the model again.",
        )


def _listed(versions: dict[str, str]) -> str:
    named = ({"sklearn": "scikit-learn"}.get(name, name) for name in versions)
    return ", ".join(map(" ".join, zip(named, versions.values(), strict=True)))


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:MAX_REASON]}"
