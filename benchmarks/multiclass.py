"""Figures for several classes that the scoreboard's own command does not give."""

import time

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from benchmarks import options
from benchmarks.scoreboard import entrants, tasks
from halfknown import MulticlassPUClassifier, hide_labels

DIGITS = ("pendigits", "optdigits")


def load_mnist(seed: int):
    data = np.load(tasks.DATA / "images" / "mnist.npz")
    X, X_test = (data[f"x_{part}"].reshape(-1, 784) for part in ("train", "test"))
    y = hide_labels(data["y_train"], 10, per_class=True, random_state=seed)
    return X, y, X_test, data["y_test"]


def mnist(seed: int):
    X, y, X_test, y_test = load_mnist(seed)
    start = time.perf_counter()
    proba = MulticlassPUClassifier(random_state=seed).fit(X, y).predict_proba(X_test)
    yield {
        "row": "default, on pixels",
        "accuracy": np.mean(proba.argmax(axis=1) == y_test),
        "confidence": proba.max(axis=1).mean(),
        "seconds": time.perf_counter() - start,
    }


def networks(seed: int):
    """MNIST's first 50 principal components, with even priors, so that no graph takes part."""
    X, y, X_test, y_test = load_mnist(seed)
    pca = PCA(50).fit(X / np.float32(255))
    X, X_test = (pca.transform(part / np.float32(255)) for part in (X, X_test))
    rows = {method: {"method": method} for method in ("supervised", "upu", "nnpu", "aapu")}
    rows["aapu, 100 epochs"] = {"method": "aapu", "early_stopping": False, "max_epochs": 100}
    for method, settings in rows.items():
        start = time.perf_counter()
        model = MulticlassPUClassifier([0.1] * 10, random_state=seed, **settings).fit(X, y)
        accuracy = np.mean(model.predict(X_test) == y_test)
        yield {"row": method, "accuracy": accuracy, "seconds": time.perf_counter() - start}


def shares(seed: int):
    """Classes thinned at rates from a tenth to one, in a random order."""
    for name in DIGITS:
        X, target = tasks.table(name)
        rng = np.random.default_rng(seed)
        kept = rng.random(len(X)) < rng.permutation(np.geomspace(0.1, 1, 10))[target]
        task = tasks.few_labels(name, X[kept], target[kept], seed)
        model = MulticlassPUClassifier(random_state=seed).fit(task.X, task.y)
        truth = np.bincount(task.truth) / len(task.truth)
        yield {
            "row": name,
            "total_variation": np.abs(model.priors_ - truth).sum() / 2,
            "of_even_shares": np.abs(0.1 - truth).sum() / 2,
        }


def other(seed: int):
    """Two random digits lose all their labels."""
    for name in DIGITS:
        task = tasks.few_labels(name, *tasks.table(name), seed)
        unseen = np.isin(task.truth, np.random.default_rng(seed).choice(10, 2, replace=False))
        y = np.where(unseen, -1, task.y)
        model = MulticlassPUClassifier(other_label=10, random_state=seed).fit(task.X, y)
        yield {
            "row": name,
            "share_error": abs(model.priors_[-1] - unseen.mean()),
            "auc": roc_auc_score(unseen[y < 0], model.predict_proba(task.X)[y < 0, -1]),
        }


def calibration(seed: int):
    """The expected calibration error of the top class, in ten bins of equal size."""
    for task in tasks.multiclass(seed):
        model = MulticlassPUClassifier(random_state=seed).fit(task.X, task.y)
        proba = model.predict_proba(task.X_test)
        gaps = proba.max(axis=1) - (proba.argmax(axis=1) == task.y_test)
        bins = np.array_split(gaps[np.argsort(proba.max(axis=1))], 10)
        yield {"row": task.name, "error": np.mean([abs(part.mean()) for part in bins])}


def curve(seed: int):
    """Test accuracy on optdigits against the labels of each class."""
    spreading = entrants.label_spreading
    full = tasks.few_labels("optdigits", *tasks.table("optdigits"), seed)
    names = {"supervised": "Equation 2", "upu": "Equation 8", "nnpu": "Non-negative form"}
    for count in (1, 3, 10, 30, 100):
        y = hide_labels(full.truth, count, per_class=True, random_state=seed)
        task = tasks.Task(full.name, full.X, y, full.truth, full.X_test, full.y_test)
        predicted = {"LabelSpreading": spreading(task).proba.argmax(axis=1)}
        for method, name in {**names, "auto": "Default"}.items():
            priors = "auto" if method == "auto" else [0.1] * 10
            model = MulticlassPUClassifier(priors, method=method, random_state=seed)
            predicted[name] = model.fit(task.X, y).predict(task.X_test)
        yield {"row": count, **{k: np.mean(p == task.y_test) for k, p in predicted.items()}}


def plot(means: pd.DataFrame, path: str) -> None:
    axes = means.iloc[:, ::-1].plot(logx=True, marker="o", figsize=(6.5, 4), grid=True)
    axes.set(xlabel="Labels of each class", ylabel="Test accuracy", title="optdigits")
    axes.set_xticks(means.index, map(str, means.index))
    axes.minorticks_off()
    axes.figure.savefig(path, dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    tables = {f.__name__: f for f in (mnist, networks, shares, other, calibration, curve)}
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--plot", metavar="PNG", help="for curve; needs matplotlib")
    args = options.parse(parser)
    results = pd.DataFrame(row for seed in args.seeds for row in tables[args.table](seed))
    means = results.groupby("row", sort=False).mean()
    print(means.round(3).to_string())
    if args.plot:
        plot(means, args.plot)
