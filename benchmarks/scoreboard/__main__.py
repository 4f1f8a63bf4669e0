"""Scores halfknown and its peers on the same PU problems."""

import pandas as pd

from benchmarks import options
from benchmarks.scoreboard import bias, tasks
from benchmarks.scoreboard.entrants import ENTRANTS, OURS
from benchmarks.scoreboard.score import measure

SUITES = tasks.SUITES | bias.SUITES

parser = options.parser(__doc__)
parser.add_argument("suites", nargs="+", choices=SUITES)
parser.add_argument("--who", choices=["halfknown", "peers", "all"], default="halfknown")
parser.add_argument("--per-task", action="store_true", help="also print a row for every task")
args = options.parse(parser)
for suite in args.suites:
    chosen = {
        name: entrant
        for name, entrant in ENTRANTS[suite].items()
        if args.who == "all" or (name in OURS) == (args.who == "halfknown")
    }
    results = pd.DataFrame(
        {"task": task.name, "entrant": name, **measure(entrant, task)}
        for seed in args.seeds
        for task in SUITES[suite](seed)
        for name, entrant in chosen.items()
    )
    print(f"\n{suite}")
    if args.per_task:
        print(results.groupby(["task", "entrant"], sort=False).mean().round(3).to_string(), "\n")
    means = results.groupby("entrant", sort=False).mean(numeric_only=True)
    print(means.round(4).to_string(), flush=True)
