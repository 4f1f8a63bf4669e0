"""The steps of `find`, which a review takes too: check the arguments, read, fit and rank."""

import os
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import expit

from halfknown.checking.checked import forced_by, with_checked
from halfknown.core import threads
from halfknown.core.arrays import Floats
from halfknown.core.errors import (
    InputError,
    Issue,
    arg,
    check_choice,
    collecting_issues,
    warn_of,
)
from halfknown.core.result import fit_result_of
from halfknown.core.sampling import Sampling, check_labeling, check_sampling
from halfknown.core.settings import check_count, check_share, is_auto
from halfknown.estimators.bias import check_stated
from halfknown.estimators.default import PUClassifier, fit_with_count
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.estimators.sar_em import SAREMClassifier
from halfknown.features.frames import is_frame
from halfknown.features.predictor import predictor_of
from halfknown.jobs.deployment import MAX_EXPLAINED, check_reasons, compacted, row_reasons
from halfknown.jobs.examples import Examples
from halfknown.jobs.ranked_list import rank_rows
from halfknown.jobs.report.facts import Training
from halfknown.jobs.report.headline import N_PRINTED
from halfknown.jobs.report.label_chances import label_chances
from halfknown.jobs.report.page import find_page
from halfknown.jobs.result import Result
from halfknown.jobs.second_sample import top_rows
from halfknown.jobs.summary import find_summary
from halfknown.judging.cutoff import ThresholdRule, cut
from halfknown.judging.diagnose import data_issues, estimate_issues
from halfknown.judging.diagnostics.thin_sample import thin_sample
from halfknown.judging.guarantee import check_enough
from halfknown.risk.pu import PU_METHODS
from halfknown.tables.bias_columns import feature_names, label_dates, time_name
from halfknown.tables.dataset import open_for_training
from halfknown.tables.formats.options import FileOptions, file_options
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
from halfknown.tables.sources import JobContext, job_context, paths_among

_ROLES = "label", "id", "group", "labeled_at", "propensity"
_WAYS_TO_CUT = "top", "recall", "miss_cost", "false_alarm_cost"
_OF_ONE_RUN = "jobs", "out", "format", "scheduler", "whole"  # which no result depends on


@dataclass(frozen=True)
class FindJob:
    given: Mapping[str, Any]  # `find`'s keywords. One that is left out has its default
    tables: list[Any]
    names: RoleNames
    marking: Marking
    model: Any
    rule: ThresholdRule | None
    sheets: list[Path]
    options: FileOptions

    @classmethod
    def from_arguments(cls, given: Mapping[str, Any]) -> Self:
        get, method = given.get, given.get("method", "auto")
        names: RoleNames = {role: _column_name(role, get(role)) for role in _ROLES}
        biased_by = None if get("biased_by") is None else np.ravel(given["biased_by"]).tolist()
        check_stated(biased_by, get("time_column"), get("labeled_at"), get("propensity"))
        values = as_label(get("positive")), as_label(get("negative"))
        marking = Marking(*values, as_id_list(get("positive_ids"), "positive_ids"))
        data = get("data"), get("positives"), get("unlabeled")
        tables, names, marking = locate_positives(*data, names, marking)
        negatives = as_id_list(get("negative_ids"), "negative_ids")
        if negatives is not None and names["id"] is None:
            raise InputError(
                f"{arg('negative_ids')} needs the column of ids; name it with {arg('id')}."
            )
        if (pairs := checked_pairs(get("pair"))) and len(tables) == 1:
            raise InputError(f"{arg('pair')} is for two files; leave it out.")
        sampling: Sampling = get("sampling") or (
            "censoring" if len(tables) == 1 else "case-control"
        )
        seed, prior = check_count(arg("seed"), get("seed", 0), 0), get("prior", "auto")
        model = _model(method, prior, sampling, seed, get("jobs", -1), get("time_limit"))
        model.labeling = get("labeling") or "unknown"
        check_labeling(model.labeling)
        check_reasons(get("reasons", 0))
        ways = [get(way) for way in _WAYS_TO_CUT]
        rule = None if all(way is None for way in ways) else ThresholdRule(*ways)
        if is_frame(checked := get("checked")):
            raise InputError(
                f"{arg('checked')} takes a path; save the sheet as CSV, and give that."
            )
        checked = [checked] if isinstance(checked, str | os.PathLike) else checked
        sheets = [Path(each) for each in checked or ()]
        if sheets and method != "auto":
            raise InputError(
                f"{'SAR-EM' if method == 'sar-em' else 'A network'} would take checked rows for a "
                f"random pick, which they are not; leave out {arg('method')}, or {arg('checked')}."
            )
        if method == "sar-em" and (get("time_column") or get("propensity") or not biased_by):
            raise InputError(
                f"SAR-EM takes its bias from {arg('biased_by')} alone; give only that, or leave "
                f"out {arg('method')}."
            )
        reading = {name: get(name) for name in file_options.__kwdefaults__ or ()}
        given = {
            **given,
            "checked": sheets,
            "positive_ids": marking.id_list,
            "negative_ids": negatives,
            "pair": pairs,
            "biased_by": biased_by,
        }
        return cls(given, tables, names, marking, model, rule, sheets, file_options(**reading))

    @property
    def inputs(self) -> list[Path]:
        lists = self.marking.id_list, self.given["negative_ids"]
        return paths_among(*self.tables, *lists, *self.sheets)

    @property
    def arguments(self) -> dict[str, Any]:
        """As JSON, so that a review can read the same rows again. A frame is left out."""
        plain = {k: _as_json(v) for k, v in sorted(self.given.items()) if k not in _OF_ONE_RUN}
        plain |= {name: plain.get(name) or None for name in ("reasons", "compact")}
        return {name: value for name, value in plain.items() if value not in (None, [], {})}

    def context(self, folder: Path | None) -> AbstractContextManager[JobContext]:
        get = self.given.get
        return job_context(
            self.options, folder, get("scheduler"), get("whole", False), get("jobs", -1)
        )

    def read(self, context: JobContext, forced: ForcedRows | None = None) -> PUDataset:
        """It also tells the model which of the columns biased the labels."""
        names, model, seed = self.names, self.model, self.model.random_state
        sources = open_for_training(self.tables, names, context, self.given.get("method", "auto"))
        forced = forced_by(self.sheets, names["id"]) | (forced or ForcedRows())
        list_of = self.tables[0], sources[0].header, self.given["negative_ids"]
        if negatives := listed_ids(*list_of, str(names["id"]), self.options):
            forced |= ForcedRows(negatives.loose)

        def sampled(forced: ForcedRows) -> PUDataset:
            if len(sources) == 1:
                return read_one_table(
                    self.tables[0], sources[0], names, self.marking, context, seed, forced
                )
            return read_two_tables(
                sources, names, model.sampling, context, seed, forced, self.given["pair"]
            )

        with collecting_issues() as issues:
            dataset = sampled(forced)
        if by_score := top_rows(dataset, seed):
            del dataset  # so that the two samples are never held together
            dataset = sampled(forced | by_score)
        else:
            warn_of(issues)
        dataset = with_checked(with_negatives(dataset, negatives), self.sheets)
        model.biased_by = feature_names("biased_by", self.given["biased_by"], dataset) or None
        if self.given.get("time_column") is not None:
            model.time_column = time_name(self.given["time_column"], dataset)
        return dataset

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
                dataset, dataset.labeled_at, known, self.model.time_column, self.options
            )
        return {name: values for name, values in beside.items() if values is not None}

    def fit_and_rank(
        self,
        dataset: PUDataset,
        context: JobContext,
        issues: list[Issue],
        left: Floats | None = None,
    ) -> Result:
        """`issues` is where the caller collects them, and `left` is a review's count."""
        model, rule = self.model, self.rule
        if (
            rule and rule.recall and model.labeling == "random" and dataset.checked is None
        ):  # before the long work
            check_enough(int(dataset.known.sum()), rule.recall)
        if dataset.checked is None or not dataset.checked.any():
            model.fit(dataset.X, dataset.known, **self.beside(dataset))
        else:
            fit_with_count(
                model,
                dataset.X,
                dataset.known,
                left,
                checked=dataset.checked,
                **self.beside(dataset),
            )
        predictor = predictor_of(model)
        table = predictor.table(dataset.parsed, dataset.embedded)
        small = compacted(model, dataset) if self.given.get("compact") else None
        why = None
        if n_reasons := self.given.get("reasons"):
            quick = small if small and dataset.count() > MAX_EXPLAINED else model
            why = row_reasons(quick, dataset, table, n_reasons)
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
        summary |= examples.reasons(top) | dataset.summary | {"arguments": self.arguments}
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
        result = Result(summary, issues, model, scores, page, self.inputs)
        if small:
            result._use_compact(small._with_cutoff(model.cutoff_))
        return result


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
