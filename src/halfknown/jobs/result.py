"""What `find`, `classify` and `tag` return, and the folder that it is saved to."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, get_args

from halfknown.core.errors import InputError, Issue, arg, check_choice, issue_fields, warn_of
from halfknown.core.writing import INCOMPLETE, write_files
from halfknown.jobs.report.headline import headline
from halfknown.jobs.result_table import ScoreTable
from halfknown.storage.model_file import model_bytes
from halfknown.tables.formats.options import ScoreFormat
from halfknown.tables.formats.output import check_folder

SCORES, SUMMARY, MODEL, REPORT = "scores.csv", "summary.json", "model.halfknown", "report.html"
TAG_SUMMARY = "tag_summary.csv"


@dataclass(eq=False, repr=False)
class Result:
    """What `find`, `classify` or `tag` found. In a notebook it shows as its report.

    Attributes
    ----------
    scores : pandas or polars DataFrame
        The unlabeled rows, with the columns of scores.csv. `row` is a row's position in the data,
        counted from 0. It is pandas if pandas came in, and each row then keeps its index.
    summary : dict
        The content of summary.json: the counts, the estimates, and how each column was read.
    issues : list of Issue
        Reasons for care. Each has a `code`, a `message` and the `columns` that it concerns.
    model : estimator
        Fitted, and by default a `PUClassifier`, a `MulticlassPUClassifier` or a
        `MultilabelPUClassifier`. Give it to `score`, `evaluate` or `explain`.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_breast_cancer
    >>> table, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> table["confirmed"] = halfknown.hide_labels(benign, 0.4, pos_label=0, random_state=0)
    >>> result = halfknown.find(table, label="confirmed", top=50)
    >>> result.summary["n_unlabeled"], result.issues
    (484, [])
    >>> to_check = table.iloc[result.scores.query("flagged")["row"]]
    >>> len(to_check)
    50
    """

    summary: dict[str, Any]
    model: Any
    _table: ScoreTable
    _page: Callable[[dict[str, Any]], str]  # makes the report from the summary
    _inputs: list[Path]
    issues: list[Issue] = field(default_factory=list)
    _frame: Any = None
    _files: dict[str, bytes] = field(default_factory=dict)  # further ones, by name

    @property
    def scores(self) -> Any:
        """The scores as a frame. Those of a large table are read into memory only now."""
        if self._frame is None:
            self._frame = self._table.collect()
        return self._frame

    def save(self, folder: str | os.PathLike[str], *, format: ScoreFormat = "csv") -> None:
        """Write what the command writes: scores.csv, summary.json, report.html and model.halfknown.

        A result of `tag` adds tag_summary.csv. They replace those of an earlier run as a set. If
        the process is killed just then, some are missing, and INCOMPLETE.txt says so.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        format : {"csv", "parquet", "xlsx"}, default="csv"
            Write the scores in this format as well as CSV.
        """
        check_results_folder(Path(folder), format, self._inputs, self._files)
        contents: dict[str, Any] = dict.fromkeys(score_files(format), self._table.write)
        contents |= self._files
        issues = list(_left_over(Path(folder), format))
        try:
            contents[MODEL] = model_bytes(self.model)
        except InputError as error:  # no reason to lose the scores too
            message = f"{MODEL} was not written, or replaced. {error}"
            issues.append(Issue("model_not_saved", message))
        summary = self.summary | issue_fields([*self.issues, *issues]) if issues else self.summary
        contents[REPORT] = self._page(summary).encode(errors="replace")
        contents[SUMMARY] = json_bytes(summary)  # last, so where it is, all the others are
        write_files(Path(folder), contents, as_set=True)
        warn_of(issues)

    def _set_issues(self, issues: list[Issue]) -> None:
        self.issues = issues
        self.summary |= issue_fields(issues)

    def _use_compact(self, model: Any) -> None:
        self.model, self.summary["compact"] = model, model.agreement_

    def __repr__(self) -> str:
        """What the command prints."""
        return "\n".join([*headline(self.summary), *(f"Warning: {issue}" for issue in self.issues)])

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's styles and the notebook's stay apart."""
        page = escape(self._page(self.summary))
        look = 'style="width: 100%; height: 46rem; border: 0; resize: vertical"'
        return f'<iframe title="Report" sandbox="allow-scripts" {look} srcdoc="{page}"></iframe>'


def score_files(format: ScoreFormat) -> list[str]:
    """The CSV file is always written, as other programs rely on it."""
    return list(dict.fromkeys([SCORES, f"scores.{format}"]))


def _left_over(folder: Path, format: ScoreFormat) -> Iterator[Issue]:
    """No file is deleted, as someone may have worked in it."""
    for other in get_args(ScoreFormat):
        name = f"scores.{other}"
        if name not in score_files(format) and (folder / name).is_file():
            yield Issue(
                "earlier_scores_left",
                f"{name} in {folder} was written earlier, and may not match the other results; "
                f"delete it, or replace it with {arg('format', other)}.",
            )


def why_incomplete(folder: Path) -> str | None:
    """What every reader of a folder asks first. The answer lacks the cure."""
    if not (folder / INCOMPLETE).exists():
        return None
    return f"A run was stopped while it replaced the results in {folder}, so some are missing"


def check_results_folder(
    out: Path | None, format: ScoreFormat, inputs: Sequence[Path], more: Iterable[str] = ()
) -> None:
    check_choice(arg("format"), format, get_args(ScoreFormat))
    if out is not None:
        check_folder(out, [SUMMARY, MODEL, REPORT, *score_files(format), *more], inputs)


def json_bytes(content: dict[str, Any]) -> bytes:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode(errors="replace")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}); give the folder that `find` wrote."
        ) from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged; restore it, or run `find` again.")
    return content
