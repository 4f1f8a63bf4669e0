"""Rare positives in a long table."""

import numpy as np
import polars as pl

from halfknown import load


def test_the_top_rows_all_join_the_sample_and_the_count_holds(bench):
    rng = np.random.default_rng(0)
    truth = np.isin(np.arange(40_000), rng.choice(40_000, 120, replace=False))
    known = truth & (rng.random(40_000) < 0.4)
    X = (rng.normal(size=(40_000, 3)) + 3 * truth[:, None]).round(3)
    pl.DataFrame(X).with_columns(y=known.astype(int)).write_csv("a.csv")
    bench.sizes(piece=200_000, most=(100, 100, 2000))
    _, summary = bench.find("a.csv --label y --labeling random")
    sample = load("out/model.halfknown").sample_
    assert len(sample) <= 2000 + known.sum()
    assert truth[sample].sum() > 0.9 * truth.sum()  # a uniform sample has a twentieth of the hidden
    low, high = summary["hidden_positives_interval"]
    assert low <= (truth & ~known).sum() <= high < 5 * low
