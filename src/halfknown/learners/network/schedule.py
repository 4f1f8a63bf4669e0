"""When training stops, when aaPU starts to select rows for its set S, and how S grows.

References
----------
Xu et al. (2019), "Revisiting sample selection approach to positive-unlabeled learning: turning
unlabeled data into positive rather than negative", arXiv:1901.10155.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from halfknown.core import progress
from halfknown.core.arrays import Ints
from halfknown.learners.network.methods import WARM_START, TEDn
from halfknown.learners.network.training import Epoch, TrainingRun, monitored_risk
from halfknown.risk.selection import FreshSelection, printed_candidates

# The validation risk has settled when this many epochs have lowered it by less than this much.
_SETTLING_EPOCHS = 5
_SETTLING_GAIN = 1e-3

# Selection afresh lasts at least so many steps and epochs. S fills in this share of them, and
# counts as known after as many again.
_SELECTING_STEPS, _SELECTING_EPOCHS, _FILLING = 2000, 25, 0.2
_NNPU_STEPS = 500  # the least, where the schedule `outlasts`


@dataclass(frozen=True)
class Schedule:
    max_epochs: int
    patience: int | None  # None runs every epoch and keeps the last
    selecting: bool
    selection_start: int | None  # the epoch after which S first grows; None: once settled
    n_select: int | None  # n_s; None to have it chosen
    afresh: bool  # whether S is picked anew after each epoch
    outlasts: bool = False  # train on past the best epoch, which few held-out positives misplace
    repeats: bool = False  # whether a trial run has gone before

    @property
    def validates(self) -> bool:
        """Whether anything is decided on validation rows."""
        undecided = self.selecting and None in (self.selection_start, self.n_select)
        return self.patience is not None or undecided

    def after(self, trial: "TrainingResult") -> Self:
        """For a run without validation rows, which does what this trial run came to do."""
        return replace(
            self,
            max_epochs=trial.kept_epoch,
            patience=None,
            n_select=self.n_select if trial.n_select else 0,
            selection_start=trial.selection_start,
            repeats=True,
        )


@dataclass(frozen=True)
class TrainingResult:
    history: list[Epoch]
    kept_epoch: int
    selection_start: int | None
    selected: Ints  # row numbers, in the order picked
    n_select: int | None
    held_out: Ints  # the validation rows


def train(run: TrainingRun, schedule: Schedule) -> TrainingResult:
    """Train, and leave the run's backend holding the epoch that is kept."""
    start, n_select = None, None
    keeps_last = schedule.patience is None or schedule.outlasts
    if schedule.selecting:
        start, n_select = _warm_up(run, schedule), 0
    if schedule.selecting and not schedule.afresh:
        run, n_select = _tune_n_select(run, schedule)
    elif schedule.selecting and _can_select(run, schedule):
        n_select, keeps_last = _select_afresh(run, schedule), True
    elif schedule.outlasts:
        for _ in _epochs(run, schedule, "Training", _epochs_for(_NNPU_STEPS, run)):
            run.train_epoch()
    else:
        _finish(run, schedule, 0)
    kept = len(run.history) if keeps_last else run.best_epoch
    run.backend.restore(run.last_state if keeps_last else run.best_state)
    selected = run.train_rows[run.selection.rows]
    return TrainingResult(run.history, kept, start, selected, n_select, run.validation_rows)


def short_run(run: TrainingRun, schedule: Schedule) -> float:
    """The validation risk after nnPU has had time to overfit."""
    n_epochs = min(_epochs_for(_NNPU_STEPS, run), schedule.max_epochs)
    for done in range(n_epochs):
        progress.report("Trying a penalty", done, n_epochs)
        run.train_epoch()
    return monitored_risk(run.history[-1])


def _epochs_for(n_steps: int, run: TrainingRun) -> int:
    return math.ceil(n_steps / math.ceil(len(run.train_rows) / run.batch_size))


def _epochs(run: TrainingRun, schedule: Schedule, stage: str, least: int) -> Iterator[None]:
    """Once for each epoch up to `least`, and then until the validation risk has settled."""
    for done in range(len(run.history), schedule.max_epochs):
        if done >= least and schedule.patience and _settled(run.history, schedule.patience):
            return
        progress.report(stage, done, schedule.max_epochs)
        yield


def _warm_up(run: TrainingRun, schedule: Schedule) -> int:
    """Plain nnPU. If the risk never settles, half of the epochs are still left for selection."""
    automatic = schedule.selection_start is None
    for done in range(schedule.selection_start or math.ceil(schedule.max_epochs / 2)):
        progress.report("Training", done, schedule.max_epochs)
        run.train_epoch()
        if automatic and _settled(run.history, _SETTLING_EPOCHS):
            break
    return len(run.history)


def _settled(history: list[Epoch], n_epochs: int) -> bool:
    risks = [monitored_risk(epoch) for epoch in history]
    earlier, recent = risks[:-n_epochs], risks[-n_epochs:]
    return bool(earlier) and min(recent) > min(earlier) - _SETTLING_GAIN


def _full_size(run: TrainingRun) -> int:
    """Of S: the positives that U is expected to hold."""
    return int(run.train.hidden_counts[0] + 1e-6)


def _can_select(run: TrainingRun, schedule: Schedule) -> bool:
    """Not by itself from positives that were too few to hold one out."""
    has_room = _full_size(run) > 0 and len(run.history) < schedule.max_epochs
    wanted = len(run.validation_rows) > 0 or schedule.repeats or schedule.n_select is not None
    return has_room and wanted and schedule.n_select != 0


def _select_afresh(run: TrainingRun, schedule: Schedule) -> int:
    """Fill S, let it settle, and then count it as known."""
    start, hidden = len(run.history), _full_size(run)
    least = max(_epochs_for(_SELECTING_STEPS, run), _SELECTING_EPOCHS)
    filling = math.ceil(_FILLING * min(least, schedule.max_epochs - start))
    n_select = schedule.n_select or math.ceil(hidden / filling)
    for epoch, _ in enumerate(_epochs(run, schedule, "Selecting", start + least), start=1):
        as_known = epoch > math.ceil(hidden / n_select) + filling
        run.selection = FreshSelection.top(run.train_scores, run.train, epoch * n_select, as_known)
        run.train_epoch()
    return n_select


def _tune_n_select(warm: TrainingRun, schedule: Schedule) -> tuple[TrainingRun, int]:
    """Go on from the same warm-up once for each n_s, and keep the run that validates best.

    The run without selection comes first, so it also wins a tie, and where no rows are held out.
    """
    candidates = [schedule.n_select or 0]
    if schedule.n_select is None and len(warm.validation_rows):
        candidates += printed_candidates(warm.train)
    runs = {n_select: _finish(warm.fork(), schedule, n_select) for n_select in candidates}

    def risk(n_select: int) -> float:
        run = runs[n_select]
        return monitored_risk(run.history[-1]) if schedule.patience is None else run.best_risk

    n_select = min(candidates, key=risk)
    return runs[n_select], n_select


def _finish(run: TrainingRun, schedule: Schedule, n_select: int) -> TrainingRun:
    stage = f"Selecting {n_select} an epoch" if n_select else "Training"
    fresh = len(run.history) if n_select else 0  # selection gets the whole patience
    fresh = WARM_START if isinstance(run.risk, TEDn) else fresh
    for done in range(len(run.history), schedule.max_epochs):
        if schedule.patience and done - max(run.best_epoch, fresh) >= schedule.patience:
            break
        progress.report(stage, done, schedule.max_epochs)
        if n_select:
            run.selection = run.selection.grown(run.train_scores, run.train, n_select)
        run.train_epoch()
    return run
