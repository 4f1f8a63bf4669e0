"""The training loop: when to stop, when aaPU starts selecting, and how fast it selects."""

import math
from dataclasses import dataclass

from halfknown.network.history import Epoch
from halfknown.network.run import Run, watched_risk
from halfknown.problem import progress
from halfknown.problem.arrays import Ints
from halfknown.risk.selection import pace_grid

# The validation risk has settled when this many epochs have lowered it by less than this much.
_SETTLING_EPOCHS = 5
_SETTLING_GAIN = 1e-3


@dataclass(frozen=True)
class Schedule:
    max_epochs: int
    patience: int | None  # None runs every epoch and keeps the last
    selecting: bool = False
    selection_start: int | None = None  # the epoch after which S first grows; None: once settled
    pace: int | None = None  # n_s; None: the best of the grid

    @property
    def validates(self) -> bool:
        """Whether anything is decided on validation rows."""
        undecided = self.selecting and None in (self.selection_start, self.pace)
        return self.patience is not None or undecided


@dataclass(frozen=True)
class Outcome:
    history: list[Epoch]
    kept_epoch: int
    selected: Ints  # row numbers, in the order picked
    pace: int | None
    held_out: Ints  # the validation rows


def train(run: Run, schedule: Schedule) -> Outcome:
    """Train, and leave the run's backend holding the epoch that is kept."""
    pace = None
    if schedule.selecting:
        _warm_up(run, schedule)
        run, pace = _try_paces(run, schedule)
    else:
        _finish(run, schedule, None)
    kept = len(run.history) if schedule.patience is None else run.best_epoch
    run.backend.restore(run.last_state if schedule.patience is None else run.best_state)
    selected = run.train_rows[run.selection.rows]
    return Outcome(run.history, kept, selected, pace, run.validation_rows)


def _warm_up(run: Run, schedule: Schedule) -> None:
    """Plain nnPU. If the risk never settles, half of the epochs are still left for selection."""
    automatic = schedule.selection_start is None
    for done in range(schedule.selection_start or math.ceil(schedule.max_epochs / 2)):
        progress.report("Training", done, schedule.max_epochs)
        run.train_epoch()
        if automatic and _settled(run.history):
            return


def _settled(history: list[Epoch]) -> bool:
    risks = [watched_risk(epoch) for epoch in history]
    earlier, recent = risks[:-_SETTLING_EPOCHS], risks[-_SETTLING_EPOCHS:]
    return bool(earlier) and min(recent) > min(earlier) - _SETTLING_GAIN


def _try_paces(warm: Run, schedule: Schedule) -> tuple[Run, int]:
    """Go on from the same warm-up once for each n_s, and keep the run that validates best."""
    paces = [schedule.pace] if schedule.pace else pace_grid(warm.train)
    if not len(warm.validation_rows):
        paces = paces[:1]  # nothing to choose by, so the most careful
    runs = {pace: _finish(warm.fork(), schedule, pace) for pace in paces}

    def risk(pace: int) -> float:
        # The warm-up is common to all, so it cannot tell them apart.
        risks = [watched_risk(epoch) for epoch in runs[pace].history]
        later = risks[len(warm.history) :] or risks
        return later[-1] if schedule.patience is None else min(later)

    pace = min(paces, key=risk)
    return runs[pace], pace


def _finish(run: Run, schedule: Schedule, pace: int | None) -> Run:
    stage = f"Selecting {pace} an epoch" if pace else "Training"
    start = len(run.history)
    for done in range(start, schedule.max_epochs):
        if schedule.patience and done - max(run.best_epoch, start) >= schedule.patience:
            break
        progress.report(stage, done, schedule.max_epochs)
        if pace:
            run.select(pace)
        run.train_epoch()
    return run
