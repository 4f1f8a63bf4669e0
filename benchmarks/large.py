"""Time and memory of `find` on a large table, and of `score` with Dask or a compact model.

The synthetic tables are written into FOLDER, and used again if they are there.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

COLUMNS, PRIOR, LABELED = 50, 0.05, 0.1
AT_ONCE = 100_000
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "268435456", "MALLOC_MMAP_THRESHOLD_": "33554432"}


def truth_of(start):
    return np.random.default_rng([start, 0]).random(AT_ONCE) < PRIOR


def table(folder, n_rows):
    """Normal columns, ten of which are one unit higher for the positives."""
    path = folder / f"table-{n_rows}.csv"
    if not path.exists():
        with (draft := path.with_suffix(".draft")).open("wb") as file:
            for start in range(0, n_rows, AT_ONCE):
                rng, truth = np.random.default_rng([start, 1]), truth_of(start)
                X = rng.standard_normal((AT_ONCE, COLUMNS), dtype=np.float32)
                X[truth, :10] += 1
                frame = pl.DataFrame(X, schema=[f"x{j}" for j in range(COLUMNS)]).with_columns(
                    id="c" + pl.int_range(start, start + AT_ONCE).cast(pl.String),
                    y=(truth & (rng.random(AT_ONCE) < LABELED)).astype(int),
                )
                frame.head(n_rows - start).write_csv(
                    file, include_header=not start, float_precision=4
                )
        draft.rename(path)
    return path


def measured(*words):
    """Runs a command in a process of its own, which then prints its costs."""
    command = [sys.executable, "-m", "benchmarks.large", "--run", *map(str, words)]
    start = time.perf_counter()
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return {"wall": time.perf_counter() - start, **json.loads(said.stdout.splitlines()[-1])}


def run_here(words):
    from halfknown.cli import console
    from halfknown.cli.app import app

    stages, last = defaultdict(float), ["Starting", 0.0]

    def note(stage, *_):
        stages[last[0]] += time.process_time() - last[1]
        fitting = stage.startswith("Training") or last[0] == "Fitting" and _[1] > 1000  # noqa: RUF021
        last[:] = "Fitting" if fitting else stage, time.process_time()

    reporting_to = console.reporting_to
    console.reporting_to = lambda _: reporting_to(note)
    app(words, standalone_mode=False)
    note("", 0, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # as Linux counts
    print(json.dumps({"cpu": time.process_time(), "peak": peak, "stages": stages}))


def rare(folder, n_rows):
    """One row in a thousand is positive. How far they stand out, and how many are known, vary."""
    for seed, (shift, labeled) in enumerate(product([1.0, 1.5, 2.0], [0.05, 0.15, 0.3, 0.6])):
        rng = np.random.default_rng(seed)
        truth, X = rng.random(n_rows) < 0.001, rng.standard_normal((n_rows, 25), dtype=np.float32)
        X[truth, :6] += shift
        y = truth & (rng.random(n_rows) < labeled)
        data, out = folder / "rare.csv", folder / "rare"
        pl.DataFrame(X).with_columns(y=y.astype(int)).write_csv(data, float_precision=4)
        cost = measured("find", data, "--label", "y", "--out", out)
        summary, true = json.loads((out / "summary.json").read_text()), (truth & ~y).sum()
        low, high = summary["hidden_positives_interval"]
        top = pl.read_csv(out / "scores.csv", columns=["row"], n_rows=int(true))["row"]
        print(
            f"shift {shift}, {labeled:.0%} known: {true} hidden, estimated "
            f"{summary['hidden_positives']} ({low} to {high}), "
            f"{'held' if low <= true <= high else 'missed'}; {truth[top].mean():.2f} of the top; "
            f"{cost['wall']:.0f} s, {cost['peak'] / 1e9:.2f} GB",
            flush=True,
        )


def hits_of(rows, n_rows):
    return np.concatenate([truth_of(start) for start in range(0, n_rows, AT_ONCE)])[rows]


def find(folder, n_rows):
    from sklearn.metrics import roc_auc_score

    data, out = table(folder, n_rows), folder / f"found-{n_rows}"
    cost = measured("find", data, "--label", "y", "--id", "id", "--out", out)
    print(f"{n_rows:,} rows, {data.stat().st_size / 1e9:.2f} GB: {cost['wall']:.0f} s, ", end="")
    print(f"{cost['cpu']:.0f} s of CPU, {cost['peak'] / 1e9:.2f} GB at the peak")
    print("CPU seconds:", ", ".join(f"{k} {s:.1f}" for k, s in cost["stages"].items()))
    summary = json.loads((out / "summary.json").read_text())
    scores = pl.read_csv(out / "scores.csv", columns=["row", "probability"])
    hits = hits_of(scores["row"].to_numpy(), n_rows)
    print(f"AUC {roc_auc_score(hits, scores['probability']):.4f}; {hits.sum():,} hidden, ", end="")
    print(f"estimated {summary['hidden_positives']:,} {summary['hidden_positives_interval']}")
    print(f"Model: {(out / 'model.halfknown').stat().st_size / 1e6:.1f} MB", summary["warnings"])


def peer(folder, n_rows):
    """pulearn's bagging, set as on the scoreboard but on every core, from the file to a list."""
    from pulearn import BaggingPuClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.tree import DecisionTreeClassifier

    data, start = table(folder, n_rows), time.perf_counter()
    frame = pl.read_csv(data)
    X, y = frame.drop("id", "y").to_numpy(), frame["y"].to_numpy()
    settings = {"n_estimators": 100, "max_samples": int(y.sum()), "n_jobs": -1, "random_state": 0}
    model = BaggingPuClassifier(DecisionTreeClassifier(min_samples_leaf=5), **settings).fit(X, y)
    listed = frame.select("id", probability=model.oob_decision_function_[:, 1]).filter(y == 0)
    listed.sort("probability", descending=True).write_csv(folder / "peer.csv")
    print(f"pulearn bagging, {n_rows:,} rows: {time.perf_counter() - start:.0f} s, ", end="")
    print(f"AUC {roc_auc_score(hits_of(y == 0, n_rows), listed['probability']):.4f}")


def score(folder, n_rows):
    """With the model that `find` left for a million rows."""
    from distributed import Client, LocalCluster

    data, model = table(folder, n_rows), folder / "found-1000000" / "model.halfknown"
    if not model.exists():
        find(folder, 1_000_000)
    os.environ.update(ONE_THREAD | KEEP_MEMORY)  # as the manual starts its workers
    walls = []
    for n_workers in (1, 2):
        settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=n_workers, **settings) as cluster, Client(cluster) as client:
            client.run(__import__, "halfknown.jobs.score", on_error="raise")
            before, address = client.run(time.process_time), cluster.scheduler_address
            cost = measured("score", model, data, "--scheduler", address, "--out", folder / "s.csv")
            spent = [f"{now - before[w]:.1f}" for w, now in client.run(time.process_time).items()]
        walls.append(cost["wall"])
        print(f"{n_workers} workers: {cost['wall']:.1f} s. CPU seconds: {cost['cpu']:.1f} ", end="")
        print(f"in the command, {' and '.join(spent)} in the workers")
    print(f"Two are {walls[0] / walls[1]:.2f} times as fast")


def compact(folder, n_rows):
    """`score` on one thread, with the full model and, where the release has it, the compact one."""
    import halfknown

    data, full = table(folder, n_rows), folder / "found-1000000" / "model.halfknown"
    if not full.exists():
        find(folder, 1_000_000)
    models = {"full": full}
    if hasattr(model := halfknown.load(full), "compact"):
        models["compact"] = folder / "compact.halfknown"
        halfknown.save(model.compact(pl.read_csv(data, n_rows=50_000)), models["compact"])
    os.environ.update(ONE_THREAD)
    for name, path in models.items():
        cost = measured("score", path, data, "--jobs", 1, "--out", folder / "s.csv")
        proba = pl.read_csv(folder / "s.csv")["probability"].to_numpy()
        accuracy = np.mean((proba > 0.5) == hits_of(slice(n_rows), n_rows))
        print(f"{name}: {1e6 * cost['wall'] / n_rows:.1f} µs a row, accuracy {accuracy:.4f}")
        print("CPU seconds:", ", ".join(f"{k} {s:.1f}" for k, s in cost["stages"].items()))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        run_here(sys.argv[2:])
    else:
        tables = {work.__name__: work for work in (find, rare, peer, score, compact)}
        parser = argparse.ArgumentParser("python -m benchmarks.large", description=__doc__)
        parser.add_argument("folder", type=Path)
        parser.add_argument("what", choices=tables)
        parser.add_argument("--rows", type=int, default=1_000_000)
        given = parser.parse_args()
        given.folder.mkdir(parents=True, exist_ok=True)
        tables[given.what](given.folder, given.rows)
