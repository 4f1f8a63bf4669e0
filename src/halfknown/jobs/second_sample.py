"""A second sample of a long table whose positives are rare, drawn by score.

At one in a thousand, a uniform sample holds too few hidden positives to learn and count from. So a
quick model scores every row, and its top rows all join the sample, in place of as many uniform
ones. Each of them then stands only for itself.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import collecting_issues
from halfknown.core.labels import PULabels
from halfknown.core.subsample import UNLABELED_ROWS, sample_limits
from halfknown.features.formats import Formats
from halfknown.features.schema import ParsedTable, Schema
from halfknown.learners.binary import Ensemble, cross_fit, prepare
from halfknown.learners.catalogue import QUICK
from halfknown.tables.columns import read_partition, text_columns
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.partitioned import Partition
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sample import ForcedRows, LabelRule

_RARE = 0.002  # known positives for each unlabeled row
_BY_SCORE = 0.25  # of the sample's unlabeled rows
_TO_LEARN_FROM = 5000, 20_000  # known positives, and unlabeled rows


@dataclass(frozen=True)
class _Pilot:
    schema: Schema
    formats: Formats
    ensemble: Ensemble

    def scores(self, rows: pl.DataFrame) -> Floats:
        with collecting_issues():  # one partition may look odd where the table does not
            features = self.schema.read(ParsedTable(rows, self.formats), "The model")
        return self.ensemble.scores(features, None, fold=0)


def top_rows(dataset: PUDataset, seed: int) -> ForcedRows | None:
    """The rows for a second sample to have. None if the first will do."""
    is_rare = dataset.count(dataset.known) < _RARE * dataset.count(dataset.listed)
    if not (dataset.sampled and is_rare):
        return None
    table, n_top = dataset.table, round(_BY_SCORE * sample_limits()[UNLABELED_ROWS])
    request = table.request.with_text_of(text_columns(dataset.formats))
    work = partial(_best_of, _pilot(dataset, seed), request, dataset.strata, n_top)
    rows: Ints = np.empty(0, dtype=int)
    scores: Floats = np.empty(0)
    for more_rows, more_scores in table.executor("Sampling by score", work, table.partitions):
        rows, scores = _best(np.append(rows, more_rows), np.append(scores, more_scores), n_top)
    return ForcedRows(row_indices=tuple(rows.tolist()), n_replaced=n_top)


def _pilot(dataset: PUDataset, seed: int) -> _Pilot:
    assert isinstance(dataset.features, pl.DataFrame)
    rng = np.random.default_rng(seed)
    rows, labels = PULabels.read(dataset.known, dataset.negative).thinned(*_TO_LEARN_FROM, rng)
    with collecting_issues():
        schema, features = Schema.learn(
            ParsedTable(dataset.features[rows], dataset.formats), None, None
        )
    fit = cross_fit(prepare(features, labels, rng), labels, QUICK[:2], rng)
    return _Pilot(schema, dataset.formats, fit.ensemble)


def _best_of(
    pilot: _Pilot, request: Request, rule: LabelRule, n_top: int, partition: Partition
) -> tuple[Ints, Floats]:
    table = partition.read(request)
    features, _ = read_partition(table, pilot.formats, request.options)
    unlabeled = rule(table) == rule.unlabeled
    if not unlabeled.any():
        return np.empty(0, dtype=int), np.empty(0)
    return _best(table.row_numbers[unlabeled], pilot.scores(features.filter(unlabeled)), n_top)


def _best(rows: Ints, scores: Floats, n_top: int) -> tuple[Ints, Floats]:
    """Ties go to the earlier row, so it makes no difference how the table was cut."""
    order = np.lexsort([rows, -scores])[:n_top]
    return rows[order], scores[order]
