"""The arguments of `compare`, checked before any work. Those about the table are `find`'s."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from halfknown.core.errors import (
    InputError,
    Naming,
    arg,
    current_naming,
    listing,
    naming_arguments,
    warn,
)
from halfknown.core.result import PriorEstimate
from halfknown.core.settings import check_count, check_share, is_auto
from halfknown.estimators.prior import PRIOR_METHODS
from halfknown.jobs.comparing.methods import OF_A_BIAS, chosen_methods
from halfknown.jobs.comparing.runs import Run, runs_on_known, runs_on_truth
from halfknown.jobs.find_job import FindJob
from halfknown.tables.label_column import UNKNOWN, plain_label
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sources import as_data, holds_media

_OF_PARTIAL_LABELS = (
    *("label", "negative", "positive_ids", "negative_ids", "positives", "unlabeled"),
    *("labeled_at", "propensity"),
)


@dataclass(frozen=True)
class CompareJob:
    find: FindJob  # reads the table. Its model, the default, holds the settings that all share
    methods: dict[str, Any]
    prior: Any  # a float, or a `method` of `estimate_prior`
    seeds: range
    keep: float | None  # how many true labels stay, as `hide_labels` takes it. None without truth
    hide_by: str | None
    biased: bool

    @classmethod
    def from_arguments(cls, given: Mapping[str, Any]) -> Self:
        keep, prior = _kept(given), _prior(given["prior"])
        of_find = {**given, "prior": prior if isinstance(prior, float) else "auto"}
        # The figures take the labels for a random pick, and so must the prior that they rest on.
        of_find["labeling"] = "unknown" if given["hide_by"] else "random"
        with _naming_the_labels(keep):
            find = FindJob.from_arguments(
                of_find | ({} if keep is None else {"label": given["truth"]})
            )
        sampling = find.model.sampling
        if isinstance(estimate := given["prior"], PriorEstimate) and estimate.sampling != sampling:
            raise InputError(
                f"The prior was estimated under {estimate.sampling} sampling, and this comparison "
                f"is under {sampling}; give both the same {arg('sampling')}."
            )
        stated = {key: find.given[key] or None for key in OF_A_BIAS}
        biased = any(stated.values())
        if biased and not (isinstance(prior, float) or is_auto(prior)):
            raise InputError(
                "That estimator of the prior takes the known positives for a random pick, but a "
                f"bias is stated; give {arg('prior')} a number, or leave it out."
            )
        if find.options.keep:
            warn("argument_ignored", f"A comparison lists no rows, so {arg('keep')} does nothing.")
        methods = chosen_methods(given["methods"], stated | {"sampling": sampling})
        first, n_runs = find.model.random_state, check_count(arg("seeds"), given["seeds"], 2)
        return cls(
            find, methods, prior, range(first, first + n_runs), keep, given["hide_by"], biased
        )

    def read(self) -> PUDataset:
        with self.find.context(None) as context:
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

    def runs(self, dataset: PUDataset) -> Iterator[Run]:
        if self.keep is None:
            return runs_on_known(self.find, dataset, self.prior, self.seeds)
        return runs_on_truth(self.find, dataset, self.prior, self.seeds, self.keep, self.hide_by)


def _naming_the_labels(keep: float | None) -> AbstractContextManager[Naming]:
    """`find` reads the truth as its labels, but a message must name what the user typed."""
    naming, renamed = current_naming.get(), {} if keep is None else {"label": "truth"}
    return naming_arguments(lambda name, value: naming(renamed.get(name, name), value))


def _check_complete(dataset: PUDataset) -> None:
    """A row that nobody checked would count as a negative, and make every figure wrong."""
    cells = dataset.strata.keys(dataset.table.whole())["label"]
    unknown = [v for v in cells.drop_nulls().unique() if plain_label(v) in {"", *UNKNOWN}]
    if n_blank := int(cells.is_in(unknown).fill_null(True).sum()):
        raise InputError(
            f"Column {dataset.strata.label!r} is blank or unknown in {n_blank:,} of its rows, but "
            f"{arg('truth')} needs a true label in each; fill them in, or give the column as "
            f"{arg('label')} if it marks only some of the positives."
        )


def _kept(given: Mapping[str, Any]) -> float | None:
    if given["truth"] is None:
        for name in ("known", "hide_by"):
            if given[name] is not None:
                raise InputError(
                    f"{arg(name)} says how true labels are hidden; name their column with "
                    f"{arg('truth')}, or leave it out."
                )
        unmarked = given["label"] is None and given["positive_ids"] is None
        if unmarked and given["data"] is not None and not holds_media(as_data(given["data"])):
            raise InputError(
                "It is unclear where the labels are; name a column of known positives with "
                f"{arg('label')}, or a column of true labels with {arg('truth')}."
            )
        return None
    clashes = [arg(name) for name in _OF_PARTIAL_LABELS if given[name] is not None]
    clashes += [arg("sampling", "case-control")] * (given["sampling"] == "case-control")
    if clashes:
        raise InputError(
            f"With {arg('truth')}, the known positives are drawn from that column; leave out "
            f"{clashes[0]}, and give any other column of labels to {arg('ignore')}."
        )
    if isinstance(known := 0.2 if given["known"] is None else given["known"], Integral):
        return check_count(arg("known"), known)
    return check_share(arg("known"), known)


def _prior(prior: Any) -> Any:
    if isinstance(prior, str) and prior not in PRIOR_METHODS:
        raise InputError(
            f"{arg('prior')} is {prior!r}; give a share, such as 0.2 for 20%, or one of "
            f"{listing(PRIOR_METHODS)}."
        )
    if isinstance(prior, str) or callable(prior):
        return prior
    return check_share("The prior", prior.prior if isinstance(prior, PriorEstimate) else prior)
