"""The count on each family of tables, under a prior that was learnt without that family."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.count import learn
from halfknown.count.posterior import Posterior
from halfknown.count.prior import Assumptions, learnt_weights

_TOP = 100


def figures(count, true):
    """In logarithms of 1 + the count. The score is that of Gneiting and Raftery (2007)."""
    (estimate, low, high), truth = np.log1p(count), np.log1p(true)
    miss = max(truth - high, low - truth, 0)
    return {
        "factor": abs(estimate - truth),
        "coverage": miss == 0,
        "width": high - low,
        "interval_score": high - low + 20 * miss,
    }


def measured(problem, weights):
    posterior = Posterior.given(problem.bins, weights)
    scores, truth = problem.scores[~problem.known], problem.truth[~problem.known]
    count, top = posterior.left(), np.argsort(-scores)[: min(_TOP, truth.sum())]
    curve = posterior.curve.with_mean(count[0] / len(scores), scores, np.ones(len(scores)))
    top_error = abs(expit(curve.log_odds(scores[top])).mean() - truth[top].mean())
    return figures(count, truth.sum()) | {"top_error": top_error}


def held_out(teaching, problems):
    """A row for each of the `problems`, by default and told that the pick is random."""
    for labeling in ("unknown", "random"):
        assumptions = Assumptions(labeling, "censoring")
        taught, start = (
            learn.taught_by(teaching, assumptions),
            pd.Series(learnt_weights(assumptions)),
        )
        drawn, families = learn.samples(taught, start), np.array([p.family for p in taught])
        judged = learn.taught_by(problems, assumptions)
        for family in dict.fromkeys(p.family for p in judged):
            weights = learn.fitted(drawn[families != family], start, steps=40).to_dict()
            for problem in (p for p in judged if p.family == family):
                pick = "random" if problem.pick == "random" else "biased"
                about = {"labeling": labeling, "pick": pick, "known": problem.known.sum()}
                yield about | measured(problem, weights)


def summarised(rows, by):
    """Means, which for the factor and the width are geometric."""
    means = rows.groupby(by, observed=True).mean(numeric_only=True).drop(columns="known")
    return means.assign(factor=np.exp(means["factor"]), width=np.exp(means["width"])).round(3)


def report(rows):
    bands = pd.cut(rows["known"], [0, 30, 100, np.inf]).rename("labels")
    for by in (["labeling", "pick", bands], ["labeling", "pick"]):
        print(summarised(rows, by).to_string(), "\n")
