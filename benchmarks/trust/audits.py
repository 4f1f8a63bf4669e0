"""Audits of 100 rows, answered from the hidden labels."""

import warnings

import numpy as np
import pandas as pd

from benchmarks.trust.fits import fitted
from halfknown.checking.audit import Strata
from halfknown.jobs.auditing.assess import assess_sample
from halfknown.jobs.report.facts import reading_down
from halfknown.judging.estimate import in_whole_rows
from halfknown.judging.ranking import Ranking

DRAWS, SIZE = 60, 100


def audits(task, model, answered=SIZE, draws=DRAWS):
    ranking = Ranking.from_model(model)
    truth, hidden = task.truth[ranking.rows] == 1, in_whole_rows(ranking.hidden)
    top, (lengths, finds) = max(hidden.estimate, 1), reading_down(ranking, None)
    facts = {
        "n_rows": len(task.y),
        "n_labeled": task.y.sum(),
        "n_confirmed": 0,
        "sampling": task.sampling,
        "has_signal": model.has_signal_,
        "hidden_positives": hidden.estimate,
        "hidden_positives_interval": hidden[1:],
        "reading_down": {"rows": lengths, **finds._asdict()},
    }
    for seed in range(draws):
        strata = Strata.draw(ranking.proba, top, SIZE, np.random.default_rng(seed))
        done = np.arange(SIZE) < answered
        with warnings.catch_warnings(record=True, action="always") as raised:
            found = assess_sample(strata, done, done & truth[strata.places], top, facts)
        row = {"task": task.name, "warned": bool(raised)}
        # The model is wrong if its own interval misses, for the list or for its top.
        at = np.searchsorted(lengths, top)
        right = hidden.low <= truth.sum() <= hidden.high
        right &= finds.low[at] <= truth[:top].sum() <= finds.high[at]
        row |= {"model wrong": not right, "warned in vain": bool(raised) and right}
        for name, true in (("precision", truth[:top].mean()), ("hidden_positives", truth.sum())):
            low, high = found[name]["low"], found[name]["high"]
            unit = 1 if name == "precision" else true
            row |= {f"{name} covered": low <= true <= high, f"{name} width": (high - low) / unit}
        yield row


def tables(seeds):
    cases = [("tabular", SIZE), ("biased", SIZE), ("tabular", SIZE // 2)]
    rows = pd.DataFrame(
        {"labels": suite, "answered": answered, **row}
        for suite, answered in cases
        for task, model in fitted(suite, seeds)
        for row in audits(task, model, answered)
    )
    yield rows.drop(columns="task").groupby(["labels", "answered"], sort=False).mean()
    yield rows[rows.answered == SIZE].drop(columns="answered").groupby(["labels", "task"]).mean()
