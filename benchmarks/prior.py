"""How much each constant of the prior's estimate matters: each is lowered, raised and taken out."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from benchmarks import options
from benchmarks.scoreboard import bias, tasks
from halfknown import PUClassifier
from halfknown.prior.mixture import estimate_mixture_proportion, shrunk_for_few_labels, standardised
from halfknown.prior.settings import SETTINGS
from halfknown.pu.result import fit_result_of

SUITES = {
    "60% labelled": lambda seed: (tasks.binary_task(n, seed, 0.6) for n in tasks.POSITIVE_CLASSES),
    "tabular": tasks.tabular,
    "scarce": tasks.scarce,
    "papers": bias.papers,
}
# The values at which a constant has no effect.
WITHOUT = {
    "slope_spread": np.inf,
    "share_shape": 1.0,
    "elbo_rows": 0.0,
    "effective_size": 1.0,
    "model_error": 0.0,
    "few_labels": 0.0,
}


def variations():
    yield "as set", SETTINGS
    for name, value in asdict(SETTINGS).items():
        others = [value / 1.5, value * 1.5, *([WITHOUT[name]] if name in WITHOUT else [])]
        for other in dict.fromkeys(round(other, 2) for other in others):
            yield f"{name} = {other:g}", replace(SETTINGS, **{name: other})


def measure(task):
    """The scores stay those of the default's own fit."""
    result = fit_result_of(PUClassifier(random_state=0).fit(task.X, task.y))
    labels, population = result.scores.labels, result.population
    scores, true = standardised(result.scores.log_odds, labels), task.truth[task.y == 0].mean()
    for name, settings in variations():
        mixture = estimate_mixture_proportion(scores, labels, settings=settings)
        mixture = shrunk_for_few_labels(mixture, labels, settings)
        low, high = mixture.interval
        yield {
            "settings": name,
            "count_error": abs(mixture.unlabeled_prior / true - 1),
            "coverage": low <= true <= high,
            "width": population.prior(high) - population.prior(low),
        }


if __name__ == "__main__":
    args = options.parse(options.parser(__doc__))
    runs = pd.DataFrame(
        {"suite": name, **row}
        for name, suite in SUITES.items()
        for seed in args.seeds
        for task in suite(seed)
        for row in measure(task)
    )
    means = runs.groupby(["settings", "suite"], sort=False).mean().unstack(sort=False)
    print(means.round(3).to_string())
