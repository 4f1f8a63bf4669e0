"""How often a guaranteed recall is reached."""

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.trust.fits import fitted
from halfknown import choose_cutoff
from halfknown.core.labels import PULabels
from halfknown.judging.guarantee import recall_threshold

RUNS, KNOWN, HIDDEN = 5000, 300, 1700
SHAPES = [stats.norm(), stats.expon(), stats.cauchy(), stats.beta(0.5, 0.5)]


def simulated(recall, rng):
    labels = PULabels.read(np.arange(KNOWN + 1) < KNOWN)
    for run in range(RUNS):
        shape = SHAPES[run % len(SHAPES)]
        scores = shape.rvs(KNOWN + 1 + HIDDEN, random_state=rng)
        threshold = recall_threshold(scores[: KNOWN + 1], labels, recall, HIDDEN)
        yield "simulated, new rows", recall, shape.sf(threshold)
        yield "simulated, the list", recall, (scores[KNOWN + 1 :] >= threshold).mean()


def real(recall, seeds):
    for suite in ("tabular", "scarce"):
        for task, model in fitted(suite, seeds):
            cutoff = choose_cutoff(model, recall=recall)
            hidden = (task.truth == 1) & (task.y == 0)
            yield f"{suite}, the list", recall, hidden[cutoff.rows].sum() / hidden.sum()
            yield f"{suite}, new rows", recall, model.predict(task.X_test[task.y_test == 1]).mean()
            model.cutoff_ = None


def tables(seeds):
    rng = np.random.default_rng(seeds[0])
    rows = [row for r in (0.5, 0.8, 0.9, 0.95) for row in (*simulated(r, rng), *real(r, seeds))]
    runs = pd.DataFrame(rows, columns=["rows", "asked", "recall"])
    runs = runs.assign(holds=runs.recall >= runs.asked, excess=runs.recall - runs.asked)
    yield runs.pivot_table(["holds", "excess"], "rows", "asked", margins=True, sort=False)
