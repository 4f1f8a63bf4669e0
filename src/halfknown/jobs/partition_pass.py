"""The pass over every partition that `find`, `classify`, `tag` and `score` all end with.

The rows held in memory have their scores already. If they are only a sample, each partition is
parsed as the sample was, and its other rows are scored where it is read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from halfknown.core.arrays import Floats, Mask
from halfknown.core.errors import warn_of
from halfknown.features.cells import Table, text_of
from halfknown.features.findings import Findings
from halfknown.features.formats import Formats
from halfknown.features.predictor import predictor_of
from halfknown.features.schema import ParsedTable
from halfknown.jobs.result_table import Digits, ScoreTable, number_type, store_chunk
from halfknown.tables.columns import read_partition, text_columns
from halfknown.tables.dataset import Dataset
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.partitioned import Partition, as_type
from halfknown.tables.sample import LabelRule
from halfknown.tables.sources import JobContext

Outputs = dict[str, Any]  # columns of the scores: arrays or series, with one value for each row
Predict = Callable[[ParsedTable, Table], Outputs]  # from some rows' features, and their cells
Store = Callable[[pl.DataFrame, Path | None], Any]  # puts a chunk into the scratch folder


@dataclass(frozen=True)
class _Task:
    request: Request
    id_column: str | None
    kept_types: dict[str, pl.DataType]
    formats: Formats
    guessed: set[str]
    rule: LabelRule
    held: pl.DataFrame  # `row` and the outputs of the rows held in memory
    listed: Mask
    predict: Predict | None
    store: Store
    scratch: Path | None


def score_partitions(
    dataset: Dataset,
    context: JobContext,
    outputs: Outputs,
    listed: Mask,
    predict: Predict,
    store: Store = store_chunk,
    *,
    training: bool = True,
) -> ScoreTable:
    """The scores of the `listed` rows of the dataset, and of all unlabeled rows outside it.

    `outputs` are those of the dataset's rows. The result has one chunk for each partition, which is
    whatever `store` returned.
    """
    table, roles = dataset.table, dataset.roles
    task = _Task(
        request=table.request.with_text_of(text_columns(dataset.formats)),
        id_column=roles.named.get("id"),
        kept_types={name: table.header.columns[name].dtype for name in roles.keep},
        formats=dataset.formats,
        guessed=set(dataset.formats) - set(roles.types) if training else set(),
        rule=dataset.strata,
        held=pl.DataFrame({"row": dataset.row_indices, **outputs}),
        listed=listed,
        predict=predict if dataset.sampled else None,
        store=store,
        scratch=context.scratch if table.large else None,
    )
    scored = table.executor("Scoring", partial(_score, task), table.partitions)
    chunks, findings, digits = zip(*scored, strict=True)
    for name in findings[0]:
        total = sum((each[name] for each in findings), Findings())
        warn_of(total.all_issues(table.header, name, training=training))
        dataset.summary["columns"].get(name, {})["n_missing"] = total.n_missing
    copied = {
        name: None if name in roles.types else number_type([each[name] for each in digits])
        for name in digits[0]
    }
    return ScoreTable(list(chunks), copied, task.id_column)


def model_outputs(model: Any, scores: Floats) -> Outputs:
    """From a binary model's log-odds, or from the scores for several classes or tags."""
    rule = predictor_of(model).rule
    if rule.kind == "tags":
        log_odds = scores[:, np.isfinite(model.priors_)]
        return _tag_outputs(model, log_odds, rule.flagged(log_odds))
    if rule.kind == "classes":
        probability = rule.predict_proba(scores).max(axis=1)
        return {"probability": probability, "predicted": rule.predict(scores).astype(str)}
    flagged = {} if rule.cutoff is None else {"flagged": rule.flagged(scores)}
    return {"probability": expit(scores), **flagged}


def _tag_outputs(model: Any, log_odds: Floats, flagged: Mask) -> Outputs:
    """The tags that are likelier than not, as one list, and then each tag's probability."""
    names = [str(each["name"]) for each in model.tags_]
    passed = pl.DataFrame(flagged, orient="row")
    listed = (
        pl.when(column).then(pl.lit(name))
        for column, name in zip(passed.columns, names, strict=True)
    )
    predicted = passed.select(pl.concat_str(listed, separator="; ", ignore_nulls=True)).to_series()
    each = zip(names, expit(log_odds.T), strict=True)
    return {"predicted": predicted.replace("", None)} | {
        f"probability_{name}": p for name, p in each
    }


def predict_outputs(model: Any, rows: ParsedTable, _: Table) -> Outputs:
    predictor = predictor_of(model)
    return model_outputs(model, predictor.scores(predictor.read(rows), None))


def _score(task: _Task, partition: Partition) -> tuple[Any, dict[str, Findings], dict[str, Digits]]:
    table, first = partition.read(task.request), partition.first
    start, end = (
        task.held["row"].to_numpy().searchsorted([first, first + partition.n_rows]).tolist()
    )
    scores = task.held[start:end].filter(task.listed[start:end])
    findings: dict[str, Findings] = {}
    if task.predict is not None:
        features, findings = read_partition(table, task.formats, task.request.options, task.guessed)
        others = task.rule(table) == task.rule.unlabeled
        others[task.held["row"].to_numpy()[start:end] - first] = False
        if others.any():
            rows = ParsedTable(features.filter(others), task.formats)
            outputs = task.predict(rows, table.filter(others))
            more = pl.DataFrame({"row": table.row_numbers[others], **outputs})
            scores = pl.concat([scores, more], how="vertical_relaxed").sort("row")
    copied = {task.id_column: text_of(table.columns[task.id_column])} if task.id_column else {}
    for name, dtype in task.kept_types.items():
        cells = as_type(table.columns[name], dtype)
        copied[name] = text_of(cells) if dtype == pl.String else cells
    at = scores["row"] - first
    gathered = [cells.gather(at).alias(str(j)) for j, cells in enumerate(copied.values())]
    digits = {name: Digits.from_cells(cells) for name, cells in copied.items()}
    return task.store(scores.hstack(gathered), task.scratch), findings, digits
