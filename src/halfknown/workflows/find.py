"""From a table with some known positives to a ranked list of the other rows."""

from pathlib import Path

import numpy as np
import polars as pl

from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.files.label_column import known_positives
from halfknown.files.output import check_folder
from halfknown.problem.arrays import Mask
from halfknown.problem.sampling import Problem
from halfknown.workflows.dataset import Dataset
from halfknown.workflows.results import FILES, Results, collecting_warnings, score_table


def find(
    data: Path,
    out: Path,
    model: NeuralPUClassifier,
    *,
    label: str,
    positive: str | None,
    id_column: str | None,
) -> Results:
    check_folder(out, FILES, [data])
    with collecting_warnings() as warnings:
        dataset = Dataset.read(data, label, id_column)
        known, positive = known_positives(dataset.labels, positive)
        results = rank(model, dataset.features, known, dataset.ids)
    results.summary.update(label=label, positive=positive, warnings=warnings)
    results.write(out)
    return results


def rank(
    model: NeuralPUClassifier, features: pl.DataFrame, known: Mask, ids: pl.Series | None = None
) -> Results:
    """Fit the model, and list the unlabeled rows, likeliest positive first."""
    model.fit(features, known)
    unlabeled = np.flatnonzero(~known)
    order = unlabeled[np.argsort(-model.hidden_proba_[unlabeled], kind="stable")]
    summary = {
        "n_rows": len(known),
        "n_labeled": int(known.sum()),
        "method": model.method,
        "sampling": model.sampling,
        "seed": model.random_state,
        "prior": model.prior_,
        "hidden_positives": round(
            Problem.binary(known, model.prior_, model.sampling).hidden_counts[0]
        ),
    }
    return Results(score_table(order, ids, probability=model.hidden_proba_), summary)
