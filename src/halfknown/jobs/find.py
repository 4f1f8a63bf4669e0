"""From some known positives to a ranked list of the other rows."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from halfknown.checking.history import HISTORY
from halfknown.core.errors import arg, collecting_issues, warn
from halfknown.core.sampling import Labeling, Sampling
from halfknown.jobs.find_job import FindJob
from halfknown.jobs.result import Result, check_results_folder, deliver
from halfknown.tables.formats.options import ScoreFormat, takes_file_options
from halfknown.tables.formats.output import check_fits_excel


@takes_file_options
def find(
    data: Any = None,
    *,
    label: str | None = None,
    positive: Any = None,
    negative: Any = None,
    positive_ids: Any = None,
    negative_ids: Any = None,
    positives: Any = None,
    unlabeled: Any = None,
    pair: Mapping[str, str] | None = None,
    id: str | None = None,
    group: str | None = None,
    biased_by: str | Sequence[str] | None = None,
    time_column: str | None = None,
    labeled_at: str | None = None,
    propensity: str | None = None,
    prior: float | str = "auto",
    sampling: Sampling | None = None,
    labeling: Labeling = "unknown",
    method: str = "auto",
    checked: Any = None,
    top: int | None = None,
    recall: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
    reasons: int = 0,
    compact: bool = False,
    seed: int = 0,
    jobs: int = -1,
    time_limit: float | None = None,
    out: str | os.PathLike[str] | None = None,
    format: ScoreFormat = "csv",
    scheduler: str | None = None,
    whole: bool = False,
    **reading: Any,
) -> Result:
    """Rank the unlabeled rows, likeliest positive first, and estimate how many are positive.

    This is the command `halfknown find`, and its flags are the keywords here.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    label : str, optional
        The column that marks the known positives. Every other row is unlabeled.
    positive : optional
        The value that marks them. It is not needed for 1, True, "yes", or one value among blanks.
    negative : optional
        The value that marks a row that was checked and is not positive.
    positive_ids : list, str or path, optional
        The ids of the known positives, or a file that lists them, in place of `label` or beside it.
    negative_ids : list, str or path, optional
        Likewise, the ids of rows that were checked and are not positive.
    positives, unlabeled : DataFrame, str or path, optional
        The known positives and the rows to rank as two tables, in place of `data` and `label`.
    pair : dict, optional
        From a column's name in one of those two tables to the same column's name in the other.
    id : str, optional
        A column that names each row. It is copied to the scores, and never learnt from.
    group : str, optional
        A column whose value is shared by rows that belong together, such as one customer's. They
        are held out together, and it is never learnt from.
    biased_by : str or list of str, optional
        Columns on which it depended whether a positive got its label, such as an amount or a
        region.
    time_column : str, optional
        The column of each row's date, where recent positives may not have their label yet.
    labeled_at : str, optional
        With `time_column`, the column of the date on which each known positive got its label.
    propensity : str, optional
        In place of those, a column with each row's chance of having a label if it is positive.
    prior : float or "auto", default="auto"
        The positives' share of the population, known ones included. "auto" estimates it.
    sampling : {"censoring", "case-control"}, optional
        Censoring, the default for one table: some of its positives got a label. Case-control, the
        default for two: the positives were collected separately.
    labeling : {"unknown", "random"}, default="unknown"
        "unknown" allows that the obvious positives were likelier to get a label. "random" says that
        the known ones are a random pick of all positives (SCAR), but for any bias that is named.
    method : {"auto", "aapu", "nnpu", "upu", "vpu", "tedn", "sar-em"}, default="auto"
        "auto" is `PUClassifier`, and "sar-em" is `SAREMClassifier`. The others are the networks of
        `NeuralPUClassifier`.
    checked : str, path or list of them, optional
        Filled-in sheets from `halfknown audit`, to learn from their answers.
    top : int, optional
        Flag so many rows at the top of the list.
    recall : float, optional
        Or flag enough rows to hold this share of the positives, nine times out of ten.
    miss_cost, false_alarm_cost : float, optional
        Or flag a row if missing it would cost more than a false alarm, on average.
    reasons : int, default=0
        Give each row up to so many reasons for its score. Each takes three columns, such as
        `reason_1` for the column that mattered, `reason_1_value` and `reason_1_effect`.
    compact : bool, default=False
        Make the result's `model` a `CompactModel`, which is small and quick, and holds no training
        rows. The scores are still the full model's.
    seed : int, default=0
        The same seed gives the same result.
    jobs : int, default=-1
        The number of threads. -1 is every core. The result is the same for any number.
    time_limit : float, optional
        Seconds for training. Learners that would overrun it are left out, with a warning.
    out : str or path, optional
        A folder to save the result in at once. It is checked before the work begins, and holds the
        unfinished work of a large table.
    format : {"csv", "parquet", "xlsx"}, default="csv"
        With `out`, write the scores in this format as well as CSV.
    scheduler : str, optional
        The address of a Dask cluster that reads and scores the table, which must then be in files.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one of over 134 MB is streamed.

    Returns
    -------
    Result
        With the ranked rows in `scores`, the estimates in `summary`, any `issues`, and the `model`.
        Each issue is also given as a `HalfknownWarning`.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_breast_cancer
    >>> table, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> table["confirmed"] = halfknown.hide_labels(benign, 0.4, pos_label=0, random_state=0)
    >>> result = halfknown.find(table, label="confirmed")
    >>> low, high = result.summary["hidden_positives_interval"]
    >>> low <= 127 <= high  # the true number
    True
    >>> list(result.scores.columns)
    ['row', 'probability']
    """
    given = locals() | reading
    job = FindJob.from_arguments({name: given[name] for name in given if name != "reading"})
    folder = Path(out) if out else None
    check_results_folder(folder, format, job.inputs)
    with job.context(folder) as context:
        with collecting_issues() as issues:
            dataset = job.read(context)
            if format == "xlsx":
                check_fits_excel(dataset.count(dataset.listed))
            if folder and (folder / HISTORY).exists():
                warn(
                    "review_not_used",
                    f"The review in {folder} is kept, but this list does not use its answers; to "
                    f"learn from them, run `halfknown review` on that folder with {arg('update')}.",
                )
            result = job.fit_and_rank(dataset, context, issues)
        return deliver(result, job.tables[0], dataset.table, context, format)
