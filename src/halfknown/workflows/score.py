"""From a saved model and a table to a score for every row."""

from pathlib import Path
from typing import Any, get_args

import numpy as np
from scipy.special import expit, softmax

from halfknown.estimators.binary import BinaryClassifier
from halfknown.evaluation.diagnose import drift
from halfknown.evaluation.reading import Reading
from halfknown.features.schema import Features
from halfknown.files.categories import spelling_of
from halfknown.files.columns import Formats
from halfknown.files.options import ColumnType, FileOptions
from halfknown.files.roles import Flags, Roles, open_table
from halfknown.files.score_file import check_score_file, write_score_file
from halfknown.files.source import STANDARD_INPUT
from halfknown.problem.errors import InputError, warn
from halfknown.storage.model_file import read_model
from halfknown.workflows.dataset import SPARSE, Dataset
from halfknown.workflows.results import Results, class_columns, collecting_warnings, score_table


def score(
    model_file: Path,
    data: Path,
    out: Path,
    id_column: str | None,
    files: FileOptions,
    jobs: int = -1,
) -> Results:
    check_score_file(out, [model_file, data])
    model, extras = read_model(model_file)
    if hasattr(model, "n_jobs"):
        model.n_jobs = jobs
    formats, usual_id = extras.get("formats", {}), extras.get("id")
    if not (_well_formed(formats) and isinstance(usual_id, str | None)):
        raise InputError(f"{model_file} is damaged; copy it again, or make the model again.")
    with collecting_warnings() as warnings:
        if files.types or (files.ignore and (formats or model._schema.named)):
            warn(
                "The model decides which columns count and how, so --type and --ignore do nothing."
            )
        flags = {"--id": id_column}
        formats = formats or _library_formats(model, data, flags, files)
        dataset = Dataset.read_like(data, formats, flags, files, usual_id)
        X: Any = dataset.features
        if SPARSE in formats and "formats" not in extras and not X[:, :1].count_nonzero():
            warn(
                f"No row of {data} has feature 0, the first column of the matrix that the model "
                "was fitted on; if the file counts from 1, write it again with zero_based=True."
            )
        reading = Reading.of(model, X, dataset.embedded, quiet=False)
        columns = _columns(model, reading.features)
        proba = columns["probability"] if isinstance(model, BinaryClassifier) else None
        for message in drift(model, reading, proba):
            warn(message)
    scores = score_table(np.arange(X.shape[0]), dataset.named.get("--id"), dataset.kept, **columns)
    write_score_file(out, scores)
    cutoff = getattr(model, "cutoff_", None)
    return Results(scores, {"warnings": warnings, "rule": cutoff and cutoff.rule})


def _columns(model: Any, features: Features) -> dict[str, Any]:
    if not isinstance(model, BinaryClassifier):
        return class_columns(model.classes_, softmax(model._scores_by_class(features), axis=1))
    log_odds = model._log_odds(features, None)
    flagged = {} if model.cutoff_ is None else {"flagged": log_odds >= model.cutoff_.log_odds}
    return {"probability": expit(log_odds), **flagged}


def _library_formats(model: Any, data: Path, flags: Flags, files: FileOptions) -> Formats:
    """For a model that was fitted in Python. One that saw no names takes the columns in order."""
    schema = model._schema
    if not schema.columns:
        return {SPARSE: {"type": "number", "width": schema.width}}
    names = list(schema.columns)
    if not schema.named:
        if data == STANDARD_INPUT:
            raise InputError("This model knows no column names; give the data as a file.")
        table = open_table(data, flags, files)
        roles = Roles.of(table, flags, files)
        names = [n for n in table.columns if n not in (*roles.named.values(), *roles.ignore)]
        if len(names) != schema.width:
            raise InputError(
                f"The model was fitted on {schema.width} columns without names, and {data} has "
                f"{len(names)}; leave the others out with --ignore."
            )
    formats: dict[str, Any] = {}
    for name, column in zip(names, schema.columns.values(), strict=True):
        spelling = spelling_of(column.levels) if column.kind == "category" else {}
        formats[name] = {"type": column.kind, **spelling}
    return formats


def _well_formed(formats: Any) -> bool:
    return isinstance(formats, dict) and all(
        isinstance(form, dict) and form.get("type") in get_args(ColumnType)
        for form in formats.values()
    )
