"""What `compare` returns: the table, the words under it, and its files."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from halfknown.core.errors import InputError, Issue, arg, listing
from halfknown.core.writing import write_files
from halfknown.jobs.report.tables import Rows, as_latex, as_markdown, as_text
from halfknown.judging.paired import BEST, METRICS, NOISE, WORSE, over_runs, verdicts
from halfknown.tables.formats.output import check_folder, encode_sheet

_PARTS = {"": pl.Float64, "_low": pl.Float64, "_high": pl.Float64, "_verdict": pl.String}
_COLUMNS = {
    "method": pl.String,
    **{metric + part: kind for metric in METRICS for part, kind in _PARTS.items()},
    "seconds": pl.Float64,
    "prior": pl.Float64,
    "error": pl.String,
}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Several methods side by side, from `compare`. Printing it shows the table and its notes.

    Both tables are pandas frames if pandas came in, and polars frames otherwise.

    Attributes
    ----------
    table : DataFrame
        One row for each `method`, the highest AUC first. `auc` is the mean over the runs, `auc_low`
        and `auc_high` are its 90% interval, and `auc_verdict` is "best", "within noise" or "worse".
        `accuracy` and `f1` have the same four columns. `seconds` is the median time of one fit, and
        `prior` is the mean prior that the method had. One that failed has only its `error`.
    runs : DataFrame
        One row for each `method` and `seed`, with `auc`, `accuracy`, `f1`, `seconds` and `prior`.
    notes : list of str
        In plain words: which differences are noise, and what the figures rest on.
    issues : list of Issue
        Reasons for care, including each method that failed.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_breast_cancer
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> result = halfknown.compare(
    ...     table, truth="target", positive=0, known=50, methods="auto", prior=0.37, seeds=2
    ... )
    >>> result.runs["seed"].tolist()
    [0, 1]
    """

    table: Any
    runs: Any
    notes: list[str]
    issues: list[Issue]
    _table: pl.DataFrame
    _inputs: list[Path] = field(default_factory=list)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV, Markdown or LaTeX.

        Parameters
        ----------
        path : str or path
            Its ending picks the format. ".csv" has every column of `table`. ".md" and ".tex" have
            the table as it is printed, with the notes, which in LaTeX are comments.
        """
        path = Path(path)
        check_table_file(path, self._inputs)
        suffix = path.suffix.lower()
        if suffix == ".csv":
            content = encode_sheet(self._table, suffix)
        else:
            write = as_markdown if suffix == ".md" else as_latex
            content = write(_shown(self._table), self.notes).encode(errors="replace")
        write_files(path.parent, {path.name: content})

    def __repr__(self) -> str:
        return as_text(_shown(self._table), self.notes)


def check_table_file(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in (".csv", ".md", ".tex"):
        raise InputError(
            f"The format of {path} is unclear; give {arg('out')} a file whose name ends in .csv, "
            ".md (Markdown) or .tex (LaTeX)."
        )
    check_folder(path.parent, [path.name], inputs)


def summarised(runs: pl.DataFrame, errors: dict[str, str], steps: pl.DataFrame) -> pl.DataFrame:
    """`Comparison.table`, from the runs of the methods that never failed, and each run's steps."""
    own = {str(name): rows for (name,), rows in runs.group_by("method", maintain_order=True)}
    table: dict[str, dict[str, Any]] = {
        name: {"method": name, "seconds": rows["seconds"].median(), "prior": rows["prior"].mean()}
        for name, rows in own.items()
    }
    for metric in METRICS:
        values = {name: rows[metric].to_numpy() for name, rows in own.items()}
        for name, verdict in verdicts(values, steps[metric].to_numpy().mean()).items():
            mean, low, high = over_runs(values[name])
            parts = mean, max(low, min(mean, 0.0)), min(high, max(mean, 1.0)), verdict
            table[name] |= {metric + end: part for end, part in zip(_PARTS, parts, strict=True)}
    ranked = sorted(table.values(), key=lambda row: -row["auc"])
    failed = [{"method": name, "error": error} for name, error in errors.items()]
    return pl.DataFrame([*ranked, *failed], schema=_COLUMNS)


def on_noise(table: pl.DataFrame) -> list[str]:
    """A sentence for each metric, if there is more than one method to speak of."""
    notes = []
    for metric, title in METRICS.items():
        best, close, worse = (
            table.filter(pl.col(f"{metric}_verdict") == verdict)["method"].to_list()
            for verdict in (BEST, NOISE, WORSE)
        )
        parts = [f"{title}: {best[0]!r} is highest."]
        if close:
            parts.append(f"Its lead over {listing(close, len(close))} may be noise.")
        if worse:
            parts.append(f"Its lead over {listing(worse, len(worse))} is more than noise.")
        notes += [" ".join(parts)] if close or worse else []
    return notes


def _shown(table: pl.DataFrame) -> Rows:
    rows = [["Method", *METRICS.values(), "Seconds"]]
    for row in table.iter_rows(named=True):
        if row["error"] is None:
            cells = [
                f"{row[m]:.3f} ({row[f'{m}_low']:.3f} to {row[f'{m}_high']:.3f})" for m in METRICS
            ]
            rows.append([row["method"], *cells, f"{row['seconds']:.2f}"])
        else:
            rows.append([row["method"], *["failed"] * len(METRICS), ""])
    return rows
