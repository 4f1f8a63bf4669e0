"""A folder's review, opened: its table, its history, and the results that follow from them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from halfknown.checking.checks import Check
from halfknown.checking.history import HISTORY, Event, History
from halfknown.checking.log import StoredLog
from halfknown.checking.pool import Pool
from halfknown.checking.rows import RowRecord, Rows
from halfknown.checking.sheet import ROW
from halfknown.checking.state import ReviewState
from halfknown.checking.statement import statement
from halfknown.core import progress
from halfknown.core.errors import (
    InputError,
    Issue,
    collecting_issues,
    listing,
    warn,
    warn_of,
)
from halfknown.jobs.find_job import FindJob
from halfknown.jobs.result import SCORES, Result
from halfknown.jobs.reviewing.settings import Settings, check_same_question
from halfknown.tables.formats.options import ScoreFormat
from halfknown.tables.formats.output import check_folder
from halfknown.tables.ids import loosely
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sample import ForcedRows
from halfknown.tables.sources import JobContext

TOP_ROWS = 20_000  # of a large table's list, which join its sample


@dataclass(frozen=True)
class ReviewFolder:
    path: Path
    settings: Settings
    job: FindJob
    context: JobContext
    dataset: PUDataset  # without any answer
    log: StoredLog
    start: ReviewState  # with those of the sheets that `find` was given as checked
    issues: list[Issue]  # from reading the table

    def state(self) -> ReviewState:
        unlabeled = self.start.pool.labels.unlabeled
        state = self.start.with_answers(c for c in self.log.checks() if unlabeled[c.row])
        proof = self.log.proof() if state.goal.stop.provable else None
        proof = proof if proof and unlabeled[list(proof.rows)].all() else None
        return replace(state, proof=proof, n_samples=len(self.log.of_kind("proof")))

    def draw_proof(self) -> None:
        with self.log.writing():
            before = self.state()
            proof = before.with_proof().proof
            if proof and proof != before.proof:
                if not before.done:
                    raise InputError(
                        f"A final sample would take {before.proof_size:,} rows now, and would most "
                        "likely fail; go on until the review says that you may stop."
                    )
                self.log.add_proof(proof)

    def note_settings(self) -> None:
        """So that the next call needs only the folder."""
        content = self.settings.as_event(self.path, self.job.arguments)
        content["table"] = self.log.version
        if [event.content for event in self.log.of_kind("settings")[-1:]] != [content]:
            with self.log.writing():
                self.log.add("settings", content)

    def update(self, state: ReviewState) -> Result:
        """Write the files of `find` anew, from every answer. Call `note_settings` afterwards."""
        if not state.n_unchecked:
            raise InputError("Every row is checked, so there is no list left; export the answers.")
        dataset = _with_answers(self.dataset, state)
        assert dataset.checked is not None
        left = np.add(state.remaining, dataset.overlap.sum())  # which the model takes as unlabeled
        model = clone(self.job.model)
        if dataset.checked.any():
            model.prior = "auto"
        with collecting_issues() as issues:
            warn_of(self.issues)
            result = self.job.fit_and_rank(
                model, dataset, self.context, left if dataset.checked.any() else None
            )
            about = {"goal": state.goal.name, "done": state.done, "statement": statement(state)}
            result.summary["review"] = about
            result._set_issues(issues)
            result.save(self.path, format=_format_in(self.path))
        return result


@contextmanager
def open_review(
    folder: Path, given: dict[str, Any], *, afresh: bool = False
) -> Iterator[ReviewFolder]:
    """`given` has the goal, the recall and keywords of `find`, where the user has stated them."""
    events = History(folder).after() if folder.is_dir() else []
    last = next((event for event in reversed(events) if event.kind == "settings"), None)
    settings = Settings.settle(folder, last, given, afresh=afresh)
    job = FindJob.from_arguments(settings.arguments)
    check_folder(folder, [HISTORY], job.inputs)
    if last and any(event.kind in ("answer", "sheet") for event in events):
        check_same_question(last.content["arguments"], job.arguments, folder)
    with job.context(folder) as context:
        with collecting_issues() as issues:
            dataset = job.read(context, _wanted(folder, events))
            progress.report("Matching the answers", 0, 1)
            rows = Rows.from_dataset(dataset)
            fingerprint = rows.fingerprint()
            version = [dataset.summary["files"][0]["crc32"] or fingerprint, fingerprint]
            log = StoredLog(History(folder), rows, version)
            log.catch_up()
            dataset, earlier = _without_answers(dataset, log)
            known = dataset.known | dataset.overlap
            pool = Pool.read(job.model, dataset.X, known, **job.beside(dataset))
        if last and last.content["table"][0] != version[0]:
            warn(
                "data_changed",
                f"{dataset.summary['files'][0]['name']} has changed since the review was last "
                "open, so the answers were matched to their rows again. If rows have come or "
                "gone, it takes new answers to say when to stop.",
            )
        _warn_of_unused(log, pool)
        start = ReviewState(pool, settings.goal, tuple(earlier))
        review = ReviewFolder(folder, settings, job, context, dataset, log, start, issues)
        review.note_settings()
        yield review


def _format_in(folder: Path) -> ScoreFormat:
    """That of the scores which are there, so that none of them goes out of date."""
    if (folder / "scores.xlsx").exists():
        return "xlsx"
    return "parquet" if (folder / "scores.parquet").exists() else "csv"


def _wanted(folder: Path, events: list[Event]) -> ForcedRows:
    """The rows that a large table's sample must have: those spoken of, and the list's top."""
    records: list[RowRecord] = [e.content["row"] for e in events if e.kind == "answer"]
    records += [each["row"] for e in events if e.kind == "sheet" for each in e.content["rows"]]
    numbers = [record["row"] for record in records]
    with suppress(OSError, pl.exceptions.PolarsError):
        top = pl.scan_csv(folder / SCORES, infer_schema=False, glob=False).head(TOP_ROWS)
        numbers += top.select(pl.col(ROW).cast(pl.Int64)).drop_nulls().collect()[ROW].to_list()
    ids = frozenset(loosely(record["id"]) for record in records if record["id"])
    return ForcedRows(ids, tuple(numbers))


def _without_answers(dataset: PUDataset, log: StoredLog) -> tuple[PUDataset, list[Check]]:
    """Also the answers of `find`'s checked sheets.

    An answer that the user has since copied into the labels is still no random pick.
    """
    checked = np.zeros(len(dataset), dtype=bool) if dataset.checked is None else dataset.checked
    rows = np.flatnonzero(checked).tolist()
    earlier = [Check(row, "hand", positive=bool(dataset.known[row])) for row in rows]
    # The log's rows are those of the table to rank, which any table of positives follows.
    yes, no = (np.pad(mask, (0, len(dataset) - len(mask))) for mask in log.masks())
    answered = checked | (yes & dataset.known) | (no & dataset.negative)
    if not (dataset.known & ~answered).any():  # a review needs one to start from
        answered &= ~dataset.known
    known, negative = dataset.known & ~answered, dataset.negative & ~answered
    dataset = replace(dataset, known=known, negative=negative, checked=None)
    return dataset, [check for check in earlier if answered[check.row]]


def _with_answers(dataset: PUDataset, state: ReviewState) -> PUDataset:
    before = state.pool.labels
    after = state.pool.answered(state.checks)
    checked = after.checked_since(before)
    known = dataset.known | (checked & after.known)
    return replace(
        dataset, known=known, negative=after.negative, checked=checked, weights=after.weights
    )


def _warn_of_unused(log: StoredLog, pool: Pool) -> None:
    lost, against = [], []
    opposite = {True: pool.labels.negative, False: pool.labels.known}
    for each in log.latest().values():
        name = each.record["id"] or each.record["row"]
        if each.position is None:
            lost.append(name)
        elif each.positive is not None and opposite[each.positive][each.position]:
            against.append(name)
    for code, rows, fault in (
        ("answers_unmatched", lost, "match no one row of the table as it is now"),
        ("answers_contradicted", against, "contradict the labels that the table has now"),
    ):
        if rows:
            warn(
                code,
                f"The answers for {listing(rows, 5)} {fault}, and are not used. They stay in the "
                "history and the export, and count again if the table is put back.",
            )
