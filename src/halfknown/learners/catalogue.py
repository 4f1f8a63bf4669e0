"""The built-in learners."""

from functools import partial

from halfknown.core.labels import PULabels
from halfknown.learners.boosting import fit_boosting
from halfknown.learners.feature_sets import Columns, Landmarks, Neighbours, Splines, Table
from halfknown.learners.forest import fit_forest
from halfknown.learners.linear import fit_kernel, fit_linear
from halfknown.learners.protocol import Learner
from halfknown.learners.spreading import fit_positive_density

MIN_NEGATIVES = 10  # for learners of their own
MAX_GRAPH_ROWS = 100_000  # beyond this, looking up neighbours costs more than all the rest


_forest = partial(fit_forest, min_others=50, min_trees=16)
_second_forest = partial(fit_forest, min_others=300, min_trees=14)
_splines = partial(fit_linear, penalty=5.0)

BUILT_IN = [
    Learner("forest", "unlabeled", Table, _forest),
    Learner("splines", "unlabeled", Splines, _splines),
    Learner("kernel", "unlabeled", Landmarks, fit_kernel),
    Learner("graph", "unlabeled", Neighbours, fit_positive_density),
    Learner("forest on negatives", "negatives", Table, _forest),
    Learner("splines on negatives", "negatives", Splines, _splines),
    Learner("kernel on negatives", "negatives", Landmarks, fit_kernel),
    Learner("boosting, round 2", "pseudo-labels", Columns, fit_boosting),
    Learner("forest, round 2", "pseudo-labels", Table, _second_forest),
    Learner("splines, round 2", "pseudo-labels", Splines, partial(fit_linear, penalty=3.0)),
]

# LightGBM's OpenMP runtime can clash with PyTorch's.
BESIDE_TORCH = [learner for learner in BUILT_IN if learner.fit is not fit_boosting]
# For a fit that only serves to estimate propensities.
QUICK = [
    learner
    for learner in BUILT_IN
    if learner.name in ("forest", "splines", "kernel", "boosting, round 2")
]


def suitable(learners: list[Learner], labels: PULabels, n_rows: int = 0) -> list[Learner]:
    """If the labels are those of a sample, `n_rows` is the size of its table."""
    has_negatives = labels.effective(labels.negative) >= MIN_NEGATIVES
    return [
        learner
        for learner in learners
        if (learner.against != "negatives" or has_negatives)
        and (learner.feature_set is not Neighbours or max(n_rows, len(labels)) <= MAX_GRAPH_ROWS)
    ]
