"""Where a review stands, in plain words."""

import math
from collections.abc import Iterator

from halfknown.evaluation.estimate import in_whole_rows
from halfknown.review.state import MARGIN, MIN_DRAWN, ReviewState


def statement(state: ReviewState) -> list[str]:
    return [tally(state), *outlook(state)]


def tally(state: ReviewState) -> str:
    unsure = f", and {state.n_unsure:,} unsure" * bool(state.n_unsure)
    n_rows = state.pool.n_unlabeled
    return f"Checked {len(state.checks):,} of {n_rows:,} rows: {state.n_found:,} positive{unsure}."


def outlook(state: ReviewState) -> Iterator[str]:
    """The estimate, whether one may stop, and then what those rest on."""
    if not state.n_unchecked:
        yield "No positive is left."
        yield "You may stop: every row is checked."
        return
    estimate, low, high = in_whole_rows(state.remaining)
    yield (
        f"About {estimate:,} of the {state.n_unchecked:,} unchecked rows {_are(estimate)} positive, "
        f"probably {low:,} to {high:,} (a 90% interval)."
    )
    if not state.n_open:
        yield "Every row has an answer. Settle the unsure ones, which may hide positives."
    else:
        yield from _of_count(state) if state.goal == "count" else _of_find(state)
    if state.n_unchecked == state.pool.n_unlabeled:
        yield "Before any answer the estimate rests on the known positives alone, and may be far off."


def _of_count(state: ReviewState) -> Iterator[str]:
    goal = f"the number of hidden positives is known to within about {MARGIN:.0%}"
    yield (
        f"You may stop: {goal}."
        if state.done
        else (f"Go on until {goal}, from at least {MIN_DRAWN} drawn rows.")
    )
    yield "The count rests on rows drawn at random, and so holds if you skip none of them."


def _of_find(state: ReviewState) -> Iterator[str]:
    wanted = f"{100 * state.recall:g}% of the positives"
    if state.waiting and state.proof:
        yield f"Go on: {len(state.waiting):,} of the final sample's {len(state.proof.rows):,} rows {_are(len(state.waiting))} left."
        return
    proven = (
        None
        if state.proven_recall is None
        else (
            f"at least {math.floor(1000 * state.proven_recall + 1e-9) / 10:g}% of the positives are found, "
            "with 90% confidence"
        )
    )
    if state.proven:
        yield f"You may stop: {proven}."
        yield "That rests on the final random sample alone, and on the answers being right."
        return
    if state.done:
        yield f"You may stop: {wanted} are probably found."
        yield (
            "That rests on the latest answers, and assumes that a row twice as far down the list is "
            "at most half as likely to be positive. It fails if a kind of positive is ranked low "
            "because none like it has come up."
        )
    elif state.n_unsure and state.has_thinned_out(0):
        yield f"Settle the unsure rows. Apart from those, {wanted} are probably found."
    else:
        yield f"Go on: it is too early to say that {wanted} are found."
    if proven:
        yield f"The final sample shows only that {proven}."
    if state.done or proven:
        yield (
            f"To prove it with no assumption, check a final random sample of {state.proof_size:,} "
            "rows, of which none may be positive."
        )


def _are(n: int) -> str:
    return "is" if n == 1 else "are"
