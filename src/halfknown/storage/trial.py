"""Whether the parts of a model fit together, found by scoring blank rows.

Each part has been checked by itself. A mismatch between two of them fails on any row, so it is
better met here than in the user's first prediction.
"""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core import progress
from halfknown.estimators.binary import BinaryClassifier
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.multilabel import MultilabelPUClassifier
from halfknown.features.design import Design
from halfknown.features.schema import Features, Schema
from halfknown.features.words import JoinedWords
from halfknown.learners.network.backend import ModuleWeights
from halfknown.storage.container import Malformed
from halfknown.storage.skops_archive import SkopsArchive

_ROWS = 2


def try_out(model: Any) -> None:
    if model._positive is not None and len(model.classes_) != 2:
        raise Malformed("A binary model has two classes.")
    if isinstance(model, BinaryClassifier) and not _labeling_fits(model):
        raise Malformed("The propensities are not those of the rows.")
    weights = module_weights(model)
    if weights is not None:  # which cannot score without the user's module
        n_due = 1 if model._kind == "binary" else len(model.classes_)
        n_other = model._kind == "classes" and model.other_label is not None
        if model._schema or model._design or weights.n_outputs != n_due - n_other:
            raise Malformed("The module is not that of the model.")
        return
    blank = _blank_rows(model._schema)
    if not _suits(model._scaling(), model._read_features(blank)):
        raise Malformed("The scalers are not those of the columns.")
    if is_packed(model):  # it is tried once it is unpacked
        return

    with np.errstate(all="ignore"), progress.reporting_to(lambda *_: None):
        proba = model.predict_proba(blank)
        if isinstance(model, MultilabelPUClassifier):  # written tags take further parts of it
            proba = proba * model.predict_proba(blank, model.predict(blank))
    if proba.shape != (_ROWS, len(model.classes_)) or not np.isfinite(proba).all():
        raise Malformed("The model gives no probabilities.")


def is_packed(model: Any) -> bool:
    """Whether it holds learners of the user's that are yet to be built."""
    return isinstance(model, PUClassifier) and isinstance(model.estimator, SkopsArchive)


def module_weights(model: Any) -> ModuleWeights | None:
    """Of a loaded model that was fitted with a torch module."""
    network = getattr(model, "_network", None)
    return network if isinstance(network, ModuleWeights) else None


def _labeling_fits(model: BinaryClassifier) -> bool:
    result = model._fit_result
    mechanism, n_rows = result.mechanism, len(result.scores.labels)
    if mechanism.model is not None:
        blank = model._read_features(_blank_rows(model._schema))
        mechanism.for_rows(blank.numbers, blank.codes)
    others = mechanism.relative, result.later.log_odds if result.later else None
    return all(each is None or len(each) == n_rows for each in others)


def _blank_rows(schema: Schema) -> Any:
    if not schema.columns:
        return sparse.csr_array((_ROWS, schema.width))
    if not schema.named:
        return np.full((_ROWS, schema.width), np.nan)
    return pl.DataFrame(dict.fromkeys(schema.columns, np.full(_ROWS, np.nan)))


def _suits(design: Design, features: Features) -> bool:
    """Blank rows would never look up a sparse column's scale."""
    widths = [block.shape[1] for block in (features.numbers, *features.blocks)]
    if design.joined_text is not None:
        own = JoinedWords.fit(features.vocabularies)
        if not all(
            map(np.array_equal, vars(own).values(), vars(design.joined_text.words).values())
        ):
            return False
    return widths == [len(design.numbers.unit), *(len(scaler.unit) for scaler in design.blocks)]
