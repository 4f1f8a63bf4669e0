"""A review in use: it takes answers at once, while another thread learns from them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Self

from halfknown.checking.checks import Check
from halfknown.checking.log import Answer
from halfknown.checking.reasons import Contrast
from halfknown.checking.sheet import WORDS
from halfknown.checking.state import ReviewState
from halfknown.checking.statement import Outlook, outlook
from halfknown.core.errors import InputError
from halfknown.jobs.result import Result
from halfknown.jobs.reviewing.folder import ReviewFolder


class OutOfDateError(InputError):
    """The page had not seen the latest answer, as when it was given in another tab."""


@dataclass(frozen=True)
class Learnt:
    """All that takes time to work out from the answers."""

    state: ReviewState
    upcoming: list[Check]
    outlook: Outlook
    contrast: Contrast

    @classmethod
    def from_state(cls, state: ReviewState, upcoming: list[Check]) -> Self:
        upcoming = state.ask(state.goal.design.n_ahead, upcoming)
        return cls(state, upcoming, outlook(state), Contrast.given(state.checks, state.pool))


class Session:
    """Hold `lock` while reading from it. Its methods take that themselves."""

    def __init__(self, review: ReviewFolder) -> None:
        self.review, self.lock, self._updating = review, threading.Condition(), threading.Lock()
        self.state = review.state()
        self.learnt = Learnt.from_state(self.state, [])
        self.fault: Exception | None = None  # that stopped the learning
        self._shown: dict[int, Check] = {}  # and not yet answered; the last is the present one
        self._closed = False

    @contextmanager
    def learning(self) -> Iterator[None]:
        thread = threading.Thread(target=copy_context().run, args=[self._learn], daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self.lock:
                self._closed = True
                self.lock.notify_all()
            thread.join()

    def _learn(self) -> None:
        while True:
            with self.lock:
                self.lock.wait_for(lambda: self._closed or self.learnt.state is not self.state)
                if self._closed:
                    return
                state, upcoming = self.state, self.learnt.upcoming
            try:
                # The next rows come first, since the count takes several times as long.
                upcoming = state.ask(state.goal.design.n_ahead, upcoming)
                self.learnt = replace(self.learnt, upcoming=upcoming)
                self.learnt = Learnt.from_state(state, upcoming)
            except Exception as error:  # answers are still taken, and the page says so
                self.fault = error
                raise

    def refresh(self) -> None:
        """Take in what was written, by this process or by another."""
        with self.lock:
            self.review.log.catch_up()
            state = self.review.state()
            if (state.checks, state.proof) != (self.state.checks, self.state.proof):
                self.state = state
                self.lock.notify_all()

    def present(self) -> int | None:
        """The row to show. It stays the same until it is answered."""
        with self.lock:
            state, answered = self.state, {check.row for check in self.state.checks}
            self._shown = {row: c for row, c in self._shown.items() if row not in answered}
            if state.waiting:
                [check] = self.learnt.state.placed(state.waiting[:1])
                self._shown[check.row] = check._replace(picked="proof")
                return check.row
            if not self._shown:
                ready = [check for check in self.learnt.upcoming if check.row not in answered]
                self._shown = {check.row: check for check in (ready or state.ask(1))[:1]}
            return next(reversed(self._shown), None)

    def answer(
        self,
        row: int,
        positive: bool | None,
        note: str,
        seen: int | None,
        author: str | None = None,
    ) -> None:
        """`seen` is the event of the row's answer as the page knew it. A repeat changes nothing."""
        log = self.review.log
        with self.lock:
            with log.writing():
                before = log.latest().get(row)
                if before and (before.positive, before.note) == (positive, note):
                    return
                if (before and before.number) != seen:
                    raise OutOfDateError(_changed_meanwhile(before))
                log.add_answer(self._came_up(row)._replace(positive=positive), note, author)
            self.refresh()

    def _came_up(self, row: int) -> Check:
        check = self._shown.get(row) or next((c for c in self.state.checks if c.row == row), None)
        if check is None:
            return Check(row, "hand")
        in_turn = check.picked == "rank" and row in self._shown
        return check._replace(depth=len(self.state.checks)) if in_turn else check

    def undo(self, event: int) -> Answer:
        """Take back the latest answer, which the page knows as this event. Its row comes again."""
        log = self.review.log
        with self.lock:
            with log.writing():
                if event != next(reversed(log.answers), None):
                    raise OutOfDateError(
                        "That is no longer the latest answer, so it was not undone."
                    )
                answer = log.answers[event]
                log.add("undo", {"event": event})
            self._shown |= {c.row: c for c in self.state.checks if c.row == answer.position}
            self.refresh()
            return answer

    def draw_proof(self) -> None:
        with self.lock:
            self.review.draw_proof()
            self.refresh()

    def update(self) -> Result:
        """Answers can be given meanwhile."""
        with self._updating:
            result = self.review.update(self.state)
            with self.lock:
                self.review.note_settings()
            return result


def _changed_meanwhile(answer: Answer | None) -> str:
    what = f"was answered {WORDS[answer.positive]}" if answer else "had its answer undone"
    return f"That row {what} meanwhile, perhaps in another tab, so your answer was not saved."
