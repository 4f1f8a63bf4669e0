"""From a table with a few labels of each class to a class for every other row."""

from pathlib import Path

import numpy as np

from halfknown.estimators.multiclass import MulticlassPUClassifier
from halfknown.files.folder import SUBFOLDER
from halfknown.files.label_column import class_names
from halfknown.files.options import GUESS, FileOptions, ScoreFormat
from halfknown.files.output import check_folder
from halfknown.files.source import is_folder
from halfknown.files.subfolders import check_class_subfolders
from halfknown.problem.errors import InputError
from halfknown.problem.labels import split_unlabeled
from halfknown.workflows.dataset import Dataset
from halfknown.workflows.results import (
    Results,
    class_columns,
    collecting_warnings,
    result_files,
    score_table,
)


def classify(
    data: Path,
    out: Path,
    model: MulticlassPUClassifier,
    *,
    label: str | None,
    id_column: str | None,
    files: FileOptions = GUESS,
    also: ScoreFormat = "csv",
) -> Results:
    check_folder(out, result_files(also), [data])
    if is_folder(data):
        check_class_subfolders(data)
    elif label is None:
        raise InputError(f"{data} is no folder; if it is a table, name its classes with --label.")
    label = label or SUBFOLDER
    with collecting_warnings() as warnings:
        dataset = Dataset.read(data, {"--label": label, "--id": id_column}, files)
        y, labeled = split_unlabeled(class_names(dataset.named["--label"]))
        if labeled.all():
            raise InputError(
                f"Every row has a class in column {label!r}, so there is nothing to classify; "
                "leave it blank in the unlabeled rows."
            )
        proba = model.fit(dataset.features, y).predict_proba(dataset.features)
    columns, ids = class_columns(model.classes_, proba), dataset.named.get("--id")
    summary = {
        "n_rows": len(y),
        "n_labeled": int(labeled.sum()),
        "method": model.method,
        "seed": model.random_state,
        "classes": {
            name: {
                "prior": float(prior),
                "n_labeled": int((y == name).sum()),
                "n_predicted": int((columns["predicted"][~labeled] == name).sum()),
            }
            for name, prior in zip(model.classes_, model.priors_, strict=True)
        },
        "learners": model.learners_,
        **dataset.summary,
        "warnings": warnings,
    }
    scores = score_table(np.flatnonzero(~labeled), ids, dataset.kept, **columns)
    results = Results(scores, summary)
    results.write(out, model, dataset.formats, ids, also)
    return results
