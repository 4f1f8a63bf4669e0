"""A review at one moment. All that it says follows from the pool and the answers so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from halfknown.checking.audit import StratumCounts
from halfknown.checking.checks import Check, Picked, labels_with, n_found
from halfknown.checking.pool import Counted, Pool
from halfknown.checking.proof import Proof, risk_of, too_many_missed
from halfknown.core import threads
from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, arg
from halfknown.judging.estimate import Estimate


class Design(Protocol):
    """Which rows to ask about."""

    n_ahead: int  # how many of them a page should have ready

    def ask(self, state: "ReviewState", n: int, asked: Iterable[Check]) -> list[Check]:
        """Up to n open rows, in turn. Those that were `asked` before may have answers by now."""

    def depths(self, state: "ReviewState", rows: Sequence[int]) -> list[int | None]:
        """How many rows are answered or stand before each of these, if there is such an order."""


class Stop(Protocol):
    """When the answers are enough. A final sample overrules it."""

    provable: bool  # whether a final sample can confirm it

    def reached(self, state: "ReviewState") -> bool: ...

    def advice(self, state: "ReviewState") -> Iterator[str]:
        """Whether one may stop, and then the grounds."""


class Goal(NamedTuple):
    name: str
    recall: float
    design: Design
    stop: Stop


@dataclass(frozen=True)
class ReviewState:
    """It never changes, so one thread can learn from it while another takes the next answer."""

    pool: Pool
    goal: Goal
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
        return max(self.reach(picked) - len(self.checks), 0)

    def reach(self, picked: Picked) -> int:
        """How far down the answers to rows that came up in this way have got."""
        return max((1 + (c.depth or 0) for c in self.checks if c.picked == picked), default=0)

    def ask(self, n: int, asked: Iterable[Check] = ()) -> list[Check]:
        """The next rows. A final sample comes first."""
        if self.waiting:
            return self.placed(self.waiting[:n])
        if not len(self.pool.open_rows(self.checks)):
            return []
        in_turn = enumerate(self.goal.design.ask(self, n, asked), len(self.checks))
        return [check._replace(depth=depth) for depth, check in in_turn]

    def placed(self, rows: Sequence[int]) -> list[Check]:
        """Rows that did not come up in turn, with the depth at which they stand in the list."""
        depths = self.goal.design.depths(self, rows) if rows else []
        drawn = set(self.proof.rows if self.proof else ())
        each = zip(rows, depths, strict=True)
        return [Check(row, "proof" if row in drawn else "hand", depth=depth) for row, depth in each]

    @cached_property
    def ranking(self) -> Ints:
        """The open rows, the likeliest positive first."""
        rows, labels = self.pool.open_rows(self.checks), labels_with(self.checks, self.pool.labels)
        with threads.working(1):
            scores = self.pool.ranker.scores(labels, self.pool.rng(self.checks))
        return rows[np.argsort(-scores[rows], kind="stable")]

    @cached_property
    def counted(self) -> Counted:
        with threads.working(1):
            return self.pool.counted(self.checks)

    @cached_property
    def remaining(self) -> Estimate:
        if not self.n_unchecked:
            return Estimate(0.0, 0.0, 0.0)
        estimate, low, high = self.counted.remaining
        # Rows that were passed over may all have been noes, or all yeses.
        n_passed_over = self.n_passed_over("chance") + self.n_passed_over("rank")
        doubt = 1 + n_passed_over / max(len(self.checks), 1)
        most = self.n_unchecked if self.most_missed is None else self.most_missed
        return Estimate(*np.minimum([estimate, low / doubt**2, high * doubt], most).tolist())

    @cached_property
    def done(self) -> bool:
        if not self.n_open:
            return True
        if self.proven or self.waiting:
            return self.proven
        return self.goal.stop.reached(self)

    @property
    def too_many_missed(self) -> int:
        return too_many_missed(self.pool.n_known + self.n_found, self.goal.recall)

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
        return self.most_missed is not None and self.most_missed < self.too_many_missed

    @cached_property
    def proof_size(self) -> int:
        n_missed = max(self.too_many_missed - self.n_unsure, 1)
        return StratumCounts.size_to_rule_out(n_missed, self.n_open, risk_of(self.n_samples))

    @property
    def too_unsure(self) -> bool:
        """Whether the unsure rows alone would make a final sample fail."""
        return self.n_unsure >= self.too_many_missed

    @property
    def can_prove(self) -> bool:
        """Whether a final sample can be drawn now, and would be of any use."""
        whole = len(self.pool.labels) == self.pool.labels.weights.sum()
        needless = self.waiting or self.proven or not self.n_open
        return self.goal.stop.provable and whole and not (needless or self.too_unsure)

    @property
    def offers_proof(self) -> bool:
        """Before the stop it would most likely fail, and make the next one larger."""
        return self.can_prove and self.done

    def with_proof(self) -> Self:
        """A sample that is under way stays, since drawing until one looks good proves nothing."""
        if self.waiting or self.proven or not self.n_open:
            return self
        if not self.goal.stop.provable:
            raise InputError(f"A final sample proves a recall; give {arg('goal', 'find')}.")
        if self.too_unsure:
            raise InputError(
                f"A proof takes each of the {self.n_unsure:,} unsure rows for a missed positive, "
                f"and so would fail; settle at least {self.n_unsure - self.too_many_missed + 1:,}."
            )
        if not self.can_prove:
            raise InputError(
                "A final sample is drawn from all rows, but only a part of this large table is in "
                f"memory; give {arg('whole', True)}, or draw a sample with `halfknown audit`."
            )
        rng = np.random.default_rng([self.pool.seed, len(self.checks), 1 + self.n_samples])
        proof = Proof.draw(self.pool.open_rows(self.checks), self.proof_size, self.n_samples, rng)
        return replace(self, proof=proof, n_samples=self.n_samples + 1)
