"""Where a review stands, in plain words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from halfknown.checking.state import ReviewState
from halfknown.core.settings import is_auto
from halfknown.judging.estimate import in_whole_rows


class Outlook(NamedTuple):
    left: str  # how many positives there are still to find
    advice: str  # whether one may stop
    grounds: list[str]


def statement(state: ReviewState) -> list[str]:
    left, advice, grounds = outlook(state)
    return [tally(state), left, advice, *grounds]


def tally(state: ReviewState) -> str:
    unsure = f", and {state.n_unsure:,} unsure" if state.n_unsure else ""
    n_rows = state.pool.n_unlabeled
    return f"Checked {len(state.checks):,} of {n_rows:,} rows: {state.n_found:,} positive{unsure}."


def outlook(state: ReviewState) -> Outlook:
    if not state.n_unchecked:
        return Outlook("No positive is left.", "You may stop: every row is checked.", [])
    estimate, low, high = in_whole_rows(state.remaining)
    untouched = state.n_unchecked == state.pool.n_unlabeled
    by_prior = untouched and not is_auto(state.pool.model.prior)
    left = (
        f"About {estimate:,} of the {state.n_unchecked:,} unchecked rows "
        f"{'is' if estimate == 1 else 'are'} positive, "
        + ("by your prior." if by_prior else f"probably {low:,} to {high:,} (a 90% interval).")
    )
    if not state.n_open:
        return Outlook(left, "No row is left to show. Settle the unsure ones if you can.", [])
    advice, *grounds = _advice(state)
    if untouched and not by_prior:
        grounds = ["So far the estimate rests on the known positives alone, and may be far off."]
    return Outlook(left, advice, grounds)


def _advice(state: ReviewState) -> Iterator[str]:
    """That of the goal's stop, unless a final sample is under way or has proved the recall."""
    proven = None
    if state.waiting and state.proof:
        n_left, size = len(state.waiting), len(state.proof.rows)
        yield f"Go on: the final sample lacks {n_left:,} of its {size:,} answers."
        return
    if state.proven_recall is not None:
        least = math.floor(1000 * state.proven_recall + 1e-9) / 10
        proven = f"at least {least:g}% of the positives are found, with 90% confidence"
    if state.proven:
        yield f"You may stop: {proven}."
        yield "That rests on the final random sample alone, and on the answers being right."
        return
    yield from state.goal.stop.advice(state)
    if proven:
        yield f"The final sample shows only that {proven}."
    if state.goal.stop.provable and state.done and state.too_unsure:
        yield "A proof takes each unsure row for a missed positive, so settle those first."
    if state.offers_proof:
        yield (
            f"To prove the recall with no assumption, check a final random sample of "
            f"{state.proof_size:,} rows. It succeeds if none of them is positive."
        )
