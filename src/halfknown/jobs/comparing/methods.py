"""The methods to compare: from names or a user's estimators to models that suit the data."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from halfknown.core.errors import InputError, Issue, arg, check_choice, listing
from halfknown.core.result import is_binary_model
from halfknown.core.settings import is_auto
from halfknown.estimators.base import Classifier
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.kernel import KernelPUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.estimators.sar_em import SAREMClassifier
from halfknown.learners.sklearn_adapter import reads_source
from halfknown.risk.pu import PU_METHODS
from halfknown.tables.pu_dataset import PUDataset

_OF_A_BIAS = "biased_by", "time_column", "propensity"


def chosen_methods(methods: Any, stated: Mapping[str, Any]) -> dict[str, Any]:
    """An unfitted model under each name. `stated` has the sampling scheme and any bias."""
    if methods is None:
        return {name: m for name, m in _built_in().items() if not _why_unsuited(m, stated)}
    models = {name: _as_model(name, method) for name, method in _named(methods).items()}
    for name, model in models.items():
        if why := _why_unsuited(model, stated):
            raise InputError(
                f"The method {name!r} does not suit this data: it {why}, or leave that method out "
                f"of {arg('methods')}."
            )
    return models


def ignored_priors(models: Mapping[str, Any]) -> Iterator[Issue]:
    for name, model in models.items():
        if not is_auto(model.prior):
            yield Issue(
                "argument_ignored",
                f"All methods get the same prior, so the one set in {name!r} does nothing; give "
                f"it as {arg('prior')}.",
            )


def set_up(model: Any, template: PUClassifier, prior: float, seed: int) -> Any:
    """A fresh copy, under the prior and the sampling scheme that all methods share."""
    own, shared = model.get_params(deep=False), template.get_params(deep=False)
    settings = {
        "prior": prior,
        "sampling": template.sampling,
        "labeling": template.labeling,
        "pos_label": None,
        "checkpoint": None,
    }
    defaults = {key: shared[key] for key in ("biased_by", "time_column", "n_jobs")}
    settings |= {k: v for k, v in (defaults | {"random_state": seed}).items() if own.get(k) is None}
    return clone(model).set_params(**{key: settings[key] for key in settings.keys() & own.keys()})


def input_for(model: Any, dataset: PUDataset) -> Any:
    """The columns with their types settled, unless the model has its own way to read them."""
    own = model.get_params(deep=False)
    frame = dataset.features
    if own.get("module") is not None and isinstance(frame, pl.DataFrame):
        if others := [name for name, kind in frame.schema.items() if not kind.is_numeric()]:
            raise InputError(
                f"A module takes numbers alone; leave out {listing(others)} with {arg('ignore')}."
            )
        return frame.cast(pl.Float32).to_numpy()
    keys = "module", "column_types", "categorical_features"
    learners = own.get("estimator"), *(own.get("extra_estimators") or ())
    has_pipeline = any(each is not None and reads_source(each) for each in learners)
    if has_pipeline or any(own.get(key) is not None for key in keys):
        return dataset.features
    return dataset.parsed


def takes_prior(model: Any) -> bool:
    return "prior" in model.get_params(deep=False)


def _built_in() -> dict[str, Any]:
    networks = {name: NeuralPUClassifier(method=name) for name in PU_METHODS}
    others = {"kernel": KernelPUClassifier(), "sar-em": SAREMClassifier()}
    return {"auto": PUClassifier(), **networks, **others}


def _named(methods: Any) -> dict[str, Any]:
    if not isinstance(methods, Mapping):
        texts = list(methods) if isinstance(methods, Iterable) else [methods]
        texts = [methods] if isinstance(methods, str) else texts
        if not all(isinstance(text, str) for text in texts):
            raise InputError(
                f"{arg('methods')} takes names, or a dict; give an estimator a name, as in "
                "{'mine': estimator, 'default': 'auto'}."
            )
        names = [part.strip() for text in texts for part in text.split(",")]
        methods = {name: name for name in names if name}
    if not methods:
        raise InputError(f"{arg('methods')} is empty; name some, or leave it out to compare all.")
    if not all(isinstance(name, str) and name.strip() for name in methods):
        raise InputError(f"A key of {arg('methods')} is blank or is no text; give each a name.")
    return dict(methods)


def _as_model(name: str, method: Any) -> Any:
    if isinstance(method, str):
        built_in = _built_in()
        check_choice("method", method, built_in)
        return built_in[method]
    if is_binary_model(method):
        return method
    is_instance = not isinstance(method, type) and hasattr(method, "__sklearn_tags__")
    if callable(method) and not isinstance(method, type) and not is_instance:
        raise InputError(
            f"The method {name!r} in {arg('methods')} is a function, not an estimator; if it is a "
            "risk, give it as NeuralPUClassifier(method=...), or if a torch module, as "
            "NeuralPUClassifier(module=...)."
        )
    if not (is_instance and is_classifier(method)):
        raise InputError(
            f"The method {name!r} is {method!r}; give a method's name, a binary estimator of "
            "halfknown's, or a scikit-learn classifier such as LogisticRegression()."
        )
    if any(isinstance(part, Classifier) for part in (method, *method.get_params().values())):
        raise InputError(
            f"The method {name!r} is for several classes, or hides a halfknown estimator from the "
            "shared prior; give a binary estimator by itself, such as PUClassifier()."
        )
    return PUClassifier(estimator=method)


def _why_unsuited(model: Any, stated: Mapping[str, Any]) -> str | None:
    own = model.get_params(deep=False)
    if "sampling" not in own and model.sampling != stated["sampling"]:
        return f"is only for one table; give {arg('sampling', model.sampling)} if that holds"
    for key in _OF_A_BIAS:
        if stated.get(key) is not None and key not in own and not has_fit_parameter(model, key):
            return f"cannot correct for the bias that {arg(key)} states; leave that out"
    if isinstance(model, SAREMClassifier) and not stated["biased_by"] and own["biased_by"] is None:
        return f"needs the columns that labelling depended on; name them with {arg('biased_by')}"
    return None
