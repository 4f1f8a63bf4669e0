"""Warnings: whether planted faults raise them, and whether sound tasks are spared."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.trust.fits import fit, fitted
from halfknown import diagnose

MAX_ROWS = 4000  # of a task with a planted fault


def codes(issues):
    """Drift counts as one warning, whether it is seen in a column or in the scores."""
    return {"drift" if issue.code.endswith("_drift") else issue.code for issue in issues}


def rows_of(task, rows):
    X = task.X.iloc[rows].reset_index(drop=True)
    return replace(task, X=X, y=task.y[rows], truth=task.truth[rows])


def planted(task, rng):
    """Each fault's name, the code of the issue that it should raise, the task, and any settings."""
    known, n_rows = np.flatnonzero(task.y), len(task.y)

    def with_column(values, base=task):
        return replace(base, X=base.X.assign(extra=values))

    yield "shuffled labels", "no_signal", replace(task, y=rng.permutation(task.y)), {}
    few = np.isin(np.arange(n_rows), known[:10]).astype(int)
    yield "ten labels", "few_positives", replace(task, y=few), {}
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n_rows), "D")
    yield "a confirmation date", "label_leak", with_column(pd.Series(days).where(task.y == 1)), {}
    ids = rng.permutation(9 * n_rows)[:n_rows] + 10**6 * task.y
    yield "ids of two series", "label_leak", with_column(ids), {}
    ordered = rows_of(task, np.argsort(-task.y, kind="stable"))
    yield "row order", "label_leak", with_column(np.arange(n_rows), ordered), {}
    twice = rows_of(task, np.append(np.arange(n_rows), known[::2]))
    twice.y[n_rows:] = 0
    yield "half of the positives twice", "duplicate_rows", twice, {}
    amounts = rng.lognormal(3, 1, n_rows).round(2)
    rounded = np.where(task.y, amounts.round(), amounts)
    yield "rounded in one file", "formats_differ", with_column(rounded), {}
    yield (
        "cents in one file",
        "label_leak",
        with_column(np.where(task.y, 100, 1) * (amounts + 20)),
        {},
    )
    yield "a prior far too high", "prior_too_high", task, {"prior": 0.5 + task.prior * 0.7}
    if (low := task.prior / 5) > 1.05 * task.y.mean():
        yield "a fifth of the prior", "prior_too_low", task, {"prior": low}


def drifted(task, rng):
    """New rows from one end of a column, and new rows that are mostly positive."""
    X = task.X_test
    column = X[X.columns[X.nunique().argmax()]].rank(method="first", pct=True)
    codes = pd.Series(pd.factorize(X[X.columns[X.nunique().argmax()]], sort=True)[0])
    common = codes == codes.mode()[0]
    yield "another part of the population", X[~common if common.mean() > 0.3 else column > 0.5]
    kept = rng.random(len(X)) < np.where(task.y_test, 1, 0.02)
    yield "nearly all positive", X[kept]


def catches(seed):
    rng = np.random.default_rng(seed)
    for whole, model in fitted("tabular", [seed]):
        task = rows_of(whole, np.arange(min(len(whole.y), MAX_ROWS)))
        task = task if task.y.sum() >= 60 else whole
        for name, kind, faulty, settings in planted(task, rng):
            yield name, whole.name, kind in codes(diagnose(fit(faulty, **settings), faulty.X))
        for name, X_new in drifted(whole, rng):
            yield name, whole.name, "drift" in codes(diagnose(model, X_new=X_new))


def on_sound_tasks(seeds):
    for task, model in fitted("tabular", seeds):
        raised = codes(diagnose(model, task.X, X_new=task.X_test))
        yield {"task": task.name, "any warning": bool(raised)}


def tables(seeds):
    sound = pd.DataFrame(on_sound_tasks(seeds))
    yield pd.concat([sound.groupby("task").sum(), sound.iloc[:, 1:].sum().to_frame("all").T])
    rows = pd.DataFrame(catches(seeds[0]), columns=["fault", "task", "raised"])
    table = rows.groupby("fault", sort=False).raised.agg(["sum", "count"])
    yield table.assign(missed=rows[~rows.raised].groupby("fault").task.agg(", ".join))
