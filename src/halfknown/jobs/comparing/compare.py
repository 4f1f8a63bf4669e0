"""Fit every method in every run, and judge them on the same held-out rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from halfknown.core.errors import (
    HalfknownError,
    InputError,
    Issue,
    arg,
    collecting_issues,
    warn,
    warn_of,
)
from halfknown.core.progress import report
from halfknown.core.sampling import Sampling
from halfknown.jobs.comparing.comparison import (
    Comparison,
    check_table_file,
    on_noise,
    summarised,
)
from halfknown.jobs.comparing.job import CompareJob
from halfknown.jobs.comparing.methods import input_for, set_up, takes_prior
from halfknown.jobs.comparing.runs import BIAS, Run
from halfknown.judging.paired import figures, steps
from halfknown.tables.formats.options import takes_file_options
from halfknown.tables.pu_dataset import PUDataset


@takes_file_options
def compare(
    data: Any = None,
    *,
    methods: str | Sequence[str] | Mapping[str, Any] | None = None,
    label: str | None = None,
    truth: str | None = None,
    known: float | None = None,
    hide_by: str | None = None,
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
    prior: Any = "auto",
    sampling: Sampling | None = None,
    seeds: int = 5,
    seed: int = 0,
    jobs: int = -1,
    out: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    whole: bool = False,
    **reading: Any,
) -> Comparison:
    """Compare methods on one table, under one prior, and say which differences are noise.

    This is the command `halfknown compare`, and its flags are the keywords here. Each run holds out
    a fifth of the rows, fits every method on the rest, and judges them all on that fifth. A method
    that fails gives a warning, and the others go on.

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
    negative, positive_ids, negative_ids, positives, unlabeled, pair : optional
        Other ways to say which rows are known, as in `find`.
    id, group : str, optional
        Columns that name each row, and rows that are held out together, as in `find`.
    biased_by, time_column, labeled_at, propensity : optional
        What biased the labels, as in `find`. Every method is told.
    prior : float, PriorEstimate, str or callable, default="auto"
        The positives' share of the population, which every method gets. Or else how to estimate
        it: any `method` of `estimate_prior`, such as "dedpul" or a function of your own.
    sampling : {"censoring", "case-control"}, optional
        As in `find`.
    seeds : int, default=5
        The number of runs, at least 2. More runs tell smaller differences from noise.
    seed : int, default=0
        The seed of the first run. The same seed gives the same figures, apart from the times.
    jobs : int, default=-1
        The number of threads for the default method. -1 is every core.
    out : str, path or list of them, optional
        Files to save the table in, as `Comparison.save` does. They are checked before the work.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one that `find` would sample is
        refused.

    Returns
    -------
    Comparison
        With each method's figures in `table`, and plain words about them in `notes`.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.linear_model import LogisticRegression
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> methods = {"network": "nnpu", "linear": LogisticRegression()}
    >>> result = halfknown.compare(
    ...     table, truth="target", positive=0, known=50, methods=methods, prior=0.37, seeds=2
    ... )
    >>> bool((result.table["auc"] > 0.9).all())
    True
    """
    given = locals() | reading
    files = [out] if isinstance(out, str | os.PathLike) else list(out or ())
    with collecting_issues() as collected:
        job = CompareJob.from_arguments({name: given[name] for name in given if name != "reading"})
        for path in files:
            check_table_file(Path(path), job.find.inputs)
        dataset = job.read()
        runs, errors, run_steps = _judged(job, job.runs(dataset))
    issues = _once_each(collected if job.keep is None else map(_under_truth, collected))
    table = summarised(runs, errors, run_steps)
    notes = [*on_noise(table), *_on_grounds(job, dataset, table)]
    shown, runs = (_like(job.find.tables[0], frame) for frame in (table, runs))
    result = Comparison(shown, runs, notes, issues, table, job.find.inputs)
    for path in files:
        result.save(path)
    warn_of(issues)
    return result


def _like(data: Any, frame: pl.DataFrame) -> Any:
    """As pandas if that came in. polars' own conversion would need pyarrow."""
    if nw.dependencies.is_pandas_dataframe(data):
        return nw.get_native_namespace(data).DataFrame(frame.to_dict(as_series=False))
    return frame.clone()


def _under_truth(issue: Issue) -> Issue:
    """The usual cure for few positives is a review, but here the labels are only hidden."""
    if issue.code != "few_positives":
        return issue
    return Issue(
        issue.code,
        "So few independent positives keep their label that the rankings are rough, and an "
        f"estimated prior is unreliable; raise {arg('known')}, unless you mean to test that.",
    )


def _once_each(issues: Iterable[Issue]) -> list[Issue]:
    """Every run repeats a method's warning, with other numbers in it."""
    first: dict[tuple[str, tuple[str, ...], str], Issue] = {}
    for issue in issues:
        first.setdefault((issue.code, issue.columns, issue.partition(": ")[0]), issue)
    return list(first.values())


def _judged(
    job: CompareJob, runs: Iterable[Run]
) -> tuple[pl.DataFrame, dict[str, str], pl.DataFrame]:
    """A row for each run of each method that never failed, the errors, and each run's `steps`."""
    rows, errors, run_steps = [], dict[str, str](), []
    for number, run in enumerate(runs):
        run_steps.append(steps(*run.key))
        for name, method in job.methods.items():
            if name in errors:
                continue
            report(f"Run {number + 1} of {len(job.seeds)}", number, len(job.seeds))
            try:
                with collecting_issues() as issues:
                    model = set_up(method, job.find.model, run.prior, run.seed)
                    rows.append({"method": name, "seed": run.seed, **_fit_and_judge(model, run)})
            except Exception as error:  # a user's estimator can raise anything
                ours = isinstance(error, HalfknownError)
                errors[name] = str(error) if ours else f"{type(error).__name__}: {error}"
                warn(
                    "method_failed",
                    f"The method {name!r} failed with seed {run.seed}, so the others are compared "
                    f"without it: {errors[name]}",
                )
            else:
                warn_of(Issue(i.code, f"In {name!r}: {i}", *i.columns) for i in issues)
        if len(errors) == len(job.methods):
            causes = " ".join(f"{name!r}: {error}" for name, error in errors.items())
            raise InputError(
                f"Every method failed; mend one, or name others with {arg('methods')}. {causes}"
            )
    kept = [row for row in rows if row["method"] not in errors]
    return pl.DataFrame(kept), errors, pl.DataFrame(run_steps)


def _fit_and_judge(model: Any, run: Run) -> dict[str, float]:
    start = perf_counter()
    model.fit(input_for(model, run.train), run.train.known, **run.beside)
    seconds = perf_counter() - start
    log_odds = model.decision_function(input_for(model, run.test))
    if not np.isfinite(log_odds).all():
        raise InputError("Some of its scores are not numbers; check its settings.")
    return figures(log_odds, log_odds > 0, *run.key) | {"seconds": seconds, "prior": model.prior_}


def _on_grounds(job: CompareJob, dataset: PUDataset, table: pl.DataFrame) -> list[str]:
    """What the figures rest on."""
    notes = [
        f"Each figure is the mean of {len(job.seeds)} runs, with its 90% interval. In a run, all "
        "methods are judged on the same held-out fifth of the rows."
    ]
    if job.keep is None:
        pick = "the stated bias" if job.biased else "the known positives being a random pick of all"
        notes.append(
            f"The figures are estimated from {dataset.known.sum():,} known positives, and can pass "
            f"1. They rest on {pick}, and on the prior, whose own error the intervals leave out."
        )
    else:
        kept = f"{100 * job.keep:g}%" if isinstance(job.keep, float) else f"{job.keep:,}"
        how = "at random"
        if job.hide_by is not None:
            how = f"up to {BIAS} times as often where {job.hide_by!r} is high"
        notes.append(
            f"The figures come from the true labels, by which {dataset.known.mean():.3f} of the "
            f"rows are positive. In training, {kept} of the positives kept their label, {how}."
        )
    priors = dict(table.filter(pl.col("error").is_null()).select("method", "prior").rows())
    if shared := [priors[name] for name in priors if takes_prior(job.methods[name])]:
        source = "as given" if isinstance(job.prior, float) else "as estimated"
        if job.keep is not None and not isinstance(job.prior, float):
            source = "on average, as estimated in each run"
        notes.append(f"The prior, the positives' share, is {shared[0]:.3f}, {source}.")
    notes += [
        f"The method {name!r} got that prior too, so TEDn's own estimate of it did not run."
        for name in priors
        if getattr(job.methods[name], "method", None) == "tedn"
    ]
    return notes + [
        f"The method {name!r} takes no prior, and estimated its own as {priors[name]:.3f}."
        for name in priors
        if not takes_prior(job.methods[name])
    ]
