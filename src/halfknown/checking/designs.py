"""Which rows a review asks about next. A final sample (`proof.py`) comes before either design."""

from collections.abc import Iterable, Sequence

import numpy as np

from halfknown.checking.checks import Check
from halfknown.checking.drawing import draw
from halfknown.checking.state import ReviewState


class Ranked:
    """The likeliest positives first."""

    n_ahead = 200

    def ask(self, state: ReviewState, n: int, asked: Iterable[Check]) -> list[Check]:
        return [Check(row, "rank") for row in state.ranking[:n].tolist()]

    def depths(self, state: ReviewState, rows: Sequence[int]) -> list[int | None]:
        weights, above = state.pool.labels.weights[state.ranking], np.zeros(len(state.pool.labels))
        above[state.ranking] = weights.cumsum() - weights
        return [len(state.checks) + round(above[row]) for row in rows]


class Drawn:
    """Rows at random, more often where the model is in doubt."""

    n_ahead = 10  # few, as all of them must be shown in turn

    def ask(self, state: ReviewState, n: int, asked: Iterable[Check]) -> list[Check]:
        """Those that were drawn before come again, since passing over any would bias the count."""
        answered = {check.row for check in state.checks}
        drawn = {c.row: c for c in asked if c.picked == "chance" and c.row not in answered}
        if len(drawn) < n:
            for check in draw(state.counted.log_odds, state.checks, state.pool, n):
                drawn.setdefault(check.row, check)
        return [*drawn.values()][:n]

    def depths(self, state: ReviewState, rows: Sequence[int]) -> list[int | None]:
        return [None] * len(rows)
