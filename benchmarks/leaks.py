"""How often the warnings about leaks and codes come, with and without cause, and their cost.

`clean` runs `find` on the unaltered tasks. `planted` adds a column that follows the label but for
some stray rows, or enters each row three times with a little noise.
"""

import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd

import halfknown
from benchmarks import options
from benchmarks.scoreboard import tasks
from halfknown.features import parsing
from halfknown.judging import diagnose

CODES = {"label_leak", "rows_not_independent", "labels_backwards", "duplicate_rows"}
CODES |= {"missing_codes", "may_be_missing_code", "label_lists"}
CHECKS = [(diagnose, "fragile_count"), (diagnose, "duplicates"), (parsing, "find_codes")]


def timed(function, seconds):
    def run(*arguments):
        start, found = time.process_time(), list(function(*arguments))
        seconds.append(time.process_time() - start)
        return found

    return run


def clean(task):
    seconds, start = [], time.process_time()
    with ExitStack() as stack:
        for module, name in CHECKS:
            stack.enter_context(patch.object(module, name, timed(getattr(module, name), seconds)))
        result = halfknown.find(pd.DataFrame(task.X).assign(known=task.y), label="known", jobs=1)
    said = [issue for issue in result.issues if issue.code in CODES]
    print(*(f"{task.name}: {issue}\n" for issue in said), sep="", end="", flush=True)
    return {"warned": bool(said), "checks": sum(seconds), "find": time.process_time() - start}


def planted(task):
    rng, X = np.random.default_rng(0), task.X.assign(known=task.y)
    marked = (task.y == 1) ^ (rng.random(len(X)) < 0.1 * task.y.mean())
    thrice = X[: len(X) // 3].loc[lambda rows: rows.index.repeat(3)]
    numbers = thrice.drop(columns="known").select_dtypes("number")
    thrice[numbers.columns] = (
        numbers + 0.02 * rng.normal(size=numbers.shape) * numbers.std().to_numpy()
    )
    tables = {"column": X.assign(extra=rng.normal(4 * marked)), "rows": thrice}
    tables["rows with an id"] = thrice.assign(extra=7 * thrice.index)
    row = {}
    for name, table in tables.items():
        result = halfknown.find(table, label="known", jobs=1)
        hidden = (task.truth - task.y)[: len(X) // (1 if name == "column" else 3)].mean() * len(
            table
        )
        warned = any(issue.code in {*CODES, "hard_edge"} for issue in result.issues)
        row[name] = warned if result.summary["hidden_positives"] < hidden / 2 else np.nan
    return row


if __name__ == "__main__":
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=["clean", "planted"])
    args = options.parse(parser)
    suites = ["tabular", "scarce", "text"] if args.table == "clean" else ["tabular"]
    each = (
        (name, task) for name in suites for seed in args.seeds for task in tasks.SUITES[name](seed)
    )
    results = pd.DataFrame({"suite": name} | globals()[args.table](task) for name, task in each)
    print(results.set_index("suite").astype(float).groupby("suite").agg(["mean", "count"]).round(3))
