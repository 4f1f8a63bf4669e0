"""Learns the count's prior, or judges it with each family of tables held out in turn."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from benchmarks import options
from benchmarks.count import judge, learn
from benchmarks.count.scores import scored

TEACHING = range(100, 116)  # seeds

parser = options.parser(__doc__)
parser.add_argument("task", choices=["scores", "learn", "judge"])
parser.add_argument("folder", type=Path, help="where the scores are kept between runs")
args = options.parse(parser)
if args.task == "scores":
    scored(args.folder, args.seeds)
elif args.task == "learn":
    weights = learn.table(scored(args.folder, TEACHING))
    weights.to_csv(files("halfknown.count") / "prior.csv", lineterminator="\n")
    print(weights.to_string())
else:
    teaching, problems = (scored(args.folder, seeds) for seeds in (TEACHING, args.seeds))
    judge.report(pd.DataFrame(judge.held_out(teaching, problems)))
