"""A final random sample of the unchecked rows, which bounds the recall with no assumption.

It is an audit with one stratum. Showing that fewer than m positives are left in N rows takes about
2.5 N / m rows, if none of them proves positive.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from halfknown.checking.audit import Strata, StratumCounts
from halfknown.checking.checks import Check
from halfknown.core.arrays import Ints
from halfknown.judging.guarantee import CONFIDENCE

_KEPT = 0.2  # of the risk, for the samples that may follow one


def too_many_missed(n_positives: int, recall: float) -> int:
    """The fewest unfound positives with which so many found ones fall short of this recall."""
    return int(n_positives / recall + 1e-9) + 1 - n_positives


def risk_of(attempt: int) -> float:
    """8% for the first sample, 1.6% for the next, and so on: 10% for any number of tries."""
    return (1 - CONFIDENCE) * (1 - _KEPT) * _KEPT**attempt


class Proof(NamedTuple):
    rows: tuple[int, ...]
    n_rows: int  # that it was drawn from
    attempt: int  # how many samples came before it

    @classmethod
    def draw(cls, rows: Ints, size: int, attempt: int, rng: np.random.Generator) -> Self:
        places = Strata.simple(len(rows), size, rng).places
        return cls(tuple(rows[places].tolist()), len(rows), attempt)

    def waiting(self, checks: Sequence[Check]) -> list[int]:
        answered = {check.row for check in checks}
        return [row for row in self.rows if row not in answered]

    def most_missed(self, checks: Sequence[Check], n_open: int) -> int:
        """Once all its rows are answered. Every unsure row is taken for a missed positive."""
        answer_of = {check.row: check.positive for check in checks}
        answers = [answer_of[row] for row in self.rows]
        hits = len(answers) - answers.count(False)
        counts = StratumCounts(*np.array([[self.n_rows], [len(answers)], [hits]]))
        taken_back = max(n_open + len(answers) - self.n_rows, 0)  # since the draw
        unseen = min(counts.at_most(risk_of(self.attempt)) - hits + taken_back, n_open)
        return unseen + [*answer_of.values()].count(None)
