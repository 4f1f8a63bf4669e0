"""`find`'s list: every unlabeled row, scored by models that did not train on it, best first."""

from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from halfknown.core.arrays import Ints
from halfknown.core.mechanism import Mechanism
from halfknown.core.result import fit_result_of
from halfknown.core.sampling import PopulationCounts
from halfknown.features.cells import Table, text_of
from halfknown.features.duplicates import row_hashes
from halfknown.features.predictor import FeatureTable, Predictor, predictor_of
from halfknown.features.schema import ParsedTable
from halfknown.jobs.deployment import with_reasons
from halfknown.jobs.partition_pass import Outputs, score_partitions
from halfknown.jobs.result_table import ScoreTable
from halfknown.jobs.sorting import Dividers, SampledRanking, SortedList, SortedPartition
from halfknown.judging.ranking import Ranking
from halfknown.judging.row_reasons import RowReasons
from halfknown.learners.cross_fitting import N_FOLDS
from halfknown.tables.bias_columns import propensities_in
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.roles import ColumnRoles
from halfknown.tables.sources import JobContext

_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # scatters row numbers evenly over the folds


class RankedList(NamedTuple):
    ranking: Ranking
    scores: ScoreTable
    top: Ints  # the numbers of its first rows
    copies: Ints | None  # for each row of a sample, how many listed rows equal it


def rank_rows(
    dataset: PUDataset,
    model: Any,
    rows: FeatureTable,
    context: JobContext,
    reasons: RowReasons | None = None,
) -> RankedList:
    """`rows` are those of the dataset, which the model was fitted on."""
    ranking = Ranking.from_model(model)
    if dataset.overlap.any():
        if (result := fit_result_of(model)).prior_given:
            counts = map(dataset.count, (dataset.overlap, dataset.listed))
            PopulationCounts(*counts).check_prior(result.prior)
        ranking = ranking.without(dataset.overlap)
    log_odds, listed, table = ranking.scores.log_odds, ranking.scores.listed, dataset.table
    order = log_odds[ranking.rows], dataset.row_indices[ranking.rows]
    dividers = Dividers.from_sample(*order, dataset.count(listed))

    # Where a row equals one of the sample, `same_as` says which. It is -1 otherwise.
    hashes = (
        row_hashes(rows.features) if dataset.sampled else np.zeros(len(dataset), dtype=np.uint64)
    )
    hashes, same_as = np.unique(hashes, return_inverse=True)
    groups = None
    if dataset.sampled and dataset.group_keys is not None:
        groups = pl.DataFrame({"key": dataset.group_keys, "fold": ranking.scores.folds})
        groups = groups.drop_nulls().unique("key", keep="first")
    shift = ranking.label_log_odds - fit_result_of(model).label_log_odds
    mechanism, share = ranking.mechanism, ranking.unlabeled_prior.estimate
    shift += np.mean(mechanism.log_missed - mechanism.offsets(ranking.scores.labels, share))
    mechanism = replace(mechanism, relative=None)
    out_of_fold = _OutOfFold(
        predictor_of(model),
        shift,
        dataset.roles,
        groups,
        hashes,
        mechanism,
        context.options.decimal,
    )
    outputs = {"log_odds": log_odds, "same_as": same_as}
    outputs, predict = with_reasons(reasons, rows, outputs, out_of_fold)
    scores = score_partitions(dataset, context, outputs, listed, predict, partial(_store, dividers))

    runs, equal = zip(*cast(list[Any], scores.chunks), strict=True)
    whole = SortedList.merged(runs, table.executor, context.scratch if table.large else None)
    scores = replace(scores, chunks=[bucket.chunk for bucket in whole.buckets])
    if not dataset.sampled:
        return RankedList(ranking, scores, whole.top, None)
    which, counts = np.hstack(equal)
    copies = np.bincount(which, counts, len(hashes)).astype(int)[same_as]
    own = {each.name: getattr(ranking, each.name) for each in fields(ranking)}
    return RankedList(SampledRanking(**own, whole=whole), scores, whole.top, copies)


@dataclass(frozen=True)
class _OutOfFold:
    """Scores a row outside the sample as those inside it were scored: by one fold's models."""

    predictor: Predictor
    shift: float  # from the model's scale to that of the list
    roles: ColumnRoles
    groups: pl.DataFrame | None  # the fold of each group in the sample
    hashes: Ints  # of the sample's rows, sorted
    mechanism: Mechanism
    decimal: str | None

    def __call__(self, rows: ParsedTable, cells: Table) -> Outputs:
        assert self.predictor.out_of_fold is not None
        features, log_odds = self.predictor.read(rows), np.zeros(len(cells))
        folds = (cells.row_numbers.astype(np.uint64) * _SPREAD >> 32).astype(int) % N_FOLDS
        if self.groups is not None:  # to the models that did not train on the row's group
            keys = text_of(cells.columns[str(self.roles.group_column)]).to_frame("key")
            found = keys.join(self.groups, on="key", how="left", maintain_order="left")["fold"]
            folds = found.fill_null(pl.Series(folds)).to_numpy()
        for fold in np.unique(folds):
            own = np.flatnonzero(folds == fold)
            log_odds[own] = self.predictor.out_of_fold(features[own], fold) - self.shift
        mechanism = self.mechanism
        if name := self.roles.named.get("propensity"):
            mechanism = replace(mechanism, relative=propensities_in(cells, name, self.decimal))
        elif mechanism.model is not None:
            mechanism = mechanism.for_rows(features.numbers, features.codes)
        log_odds += mechanism.log_missed
        hashes = row_hashes(features)
        nearest = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        same_as = np.where(self.hashes[nearest] == hashes, nearest, -1)
        return {"log_odds": log_odds, "same_as": same_as}


def _store(
    dividers: Dividers, chunk: pl.DataFrame, scratch: Path | None
) -> tuple[SortedPartition, Ints]:
    same_as = chunk["same_as"].to_numpy()
    equal = np.array(np.unique(same_as[same_as >= 0], return_counts=True))
    return dividers.store(chunk.drop("same_as"), scratch), equal
