"""Rare positives in a long table."""

import dask
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest

from halfknown import PUClassifier, load


def rare():
    rng = np.random.default_rng(0)
    truth = np.isin(np.arange(40_000), rng.choice(40_000, 120, replace=False))
    known = truth & (rng.random(40_000) < 0.4)
    X = (rng.normal(size=(40_000, 3)) + 3 * truth[:, None]).round(3)
    return pl.DataFrame(X).with_columns(y=known.astype(int)), truth, known


def test_the_top_rows_all_join_the_sample_and_the_count_holds(bench):
    frame, truth, known = rare()
    frame.write_csv("a.csv")
    bench.sizes(piece=200_000, most=(100, 100, 2000))
    _, summary = bench.find("a.csv --label y --labeling random")
    sample = load("out/model.halfknown").sample_
    assert len(sample) <= 2000 + known.sum()
    assert truth[sample].sum() > 0.9 * truth.sum()  # a uniform sample has a twentieth of the hidden
    low, high = summary["hidden_positives_interval"]
    assert low <= (truth & ~known).sum() <= high < 5 * low


def test_a_second_table_of_rare_positives_brings_a_second_sample_too(bench):
    frame, truth, known = rare()
    frame.drop("y").write_csv("u.csv")
    frame.filter(y=1).drop("y").write_csv("p.csv")
    bench.sizes(piece=200_000, most=(100, 100, 2000))
    _, summary = bench.find("--positives p.csv --unlabeled u.csv --sampling censoring")
    assert summary["n_labeled"] == known.sum()
    assert truth[load("out/model.halfknown").sample_].sum() > 0.9 * truth.sum()


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
def test_a_dask_frame_gets_one_too_however_it_is_cut(bench):
    frame, truth, known = rare()
    frame = frame.to_pandas().assign(town=np.resize(["Ulm", "Jena", "Bonn"], len(frame)))
    bench.sizes(most=(100, 100, 2000))

    def fitted(n_partitions):
        table = dd.from_pandas(frame, npartitions=n_partitions)
        with dask.config.set(scheduler="sync"):
            model = PUClassifier(labeling="random", random_state=0)
            return model.fit(table.drop(columns="y"), table["y"])

    model = fitted(5)
    assert model.sample_.tolist() == fitted(1).sample_.tolist()
    assert len(model.sample_) <= 2000 + known.sum()
    assert truth[model.sample_].sum() > 0.9 * truth.sum()
    assert model.hidden_positives_ == pytest.approx((truth & ~known).sum(), rel=0.4)
