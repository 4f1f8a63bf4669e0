import numpy as np
import pytest
from scipy import sparse

from halfknown.learners.boosting import fit_boosting
from halfknown.learners.forest import fit_forest
from halfknown.learners.lessons import Lesson
from halfknown.multiclass.forest import fit_forest as fit_class_forest
from halfknown.problem.evidence import Evidence

FITS = {
    "forest": lambda X, lesson, rng: fit_forest(X, lesson, rng, 50),
    "classes": lambda X, _, rng: fit_class_forest(X, np.eye(3)[np.arange(len(X)) % 3], rng),
    "boosting": fit_boosting,
    "sparse boosting": lambda X, lesson, rng: fit_boosting(sparse.csr_array(X), lesson, rng),
}


@pytest.mark.parametrize("n_rows", [9, 400])  # with 9, boosting finds no split
@pytest.mark.parametrize("name", FITS)
def test_plain_trees_agree_to_the_last_bit_even_at_the_thresholds(name, n_rows):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n_rows, 4)) * (rng.random((n_rows, 4)) < 0.7)).astype(np.float32)
    evidence = Evidence.read((X[:, 0] > 0.5) | (np.arange(n_rows) % 9 == 0))
    lesson = Lesson.against(evidence.unlabeled, evidence, np.ones(n_rows, dtype=bool))
    grown = FITS[name](X, lesson, rng).trees
    plain = grown.plain()
    cuts = plain.thresholds[np.abs(plain.thresholds) > 1e-30]  # LightGBM reads less as zero
    edges = rng.choice(np.append(cuts, np.float32(0)), (1500, 4))
    for rows in (X, X[:1], edges, np.nextafter(edges, np.inf) * (edges != 0)):
        given = sparse.csr_array(rows) if "sparse" in name else rows
        np.testing.assert_array_equal(plain.total(given), grown.total(rows))
