"""Run as `python -m trust TABLE` from `benchmarks/`."""

import argparse
import warnings

import pandas as pd

from trust import audits, faults, guarantee, metrics, selection

TABLES = {
    "metrics": metrics,
    "guarantee": guarantee,
    "audit": audits,
    "scorer": selection,
    "warnings": faults,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="+", choices=TABLES, help="Those of one run share their fits.")
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--seeds", type=int, default=3)
args = parser.parse_args()
warnings.simplefilter("ignore")
pd.set_option("display.width", 200, "display.max_columns", 20, "display.max_rows", 200)
for name in args.tables:
    for table in TABLES[name].tables(range(args.first_seed, args.first_seed + args.seeds)):
        print(f"\n{name}\n{table.round(3)}", flush=True)
