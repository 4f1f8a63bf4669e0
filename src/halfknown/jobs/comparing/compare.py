"""Fit every method in every run, and judge them on the same held-out rows."""

import os
from collections.abc import Iterable
from dataclasses import replace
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
from halfknown.jobs.comparing.comparison import (
    Comparison,
    check_table_file,
    on_noise,
    summarised,
)
from halfknown.jobs.comparing.methods import ignored_priors, input_for, set_up, takes_prior
from halfknown.jobs.comparing.plan import Plan
from halfknown.jobs.comparing.trials import BIAS, Trial
from halfknown.jobs.job import Job
from halfknown.jobs.options.binary import CompareOptions
from halfknown.jobs.options.keywords import called_as
from halfknown.judging.paired import figures, steps
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sources import JobContext


@called_as(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Compare methods on one table, under one prior, and say which differences are noise.

    This is the command `halfknown compare`, and its flags are the keywords here. Each run holds out
    a fifth of the rows, fits every method on the rest, and judges them all on that fifth. A method
    that fails gives a warning, and the others go on.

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
    return CompareJob(options).run()


class CompareJob(Job[PUDataset, Comparison]):
    def __init__(self, options: CompareOptions) -> None:
        self.plan = Plan.from_options(options)
        super().__init__(options, self.plan.find.sources)
        out = [options.out] if isinstance(options.out, str | os.PathLike) else options.out
        self.files = [Path(each) for each in out or ()]

    def check(self) -> None:
        for path in self.files:
            check_table_file(path, self.inputs)
        warn_of(ignored_priors(self.plan.methods))

    def read(self, context: JobContext) -> PUDataset:
        return self.plan.read(context)

    def work(self, dataset: PUDataset, context: JobContext) -> Comparison:
        runs, errors, run_steps = _judged(self.plan, self.plan.trials(dataset))
        table = summarised(runs, errors, run_steps)
        notes = [*on_noise(table), *_on_grounds(self.plan, dataset, table)]
        shown = _like(self.frame, table)
        return Comparison(shown, _like(self.frame, runs), notes, [], table, self.inputs)

    def shown(self, issues: list[Issue]) -> list[Issue]:
        return _once_each(issues if self.plan.keep is None else map(_under_truth, issues))

    def deliver(
        self, outcome: Comparison, issues: list[Issue], dataset: PUDataset, context: JobContext
    ) -> Comparison:
        for path in self.files:
            outcome.save(path)
        return replace(outcome, issues=issues)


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
    plan: Plan, trials: Iterable[Trial]
) -> tuple[pl.DataFrame, dict[str, str], pl.DataFrame]:
    """A row for each run of each method that never failed, the errors, and each run's `steps`."""
    rows, errors, run_steps = [], dict[str, str](), []
    for number, trial in enumerate(trials):
        run_steps.append(steps(*trial.key))
        for name, method in plan.methods.items():
            if name in errors:
                continue
            report(f"Run {number + 1} of {len(plan.seeds)}", number, len(plan.seeds))
            try:
                with collecting_issues() as issues:
                    model = set_up(method, plan.find.model, trial.prior, trial.seed)
                    rows.append(
                        {"method": name, "seed": trial.seed, **_fit_and_judge(model, trial)}
                    )
            except Exception as error:  # a user's estimator can raise anything
                ours = isinstance(error, HalfknownError)
                errors[name] = str(error) if ours else f"{type(error).__name__}: {error}"
                warn(
                    "method_failed",
                    f"The method {name!r} failed with seed {trial.seed}, so the others are "
                    f"compared without it: {errors[name]}",
                )
            else:
                warn_of(Issue(i.code, f"In {name!r}: {i}", *i.columns) for i in issues)
        if len(errors) == len(plan.methods):
            causes = " ".join(f"{name!r}: {error}" for name, error in errors.items())
            raise InputError(
                f"Every method failed; mend one, or name others with {arg('methods')}. {causes}"
            )
    kept = [row for row in rows if row["method"] not in errors]
    return pl.DataFrame(kept), errors, pl.DataFrame(run_steps)


def _fit_and_judge(model: Any, trial: Trial) -> dict[str, float]:
    start = perf_counter()
    model.fit(input_for(model, trial.train), trial.train.known, **trial.beside)
    seconds = perf_counter() - start
    log_odds = model.decision_function(input_for(model, trial.test))
    if not np.isfinite(log_odds).all():
        raise InputError("Some of its scores are not numbers; check its settings.")
    return figures(log_odds, log_odds > 0, *trial.key) | {"seconds": seconds, "prior": model.prior_}


def _on_grounds(plan: Plan, dataset: PUDataset, table: pl.DataFrame) -> list[str]:
    """What the figures rest on."""
    notes = [
        f"Each figure is the mean of {len(plan.seeds)} runs, with its 90% interval. In a run, all "
        "methods are judged on the same held-out fifth of the rows."
    ]
    if plan.keep is None:
        pick = (
            "the stated bias" if plan.biased else "the known positives being a random pick of all"
        )
        notes.append(
            f"The figures are estimated from {dataset.known.sum():,} known positives, and can pass "
            f"1. They rest on {pick}, and on the prior, whose own error the intervals leave out."
        )
    else:
        kept = f"{100 * plan.keep:g}%" if isinstance(plan.keep, float) else f"{plan.keep:,}"
        how = "at random"
        if plan.hide_by is not None:
            how = f"up to {BIAS} times as often where {plan.hide_by!r} is high"
        notes.append(
            f"The figures come from the true labels, by which {dataset.known.mean():.3f} of the "
            f"rows are positive. In training, {kept} of the positives kept their label, {how}."
        )
    priors = dict(table.filter(pl.col("error").is_null()).select("method", "prior").rows())
    if shared := [priors[name] for name in priors if takes_prior(plan.methods[name])]:
        source = "as given" if isinstance(plan.prior, float) else "as estimated"
        if plan.keep is not None and not isinstance(plan.prior, float):
            source = "on average, as estimated in each run"
        notes.append(f"The prior, the positives' share, is {shared[0]:.3f}, {source}.")
    notes += [
        f"The method {name!r} got that prior too, so TEDn's own estimate of it did not run."
        for name in priors
        if getattr(plan.methods[name], "method", None) == "tedn"
    ]
    return notes + [
        f"The method {name!r} takes no prior, and estimated its own as {priors[name]:.3f}."
        for name in priors
        if not takes_prior(plan.methods[name])
    ]
