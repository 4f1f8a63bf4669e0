"""Where a review stands, in plain words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from halfknown.checking.state import MARGIN, MIN_DRAWN, ReviewState
from halfknown.checking.stop import Stretch
from halfknown.core.settings import is_auto
from halfknown.judging.estimate import in_whole_rows

_THINNING = (
    "That assumes that the rest of the list is poorer still, by as much as your answers have "
    "thinned out so far. It fails if a whole kind of positive is ranked low because none like it "
    "has come up."
)


class Outlook(NamedTuple):
    left: str  # how many positives there are still to find
    advice: str  # whether one may stop
    grounds: list[str]


def statement(state: ReviewState) -> list[str]:
    left, advice, grounds = outlook(state)
    return [tally(state), left, advice, *grounds]


def tally(state: ReviewState) -> str:
    unsure = f", and {state.n_unsure:,} unsure" * bool(state.n_unsure)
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
    advice, *grounds = _of_count(state) if state.goal == "count" else _of_find(state)
    if untouched and not by_prior:
        grounds = ["So far the estimate rests on the known positives alone, and may be far off."]
    return Outlook(left, advice, grounds)


def _of_count(state: ReviewState) -> Iterator[str]:
    goal = f"the number of hidden positives is known to within about {MARGIN:.0%}"
    if state.done:
        yield f"You may stop: {goal}."
    else:
        yield f"Go on until {goal}, from at least {MIN_DRAWN} drawn rows."
    yield "The count rests on rows drawn at random, and holds if you pass over none of them."
    if n := state.n_passed_over("chance"):
        yield f"You have passed over {n:,}, so it may be far off. Answer the noes too."


def _evidence(stretch: Stretch | None) -> Iterator[str]:
    if stretch is None:
        yield "That holds even if every row that you have not seen is positive."
    elif stretch.n_yes:
        were = "was" if stretch.n_yes == 1 else "were"
        yield f"Only {stretch.n_yes:,} of the last {stretch.n_answers:,} answers {were} yes."
        yield _THINNING
    else:
        yield f"The last {stretch.n_answers:,} answers were all no."
        yield _THINNING


def _of_find(state: ReviewState) -> Iterator[str]:
    wanted, proven = f"{100 * state.recall:g}% of the positives", None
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
    if state.done:
        yield f"You may stop: {wanted} are probably found."
        yield from _evidence(state.clear_stretch(state.n_in_doubt))
    elif state.n_in_doubt and state.has_thinned_out(0):
        kinds = ["unsure"] * bool(state.n_unsure) + ["skipped"] * (
            state.n_in_doubt > state.n_unsure
        )
        yield f"Settle the {' and '.join(kinds)} rows. Those aside, {wanted} are probably found."
    else:
        yield f"Go on: it is too early to say that {wanted} are found."
    if proven:
        yield f"The final sample shows only that {proven}."
    if state.done and state.too_unsure:
        yield "A proof takes each unsure row for a missed positive, so settle those first."
    if state.offers_proof:
        yield (
            f"To prove the recall with no assumption, check a final random sample of "
            f"{state.proof_size:,} rows. It succeeds if none of them is positive."
        )
