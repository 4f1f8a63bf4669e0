"""The goals of a review. Each pairs a design with a stop, which also says what it rests on."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from halfknown.checking.designs import Drawn, Ranked
from halfknown.checking.state import Design, Goal, ReviewState, Stop
from halfknown.checking.stop import Stretch, ruling_out
from halfknown.core.errors import arg, check_choice
from halfknown.core.settings import check_share

MARGIN = 0.2  # a count that is known this closely needs no more checks
MIN_DRAWN = 50  # rows, for a count to be done
_THINNING = (
    "That assumes that the rest of the list is poorer still, by as much as your answers have "
    "thinned out so far. It fails if a whole kind of positive is ranked low because none like it "
    "has come up."
)


class NarrowCount:
    """Stop once the number of hidden positives is known closely enough."""

    provable = False

    def reached(self, state: ReviewState) -> bool:
        estimate, low, high = state.remaining
        n_drawn = sum(c.chance is not None and c.positive is not None for c in state.checks)
        return n_drawn >= MIN_DRAWN and high - low <= 2 * MARGIN * (state.n_found + estimate)

    def advice(self, state: ReviewState) -> Iterator[str]:
        total = round(state.n_found + state.remaining.estimate)
        aim = (
            f"the {total:,} hidden positives, with those that you found, are counted to within "
            f"about {MARGIN:.0%}"
        )
        if state.done:
            yield f"You may stop: {aim}."
        else:
            yield f"Go on until {aim}, from at least {MIN_DRAWN} drawn rows."
        yield "Rows are drawn at random for this, so pass over none of them."
        n_passed_over = state.n_passed_over("chance")
        if n_passed_over:
            yield (
                f"You have passed over {n_passed_over:,}, so it may be far off. "
                "Answer the noes too."
            )


class ThinnedOut:
    """Stop once the answers were too often no for the recall to be missed, and the count agrees."""

    provable = True

    def reached(self, state: ReviewState) -> bool:
        if not self._has_thinned_out(state, self._n_in_doubt(state)):
            return False
        return round(state.remaining.estimate) < state.too_many_missed

    def advice(self, state: ReviewState) -> Iterator[str]:
        wanted, n_in_doubt = (
            f"{100 * state.goal.recall:g}% of the positives",
            self._n_in_doubt(state),
        )
        if state.done:
            yield f"You may stop: {wanted} are probably found."
            yield from _evidence(self._clear_stretch(state, n_in_doubt))
        elif n_in_doubt and self._has_thinned_out(state, 0):
            counts = {"unsure": state.n_unsure, "skipped": state.n_passed_over("rank")}
            kinds = " and ".join(kind for kind, count in counts.items() if count)
            yield f"Settle the {kinds} rows. Those aside, {wanted} are probably found."
        else:
            yield f"Go on: it is too early to say that {wanted} are found."

    def _n_in_doubt(self, state: ReviewState) -> int:
        return state.n_unsure + state.n_passed_over("rank")

    def _n_to_rule_out(self, state: ReviewState, n_in_doubt: int) -> int:
        """Each row in doubt counts as half a missed positive."""
        return state.too_many_missed - math.ceil(n_in_doubt / 2)

    def _has_thinned_out(self, state: ReviewState, n_in_doubt: int) -> bool:
        if self._n_to_rule_out(state, n_in_doubt) > state.n_open:
            return True
        return self._clear_stretch(state, n_in_doubt) is not None

    def _clear_stretch(self, state: ReviewState, n_in_doubt: int) -> Stretch | None:
        """The latest answers that speak for a stop, if any do."""
        n_missed, n_rows = self._n_to_rule_out(state, n_in_doubt), state.pool.n_unlabeled
        if not 1 <= n_missed <= state.n_open:
            return None
        # Rows that the user chose may be the obvious negatives.
        in_turn = [
            c
            for c in state.checks
            if c.picked in ("rank", "proof") and c.positive is not None and c.depth is not None
        ]
        depths = np.array([(check.depth or 0) + 0.5 for check in in_turn]) / n_rows
        yes = np.array([check.positive for check in in_turn], dtype=bool)
        read = min(state.reach("rank"), len(state.checks)) / n_rows
        return ruling_out(n_missed, depths.clip(max=1), yes, read, state.n_open)


def _evidence(stretch: Stretch | None) -> Iterator[str]:
    if stretch is None:
        yield "That holds even if every row that you have not seen is positive."
        return
    if stretch.n_yes:
        were = "was" if stretch.n_yes == 1 else "were"
        yield f"Only {stretch.n_yes:,} of the last {stretch.n_answers:,} answers {were} yes."
    else:
        yield f"The last {stretch.n_answers:,} answers were all no."
    yield _THINNING


GoalName = Literal["find", "count"]
_PARTS: dict[GoalName, tuple[Design, Stop]] = {
    "find": (Ranked(), ThinnedOut()),
    "count": (Drawn(), NarrowCount()),
}


def goal_named(name: GoalName, recall: float) -> Goal:
    check_choice(arg("goal"), name, tuple(_PARTS))
    check_share(arg("recall"), recall)
    return Goal(name, recall, *_PARTS[name])
