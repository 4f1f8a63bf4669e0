"""The few rows that a summary and a report show, with their reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from halfknown.core import progress
from halfknown.core.arrays import Ints
from halfknown.core.subsample import equally_weighted
from halfknown.features.cells import text_of
from halfknown.features.predictor import FeatureTable, Predictor
from halfknown.features.schema import ParsedTable
from halfknown.judging.explain import explain_table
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

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, predictor: Predictor, table: FeatureTable, wanted: Ints
    ) -> Self:
        """`table` is the dataset's. The `wanted` rows that a sample lacks are read again."""
        indices, ids = dataset.row_indices, dataset.ids
        if dataset.sampled:
            assert isinstance(dataset.features, pl.DataFrame)
            cells, options = dataset.table.rows(wanted), dataset.table.request.options
            others = equally_weighted(dataset.weights, np.ones(len(dataset), dtype=bool))
            others &= ~np.isin(indices, wanted)
            indices = np.append(indices[others], cells.row_numbers)
            order = np.argsort(indices)
            more, _ = read_partition(cells, dataset.formats, options)
            features = pl.concat([dataset.features.filter(others), more])
            table = predictor.table(ParsedTable(features[order], dataset.formats))
            if ids is not None:
                ids = pl.concat([ids.filter(others), text_of(cells.columns[ids.name])])[order]
            indices = indices[order]
        return cls(predictor, table, indices, ids, dataset.preview)

    def reasons(self, rows: Ints) -> dict[str, Any]:
        """Under the keys of summary.json."""
        if [column.kind for column in self.table.columns] == ["bundle"]:  # no column to point to
            return {"important_columns": [], "reasons": []}
        progress.report("Finding reasons", 0, 1)
        why = explain_table(self.predictor, self.table, self.row_indices.searchsorted(rows))
        columns = [{"name": name, "share": share} for name, share in why.important_columns.items()]
        reasons = [
            {"row": int(self.row_indices[at]), "column": name, "value": _plain(cell), "effect": by}
            for at, own in why.reasons.items()
            for name, cell, by in own
        ]
        return {"important_columns": columns, "reasons": reasons}

    def shown(self, rows: Ints, **columns: Any) -> list[dict[str, Any]]:
        """For the report. Each of the `columns` has a value for each of the rows."""
        texts = [self.table.cells[c.name] for c in self.table.columns if c.kind == "text"]
        shown = []
        for j, row in enumerate(rows.tolist()):
            at = int(self.row_indices.searchsorted(row))
            picture = self.preview(row) if self.preview and not texts else None
            shown.append(
                {"row": row, "id": None if self.ids is None else self.ids[at]}
                | {
                    "preview": " | ".join(filter(None, (t[at] for t in texts)))
                    if texts
                    else picture
                }
                | {name: values[j] for name, values in columns.items()}
            )
        return shown


def _plain(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return str(value).removesuffix(" 00:00:00")
