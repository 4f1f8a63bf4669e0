"""KernelPUClassifier: its solver beside Clarabel and SVC, its memory, and its accuracy."""

import resource
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from benchmarks import options
from benchmarks.qp import optimum
from benchmarks.scoreboard import tasks
from benchmarks.scoreboard.tasks import binary_task
from halfknown import KernelPUClassifier, hide_labels
from halfknown.core.labels import PULabels
from halfknown.core.sampling import PopulationCounts
from halfknown.features.design import Design
from halfknown.features.schema import Schema
from halfknown.learners.kernel.kernels import Kernel, Points
from halfknown.learners.kernel.objective import Objective
from halfknown.learners.kernel.search import alphas_to_try, kernels_to_try
from halfknown.learners.kernel.solver import Limits, solve

DEFAULT = KernelPUClassifier()
LIMITS = Limits(DEFAULT.tol, DEFAULT.max_iter, DEFAULT.cache_size)


def timed(work, *args):
    start = perf_counter()
    return work(*args), perf_counter() - start


def problems(name: str, n_rows: int | None, penalties: list[int]):
    """The solver's run for each kernel, with the middle gamma and these places in alpha's grid."""
    task = binary_task(name, seed=0)
    _, features = Schema.learn(task.X[:n_rows])
    points, y = Points.from_matrix(Design.fit(features).transform(features)), task.y[:n_rows]
    labels = PULabels.read(y == 1)
    population = PopulationCounts.from_labels(labels, "censoring")
    for kernel in (kernels_to_try(points)[1], Kernel(None)):
        for alpha in np.take(alphas_to_try(kernel, points, task.prior), penalties):
            objective = Objective.from_labels(labels, population, task.prior, alpha)
            found, seconds = timed(solve, kernel, points, objective, LIMITS)
            kind = "rbf" if kernel.gamma else "linear"
            row = {"table": name, "rows": len(y), "kernel": kind, "alpha": alpha}
            problem = kernel.gamma, points.matrix, y, task.prior, alpha
            yield {**row, "gap": found.gap, "seconds": seconds}, found, problem


def qp():
    for n_rows in (250, 500, 1000):
        for row, found, (gamma, X, y, prior, alpha) in problems("spambase", n_rows, [2]):
            best, seconds = optimum(gamma, X, y, "censoring", prior, alpha)
            yield {**row, "QP seconds": seconds, "difference": found.objective - best}


def svc():
    """SVC separates known from unlabeled rows, in balance, under the same penalty."""
    for name in ("spambase", "mushroom", "magic", "adult"):
        for row, _, (gamma, X, y, _, alpha) in problems(name, None, [2, 4]):
            peer = SVC(C=1 / (2 * alpha * len(y)), kernel=row["kernel"], class_weight="balanced")
            _, seconds = timed(peer.set_params(gamma=gamma or "scale").fit, X, y)
            yield {**row, "SVC seconds": seconds, "ratio": row["seconds"] / seconds}


def large():
    """50,000 unlabeled rows of 50 columns. The peak is the whole process's, on Linux."""
    X, truth = make_classification(52_000, 50, n_informative=10, weights=[0.7], random_state=0)
    y = hide_labels(truth, 2000, random_state=0)
    for prior in (truth.mean(), "auto"):
        model, seconds = timed(KernelPUClassifier(prior, random_state=0).fit, X, y)
        yield {
            "prior": "estimated" if prior == "auto" else "given",
            "seconds": seconds,
            "peak MB so far": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
            "updates": model.n_iter_,
            "gap": model.duality_gap_,
            "accuracy": np.mean((model.hidden_proba_ > 0.5)[y == 0] == truth[y == 0]),
        }


def accuracy(seed: int = 10):
    """Test figures with every setting at its default. The grids were chosen on seed 0."""
    rows = {}
    for task in tasks.tabular(seed):
        model, seconds = timed(KernelPUClassifier(random_state=0).fit, task.X, task.y)
        proba = model.predict_proba(task.X_test)[:, 1]
        rows[task.name] = {
            "accuracy": np.mean((proba > 0.5) == task.y_test),
            "by the sign of f": np.mean((model.margin(task.X_test) > 0) == task.y_test),
            "auc": roc_auc_score(task.y_test, proba),
            "brier": np.mean((proba - task.y_test) ** 2),
            "seconds": seconds,
        }
    rows["mean"] = pd.DataFrame(rows).mean(axis=1)
    return ({"table": name, **row} for name, row in rows.items())


if __name__ == "__main__":
    tables = {table.__name__: table for table in (qp, svc, large, accuracy)}
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=tables)
    results = pd.DataFrame(tables[options.parse(parser).table]())
    print(results.to_string(index=False, float_format="{:.3g}".format))
