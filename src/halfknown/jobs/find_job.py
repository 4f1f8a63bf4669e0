"""The steps of `find`, which a review and a comparison take too: check, read, fit and rank."""

import os
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import expit

from halfknown.checking.checked import forced_by, with_checked
from halfknown.checking.history import HISTORY
from halfknown.core.arrays import Floats
from halfknown.core.errors import (
    InputError,
    arg,
    listing,
    warn,
    warn_of,
)
from halfknown.core.result import fit_result_of
from halfknown.core.sampling import Sampling
from halfknown.estimators.default import fit_with_count
from halfknown.features.frames import is_frame
from halfknown.features.predictor import predictor_of
from halfknown.jobs.binary_model import binary_model
from halfknown.jobs.deployment import MAX_EXPLAINED, check_reasons, compacted, row_reasons
from halfknown.jobs.examples import Examples
from halfknown.jobs.job import ResultJob
from halfknown.jobs.options.binary import FindOptions
from halfknown.jobs.ranked_list import rank_rows
from halfknown.jobs.report.facts import Training
from halfknown.jobs.report.headline import N_PRINTED
from halfknown.jobs.report.label_chances import label_chances
from halfknown.jobs.report.page import find_page
from halfknown.jobs.result import Result
from halfknown.jobs.summary import find_summary
from halfknown.judging.cutoff import ThresholdRule, cut
from halfknown.judging.diagnose import data_issues, estimate_issues
from halfknown.judging.diagnostics.thin_sample import thin_sample
from halfknown.judging.guarantee import check_enough
from halfknown.labeling.stated_bias import check_stated
from halfknown.tables.bias_columns import feature_names, label_dates, time_name
from halfknown.tables.dataset import open_for_training
from halfknown.tables.id_list import as_id_list
from halfknown.tables.label_column import as_label
from halfknown.tables.marking import Marking, locate_positives
from halfknown.tables.pairing import checked_pairs
from halfknown.tables.pu_dataset import (
    PUDataset,
    listed_ids,
    read_one_table,
    read_two_tables,
    with_negatives,
)
from halfknown.tables.roles import RoleNames
from halfknown.tables.sample import ForcedRows
from halfknown.tables.sources import JobContext

_OF_ONE_RUN = "jobs", "out", "format", "scheduler", "whole"  # which no result depends on


class FindJob(ResultJob[PUDataset]):
    def __init__(self, options: FindOptions) -> None:
        self.options = options
        self.biased_by = None if options.biased_by is None else np.ravel(options.biased_by).tolist()
        check_stated(self.biased_by, options.time_column, options.labeled_at, options.propensity)
        ids = as_id_list(options.positive_ids, "positive_ids")
        marking = Marking(as_label(options.positive), as_label(options.negative), ids)
        self.tables, self.names, self.marking = locate_positives(
            options.data, options.positives, options.unlabeled, _role_names(options), marking
        )
        self.negative_ids = as_id_list(options.negative_ids, "negative_ids")
        if self.negative_ids is not None and self.names["id"] is None:
            raise InputError(
                f"{arg('negative_ids')} needs the column of ids; name it with {arg('id')}."
            )
        self.pairs = checked_pairs(options.pair)
        if self.pairs and len(self.tables) == 1:
            raise InputError(f"{arg('pair')} is for two files; leave it out.")
        self.sheets = _sheets(options.checked)
        super().__init__(
            options, [*self.tables, self.marking.id_list, self.negative_ids, *self.sheets]
        )
        usual: Sampling = "censoring" if len(self.tables) == 1 else "case-control"
        self.model = binary_model(options, options.sampling or usual, self.seed, bool(self.sheets))
        check_reasons(options.reasons)
        ways = options.top, options.recall, options.miss_cost, options.false_alarm_cost
        self.rule = None if all(way is None for way in ways) else ThresholdRule(*ways)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """From what a summary or a review's history holds of an earlier job."""
        unknown = arguments.keys() - {each.name for each in fields(FindOptions)}
        if unknown:
            raise InputError(
                f"An earlier run was given {listing(sorted(unknown))}, which this version does not "
                "know; upgrade halfknown."
            )
        return cls(FindOptions(**arguments))

    @property
    def arguments(self) -> dict[str, Any]:
        """As JSON, so that a review can read the same rows again. A frame is left out."""
        tidied = replace(
            self.options,
            checked=self.sheets,
            positive_ids=self.marking.id_list,
            negative_ids=self.negative_ids,
            pair=self.pairs,
            biased_by=self.biased_by,
        )
        plain = {k: _as_json(v) for k, v in sorted(vars(tidied).items()) if k not in _OF_ONE_RUN}
        plain |= {name: plain[name] or None for name in ("reasons", "compact")}
        return {name: value for name, value in plain.items() if value not in (None, [], {})}

    def read(self, context: JobContext, forced: ForcedRows | None = None) -> PUDataset:
        """It also tells the model which of the columns biased the labels."""
        names, model, seed = self.names, self.model, self.seed
        sources = open_for_training(self.tables, names, context, self.options.method)
        forced = forced_by(self.sheets, names["id"]) | (forced or ForcedRows())
        negatives = listed_ids(
            self.data, sources[0].header, self.negative_ids, str(names["id"]), self.reading
        )
        if negatives:
            forced |= ForcedRows(negatives.loose)
        if len(sources) == 1:
            dataset = read_one_table(
                self.data, sources[0], names, self.marking, context, seed, forced
            )
        else:
            dataset = read_two_tables(
                sources, names, model.sampling, context, seed, forced, self.pairs
            )
        dataset = with_checked(with_negatives(dataset, negatives), self.sheets)
        model.biased_by = feature_names("biased_by", self.biased_by, dataset) or None
        if self.options.time_column is not None:
            model.time_column = time_name(self.options.time_column, dataset)
        return dataset

    def work(self, dataset: PUDataset, context: JobContext) -> Result:
        self.check_length(dataset.count(dataset.listed))
        if self.folder and (self.folder / HISTORY).exists():
            warn(
                "review_not_used",
                f"The review in {self.folder} is kept, but this list does not use its answers; to "
                f"learn from them, run `halfknown review` on that folder with {arg('update')}.",
            )
        return self.fit_and_rank(self.model, dataset, context)

    def beside(self, dataset: PUDataset) -> dict[str, Any]:
        """The arguments of `fit` that have a value for each row, but for `checked`."""
        beside: dict[str, Any] = {
            "known_negative": dataset.negative,
            "groups": dataset.groups,
            "propensity": dataset.propensity,
        }
        if dataset.labeled_at is not None:
            known = dataset.known if dataset.checked is None else dataset.known & ~dataset.checked
            beside["labeled_at"] = label_dates(
                dataset, dataset.labeled_at, known, self.model.time_column, self.reading
            )
        return {name: values for name, values in beside.items() if values is not None}

    def fit_and_rank(
        self, model: Any, dataset: PUDataset, context: JobContext, left: Floats | None = None
    ) -> Result:
        """`left` is a review's count."""
        rule = self.rule
        if rule and rule.recall and model.labeling == "random" and dataset.checked is None:
            check_enough(int(dataset.known.sum()), rule.recall)  # before the long work
        beside = self.beside(dataset)
        if dataset.checked is None or not dataset.checked.any():
            model.fit(dataset.X, dataset.known, **beside)
        else:
            fit_with_count(model, dataset.X, dataset.known, left, checked=dataset.checked, **beside)
        predictor = predictor_of(model)
        table = predictor.table(dataset.parsed, dataset.embedded)
        small = compacted(model, dataset) if self.options.compact else None
        why = None
        if self.options.reasons:
            quick = small if small and dataset.count() > MAX_EXPLAINED else model
            why = row_reasons(quick, dataset, table, self.options.reasons)
        ranking, scores, top, copies = rank_rows(dataset, model, table, context, why)
        if rule is not None:
            model.cutoff_ = cut(ranking, rule)
            scores = replace(scores, n_flagged=model.cutoff_.n_flagged)

        apart = len(dataset.summary["files"]) > 1 or model.sampling == "case-control"
        warn_of(data_issues(table, fit_result_of(model), ranking, apart=apart, copies=copies))
        warn_of(estimate_issues(fit_result_of(model), ranking))
        warn_of(thin_sample(ranking.proba.sum(), len(ranking.rows), ranking.length))
        summary = find_summary(dataset, model, ranking, table.features)
        examples = Examples.from_dataset(dataset, predictor, table, top)
        summary |= examples.reasons(top, why) | dataset.summary | {"arguments": self.arguments}
        shown = examples.shown(top, probability=expit(ranking.log_odds_at(1 + np.arange(len(top)))))
        summary["top_rows"] = [
            {key: row[key] for key in ("row", "id", "probability")} for row in shown[:N_PRINTED]
        ]
        positives = dataset.weights * model.hidden_proba_
        chances = label_chances(ranking.mechanism.columns, table, model.propensity_, positives)
        page = partial(
            find_page,
            ranking=ranking,
            top=shown,
            training=Training.from_model(model),
            chances=chances,
        )
        result = Result(summary, model, scores, page, self.inputs)
        if small:
            result._use_compact(small._with_cutoff(model.cutoff_))
        return result


def _role_names(options: FindOptions) -> RoleNames:
    per_row = {"labeled_at": options.labeled_at, "propensity": options.propensity}
    for role, name in per_row.items():
        if name is not None and np.ndim(name):  # as an estimator's `fit` takes it
            raise InputError(
                f"{arg(role)} takes the name of a column; put its values into the table."
            )
    names = {"label": options.label, "id": options.id, "group": options.group, **per_row}
    return {role: as_label(name) for role, name in names.items()}


def _sheets(checked: Any) -> list[Path]:
    if is_frame(checked):
        raise InputError(f"{arg('checked')} takes a path; save the sheet as CSV, and give that.")
    if isinstance(checked, str | os.PathLike):
        return [Path(checked)]
    return [Path(each) for each in checked or ()]


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, pl.Series | np.ndarray | np.generic):
        return _as_json(value.to_list() if isinstance(value, pl.Series) else value.tolist())
    if value is None or is_frame(value):
        return None
    if isinstance(value, Collection) and not isinstance(value, str):
        return [_as_json(each) for each in value]
    return value if isinstance(value, int | float) else str(value)
