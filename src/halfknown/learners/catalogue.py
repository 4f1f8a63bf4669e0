"""The built-in learners."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from halfknown.learners.boosting import fit_boosting
from halfknown.learners.ensemble import Model
from halfknown.learners.forest import fit_forest
from halfknown.learners.graph import fit_graph
from halfknown.learners.kernel import fit_kernel
from halfknown.learners.lessons import Lesson
from halfknown.learners.linear import fit_linear
from halfknown.problem.arrays import Matrix
from halfknown.problem.evidence import Evidence

_LEAST_NEGATIVES = 10  # for learners of their own
_MOST_GRAPH_ROWS = 100_000  # beyond this, looking up neighbours costs more than all the rest


class Learner(NamedTuple):
    """What the known positives are set against.

    "unlabeled": all other rows. "negatives": the known negatives. "guesses": all other rows, with
    the probabilities that the other learners' blend gives them.
    """

    name: str
    against: Literal["unlabeled", "negatives", "guesses"]
    view: str
    fit: Callable[[Matrix, list[Lesson], np.random.Generator], Sequence[Model]]  # one for each fold

    def suits(self, evidence: Evidence) -> bool:
        if self.against == "negatives":
            return evidence.effective(evidence.negative) >= _LEAST_NEGATIVES
        return self.can_score(len(evidence))

    def can_score(self, n_rows: int) -> bool:
        return self.view != "neighbours" or n_rows <= _MOST_GRAPH_ROWS


_forest = partial(fit_forest, least_others=50, least_trees=24)
_second_forest = partial(fit_forest, least_others=300, least_trees=14)
_splines = partial(fit_linear, penalty=5.0)

BUILT_IN = [
    Learner("forest", "unlabeled", "table", _forest),
    Learner("splines", "unlabeled", "splines", _splines),
    Learner("kernel", "unlabeled", "kernel", fit_kernel),
    Learner("graph", "unlabeled", "neighbours", fit_graph),
    Learner("forest on negatives", "negatives", "table", _forest),
    Learner("splines on negatives", "negatives", "splines", _splines),
    Learner("kernel on negatives", "negatives", "kernel", fit_kernel),
    Learner("boosting, round 2", "guesses", "columns", fit_boosting),
    Learner("forest, round 2", "guesses", "table", _second_forest),
    Learner("splines, round 2", "guesses", "splines", partial(fit_linear, penalty=3.0)),
]

# LightGBM's OpenMP runtime can clash with PyTorch's.
BESIDE_TORCH = [learner for learner in BUILT_IN if learner.fit is not fit_boosting]
