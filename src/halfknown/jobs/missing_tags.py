"""`tag`'s list: the pairs of a row and a tag that is probably missing from it, best first."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl
from scipy.special import logit

from halfknown.core.arrays import Floats, Mask
from halfknown.features.cells import Table
from halfknown.features.schema import ParsedTable
from halfknown.jobs.partition_pass import Outputs, score_partitions
from halfknown.jobs.result_table import ScoreTable, store_chunk
from halfknown.jobs.sorting import Dividers, SortedList, SortedPartition
from halfknown.tables.sources import JobContext
from halfknown.tables.tag_dataset import TagDataset, masks_of
from halfknown.tables.tag_reader import TagReader

_CELLS = 4_000_000  # that are scored at once
_SURE = 1 - 1e-12


def rank_pairs(dataset: TagDataset, model: Any, least: float, context: JobContext) -> ScoreTable:
    """Every pair with at least this probability, but for those that are written."""
    proba, names = np.where(dataset.known, 0, model.hidden_proba_), pl.Series(dataset.names)
    rows, tags = np.nonzero(proba >= least)
    order = np.argsort(-proba[rows, tags], kind="stable")
    log_odds, n_pairs = _log_odds(proba[rows, tags][order]), round(dataset.weights[rows].sum())
    dividers = Dividers.from_sample(log_odds, dataset.row_indices[rows[order]], max(n_pairs, 1))
    outputs, everyone = _as_lists(proba, names, least), np.ones(len(dataset), dtype=bool)
    predict = _OtherRows(model, dataset.reader, names, least)
    scores = score_partitions(
        dataset, context, outputs, everyone, predict, partial(_store, dividers)
    )

    runs, empties = zip(*cast(list[Any], scores.chunks), strict=True)
    table = dataset.table
    whole = SortedList.merged(runs, table.executor, context.scratch if table.large else None)
    return replace(scores, chunks=[bucket.chunk for bucket in whole.buckets] or [empties[0]])


@dataclass(frozen=True)
class _OtherRows:
    """Scores the rows outside the sample, each with the tags that are written on it."""

    model: Any
    reader: TagReader
    names: pl.Series
    least: float

    def __call__(self, rows: ParsedTable, cells: Table) -> Outputs:
        height, parts = _CELLS // len(self.names), []
        for start in range(0, len(cells), height):
            some: Mask = np.arange(len(cells)) // height == start // height
            known, negative = masks_of(self.reader, cells.filter(some))
            features = cast(pl.DataFrame, rows.features)[start : start + height]
            proba = self.model.predict_proba(replace(rows, features=features), known)
            parts.append(_as_lists(proba * ~(known | negative), self.names, self.least))
        return {name: pl.concat(part[name] for part in parts) for name in parts[0]}


def _as_lists(proba: Floats, names: pl.Series, least: float) -> Outputs:
    """Two columns with a list for each row: its likely tags, and their log-odds."""
    rows, tags = np.nonzero(proba >= least)
    columns = {"at": rows, "tag": names.gather(tags), "log_odds": _log_odds(proba[rows, tags])}
    lists = pl.DataFrame(columns).group_by("at", maintain_order=True).all()
    everyone = pl.DataFrame({"at": np.arange(len(proba))})
    return everyone.join(lists, on="at", how="left", maintain_order="left").drop("at").to_dict()


def _log_odds(proba: Floats) -> Floats:
    return logit(proba.astype(float).clip(max=_SURE))


def _store(
    dividers: Dividers, chunk: pl.DataFrame, scratch: Path | None
) -> tuple[SortedPartition, Any]:
    """Also a chunk without rows, in case no pair is likely enough."""
    pairs = chunk.drop_nulls("tag").explode("tag", "log_odds")
    empty = store_chunk(pairs.clear().rename({"log_odds": "probability"}), None)
    return dividers.store(pairs, scratch), empty
