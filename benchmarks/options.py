"""The options of every benchmark that reads the public data sets."""

import argparse
import sys
import warnings
from pathlib import Path

from benchmarks.scoreboard import tasks

_SOURCES = "`python -m benchmarks.sources` says where each data set is published"


def parser(description: str) -> argparse.ArgumentParser:
    name = sys.modules["__main__"].__spec__.name.removesuffix(".__main__")
    made = argparse.ArgumentParser(f"python -m {name}", description=description, epilog=_SOURCES)
    made.add_argument("--data", type=Path, default="data", help="the folder of the data sets")
    made.add_argument("--first-seed", type=int, default=0)
    made.add_argument("--seeds", type=int, default=3)
    return made


def parse(made: argparse.ArgumentParser) -> argparse.Namespace:
    """`seeds` comes back as a range."""
    args = made.parse_args()
    args.seeds = range(args.first_seed, args.first_seed + args.seeds)
    tasks.DATA = args.data
    warnings.simplefilter("ignore")
    sys.excepthook = _explain
    return args


def _explain(kind, error, traceback) -> None:
    if isinstance(error, FileNotFoundError) and str(tasks.DATA) in str(error):
        print(f"{error}. Give --data the folder of the data sets; {_SOURCES}.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)
