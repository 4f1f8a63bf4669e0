"""What a job adds for production: reasons beside the scores, a compact model, and an ONNX file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.errors import InputError, arg, collecting_issues, warn
from halfknown.core.settings import check_count
from halfknown.core.subsample import equally_weighted
from halfknown.estimators.compact import CompactModel, compact_model
from halfknown.features.cells import Table
from halfknown.features.predictor import FeatureTable, predictor_of
from halfknown.features.schema import ParsedTable
from halfknown.jobs.partition_pass import Outputs, Predict
from halfknown.judging.row_reasons import MAX_REASONS, RowReasons
from halfknown.storage.model_file import load
from halfknown.storage.onnx_file import check_exportable, to_onnx
from halfknown.tables.dataset import Dataset, read_dataset_to_score
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.output import check_folder
from halfknown.tables.sources import as_source, job_context

MAX_EXPLAINED = 20_000  # rows, beyond which the reasons are a compact model's


def check_reasons(n_reasons: Any) -> int:
    if check_count(arg("reasons"), n_reasons, 0) > MAX_REASONS:
        raise InputError(
            f"{arg('reasons')} is the number of reasons for each row; give at most {MAX_REASONS}."
        )
    return int(n_reasons)


def compacted(model: Any, dataset: Dataset) -> CompactModel:
    """From the rows held in memory. Those of a weighted sample are first thinned to an even one."""
    parsed = dataset.parsed
    if dataset.sampled and isinstance(parsed.features, pl.DataFrame):
        rows = equally_weighted(dataset.weights, np.ones(len(dataset), dtype=bool))
        parsed = replace(parsed, features=parsed.features.filter(rows))
    return compact_model(model, parsed, dataset.embedded)


def row_reasons(model: Any, dataset: Dataset, table: FeatureTable, n_reasons: int) -> RowReasons:
    """`table` is the dataset's."""
    if dataset.count() > MAX_EXPLAINED and not isinstance(model, CompactModel):
        with collecting_issues() as doubts:
            model = compacted(model, dataset)
        if doubts:
            warn(
                "reasons_rough",
                f"For over {MAX_EXPLAINED:,} rows the reasons come from a small copy of the model, "
                f"and that makes only {model.agreement_['overlap']:.0%} of its picks; for the "
                "model's own reasons, score fewer rows at a time.",
            )
    return RowReasons.prepare(predictor_of(model), table, n_reasons)


def with_reasons(
    reasons: RowReasons | None, table: FeatureTable, outputs: Outputs, predict: Predict
) -> tuple[Outputs, Predict]:
    """The outputs of the rows held in memory, and what gives those of the others."""
    if reasons is None:
        return outputs, predict
    return outputs | reasons(table), partial(_explained, reasons, predict)


def _explained(reasons: RowReasons, predict: Predict, rows: ParsedTable, cells: Table) -> Outputs:
    return predict(rows, cells) | reasons(reasons.predictor.table(rows))


def export(model_file: Path, out: Path, data: Path | None, options: FileOptions) -> CompactModel:
    """A full model is first made compact, on the rows of `data`."""
    if out.suffix.lower() != ".onnx":
        raise InputError(
            f"{out} would be an ONNX file; give {arg('out')} a name that ends in .onnx."
        )
    check_folder(out.parent, [out.name], [model_file, *filter(None, [data])])
    model = load(model_file)
    check_exportable(model)
    if isinstance(model, CompactModel) and data is not None:
        warn("argument_ignored", f"The model is compact already, so {arg('data')} does nothing.")
    elif not isinstance(model, CompactModel):
        if data is None:
            raise InputError(
                f"{model_file} holds a full model, and only a compact one can be exported; give "
                f"{arg('data')} the table that it learnt from, or fit again with {arg('compact')}."
            )
        with job_context(options, out.parent) as context:
            schema = predictor_of(model).schema
            assert schema is not None
            model = compacted(model, read_dataset_to_score(as_source(data), schema, None, context))
    to_onnx(model, out)
    return model
