"""Time, peak memory and accuracy together, with the peers in the same run on the same threads."""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

import halfknown
from benchmarks import options
from benchmarks.scoreboard import entrants, score, tasks

PEER = "pulearn bagging"
COLUMNS, CLASSES, LABELS_PER_CLASS = 50, 5, 20


def apart(work, *args):
    """In a fresh process, so that the peak memory is that of this work alone."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts kilobytes


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def entrant_figures(name: str, args) -> dict:
    import lightgbm  # noqa: F401  (no entrant's imports are timed)
    import pulearn

    tasks.DATA = args.data
    entrant = entrants.ENTRANTS[args.suite][name]
    measure = partial(score.measure, entrant)
    with (
        threadpool_limits(args.jobs),
        patch.object(halfknown, "PUClassifier", partial(halfknown.PUClassifier, n_jobs=args.jobs)),
        patch.object(
            pulearn, "BaggingPuClassifier", partial(pulearn.BaggingPuClassifier, n_jobs=args.jobs)
        ),
    ):
        runs = [
            timed(partial(measure, t))
            for seed in args.seeds
            for t in tasks.SUITES[args.suite](seed)
        ]
    get_reusable_executor(kill_workers=True).shutdown()  # or pulearn's idle for five minutes
    means = pd.DataFrame(figures | times for figures, times in runs).mean()
    return {"row": name, **means, "peak MB": peak_megabytes()}


def peers(args):
    """With several jobs, pulearn's work is in other processes, so only its seconds count."""
    rows = [apart(entrant_figures, name, args) for name in ("halfknown", PEER, *args.also)]
    for row in rows:
        yield row | {f"{key} ratio": row[key] / rows[1][key] for key in ("seconds", "cpu")}


def threads(args):
    """Task by task in turns, so that a change in the machine's speed falls on all alike."""
    import lightgbm  # noqa: F401  (no entrant's imports are timed)
    import pulearn  # noqa: F401

    def default(n_jobs, task):
        model = halfknown.PUClassifier(sampling=task.sampling, n_jobs=n_jobs, random_state=0)
        return entrants.answer_of(model.fit(task.X, task.y), task)

    each = {"one thread": partial(default, 1), "two threads": partial(default, 2)}
    each[PEER] = entrants.ENTRANTS[args.suite][PEER]
    with threadpool_limits(1):
        runs = [
            {"row": name, **score.measure(entrant, task)}
            for seed in args.seeds
            for task in tasks.SUITES[args.suite](seed)
            for name, entrant in each.items()
        ]
    means = pd.DataFrame(runs).groupby("row", sort=False).mean()
    ratios = {
        f"of {name}": means["seconds"] / means["seconds"][name] for name in (PEER, "two threads")
    }
    return means.assign(**ratios).reset_index()


def clusters(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping classes of three clusters each, in ten dimensions, mixed into noisy columns."""
    rng = np.random.default_rng(0)
    centres, mixing = 1.5 * rng.normal(size=(3 * CLASSES, 10)), rng.normal(size=(10, COLUMNS))
    cluster = rng.integers(len(centres), size=n_rows)
    X = (centres[cluster] + rng.normal(size=(n_rows, 10))) @ mixing + rng.normal(
        size=(n_rows, COLUMNS)
    )
    return X.astype(np.float32), cluster % CLASSES


def write_clusters(n_rows: int, folder: Path) -> None:
    X, truth = clusters(n_rows)
    y = halfknown.hide_labels(truth, keep=LABELS_PER_CLASS, per_class=True, random_state=0)
    labels = pl.Series(y).replace(-1, None)
    pl.DataFrame(X).with_columns(label=labels).write_csv(folder / "rows.csv", float_precision=4)
    np.save(folder / "truth.npy", truth)


def classify_figures(folder: Path, jobs: int) -> dict:
    line = ["classify", folder / "rows.csv", "--label", "label", "--out", folder / "out"]
    command = [sys.executable, "-m", "halfknown", *line, "--jobs", str(jobs)]
    _, times = timed(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    scores = pl.read_csv(folder / "out" / "scores.csv")
    truth = np.load(folder / "truth.npy")[scores["row"].to_numpy()]
    return {
        "seconds": times["seconds"],
        "cpu": used.ru_utime + used.ru_stime,
        "peak MB": used.ru_maxrss / 1024,
        "accuracy": np.mean(scores["predicted"].to_numpy() == truth),
    }


def classify(args):
    """From a CSV file to the report."""
    first = None
    for n_rows in args.rows:
        with tempfile.TemporaryDirectory() as folder:
            apart(write_clusters, n_rows, Path(folder))
            figures = apart(classify_figures, Path(folder), args.jobs)
        first = first or figures
        yield {"row": f"{n_rows:,}", **figures, "ratio": figures["seconds"] / first["seconds"]}


def scoring(args):
    """New rows, by a model trained on 200,000 with 2,000 known positives, and by its file."""
    X, truth = clusters(300_000)
    y = halfknown.hide_labels(truth[:200_000] == 0, 2000, random_state=0)
    model = halfknown.PUClassifier(n_jobs=args.jobs, random_state=0)
    yield {"row": "fit", **timed(partial(model.fit, X[:200_000], y))[1]}
    with tempfile.TemporaryDirectory() as folder:
        halfknown.save(model, Path(folder) / "model.halfknown")
        loaded = halfknown.load(Path(folder) / "model.halfknown").set_params(n_jobs=args.jobs)
    for name, scorer in [("fitted", model), ("loaded", loaded)]:
        flagged, times = timed(partial(scorer.predict, X[200_000:]))
        accuracy = np.mean(flagged == (truth[200_000:] == 0))
        yield {"row": f"100,000 rows, {name}", **times, "accuracy": accuracy}


def start(args):
    """The best of ten runs each, taken in turns."""
    lines = {"import numpy": ["-c", "import numpy"], "--help": ["-m", "halfknown", "--help"]}
    best = dict.fromkeys(lines, np.inf)
    for name, line in list(lines.items()) * 10:
        run = partial(subprocess.run, [sys.executable, *line], check=True, capture_output=True)
        best[name] = min(best[name], timed(run)[1]["seconds"])
    for name, seconds in best.items():
        yield {"row": name, "seconds": seconds, "ratio": seconds / best["import numpy"]}


if __name__ == "__main__":
    tables = {table.__name__: table for table in (peers, threads, classify, scoring, start)}
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--suite", choices=["tabular", "scarce", "case-control"], default="tabular")
    parser.add_argument("--also", nargs="*", default=[], help="more of the scoreboard's entrants")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    args = options.parse(parser)
    print(pd.DataFrame(tables[args.table](args)).set_index("row").round(4).to_string())
