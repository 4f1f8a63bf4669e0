"""What a comparison is to do, from its options. Those about the table are `find`'s."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any, Self

from halfknown.core.errors import (
    InputError,
    Naming,
    arg,
    current_naming,
    listing,
    naming_arguments,
)
from halfknown.core.result import PriorEstimate
from halfknown.core.settings import check_count, check_share, is_auto
from halfknown.estimators.prior import PRIOR_METHODS
from halfknown.jobs.comparing.methods import chosen_methods
from halfknown.jobs.comparing.trials import Trial, trials_on_known, trials_on_truth
from halfknown.jobs.find_job import FindJob
from halfknown.jobs.options.binary import CompareOptions, FindOptions, LabelOptions
from halfknown.jobs.options.shared import TrainingOptions
from halfknown.tables.label_column import UNKNOWN, plain_label
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sources import JobContext, MediaSource, as_source


@dataclass(frozen=True)
class Plan:
    find: FindJob  # reads the table. Its model, the default, holds the settings that all share
    methods: dict[str, Any]
    prior: Any  # a float, or a `method` of `estimate_prior`
    seeds: range
    keep: float | None  # how many true labels stay, as `hide_labels` takes it. None without truth
    hide_by: str | None
    biased: bool

    @classmethod
    def from_options(cls, options: CompareOptions) -> Self:
        keep, prior = _kept(options), _prior(options.prior)
        with _naming_the_labels(keep):
            find = FindJob(_for_find(options, prior))
        sampling = find.model.sampling
        if isinstance(options.prior, PriorEstimate) and options.prior.sampling != sampling:
            raise InputError(
                f"The prior was estimated under {options.prior.sampling} sampling, and this "
                f"comparison is under {sampling}; give both the same {arg('sampling')}."
            )
        stated = {
            "biased_by": find.biased_by or None,
            "time_column": options.time_column or None,
            "propensity": options.propensity or None,
        }
        biased = any(stated.values())
        if biased and not (isinstance(prior, float) or is_auto(prior)):
            raise InputError(
                "That estimator of the prior takes the known positives for a random pick, but a "
                f"bias is stated; give {arg('prior')} a number, or leave it out."
            )
        methods = chosen_methods(options.methods, stated | {"sampling": sampling})
        seeds = range(find.seed, find.seed + check_count(arg("seeds"), options.seeds, 2))
        return cls(find, methods, prior, seeds, keep, options.hide_by, biased)

    def read(self, context: JobContext) -> PUDataset:
        with _naming_the_labels(self.keep):
            dataset = self.find.read(context)
        if dataset.sampled:
            raise InputError(
                f"A comparison needs all of {dataset.table.header.source} in memory; give it a "
                f"sample of the rows, or give {arg('whole', True)}."
            )
        if self.keep is not None:
            _check_complete(dataset)
        return dataset

    def trials(self, dataset: PUDataset) -> Iterator[Trial]:
        if self.keep is None:
            return trials_on_known(self.find, dataset, self.prior, self.seeds)
        return trials_on_truth(self.find, dataset, self.prior, self.seeds, self.keep, self.hide_by)


def _for_find(options: CompareOptions, prior: Any) -> FindOptions:
    shared = fields(LabelOptions) + fields(TrainingOptions)
    return replace(
        FindOptions(options.data, **{each.name: getattr(options, each.name) for each in shared}),
        label=options.label if options.truth is None else options.truth,
        prior=prior if isinstance(prior, float) else "auto",
        # The figures take the labels for a random pick, and so must the prior that they rest on.
        labeling="unknown" if options.hide_by else "random",
    )


def _naming_the_labels(keep: float | None) -> AbstractContextManager[Naming]:
    """`find` reads the truth as its labels, but a message must name what the user typed."""
    naming, renamed = current_naming.get(), {} if keep is None else {"label": "truth"}
    return naming_arguments(lambda name, value: naming(renamed.get(name, name), value))


def _check_complete(dataset: PUDataset) -> None:
    """A row that nobody checked would count as a negative, and make every figure wrong."""
    cells = dataset.strata.keys(dataset.table.whole())["label"]
    unknown = [v for v in cells.drop_nulls().unique() if plain_label(v) in {"", *UNKNOWN}]
    n_blank = int(cells.is_in(unknown).fill_null(True).sum())
    if n_blank:
        raise InputError(
            f"Column {dataset.strata.label!r} is blank or unknown in {n_blank:,} of its rows, but "
            f"{arg('truth')} needs a true label in each; fill them in, or give the column as "
            f"{arg('label')} if it marks only some of the positives."
        )


def _kept(options: CompareOptions) -> float | None:
    if options.truth is None:
        _check_without_truth(options)
        return None
    partial_labels = {
        arg("label"): options.label,
        arg("negative"): options.negative,
        arg("positive_ids"): options.positive_ids,
        arg("negative_ids"): options.negative_ids,
        arg("positives"): options.positives,
        arg("unlabeled"): options.unlabeled,
        arg("labeled_at"): options.labeled_at,
        arg("propensity"): options.propensity,
    }
    clashes = [name for name, given in partial_labels.items() if given is not None]
    if options.sampling == "case-control":
        clashes.append(arg("sampling", "case-control"))
    if clashes:
        raise InputError(
            f"With {arg('truth')}, the known positives are drawn from that column; leave out "
            f"{clashes[0]}, and give any other column of labels to {arg('ignore')}."
        )
    known: Any = 0.2 if options.known is None else options.known
    check = check_count if isinstance(known, Integral) else check_share
    return check(arg("known"), known)


def _check_without_truth(options: CompareOptions) -> None:
    for name, given in {"known": options.known, "hide_by": options.hide_by}.items():
        if given is not None:
            raise InputError(
                f"{arg(name)} says how true labels are hidden; name their column with "
                f"{arg('truth')}, or leave it out."
            )
    unmarked = options.label is None and options.positive_ids is None
    in_table = options.data is not None and not isinstance(as_source(options.data), MediaSource)
    if unmarked and in_table:
        raise InputError(
            "It is unclear where the labels are; name a column of known positives with "
            f"{arg('label')}, or a column of true labels with {arg('truth')}."
        )


def _prior(prior: Any) -> Any:
    if isinstance(prior, str) and prior not in PRIOR_METHODS:
        raise InputError(
            f"{arg('prior')} is {prior!r}; give a share, such as 0.2 for 20%, or one of "
            f"{listing(PRIOR_METHODS)}."
        )
    if isinstance(prior, str) or callable(prior):
        return prior
    return check_share("The prior", prior.prior if isinstance(prior, PriorEstimate) else prior)
