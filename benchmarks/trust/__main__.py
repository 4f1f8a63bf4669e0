"""The estimated metrics, guarantees, audits, scorers and warnings, against the hidden truth."""

import pandas as pd

from benchmarks import options
from benchmarks.trust import audits, faults, guarantee, metrics, selection

TABLES = {
    "metrics": metrics,
    "guarantee": guarantee,
    "audit": audits,
    "scorer": selection,
    "warnings": faults,
}

parser = options.parser(__doc__)
parser.add_argument("tables", nargs="+", choices=TABLES, help="Those of one run share their fits.")
args = options.parse(parser)
pd.set_option("display.width", 200, "display.max_columns", 20, "display.max_rows", 200)
for name in args.tables:
    for table in TABLES[name].tables(args.seeds):
        print(f"\n{name}\n{table.round(3)}", flush=True)
