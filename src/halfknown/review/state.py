"""A review at one moment. All that it says follows from the pool and the answers so far."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from halfknown._runtime import threads
from halfknown._runtime.arrays import Floats, Ints, Mask
from halfknown._runtime.errors import InputError, arg, check_choice
from halfknown._runtime.settings import check_share
from halfknown.evaluation.audit import Checks as Counts
from halfknown.evaluation.estimate import Estimate
from halfknown.review.checks import Check, Checks, labels_with, n_found
from halfknown.review.counting import Count
from halfknown.review.pool import Pool
from halfknown.review.proof import Proof, risk_of, too_many_missed
from halfknown.review.thinning import positives_left, rules_out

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
    checks: Checks = ()
    proof: Proof | None = None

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
        for check in self._count.draw(self.checks, self.pool, n) if len(drawn) < n else ():
            drawn.setdefault(check.row, check)
        return list(drawn.values())[:n]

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
    def _count(self) -> Count:
        return Count.given(self.checks, self.pool)

    @cached_property
    def remaining(self) -> Estimate:
        if not self.n_unchecked:
            return Estimate(0.0, 0.0, 0.0)
        depths, positive, unsure = self._by_depth(self.checks)
        if self.goal == "count" or unsure.all() or len(depths) < len(self.checks) / 2:
            return self._count.remaining
        n_rows, first = self.pool.n_unlabeled, self.pool.first_count
        found = self.n_found
        settled = depths[~unsure], positive[~unsure]
        left = positives_left(*settled, depths[unsure], len(self.checks), n_rows, found, first)
        if self.most_missed is None:
            return left
        return Estimate(*(min(part, float(self.most_missed)) for part in left))

    def _by_depth(self, checks: Iterable[Check]) -> tuple[Floats, Mask, Mask]:
        """Of those that have a depth: that, as a share of the list; which are yes; which unsure."""
        own = [check for check in checks if check.depth is not None]
        depths = (
            np.array([check.depth for check in own], dtype=float) + 0.5
        ) / self.pool.n_unlabeled
        yes, unsure = (np.array([c.positive is a for c in own], dtype=bool) for a in (True, None))
        return depths.clip(max=1), yes, unsure

    @cached_property
    def done(self) -> bool:
        if not self.n_open:
            return True
        if self.goal == "count":
            estimate, low, high = self.remaining
            n_drawn = sum(c.chance is not None and c.positive is not None for c in self.checks)
            return n_drawn >= MIN_DRAWN and high - low <= 2 * MARGIN * (self.n_found + estimate)
        return self.proven or (not self.waiting and self.has_thinned_out(self.n_unsure))

    def has_thinned_out(self, n_unsure: int) -> bool:
        """Each of so many unsure rows counts as half a missed positive."""
        n_missed = self._too_many - math.ceil(n_unsure / 2)
        # Rows that the user chose may be the obvious negatives, and so may some of a longer list.
        ranked = [check for check in self.checks if check.picked == "rank"]
        if n_missed > self.n_open:
            return True
        if n_missed < 1 or any((check.depth or 0) >= len(self.checks) for check in ranked):
            return False
        depths, yes, unsure = self._by_depth(
            c for c in self.checks if c.picked in ("rank", "proof")
        )
        read = len(self.checks) / (n_rows := self.pool.n_unlabeled)
        return rules_out(n_missed, depths[~unsure], yes[~unsure], read, n_rows)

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
        return self.proof.most_missed(self.checks, self.n_unchecked)

    @property
    def proven_recall(self) -> float | None:
        if self.most_missed is None:
            return None
        positives = self.pool.n_known + self.n_found
        return positives / (positives + self.most_missed) if self.most_missed else 1.0

    @property
    def proven(self) -> bool:
        return self.most_missed is not None and self.most_missed < self._too_many

    @property
    def _attempt(self) -> int:
        return self.proof.attempt + 1 if self.proof else 0

    @cached_property
    def proof_size(self) -> int:
        return Counts.size_to_rule_out(self._too_many, self.n_unchecked, risk_of(self._attempt))

    @property
    def can_prove(self) -> bool:
        """Whether a final sample can be drawn now, and would be of any use."""
        whole = len(self.pool.labels) == self.pool.labels.weights.sum()
        return (
            self.goal == "find" and whole and self.n_open > 0 and not (self.waiting or self.proven)
        )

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
        if not self.can_prove:
            raise InputError(
                "A final sample is drawn from all rows, but only a part of this large table is in "
                f"memory; give {arg('whole', True)}, or draw a sample with `halfknown audit`."
            )
        unchecked = np.flatnonzero(labels_with(self.checks, self.pool.labels).unlabeled)
        rng = np.random.default_rng([self.pool.seed, len(self.checks), 1 + self._attempt])
        return replace(self, proof=Proof.draw(unchecked, self.proof_size, self._attempt, rng))
