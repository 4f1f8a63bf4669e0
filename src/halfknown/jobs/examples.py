"""The few rows that a summary and a report show, with their reasons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from halfknown.core import progress
from halfknown.core.arrays import Ints
from halfknown.core.subsample import equally_weighted
from halfknown.features.cells import text_of
from halfknown.features.predictor import FeatureTable, Predictor
from halfknown.features.schema import Features, ParsedTable
from halfknown.judging.importance import importances
from halfknown.judging.row_reasons import N_SHOWN, RowReasons
from halfknown.tables.columns import read_partition
from halfknown.tables.dataset import Dataset

TOP_ROWS = 20


@dataclass(frozen=True)
class Examples:
    """Rows in memory, among which are those to be shown. Rows are named by their numbers."""

    predictor: Predictor
    table: FeatureTable
    row_indices: Ints  # rising
    ids: pl.Series | None
    preview: Callable[[int], bytes | str] | None
    population: Features  # rows that stand for all, without weights

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, predictor: Predictor, table: FeatureTable, wanted: Ints
    ) -> Self:
        """`table` is the dataset's. A sample may lack the `wanted` rows, so they are read again."""
        if not dataset.sampled:
            rows = dataset.row_indices
            return cls(predictor, table, rows, dataset.ids, dataset.preview, table.features)
        even = equally_weighted(dataset.weights, np.ones(len(dataset), dtype=bool))
        population = table.features[np.flatnonzero(even)]
        cells = dataset.table.rows(wanted)
        features, _ = read_partition(cells, dataset.formats, dataset.table.request.options)
        table = predictor.table(ParsedTable(features, dataset.formats))
        ids = None if dataset.ids is None else text_of(cells.columns[dataset.ids.name])
        return cls(predictor, table, cells.row_numbers, ids, None, population)

    def reasons(self, rows: Ints, of_file: RowReasons | None = None) -> dict[str, Any]:
        """Under the keys of summary.json. `of_file` is what gave the reasons beside the scores."""
        if [column.kind for column in self.table.columns] == ["bundle"]:  # no column to point to
            return {"important_columns": [], "reasons": []}
        progress.report("Finding reasons", 0, 1)
        ranked = importances(self.predictor, self.population, self.table.columns)
        columns = [{"name": unit.name, "share": share} for unit, share in ranked]
        if not len(rows):
            return {"important_columns": columns, "reasons": []}
        why = replace(of_file or RowReasons.prepare(self.predictor, self.table), n_reasons=N_SHOWN)
        found = why.listed(self.table, self.row_indices.searchsorted(rows), either_way=True)
        reasons = [
            {"row": row, "column": name, "value": _plain(cell), "effect": effect}
            for row, own in zip(rows.tolist(), found, strict=True)
            for name, cell, effect in own
        ]
        return {"important_columns": columns, "reasons": reasons}

    def shown(self, rows: Ints, **columns: Any) -> list[dict[str, Any]]:
        """For the report. Each of the `columns` has a value for each of the rows."""
        texts = [self.table.cells[c.name] for c in self.table.columns if c.kind == "text"]
        shown = []
        for j, row in enumerate(rows.tolist()):
            at = int(self.row_indices.searchsorted(row))
            about = {"row": row, "id": None if self.ids is None else self.ids[at], "preview": None}
            if texts:
                about["preview"] = " | ".join(filter(None, (cells[at] for cells in texts)))
            elif self.preview:
                about["preview"] = self.preview(row)
            shown.append(about | {name: values[j] for name, values in columns.items()})
        return shown


def _plain(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return str(value).removesuffix(" 00:00:00")
