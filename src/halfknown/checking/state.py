"""A review at one moment. All that it says follows from the pool and the answers so far."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from halfknown.checking.audit import StratumCounts
from halfknown.checking.checks import Check, Picked, labels_with, n_found
from halfknown.checking.drawing import draw
from halfknown.checking.pool import Counted, Pool
from halfknown.checking.proof import Proof, risk_of, too_many_missed
from halfknown.checking.stop import Stretch, ruling_out
from halfknown.core import threads
from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, arg, check_choice
from halfknown.core.settings import check_share
from halfknown.judging.estimate import Estimate

Goal = Literal["find", "count"]
MARGIN, MIN_DRAWN = 0.2, 50  # a count is done when it is known this closely, from so many rows


def check_goal(goal: Goal, recall: float) -> None:
    check_choice(arg("goal"), goal, get_args(Goal))
    check_share(arg("recall"), recall)


@dataclass(frozen=True)
class ReviewState:
    """It never changes, so one thread can learn from it while another takes the next answer."""

    pool: Pool
    goal: Goal
    recall: float
    checks: tuple[Check, ...] = ()  # the answered rows, in the order of their first answers
    proof: Proof | None = None
    n_samples: int = 0  # final ones so far, also those that a change of the table has voided

    def with_answers(self, answers: Iterable[Check]) -> Self:
        """A corrected row keeps its place, and the record of how it first came up."""
        by_row = {check.row: check for check in self.checks}
        for new in answers:
            by_row[new.row] = by_row.get(new.row, new)._replace(positive=new.positive)
        return replace(self, checks=tuple(by_row.values()))

    @property
    def n_found(self) -> int:
        return n_found(self.checks)

    @property
    def n_unsure(self) -> int:
        return sum(check.positive is None for check in self.checks)

    @property
    def n_unchecked(self) -> int:
        return self.pool.n_unchecked(self.checks)

    @property
    def n_open(self) -> int:
        return self.pool.n_unlabeled - len(self.checks)

    def n_passed_over(self, picked: Picked) -> int:
        """Rows that came up in this way and have no answer, though a later one has."""
        return max(self._reach(picked) - len(self.checks), 0)

    def _reach(self, picked: Picked) -> int:
        return max((1 + (c.depth or 0) for c in self.checks if c.picked == picked), default=0)

    def ask(self, n: int, asked: Iterable[Check] = ()) -> list[Check]:
        """The next rows. A final sample comes first, and so do drawn rows that were `asked`."""
        if self.waiting:
            return self.placed(self.waiting[:n])
        if not len(self.pool.open_rows(self.checks)):
            return []
        if self.goal == "find":
            top = enumerate(self._order[:n].tolist(), len(self.checks))
            return [Check(row, "rank", depth=depth) for depth, row in top]
        answered = {check.row for check in self.checks}
        drawn = {c.row: c for c in asked if c.picked == "chance" and c.row not in answered}
        for check in (
            draw(self._counted.log_odds, self.checks, self.pool, n) if len(drawn) < n else ()
        ):
            drawn.setdefault(check.row, check)
        in_turn = enumerate([*drawn.values()][:n], len(self.checks))
        return [check._replace(depth=depth) for depth, check in in_turn]

    def placed(self, rows: Sequence[int]) -> list[Check]:
        """Rows that did not come up in turn, with the depth at which they stand in the list."""
        depths: list[int | None] = [None] * len(rows)
        if self.goal == "find" and rows:
            weights, above = self.pool.labels.weights[self._order], np.zeros(len(self.pool.labels))
            above[self._order] = weights.cumsum() - weights
            depths = [len(self.checks) + round(above[row]) for row in rows]
        drawn = set(self.proof.rows if self.proof else ())
        each = zip(rows, depths, strict=True)
        return [Check(row, "proof" if row in drawn else "hand", depth=depth) for row, depth in each]

    @cached_property
    def _order(self) -> Ints:
        rows, labels = self.pool.open_rows(self.checks), labels_with(self.checks, self.pool.labels)
        with threads.working(1):
            scores = self.pool.ranker.scores(labels, self.pool.rng(self.checks))
        return rows[np.argsort(-scores[rows], kind="stable")]

    @cached_property
    def _counted(self) -> Counted:
        with threads.working(1):
            return self.pool.counted(self.checks)

    @cached_property
    def remaining(self) -> Estimate:
        if not self.n_unchecked:
            return Estimate(0.0, 0.0, 0.0)
        estimate, low, high = self._counted.remaining
        # Rows that were passed over may all have been noes, or all yeses.
        n_passed_over = self.n_passed_over("chance") + self.n_passed_over("rank")
        doubt = 1 + n_passed_over / max(len(self.checks), 1)
        most = self.n_unchecked if self.most_missed is None else self.most_missed
        return Estimate(*np.minimum([estimate, low / doubt**2, high * doubt], most).tolist())

    @cached_property
    def done(self) -> bool:
        if not self.n_open:
            return True
        if self.goal == "count":
            estimate, low, high = self.remaining
            n_drawn = sum(c.chance is not None and c.positive is not None for c in self.checks)
            return n_drawn >= MIN_DRAWN and high - low <= 2 * MARGIN * (self.n_found + estimate)
        if self.proven or self.waiting:
            return self.proven
        return (
            self.has_thinned_out(self.n_in_doubt)
            and round(self.remaining.estimate) < self._too_many
        )

    @property
    def n_in_doubt(self) -> int:
        return self.n_unsure + self.n_passed_over("rank")

    def has_thinned_out(self, n_in_doubt: int) -> bool:
        return (
            self._n_to_rule_out(n_in_doubt) > self.n_open
            or self.clear_stretch(n_in_doubt) is not None
        )

    def _n_to_rule_out(self, n_in_doubt: int) -> int:
        """Each of so many rows counts as half a missed positive."""
        return self._too_many - math.ceil(n_in_doubt / 2)

    def clear_stretch(self, n_in_doubt: int) -> Stretch | None:
        """The latest answers that speak for a stop, if any do."""
        n_missed = self._n_to_rule_out(n_in_doubt)
        if not 1 <= n_missed <= self.n_open:
            return None
        # Rows that the user chose may be the obvious negatives.
        in_turn = [
            c
            for c in self.checks
            if c.picked in ("rank", "proof") and c.positive is not None and c.depth is not None
        ]
        depths = np.array([(check.depth or 0) + 0.5 for check in in_turn]) / self.pool.n_unlabeled
        yes = np.array([check.positive for check in in_turn], dtype=bool)
        return ruling_out(n_missed, depths.clip(max=1), yes, self._read, self.n_open)

    @property
    def _read(self) -> float:
        """The depth that reading in turn has reached."""
        return min(self._reach("rank"), len(self.checks)) / self.pool.n_unlabeled

    @property
    def _too_many(self) -> int:
        return too_many_missed(self.pool.n_known + self.n_found, self.recall)

    @cached_property
    def waiting(self) -> list[int]:
        """The final sample's rows that have no answer yet."""
        return self.proof.waiting(self.checks) if self.proof else []

    @cached_property
    def most_missed(self) -> int | None:
        if self.proof is None or self.waiting:
            return None
        return self.proof.most_missed(self.checks, self.n_open)

    @property
    def proven_recall(self) -> float | None:
        if self.most_missed is None:
            return None
        positives = self.pool.n_known + self.n_found
        return positives / (positives + self.most_missed) if self.most_missed else 1.0

    @property
    def proven(self) -> bool:
        return self.most_missed is not None and self.most_missed < self._too_many

    @cached_property
    def proof_size(self) -> int:
        n_missed = max(self._too_many - self.n_unsure, 1)
        return StratumCounts.size_to_rule_out(n_missed, self.n_open, risk_of(self.n_samples))

    @property
    def too_unsure(self) -> bool:
        """Whether the unsure rows alone would make a final sample fail."""
        return self.n_unsure >= self._too_many

    @property
    def can_prove(self) -> bool:
        """Whether a final sample can be drawn now, and would be of any use."""
        whole = len(self.pool.labels) == self.pool.labels.weights.sum()
        needless = self.waiting or self.proven or not self.n_open
        return self.goal == "find" and whole and not (needless or self.too_unsure)

    @property
    def offers_proof(self) -> bool:
        """Before the stop it would most likely fail, and make the next one larger."""
        return self.can_prove and self.done

    def with_proof(self) -> Self:
        """A sample that is under way stays, since drawing until one looks good proves nothing."""
        if self.waiting or self.proven or not self.n_open:
            return self
        if self.goal == "count":
            raise InputError(f"A final sample proves a recall; give {arg('goal', 'find')}.")
        if self.too_unsure:
            raise InputError(
                f"A proof takes each of the {self.n_unsure:,} unsure rows for a missed positive, "
                f"and so would fail; settle at least {self.n_unsure - self._too_many + 1:,}."
            )
        if not self.can_prove:
            raise InputError(
                "A final sample is drawn from all rows, but only a part of this large table is in "
                f"memory; give {arg('whole', True)}, or draw a sample with `halfknown audit`."
            )
        rng = np.random.default_rng([self.pool.seed, len(self.checks), 1 + self.n_samples])
        proof = Proof.draw(self.pool.open_rows(self.checks), self.proof_size, self.n_samples, rng)
        return replace(self, proof=proof, n_samples=self.n_samples + 1)
