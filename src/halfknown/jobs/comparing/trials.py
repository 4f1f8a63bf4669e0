"""The runs of a comparison: which rows are held out, what the methods see, and the answer key."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from halfknown.core.arrays import Floats, Mask
from halfknown.core.errors import InputError, Issue, arg, collecting_issues, shortened, warn_of
from halfknown.core.hiding import hide_labels
from halfknown.core.labels import PULabels, stratified_group_folds
from halfknown.core.progress import report
from halfknown.core.result import fit_result_of
from halfknown.core.sampling import PopulationCounts, population_mask
from halfknown.estimators.prior import prior_by
from halfknown.features.duplicates import group_duplicates
from halfknown.features.predictor import predictor_of
from halfknown.features.schema import Schema
from halfknown.jobs.comparing.truth_leaks import truth_leaks
from halfknown.jobs.find_job import FindJob
from halfknown.judging.diagnose import data_issues, estimate_issues
from halfknown.judging.paired import N_FOLDS
from halfknown.judging.ranking import Ranking
from halfknown.tables.bias_columns import feature_names
from halfknown.tables.pu_dataset import PUDataset

MIN_KNOWN = 2 * N_FOLDS
BIAS = 10  # how many times as likely the highest row is to keep its label as the lowest


@dataclass(frozen=True)
class Trial:
    """What all methods are given in one run."""

    seed: int
    train: PUDataset  # a method gets only its features and `known`
    beside: dict[str, Any]  # the further arguments of `fit`
    prior: float
    test: PUDataset
    key: tuple[Floats, Floats, float]  # the last three arguments of `figures`


def trials_on_known(job: FindJob, dataset: PUDataset, prior: Any, seeds: range) -> Iterator[Trial]:
    """With the user's own labels. `prior` is a number, or a way to estimate one."""
    splits, beside = _splits(dataset, seeds), job.beside(dataset)
    report("Estimating the prior", 0, 1)
    # Even under a given prior, this fit finds leaks, and the weights that undo a bias.
    model = clone(job.model).fit(dataset.parsed, dataset.known, **beside)
    result, ranking = fit_result_of(model), Ranking.from_model(model)
    apart = len(job.tables) > 1 or model.sampling == "case-control"
    warn_of(data_issues(predictor_of(model).table(dataset.parsed), result, ranking, apart=apart))
    warn_of(estimate_issues(result, ranking))
    share = prior if isinstance(prior, float) else _estimated(prior, model)
    positives = result.mechanism.as_positives(result.scores.labels).weights * dataset.known
    population = population_mask(dataset.known | dataset.negative, model.sampling).astype(float)
    for seed, held in zip(seeds, splits, strict=True):
        train, key = dataset.only(~held), (positives[held], population[held], share)
        own = {
            k: v.filter(~held) if isinstance(v, pl.Series) else v[~held] for k, v in beside.items()
        }
        yield Trial(seed, train, own, share, dataset.only(held), key)


def trials_on_truth(
    job: FindJob, dataset: PUDataset, prior: Any, seeds: range, keep: float, hide_by: str | None
) -> Iterator[Trial]:
    """`dataset.known` holds the truth, of which each run hides another part."""
    bias = None if hide_by is None else _bias(dataset, hide_by)
    splits, truth = _splits(dataset, seeds), dataset.known
    fewest = min(int(truth[~held].sum()) for held in splits)
    if not MIN_KNOWN <= (round(keep * fewest) if isinstance(keep, float) else keep) < fewest:
        raise InputError(
            f"{arg('known', keep)} must keep at least {MIN_KNOWN} labels and hide some, and a run "
            f"trains on {fewest:,} positives; give another share or number."
        )
    if isinstance(dataset.features, pl.DataFrame):
        warn_of(shortened([*truth_leaks(dataset.features, truth)], "columns"))
    for seed, held in zip(seeds, splits, strict=True):
        chances = None if bias is None else bias[~held]
        known = hide_labels(truth[~held], keep, bias=chances, random_state=seed) == 1
        train = replace(dataset.only(~held), known=known)
        share, beside = prior, job.beside(train)
        if isinstance(prior, float):
            PopulationCounts.from_labels(PULabels.read(known), "censoring").check_prior(prior)
        else:
            report("Estimating the prior", 0, 1)
            with collecting_issues() as issues:
                model = clone(job.model).set_params(random_state=seed)
                share = _estimated(prior, model.fit(train.parsed, known, **beside))
            warn_of(Issue(i.code, f"In estimating the prior: {i}", *i.columns) for i in issues)
        key = truth[held].astype(float), np.ones(held.sum()), float(truth[held].mean())
        yield Trial(seed, train, beside, share, dataset.only(held), key)


def _estimated(method: Any, model: Any) -> float:
    prior = prior_by(method, model).prior
    if not 0 < prior < 1:
        raise InputError(
            f"The prior was estimated as {prior:g}, which leaves nothing to tell apart; give "
            f"{arg('prior')} a number, or another estimator."
        )
    return prior


def _splits(dataset: PUDataset, seeds: range) -> list[Mask]:
    """Each run's held-out rows. In five runs, every row is held out once."""
    n_known = int(dataset.known.sum())
    if n_known < MIN_KNOWN:
        raise InputError(
            f"A comparison takes at least {MIN_KNOWN} known positives, and there are {n_known}; "
            "label more, or use `find`, whose default method needs no choosing."
        )
    labels = PULabels.read(dataset.known, dataset.negative, None, dataset.groups)
    groups = group_duplicates(Schema.learn(dataset.parsed)[1], labels.known, labels.groups)
    rng, splits = np.random.default_rng(seeds[0]), list[Mask]()
    while len(splits) < len(seeds):
        folds = stratified_group_folds(labels.codes, groups, rng) % N_FOLDS
        splits += [folds == fold for fold in range(N_FOLDS)]
    if not all(labels.known[held].any() and labels.unlabeled[held].any() for held in splits):
        raise InputError(
            f"The rows cannot be dealt into {N_FOLDS} parts that each have positives and other "
            f"rows; add rows, or give {arg('group')} a column with more different values."
        )
    return splits[: len(seeds)]


def _bias(dataset: PUDataset, column: str) -> Floats:
    """By rank, so that the column's unit and its outliers do not matter. A blank is average."""
    names = feature_names("hide_by", column, dataset)
    if len(names) != 1 or dataset.formats[names[0]]["type"] not in ("number", "date"):
        raise InputError(
            f"{arg('hide_by')} takes one column of numbers or dates, which {column!r} is not; name "
            "another, or number its values from the least likely to be labelled to the likeliest."
        )
    assert isinstance(dataset.features, pl.DataFrame)
    cells = dataset.features[names[0]]
    ranks = (cells.fill_nan(None) if cells.dtype.is_float() else cells).rank().to_numpy()
    ranks = ranks - np.nanmin(ranks)
    return BIAS ** np.nan_to_num(ranks / max(np.nanmax(ranks), 1), nan=0.5)
