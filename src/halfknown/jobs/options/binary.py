"""The options of the jobs with one class of positives: `find`, `compare` and a review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from halfknown.jobs.options.shared import Labeling, Place, ResultOptions, Sampling, TrainingOptions
from halfknown.tables.formats.options import ColumnNames


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """Which rows are known, and how they came to be. All three jobs have these.

    Parameters
    ----------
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
    sampling : {"censoring", "case-control"}, optional
        Censoring, the default for one table: some of its positives got a label. Case-control, the
        default for two: the positives were collected separately.
    """

    label: str | None = None
    positive: Any = None
    negative: Any = None
    positive_ids: Any = None
    negative_ids: Any = None
    positives: Any = None
    unlabeled: Any = None
    pair: Mapping[str, str] | None = None
    group: str | None = None
    biased_by: ColumnNames = None
    time_column: str | None = None
    labeled_at: str | None = None
    propensity: str | None = None
    sampling: Sampling | None = None


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How the model is fitted, in `find` and in a review.

    Parameters
    ----------
    prior : float or "auto", default="auto"
        The positives' share of the population, known ones included. "auto" estimates it.
    labeling : {"unknown", "random"}, default="unknown"
        "unknown" allows that the obvious positives were likelier to get a label. "random" says that
        the known ones are a random pick of all positives (SCAR), but for any bias that is named.
    checked : str, path or list of them, optional
        Filled-in sheets from `halfknown audit`, to learn from their answers.
    time_limit : float, optional
        Seconds for training. Learners that would overrun it are left out, with a warning.
    """

    prior: float | str = "auto"
    labeling: Labeling = "unknown"
    checked: Place | Sequence[Place] | None = None
    time_limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class ListOptions:
    """What ranks the list, where it is cut and what it shows. Only `find` has these.

    Parameters
    ----------
    method : {"auto", "aapu", "nnpu", "upu", "vpu", "tedn", "sar-em"}, default="auto"
        "auto" is `PUClassifier`, and "sar-em" is `SAREMClassifier`. The others are the networks of
        `NeuralPUClassifier`.
    top : int, optional
        Flag so many rows at the top of the list.
    recall : float, optional
        Or flag enough rows to hold this share of the positives, nine times out of ten.
    miss_cost, false_alarm_cost : float, optional
        Or flag a row if missing it would cost more than a false alarm, on average.
    reasons : int, default=0
        Give each row up to so many reasons for its score. Each takes three columns, such as
        `reason_1` for the column that mattered, `reason_1_value` and `reason_1_effect`.
    """

    method: Literal["auto", "aapu", "nnpu", "upu", "vpu", "tedn", "sar-em"] = "auto"
    top: int | None = None
    recall: float | None = None
    miss_cost: float | None = None
    false_alarm_cost: float | None = None
    reasons: int = 0


@dataclass(frozen=True)
class FindOptions(LabelOptions, FitOptions, ListOptions, ResultOptions):
    """Of `find`.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    """

    data: Any = None


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(LabelOptions, FitOptions, TrainingOptions):
    """Those of `find` that a review takes too."""


@dataclass(frozen=True, kw_only=True)
class CompareOptions(LabelOptions, TrainingOptions):
    """Of `compare`.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder, which is read as `find` reads it.
    methods : list of str, or dict, optional
        Of "auto" (`PUClassifier`), the methods of `NeuralPUClassifier` such as "aapu" and "nnpu",
        "kernel" and "sar-em". By default, all that suit the data. A dict leads from a name of your
        choice to one of those, to a binary estimator of halfknown's, or to a scikit-learn
        classifier, which is run as ``PUClassifier(estimator=classifier)``.
    label : str, optional
        The column that marks the known positives. The figures are then estimates, which rest on
        the prior.
    truth : str, optional
        In place of `label`, a column with every row's true label. Each run hides most of them from
        the methods, and the figures are the true ones.
    known : float or int, optional
        With `truth`, the share (0.2 by default) or the number of the training rows' positives that
        keep their label.
    hide_by : str, optional
        With `truth`, a column of numbers or dates that biases the hiding. A positive with its
        highest value is ten times as likely to keep its label as one with its lowest. The methods
        are not told, unless `biased_by` names it too.
    positive : optional
        The value of `label` or `truth` that marks a positive, if it is not 1, True or "yes".
    id : str, optional
        A column that names each row. It is never learnt from.
    prior : float, PriorEstimate, str or callable, default="auto"
        The positives' share of the population, which every method gets. Or else how to estimate
        it: any `method` of `estimate_prior`, such as "dedpul" or a function of your own.
    seeds : int, default=5
        The number of runs, at least 2. More runs tell smaller differences from noise.
    seed : int, default=0
        The seed of the first run. The same seed gives the same figures, apart from the times.
    out : str, path or list of them, optional
        Files to save the table in, as `Comparison.save` does. They are checked before the work.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one that `find` would sample is
        refused.
    """

    data: Any = field(default=None, kw_only=False)
    methods: str | Sequence[str] | Mapping[str, Any] | None = None
    truth: str | None = None
    known: float | None = None
    hide_by: str | None = None
    prior: Any = "auto"
    seeds: int = 5
    out: Place | Sequence[Place] | None = None
    keep: ColumnNames = field(default=None, init=False)  # it lists no rows
