import lightgbm
import numpy as np
import pytest
from scipy import sparse

from halfknown.core.labels import PULabels
from halfknown.learners.forest import fit_class_forest, fit_forest
from halfknown.learners.targets import Targets, one_output, output_per_class
from halfknown.learners.trees import lightgbm_trees

FITS = {
    "forest": lambda X, fold_targets, rng: fit_forest(X, [fold_targets], rng, 50, 24)[0],
    "classes": lambda X, fold_targets, rng: fit_class_forest(
        X,
        [Targets(output_per_class(np.arange(len(X)) % 3, np.arange(len(X))), fold_targets.allowed)],
        rng,
    )[0],
}


def table(n_rows, rng):
    X = (rng.normal(size=(n_rows, 4)) * (rng.random((n_rows, 4)) < 0.7)).astype(np.float32)
    return X, (X[:, 0] > 0.5) | (np.arange(n_rows) % 9 == 0)


def trials(X, plain, rng):
    """The table, one row, and rows at and just above the thresholds."""
    cuts = plain.thresholds[np.abs(plain.thresholds) > 1e-30]  # LightGBM reads less as zero
    edges = rng.choice(np.append(cuts, np.float32(0)), (1500, 4))
    return X, X[:1], edges, np.nextafter(edges, np.inf) * (edges != 0)


@pytest.mark.parametrize("n_rows", [9, 400])
@pytest.mark.parametrize("name", FITS)
def test_plain_trees_agree_to_the_last_bit_even_at_the_thresholds(name, n_rows):
    rng = np.random.default_rng(0)
    X, known = table(n_rows, rng)
    labels = PULabels.read(known)
    fold_targets = Targets(one_output(labels), np.ones(n_rows, dtype=bool))
    grown = FITS[name](X, fold_targets, rng).trees
    plain = grown.plain()
    for rows in trials(X, plain, rng):
        np.testing.assert_array_equal(plain.total(rows), grown.total(rows))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_rows", "n_leaves"), [(9, 8), (400, 3), (400, 8), (400, 9)])
def test_boosted_trees_agree_with_lightgbm_whether_looked_up_or_walked(n_rows, n_leaves, form):
    rng = np.random.default_rng(0)
    X, known = table(n_rows, rng)  # with 9 rows there is no split
    settings = {"objective": "binary", "num_leaves": n_leaves, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, known), 20)
    plain = lightgbm_trees(booster)
    assert (plain._lookup_table is None) == (n_leaves > 8)
    for rows in trials(X, plain, rng):
        theirs = booster.predict(rows, raw_score=True, num_threads=1)
        np.testing.assert_array_equal(plain.total(form(rows))[:, 0], theirs)
