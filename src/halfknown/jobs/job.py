"""The skeleton of every job: check, read, work, and hand over the outcome with its issues."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Generic, TypeVar

from halfknown.core import threads
from halfknown.core.errors import Issue, arg, collecting_issues, warn_of
from halfknown.core.settings import check_count
from halfknown.jobs.options.shared import JobOptions, ResultOptions
from halfknown.jobs.result import Result, check_results_folder
from halfknown.tables.dataset import Dataset
from halfknown.tables.formats.output import check_fits_excel
from halfknown.tables.sources import FrameSource, JobContext, Source, job_context, paths_among

Rows = TypeVar("Rows", bound=Dataset)
Outcome = TypeVar("Outcome")


class Job(ABC, Generic[Rows, Outcome]):
    """A subclass checks its options when it is made, and fills in the steps of `run`."""

    def __init__(
        self,
        options: JobOptions,
        sources: Sequence[Any],
        folder: Path | None = None,
        scheduler: str | None = None,
    ) -> None:
        """`sources` are all that it reads, its table first. Unfinished work goes in `folder`."""
        threads.count(options.jobs, "jobs")
        self.data: Source = sources[0]
        self.frame = self.data.frame if isinstance(self.data, FrameSource) else None
        self.sources, self.inputs = sources, paths_among(*sources)
        self.reading, self.folder = options.file_options(), folder
        self.scheduler, self.whole, self.n_jobs = scheduler, options.whole, options.jobs

    def run(self) -> Outcome:
        with self.context(self.folder) as context:
            with collecting_issues() as raised:
                self.check()
                dataset = self.read(context)
                outcome = self.work(dataset, context)
            issues = self.shown(raised)
            outcome = self.deliver(outcome, issues, dataset, context)
            warn_of(issues)
        return outcome

    def context(self, folder: Path | None) -> AbstractContextManager[JobContext]:
        return job_context(self.reading, folder, self.scheduler, self.whole, self.n_jobs)

    @abstractmethod
    def check(self) -> None:
        """Find out before the work, not after it, that the outcome has nowhere to go."""

    @abstractmethod
    def read(self, context: JobContext) -> Rows:
        """The table, or a sample of a large one."""

    @abstractmethod
    def work(self, dataset: Rows, context: JobContext) -> Outcome:
        """Fit or apply the model, and write nothing yet."""

    def shown(self, issues: list[Issue]) -> list[Issue]:
        """Of all that the steps above have raised, those that the user is to see."""
        return issues

    @abstractmethod
    def deliver(
        self, outcome: Outcome, issues: list[Issue], dataset: Rows, context: JobContext
    ) -> Outcome:
        """The outcome with its issues, which is also written wherever the options say."""


class ResultJob(Job[Rows, Result]):
    """`find`, `classify` and `tag`, which fit a model and can save their result in a folder."""

    more_files: Sequence[str] = ()  # beside those of every result

    def __init__(self, options: ResultOptions, sources: Sequence[Any]) -> None:
        folder = Path(options.out) if options.out else None
        super().__init__(options, sources, folder, options.scheduler)
        self.seed, self.format = check_count(arg("seed"), options.seed, 0), options.format

    def check(self) -> None:
        check_results_folder(self.folder, self.format, self.inputs, self.more_files)

    def check_length(self, n_listed: int) -> None:
        if self.format == "xlsx":
            check_fits_excel(n_listed)

    def deliver(
        self, outcome: Result, issues: list[Issue], dataset: Rows, context: JobContext
    ) -> Result:
        outcome._set_issues(issues)
        if self.frame is not None:  # now, as the frame may change
            outcome._frame = outcome._table.collect(self.frame)
        if self.folder is not None:
            outcome.save(self.folder, format=self.format)
        context.hand_over(dataset.table, outcome)
        return outcome
