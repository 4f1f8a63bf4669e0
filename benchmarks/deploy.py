"""What a compact model and its ONNX file lose, and how well a new batch is counted."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
import pandas as pd
from sklearn import metrics

import halfknown
from benchmarks import options
from benchmarks.model_files import one_row
from benchmarks.scoreboard import tasks
from benchmarks.tags import hidden_tags

BATCH, ODDS = 1000, (1 / 3, 1, 3)  # of being positive, against those of training


def copies(model, task):
    """The compact model's probabilities, and the figures that any kind of model has."""
    small = model.compact(task.X)
    proba = small.predict_proba(task.X_test)
    with TemporaryDirectory() as folder:
        halfknown.save(small, path := Path(folder, "model.halfknown"))
        size = path.stat().st_size / 1e3
        halfknown.to_onnx(small, path := Path(folder, "model.onnx"))
        session = onnxruntime.InferenceSession(path)
    inputs = {}
    for each in session.get_inputs():
        cells, is_text = task.X_test[each.name], "string" in each.type
        inputs[each.name] = cells.fillna("").to_numpy(object) if is_text else cells.to_numpy(float)
    [exported] = session.run(["probability"], inputs)
    return proba, {
        "overlap": small.agreement_["overlap"],
        "kB": size,
        "ONNX error, 1e-6": 1e6
        * np.abs(exported - (proba[:, 1] if exported.ndim == 1 else proba)).max(),
        "one row, ms": one_row(small, task.X_test),
        "full, ms": one_row(model, task.X_test),
    }


def binary(seed):
    for task in tasks.tabular(seed):
        model = halfknown.PUClassifier(random_state=0).fit(task.X, task.y)
        proba, figures = copies(model, task)
        both = model.predict_proba(task.X_test)[:, 1], proba[:, 1]
        auc = np.subtract(*(metrics.roc_auc_score(task.y_test, p) for p in both))
        accuracy = np.subtract(*(np.mean((p > 0.5) == task.y_test) for p in both))
        yield {"task": task.name, "AUC lost": auc, "accuracy lost": accuracy, **figures}


def classes(seed):
    for task in tasks.multiclass(seed):
        model = halfknown.MulticlassPUClassifier(random_state=0).fit(task.X, task.y)
        proba, figures = copies(model, task)
        both = model.predict(task.X_test), model.classes_[proba.argmax(axis=1)]
        lost = np.subtract(*(np.mean(predicted == task.y_test) for predicted in both))
        yield {"task": task.name, "accuracy lost": lost, **figures}


def tags(seed):
    for task in hidden_tags(seed):
        model = halfknown.MultilabelPUClassifier(random_state=0).fit(task.X, task.y)
        proba, figures = copies(model, task)
        both = model.predict_proba(task.X_test), proba
        lost = np.subtract(*(metrics.average_precision_score(task.y_test, p) for p in both))
        yield {"task": task.name, "macro AP lost": lost, **figures}


def batches(seed):
    """Test rows are drawn so that the positives' odds change, and nothing else does."""
    rng = np.random.default_rng(seed)
    for task in tasks.tabular(seed):
        model = halfknown.PUClassifier(random_state=0).fit(task.X, task.y)
        for odds in ODDS:
            chances = np.where(task.y_test, odds, 1.0)
            rows = rng.choice(len(chances), BATCH, p=chances / chances.sum())
            found, truth = halfknown.drift(model, task.X_test.iloc[rows]), task.y_test[rows].mean()
            low, high = found["share_interval"]
            yield {
                "task": f"odds times {odds:.2g}",
                "error": abs(found["share"] - truth),
                "of the mean probability": abs(
                    model.predict_proba(task.X_test.iloc[rows])[:, 1].mean() - truth
                ),
                "of the prior": abs(model.prior_ - truth),
                "coverage": low <= truth <= high,
                "width": high - low,
            }


if __name__ == "__main__":
    tables = {table.__name__: table for table in (binary, classes, tags, batches)}
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=tables)
    args = options.parse(parser)
    results = pd.DataFrame(row for seed in args.seeds for row in tables[args.table](seed))
    print(results.groupby("task", sort=False).mean().round(4).to_string(), "\n")
    print(results.drop(columns="task").astype(float).agg(["mean", "max"]).round(4).to_string())
