"""What every risk takes and gives.

A risk is a weighted sum of losses over rows. `Roles` says which sets each row belongs to, and
`RiskValue` holds the result with its gradient.

Scores have shape (n, K): one column for each one-against-rest problem, so K = 1 for a binary one. A
risk is the sum over the columns.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from halfknown.core.arrays import Array, Floats, Ints, array_namespace
from halfknown.core.sampling import Problem
from halfknown.core.targets import UNLABELED


class Roles(NamedTuple):
    """How much each row counts in each set: weights of shape (n, K), zero outside the set.

    A row may have several roles. Under censoring a known positive is also in the population.
    """

    positive: Array  # P
    population: Array  # what the papers call U; may have shape (n, 1)
    selected: Array  # aaPU's S
    negative: Array  # rows known not to be of the class


class RiskValue(NamedTuple):
    value: Array  # the risk to report
    gradient: Array  # (n, K): the derivative, by each score, of the objective to step on
    positive_part: Array  # (K,): A, the cost of the positives
    negative_part: Array  # (K,): B, the cost of the negatives, before any clamp


class Sums(Protocol):
    """Each array's sum over the rows. Those may lie in several processes, so a risk takes every
    sum over rows from here, and asks for as many at once as it can."""

    def __call__(self, *arrays: Array) -> list[Array]: ...


def total(values: Array) -> Array:
    """The sum over the rows."""
    xp = array_namespace(values)
    return (np.add.reduce if xp is np else xp.sum)(values, axis=0)  # np.sum takes twice as long


def local_sums(*arrays: Array) -> list[Array]:
    return [total(array) for array in arrays]


OfScores: TypeAlias = Callable[[Array], RiskValue]


class Risk:
    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        """Bind the roles and the priors, shape (K,), and return a function of the scores alone.

        An epoch's batches share their roles, and so the weights that this works out.
        """
        raise NotImplementedError

    def __call__(
        self, scores: Array, roles: Roles, priors: Array, sums: Sums = local_sums
    ) -> RiskValue:
        return self.over(roles, priors, sums)(scores)


def per_unit(size: Array) -> Array:
    """1 / size; zero for an empty set, which then costs nothing."""
    xp = array_namespace(size)
    return xp.where(size > 0, 1 / xp.where(size > 0, size, 1.0), 0.0)


def roles_of(
    problem: Problem,
    weights: Floats | None = None,
    selected_as: Ints | None = None,
    dtype: DTypeLike = np.float64,
) -> Roles:
    """The roles of a problem's rows.

    `weights` says how many rows each one stands for, in place of the problem's own.
    `selected_as` gives the class under which a
    row is in S, or UNLABELED. Such a row has no other role: a selected row stays in U by being
    listed twice.
    """
    n_rows = len(problem.codes)
    weights = problem.weights if weights is None else weights
    weight = (np.ones(n_rows) if weights is None else weights).astype(dtype)[:, None]
    chosen = (np.full(n_rows, UNLABELED) if selected_as is None else selected_as)[:, None]
    classes = np.arange(len(problem.priors))
    positive = problem.codes[:, None] == classes
    return Roles(
        positive=weight * positive,
        population=weight * (problem.population_mask[:, None] & (chosen == UNLABELED)),
        selected=weight * (chosen == classes),
        negative=weight * (problem.labeled[:, None] & ~positive),
    )
