"""Times reading a clean 1 GB CSV file against polars alone.

Ours is all that the commands do before they learn: bytes to typed features, label and ids.
Each reading runs in a process of its own, in turns. The file is deleted afterwards.
"""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from halfknown.tables.formats.options import FileOptions
from halfknown.tables.marking import Marking
from halfknown.tables.pu_dataset import read_one_table
from halfknown.tables.sample import ForcedRows
from halfknown.tables.sources import as_source, job_context

SIZE, ROWS_AT_ONCE, REPEATS = 10**9, 200_000, 3
READERS = {
    "polars": ("import polars as pl", "pl.read_csv(path)"),
    "halfknown": (
        "from benchmarks.reading import read",
        "read(path)",
    ),
}
TIMER = """
import pathlib, sys, time
{}
path, start = pathlib.Path(sys.argv[1]), time.perf_counter()
table = {}
print(time.perf_counter() - start)
"""


def read(path: Path):
    names = {"label": "y", "id": "id"}
    with job_context(FileOptions(), whole=True) as context:
        data = as_source(path)
        return read_one_table(
            data, context.open(data, names), names, Marking(), context, 0, ForcedRows()
        )


def write(path: Path) -> None:
    """An id, 12 decimals, 3 whole numbers, 3 categories, a date and a label."""
    rng, n, start = np.random.default_rng(0), ROWS_AT_ONCE, 0
    towns = pl.Series(["Oslo", "Rome", "Lima", "Buenos Aires", "Kuala Lumpur"])
    with path.open("wb") as file:
        while file.tell() < SIZE:
            columns = {
                "id": "C" + pl.int_range(start, start + n, eager=True).cast(pl.String),
                **{f"x{j}": rng.normal(0, 100, n).round(4) for j in range(12)},
                **{f"n{j}": rng.integers(1000, size=n) for j in range(3)},
                **{f"town{j}": towns.gather(rng.integers(5, size=n)) for j in range(3)},
                "day": pl.Series(rng.integers(18_000, 20_000, n)).cast(pl.Date),
                "y": (rng.random(n) < 0.05).astype(int),
            }
            pl.DataFrame(columns).write_csv(file, include_header=not start)
            start += n


def seconds(reader: str, path: Path) -> float:
    command = [sys.executable, "-c", TIMER.format(*READERS[reader]), path]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "clean.csv"))
        runs = [{reader: seconds(reader, path) for reader in READERS} for _ in range(REPEATS)]
    times = {reader: median(run[reader] for run in runs) for reader in READERS}
    for reader, time in times.items():
        print(f"{reader:10} {time:5.1f} s   of", *(f"{run[reader]:.1f}" for run in runs))
    print(f"ratio      {times['halfknown'] / times['polars']:5.2f}")
