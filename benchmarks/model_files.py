"""File sizes, and how fast a model scores before and after it is saved. Times are CPU seconds."""

import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import timeit

from sklearn.datasets import make_classification

from halfknown import MulticlassPUClassifier, PUClassifier, hide_labels, load, save


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def one_row(model, rows):
    """The median, in milliseconds by the clock."""
    return 1e3 * median(
        timeit(partial(model.predict_proba, rows[j : j + 1]), number=1) for j in range(200)
    )


def main():
    X, truth = make_classification(30_000, 30, n_informative=10, n_classes=4, random_state=0)
    X, new, truth = X[:10_000], X[10_000:], truth[:10_000]
    labels = {
        PUClassifier: hide_labels(truth == 0, keep=0.3, random_state=0),
        MulticlassPUClassifier: hide_labels(truth, keep=100, per_class=True, random_state=0),
    }
    for cls, y in labels.items():
        model = cls(random_state=0).fit(X, y)
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.halfknown")
            saving, (loaded, loading) = timed(save, model, path)[1], timed(load, path)
            size = path.stat().st_size / 1e6
        (before, fitted), (after, plain) = (timed(m.predict_proba, new) for m in (model, loaded))
        print(
            f"{cls.__name__}: {size:.1f} MB, save {saving:.2f}, load {loading:.2f}, "
            f"score {fitted:.2f} fitted and {plain:.2f} loaded, equal: {(before == after).all()}"
        )
        print(f"  one row: {one_row(loaded, new):.2f} ms")
        if hasattr(model, "compact"):  # so that this also runs on earlier releases
            small, making = timed(model.compact, X)
            with TemporaryDirectory() as folder:
                save(small, path := Path(folder, "model.halfknown"))
                size, scoring = path.stat().st_size / 1e6, timed(small.predict_proba, new)[1]
            print(f"  compact: {size:.2f} MB, made in {making:.1f}, score {scoring:.2f}", end=", ")
            print(f"one row: {one_row(small, new):.2f} ms")


if __name__ == "__main__":
    main()
