import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from halfknown import HalfknownError
from halfknown.core.labels import PULabels
from halfknown.learners.bases import NystroemBasis
from halfknown.learners.boosting import fit_boosting
from halfknown.learners.linear import fit_linear
from halfknown.learners.stacking import stacking_weights
from halfknown.learners.targets import Targets, one_output


def lesson_of(y, weights=None):
    labels = PULabels.read(y == 1, sample_weight=weights)
    return Targets(one_output(labels), np.ones(len(y), dtype=bool))


def test_the_linear_learner_agrees_with_scikit_learn(gaussians):
    X, y, _ = gaussians(gap=2).sample(800)
    fold_targets = lesson_of(y)
    [ours] = fit_linear(X, [fold_targets], np.random.default_rng(0), penalty=5)
    theirs = LogisticRegression(C=1 / 5).fit(X, y, fold_targets.examples().weights)
    assert ours(X) == pytest.approx(theirs.decision_function(X), abs=0.05)


def test_a_sample_stands_for_the_whole_lesson():
    rng = np.random.default_rng(0)
    fold_targets = lesson_of(
        (np.arange(20_000) < 50).astype(int), rng.exponential(size=20_000)
    ).examples()
    sample = fold_targets.sample(2000, rng)
    assert sample.known.sum() == 50
    assert len(sample.rows) == pytest.approx(2050, rel=0.1)
    assert sample.weights.sum() == pytest.approx(fold_targets.weights.sum(), rel=0.05)


def test_landmarks_give_the_gaussian_kernel():
    points = np.random.default_rng(0).normal(size=(600, 3))
    transforms = NystroemBasis.fit(points)
    assert transforms(points) == pytest.approx(
        rbf_kernel(points, transforms.points, gamma=transforms.gamma)
    )


def test_the_blend_weighs_learners_by_their_worth(gaussians):
    X, y, truth = gaussians(gap=2).sample(10_000)
    weaker = np.random.default_rng(1).normal(1.0 * truth)
    weights = stacking_weights(np.column_stack([X, weaker]), PULabels.read(y == 1))
    assert weights == pytest.approx([2 / 3, 0, 1 / 3], abs=0.07)  # as the true log-odds do


def test_a_missing_openmp_runtime_is_named(tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(HalfknownError, match="libomp"):
        fit_boosting(np.ones((5, 2)), [], np.random.default_rng(0))
