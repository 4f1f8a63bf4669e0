"""Exporting a compact model as an ONNX file, which runs outside Python."""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from halfknown.core.errors import InputError, listing
from halfknown.estimators.compact import CompactModel
from halfknown.features.columns import TextColumn
from halfknown.features.predictor import predictor_of
from halfknown.features.schema import Schema
from halfknown.storage.model_file import write_one

_OUTPUTS = "probability", "flagged"
_OPSET, _ML_OPSET, _IR_VERSION = 17, 3, 8  # old enough for the runtimes in use


def to_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a compact model as an ONNX file, for a runtime in any language.

    The file has one input for each column that the model uses, under its name, with one value for
    each row. A number is a double, and so is a date, as seconds since 1970. Both are NaN where they
    are missing. A category is a string, which is empty where it is missing.

    The output `probability` has each row's chance of being positive. For several classes or tags it
    has a column for each, and the metadata `classes` names them. A cut-off adds the output
    `flagged`. Exporting needs the `onnx` extra.

    Parameters
    ----------
    model : CompactModel
        From `compact`. It must have learnt from numbers, dates and categories alone.
    path : str or path
        By custom it ends in ``.onnx``. A file that is there already is replaced.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import numpy as np
    >>> import onnxruntime
    >>> import polars as pl
    >>> from halfknown import PUClassifier, hide_labels, to_onnx
    >>> truth = np.arange(500) < 150
    >>> X = pl.DataFrame({"amount": np.random.default_rng(0).normal(4 * truth - 2)})
    >>> y = hide_labels(truth, 0.4, random_state=0)
    >>> small = PUClassifier(random_state=0).fit(X, y).compact(X)
    >>> with TemporaryDirectory() as folder:
    ...     to_onnx(small, f"{folder}/model.onnx")
    ...     session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
    >>> session.run(["probability"], {"amount": np.array([-2.0, 2.0])})[0].round()
    array([0., 1.])
    """
    check_exportable(model)
    if not isinstance(model, CompactModel):
        raise InputError(
            f"A {type(model).__name__} cannot be exported as it is; export the small model that "
            "model.compact(X) returns."
        )
    write_one(Path(path), _onnx_bytes(model), "model.onnx")


def check_exportable(model: Any) -> None:
    """Whether its columns allow it, and the extra is there."""
    schema: Schema | None = predictor_of(model).schema
    if schema is None or not schema.columns:
        raise InputError(
            "ONNX takes named columns, which a sparse matrix or a torch module's input lacks; fit "
            "on a frame or a dense array, or export a module with torch.onnx."
        )
    texts = [name for name, column in schema.columns.items() if isinstance(column, TextColumn)]
    texts += [name for name, form in schema.formats.items() if "embedding" in form]
    if texts:
        raise InputError(
            f"The model learnt from text or images in {listing(dict.fromkeys(texts))}, which "
            "cannot be exported to ONNX; fit it again without that, or serve the model from Python."
        )
    if clashes := [name for name in schema.columns if name in ("", *_OUTPUTS)]:
        raise InputError(
            f"In ONNX, a column cannot be called {listing(clashes)}; rename it, and fit again."
        )
    if find_spec("onnx") is None:
        raise InputError(
            "Exporting needs onnx; install halfknown with its extra, as in pip install '.[onnx]'."
        )


def _onnx_bytes(model: CompactModel) -> bytes:
    from onnx import TensorProto, helper  # late, since it is an extra

    from halfknown.storage.onnx_graph import ML, Graph, add_log_odds

    g = Graph({*model._schema.columns})
    log_odds = add_log_odds(g, model._student, model._schema)
    shape: list[str | int] = ["rows", len(model.classes_)]
    about = {"classes": model.classes_.tolist()}
    if model._positive is not None:
        log_odds, shape = g("Squeeze", log_odds, [1]), ["rows"]
        about = {"positive": about["classes"][model._positive]}
    # The runtimes' own Sigmoid is approximate far from zero.
    proba = g("Reciprocal", g("Add", g("Exp", g("Neg", log_odds)), 1.0))
    if model._kind == "classes":
        proba = g("Div", proba, g("ReduceSum", proba, [1]))
    results = {"probability": (proba, TensorProto.DOUBLE)}
    if model._rule.cutoff is not None:
        passes = g("GreaterOrEqual", log_odds, float(model._rule.cutoff))
        results["flagged"], about["threshold"] = (passes, TensorProto.BOOL), model.cutoff_.threshold
    outputs = [
        helper.make_tensor_value_info(g("Identity", value, name=name), kind, shape)
        for name, (value, kind) in results.items()
    ]
    graph = helper.make_graph(g.nodes, "halfknown", g.inputs, outputs, g.constants)
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(ML, _ML_OPSET)]
    whole = helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="halfknown"
    )
    helper.set_model_props(
        whole, {key: json.dumps(value, default=str) for key, value in about.items()}
    )
    return whole.SerializeToString()
