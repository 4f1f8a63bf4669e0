"""Saving and loading."""

import json
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.numpy

from halfknown.core.errors import InputError
from halfknown.core.writing import write_files
from halfknown.features.formats import well_formed
from halfknown.storage.codec import decode, encode
from halfknown.storage.container import Malformed, seal, unseal
from halfknown.storage.own_learner import packed, unpack
from halfknown.storage.records import ESTIMATORS
from halfknown.storage.trial import module_weights, try_out
from halfknown.storage.versions import FORMAT, Tensors, migrate

_CLASSES = [record.cls for record in ESTIMATORS.values()]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which every later release can load.

    A pickle of an estimator is good for one version of halfknown only, but a model file for ever.
    The file appears whole or not at all. It holds values from the training rows, so share it
    only with people who may see those, or save the model that `compact` makes.

    Parameters
    ----------
    model : any estimator of halfknown's
        Fitted. Of a torch `module`, the weights are kept. An `estimator` or `extra_estimators` of
        your own are stored by skops, which is an extra. Such a file depends on the versions of
        those learners' libraries.
    path : str or path
        By custom it ends in ``.halfknown``. A file that is there already is replaced.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from halfknown import MulticlassPUClassifier, hide_labels, load, save
    >>> X, truth = load_wine(return_X_y=True)
    >>> y = hide_labels(truth, keep=10, per_class=True, random_state=0)
    >>> model = MulticlassPUClassifier(random_state=0).fit(X, y)
    >>> with TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/wine.halfknown")
    ...     loaded = load(f"{folder}/wine.halfknown")
    >>> bool((loaded.predict_proba(X) == model.predict_proba(X)).all())
    True
    """
    write_one(Path(path), model_bytes(model), "model.halfknown")


def write_one(target: Path, content: bytes, usual_name: str) -> None:
    if os.path.isdir(target):  # noqa: PTH112, as Path.is_dir raises where it may not look
        raise InputError(f"{target} is a folder; give a file, such as {target / usual_name}.")
    try:
        write_files(target.parent, {target.name: content})
    except InputError as error:  # its cure is for the command line
        reason = getattr(error.__context__, "strerror", None) or "it is not writable"
        raise InputError(
            f"Cannot write {target} ({reason}); free some space, or give another path."
        ) from None


def load(
    path: str | os.PathLike[str], *, module: Any = None, trusted: Collection[Any] | None = None
) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    No code from the file is run, unless it holds a learner of your own and you give `trusted`.

    Parameters
    ----------
    path : str or path
        A model file, such as results/model.halfknown.
    module : torch.nn.Module, optional
        For a model that was fitted with one: a module built the same way. The file's weights go
        into a copy of it, on the machine's accelerator if there is one.
    trusted : list of classes or their full names, optional
        For a model that was fitted with a learner of your own: the types in it that you allow
        to be built. Without this, such a file is refused with a list of the types to review. If
        that list is empty, give ``[]``. Any other file ignores it.

    Returns
    -------
    model : any estimator of halfknown's
        With its settings and fitted attributes. It reads a frame as `score` reads a file, with the
        spellings, decimal marks and date orders that it learnt.

    Raises
    ------
    ValueError
        If the file is missing, damaged, no model, from a newer release, or not trusted.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import numpy as np
    >>> from halfknown import NeuralPUClassifier, load, save
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = NeuralPUClassifier(prior=0.4, max_epochs=3).fit(X, X[:, 0] > 1)
    >>> with TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/model.halfknown")
    ...     load(f"{folder}/model.halfknown").prior_
    0.4
    """
    path = Path(path)
    try:
        version, text, tensors = unseal(path, FORMAT)
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}); give the path of a model file."
        ) from None
    except Malformed as error:
        raise _damaged(path) from error
    try:
        model = _rebuild(version, text, safetensors.numpy.load(tensors))
    except MemoryError:
        raise InputError(f"{path} does not fit in memory; free some, and try again.") from None
    except Exception as error:  # whatever trips over the content, the content is at fault
        raise _damaged(path) from error
    _fill_module(model, module, path)
    unpack(model, trusted, path)
    return model


def model_bytes(model: Any) -> bytes:
    """The content of a model file."""
    _check_storable(model)
    tensors: Tensors = {}
    schema = model._schema
    extras = {"formats": schema.formats, "id": schema.id_column} if schema else {}
    document = {"model": encode(packed(model), tensors), "extras": encode(extras, tensors)}
    text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    content = seal(FORMAT, text, safetensors.numpy.save(tensors))
    try:  # better to learn it now than when the model is gone
        _rebuild(FORMAT, text, tensors)
    except Exception as error:
        raise InputError(
            "This model would not load again, as it was altered after fitting or its fit broke "
            "down; fit it again, and then save it."
        ) from error
    return content


def _fill_module(model: Any, module: Any, path: Path) -> None:
    weights = module_weights(model)
    if weights is None and module is not None:
        raise InputError(f"{path} holds a model without a torch module; leave module out.")
    if weights is not None:
        if module is None:
            raise InputError(
                f"{path} holds the weights of a torch module, but not its code; in Python, build "
                "the module as for fitting, and call halfknown.load(path, module=...)."
            )
        from halfknown.torch.scorer import Scorer  # late, since torch is an extra

        model.module, model._network = module, Scorer.rebuilt(module, weights)


def _rebuild(version: int, text: bytes, tensors: Tensors) -> Any:
    document = json.loads(text)
    migrate(document, tensors, version)
    model, extras = (decode(document[key], tensors) for key in ("model", "extras"))
    if type(model) not in _CLASSES or type(extras) is not dict:
        raise Malformed("There is no model with extras.")
    formats, id_column = extras.get("formats", {}), extras.get("id")
    if not (well_formed(formats) and isinstance(id_column, str | None)):
        raise Malformed("The extras are not the formats of columns.")
    if model._schema:
        model._schema = replace(model._schema, formats=formats, id_column=id_column)
    try_out(model)
    return model


def _check_storable(model: Any) -> None:
    if type(model) not in _CLASSES:
        names = ", ".join(cls.__name__ for cls in _CLASSES)
        raise InputError(
            f"A model file cannot hold a {type(model).__name__}; "
            f"call save(model, path) with one of {names}."
        )
    if not hasattr(model, "classes_"):
        raise InputError(f"This {type(model).__name__} is not fitted; call fit before save.")


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or incomplete; copy it again, or save the model again.")
