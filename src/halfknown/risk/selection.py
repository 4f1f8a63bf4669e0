"""aaPU's sample selection: which unlabeled rows join S, the set that is treated as positive.

After each epoch S grows by `n_select` rows, which the paper calls n_s. A `Selection` adds the
unlabeled rows U with the highest scores, and keeps them. A `FreshSelection` picks all of S anew.

References
----------
Xu et al. (2019), "Revisiting sample selection approach to positive-unlabeled learning: turning
unlabeled data into positive rather than negative", arXiv:1901.10155.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.sampling import Problem
from halfknown.risk.terms import Roles

_PAPER_GRID = (40, 80, 160, 320)
_PAPER_UNLABELED = 50_000  # CIFAR-10's training set
_FULL_WORTH = 1000  # known positives. S lacks the hard cases, so it must not drown a large P


def printed_candidates(problem: Problem) -> list[int]:
    """The paper's candidates for n_s, scaled to the size of U and shared among the classes."""
    scale = (~problem.labeled).sum() / _PAPER_UNLABELED / len(problem.priors)
    smallest = max(_PAPER_GRID[0] * scale, 1.0)
    return [math.ceil(smallest * n_select / _PAPER_GRID[0]) for n_select in _PAPER_GRID]


def _nothing() -> Ints:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Selection:
    """The set S, in the order in which it was picked."""

    rows: Ints = field(default_factory=_nothing)
    classes: Ints = field(default_factory=_nothing)

    def grown(self, scores: Floats, problem: Problem, n_select: int) -> Self:
        """S with up to `n_select` more rows for each class: those that cost most as negatives.

        Every loss l(-g) rises with g, so the scores give the same order, without the ties of a
        loss that has saturated. A row is picked once and a labelled row never. No class gets more
        rows than U is expected to hold of it.

        `scores` has shape (n_rows, K). Among several classes, a score counts by its lead over the
        row's other scores.
        """
        scores = _leads(scores) if scores.shape[1] > 1 else scores
        free = ~problem.labeled
        free[self.rows] = False
        rows, classes = [self.rows], [self.classes]
        for k, most in enumerate(problem.hidden_counts):
            room = max(int(most + 1e-6) - int((self.classes == k).sum()), 0)
            candidates = np.flatnonzero(free)
            ranked = candidates[np.argsort(-scores[candidates, k], kind="stable")]
            best = ranked[: min(n_select, room)]
            free[best] = False
            rows.append(best)
            classes.append(np.full(len(best), k))
        return replace(self, rows=np.concatenate(rows), classes=np.concatenate(classes))

    def drawn_as_unlabeled(self, problem: Problem) -> Mask:
        """The rows that fill U's places in a batch. Those of S are among them, so come twice."""
        return ~problem.labeled

    def cast(self, roles: Roles) -> Roles:
        """The roles to train with, from those in which S's places have no other."""
        return roles


@dataclass(frozen=True)
class FreshSelection(Selection):
    """S as the top of U by the latest scores, so that a wrong pick can drop out again."""

    worth: float = 1.0  # of a row, in known positives
    as_known: bool = False

    @classmethod
    def top(cls, scores: Floats, problem: Problem, size: int, as_known: bool = False) -> Self:
        """The best `size` rows by scores of shape (n_rows, 1), or all positives that U should hold.

        Where rows have weights, both are amounts of weight.
        """
        unlabeled, [hidden] = np.flatnonzero(~problem.labeled), problem.hidden_counts
        ranked = unlabeled[np.argsort(-scores[unlabeled, 0], kind="stable")]
        weights = np.ones(len(ranked)) if problem.weights is None else problem.weights[ranked]
        rows = ranked[weights.cumsum() <= min(size, hidden + 1e-6)]
        worth = _FULL_WORTH / max(float(hidden), _FULL_WORTH)
        return cls(rows, np.zeros_like(rows), worth, as_known)

    def drawn_as_unlabeled(self, problem: Problem) -> Mask:
        """Each place of S serves U too. Its two terms in B then cancel without sampling error."""
        drawn = ~problem.labeled
        drawn[self.rows] = False
        return drawn

    def cast(self, roles: Roles) -> Roles:
        population, selected = roles.population + roles.selected, self.worth * roles.selected
        weighted = roles._replace(population=population, selected=selected)
        return counted_as_known(weighted) if self.as_known else weighted


def counted_as_known(roles: Roles) -> Roles:
    """With S in B as well as in A, as P is.

    That is fair only to a full S. B needs positives of every kind, and a small S holds the obvious
    ones alone.
    """
    return roles._replace(positive=roles.positive + roles.selected, selected=0 * roles.selected)


def _leads(scores: Floats) -> Floats:
    """Each score less the best of its row's others."""
    second, first = np.sort(scores, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == first, second, first)
