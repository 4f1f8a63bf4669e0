import numpy as np
import pandas as pd
import pytest

from halfknown.learners.catalogue import BUILT_IN


@pytest.fixture(autouse=True)
def _quick_and_in_an_empty_folder(tmp_path, monkeypatch):
    """One learner and few draws: the way in has no bearing on either."""
    monkeypatch.chdir(tmp_path)
    splines = [learner for learner in BUILT_IN if learner.name == "splines"]
    monkeypatch.setattr("halfknown.estimators.fitting.BUILT_IN", splines)
    monkeypatch.setattr("halfknown.judging.confusion._DRAWS", 60)


@pytest.fixture
def customers():
    """As pandas reads an export: money and days as text, and a row number. `truth` is apart."""
    rng, n = np.random.default_rng(0), 900
    truth = rng.random(n) < 0.3
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(600, size=n), "D")
    columns = {
        "n": np.arange(n),
        "customer": 10_000 + 7 * rng.permutation(n),
        "spent": [f"${x:,.2f}" for x in rng.lognormal(6 + 2 * truth, 0.4)],
        "visits": np.where(rng.random(n) < 0.1, np.nan, rng.poisson(3 + 3 * truth)),
        "joined": days.strftime("%d/%m/%Y"),
        "zip": [["01067", "20095", "07743"][k + rng.integers(2)] for k in truth],
        "plan": rng.choice(["basic", "plus", "Plus"], n, p=[0.5, 0.49, 0.01]),
        "shop": "online",
        "bought": np.where(truth & (rng.random(n) < 0.4), "yes", None),
    }
    return pd.DataFrame(columns), truth
