"""Finds the scoreboard, which holds the tasks and real data and is kept outside the repository."""

import os
import sys
from importlib import import_module
from pathlib import Path

FOLDER = Path(os.environ.get("SCOREBOARD", Path(__file__).parents[2] / "shared" / "scoreboard"))
if not (FOLDER / "tasks.py").exists():
    sys.exit(f"There is no scoreboard in {FOLDER}; set SCOREBOARD to its folder.")
sys.dont_write_bytecode = True
sys.path.append(str(FOLDER))

tasks = import_module("tasks")


def binary_task(name: str, seed: int, frequency: float = tasks.LABEL_FREQUENCY):
    X, target = tasks._table(name)
    positive = target.isin(tasks.POSITIVE_CLASSES[name]).to_numpy()
    return tasks.censored(name, X, positive, seed, frequency)
