"""From some known positives to a ranked list of the other rows."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from halfknown._runtime import threads
from halfknown._runtime.errors import (
    InputError,
    arg,
    check_choice,
    collecting_issues,
    warn_of,
)
from halfknown._runtime.settings import check_count, check_share, is_auto
from halfknown.datasets.checked import forced_by, with_checked
from halfknown.datasets.dataset import open_for_training
from halfknown.datasets.id_list import as_id_list
from halfknown.datasets.label_column import as_label
from halfknown.datasets.labeling import feature_names, label_dates, time_name
from halfknown.datasets.marking import Marking, locate_positives
from halfknown.datasets.pu_dataset import PUDataset, read_one_table, read_two_tables
from halfknown.datasets.roles import RoleNames
from halfknown.datasets.sources import JobContext, job_context, paths_among
from halfknown.diagnostics.thin_sample import thin_sample
from halfknown.estimators.bias import check_stated
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.estimators.sar_em import SAREMClassifier
from halfknown.evaluation.cutoff import ThresholdRule, cut
from halfknown.evaluation.diagnose import data_issues, estimate_issues
from halfknown.evaluation.guarantee import check_enough
from halfknown.features.frames import is_frame
from halfknown.features.predictor import predictor_of
from halfknown.io.options import ScoreFormat, file_options, takes_file_options
from halfknown.io.output import check_fits_excel
from halfknown.pu.result import fit_result_of
from halfknown.pu.sampling import Sampling, check_sampling
from halfknown.report.facts import Training
from halfknown.report.labeling import label_chances
from halfknown.report.page import find_page
from halfknown.risk.pu import PU_METHODS
from halfknown.workflows.examples import Examples
from halfknown.workflows.ranked_list import rank_rows
from halfknown.workflows.result import Result, check_results_folder, deliver
from halfknown.workflows.score_table import ScoreTable
from halfknown.workflows.summary import find_summary


@takes_file_options
def find(
    data: Any = None,
    *,
    label: str | None = None,
    positive: Any = None,
    negative: Any = None,
    positive_ids: Any = None,
    positives: Any = None,
    unlabeled: Any = None,
    id: str | None = None,
    group: str | None = None,
    biased_by: str | Sequence[str] | None = None,
    time_column: str | None = None,
    labeled_at: str | None = None,
    propensity: str | None = None,
    prior: float | str = "auto",
    sampling: Sampling | None = None,
    method: str = "auto",
    checked: Any = None,
    top: int | None = None,
    recall: float | None = None,
    miss_cost: float | None = None,
    false_alarm_cost: float | None = None,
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

    This is the command `halfknown find`, and its flags are the keywords here. Unless it is told of
    a bias, it assumes that the known positives are a random pick of all positives (SCAR: selected
    completely at random).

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
    positives, unlabeled : DataFrame, str or path, optional
        The known positives and the rows to rank as two tables, in place of `data` and `label`.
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
    method : {"auto", "aapu", "nnpu", "upu", "sar-em"}, default="auto"
        "auto" is `PUClassifier`, and "sar-em" is `SAREMClassifier`. The others are the networks of
        `NeuralPUClassifier`.
    checked : str, path or list of them, optional
        Filled-in sheets from `halfknown audit`, to learn from their answers.
    top : int, optional
        Flag so many rows at the top of the list.
    recall : float, optional
        Or flag enough rows to hold this share of the positives, with 90% confidence.
    miss_cost, false_alarm_cost : float, optional
        Or flag a row if missing it would cost more than a false alarm, on average.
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
    roles = {
        "label": label,
        "id": id,
        "group": group,
        "labeled_at": labeled_at,
        "propensity": propensity,
    }
    names: RoleNames = {role: _column_name(role, name) for role, name in roles.items()}
    biased_by = None if biased_by is None else np.ravel(biased_by).tolist()
    check_stated(biased_by, time_column, labeled_at, propensity)
    marking = Marking(as_label(positive), as_label(negative), as_id_list(positive_ids))
    tables, names, marking = locate_positives(data, positives, unlabeled, names, marking)
    sampling = sampling or ("censoring" if len(tables) == 1 else "case-control")
    model = _model(method, prior, sampling, check_count(arg("seed"), seed, 0), jobs, time_limit)
    ways = top, recall, miss_cost, false_alarm_cost
    rule = None if all(way is None for way in ways) else ThresholdRule(*ways)
    if is_frame(checked):
        raise InputError(f"{arg('checked')} takes a path; save the sheet as CSV, and give that.")
    checked = [checked] if isinstance(checked, str | os.PathLike) else checked
    sheets = [Path(each) for each in checked or ()]
    if sheets and method != "auto":
        raise InputError(
            f"{'SAR-EM' if method == 'sar-em' else 'A network'} would take checked rows for a "
            f"random pick, which they are not; leave out {arg('method')}, or {arg('checked')}."
        )
    if method == "sar-em" and (time_column or propensity or not biased_by):
        raise InputError(
            f"SAR-EM takes its bias from {arg('biased_by')} alone; give only that, or leave out "
            f"{arg('method')}."
        )
    inputs, folder = paths_among(*tables, marking.id_list, *sheets), Path(out) if out else None
    check_results_folder(folder, format, inputs)

    with job_context(file_options(**reading), folder, scheduler, whole) as context:
        with collecting_issues() as issues:
            sources = open_for_training(tables, names, context, method)
            forced = forced_by(sheets, names["id"])
            if len(tables) == 1:
                dataset = read_one_table(
                    tables[0], sources[0], names, marking, context, seed, forced
                )
            else:
                dataset = read_two_tables(sources, names, sampling, context, seed, forced)
            dataset = with_checked(dataset, sheets)
            if format == "xlsx":
                check_fits_excel(dataset.count(dataset.listed))
            model.biased_by = feature_names("biased_by", biased_by, dataset) or None
            if time_column is not None:
                model.time_column = time_name(time_column, dataset)
            summary, scores, page = _fit_and_rank(dataset, model, rule, context)
        result = Result(summary, issues, model, scores, page, inputs)
        return deliver(result, tables[0], dataset.table, context, format)


def _column_name(role: str, name: Any) -> str | None:
    if role in ("labeled_at", "propensity") and np.ndim(name):
        raise InputError(f"{arg(role)} takes the name of a column; put its values into the table.")
    return as_label(name)


def _model(
    method: str, prior: Any, sampling: Sampling, seed: int, jobs: int, time_limit: float | None
) -> Any:
    check_choice(arg("method"), method, ("auto", *PU_METHODS, "sar-em"))
    check_sampling(sampling)
    threads.count(jobs, "jobs")
    prior = prior if is_auto(prior) else check_share("The prior", prior)
    if method == "auto":
        return PUClassifier(
            prior, sampling=sampling, time_limit=time_limit, n_jobs=jobs, random_state=seed
        )
    if time_limit is not None:
        raise InputError(
            f"{arg('time_limit')} is for the default method; leave it out, or leave out "
            f"{arg('method')}."
        )
    if method != "sar-em":
        return NeuralPUClassifier(prior, method=method, sampling=sampling, random_state=seed)
    if not is_auto(prior) or sampling != "censoring":
        raise InputError(
            f"SAR-EM estimates the prior itself, and only for {arg('sampling', 'censoring')}; give "
            f"that and no {arg('prior')}, or leave out {arg('method')}."
        )
    return SAREMClassifier(random_state=seed)


def _fit_and_rank(
    dataset: PUDataset, model: Any, rule: ThresholdRule | None, context: JobContext
) -> tuple[dict[str, Any], ScoreTable, Callable[[dict[str, Any]], str]]:
    """The summary, the scores, and what makes the report."""
    if rule and rule.recall:  # before the long work
        check_enough(int(dataset.known.sum()), rule.recall)
    beside: dict[str, Any] = {
        "known_negative": dataset.negative,
        "groups": dataset.groups,
        "checked": dataset.checked,
        "propensity": dataset.propensity,
    }
    if dataset.labeled_at is not None:
        beside["labeled_at"] = label_dates(
            dataset, dataset.labeled_at, dataset.known, model.time_column, context.options
        )
    model.fit(dataset.X, dataset.known, **{k: v for k, v in beside.items() if v is not None})
    predictor = predictor_of(model)
    table = predictor.table(dataset.parsed, dataset.embedded)
    ranking, scores, top, copies = rank_rows(dataset, model, table.features, context)
    if rule is not None:
        model.cutoff_ = cut(ranking, rule)
        scores = replace(scores, n_flagged=model.cutoff_.n_flagged)

    apart = len(dataset.summary["files"]) > 1 or model.sampling == "case-control"
    warn_of(data_issues(table, ranking, apart=apart, copies=copies))
    warn_of(estimate_issues(fit_result_of(model), ranking))
    warn_of(thin_sample(ranking.unlabeled_prior.estimate, len(ranking.rows), ranking.length))
    summary = find_summary(dataset, model, ranking, table.features)
    examples = Examples.from_dataset(dataset, predictor, table, top)
    summary |= examples.reasons(top) | dataset.summary
    shown = examples.shown(top, probability=expit(ranking.log_odds_at(1 + np.arange(len(top)))))
    positives = dataset.weights * model.hidden_proba_
    chances = label_chances(ranking.mechanism.columns, table, model.propensity_, positives)
    page = partial(
        find_page, ranking=ranking, top=shown, training=Training.from_model(model), chances=chances
    )
    return summary, scores, page
