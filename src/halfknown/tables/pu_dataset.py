"""What `find` learns from: the rows of one table or of two, and what is known of each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, arg
from halfknown.core.sampling import Sampling
from halfknown.core.subsample import (
    KNOWN_NEGATIVES,
    KNOWN_POSITIVES,
    UNLABELED_ROWS,
    binary_strata,
    sample_limits,
)
from halfknown.estimators.pilot import Pilot, needs_pilot
from halfknown.features.cells import Table, text_of
from halfknown.features.formats import Formats
from halfknown.tables.bias_columns import propensities_in
from halfknown.tables.columns import TableFeatures, learn_features, read_partition, text_columns
from halfknown.tables.dataset import Dataset
from halfknown.tables.formats.folder import PATH
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.formats.partitioned import OpenTable
from halfknown.tables.id_list import IdList, as_paths_in, marks_of
from halfknown.tables.ids import loose_ids
from halfknown.tables.marking import Marking
from halfknown.tables.overlap import (
    EqualRows,
    comparable,
    equal_rows_in,
    find_copies,
    find_overlap,
    find_overlap_of_files,
    overlap_by_id,
)
from halfknown.tables.pairing import TOP_ROWS, paired
from halfknown.tables.roles import ColumnRoles, RoleNames
from halfknown.tables.sample import (
    MAX_FORCED,
    ForcedRows,
    LabelRule,
    Sample,
    count_labels,
    sample_table,
)
from halfknown.tables.sources import JobContext, MediaSource, Source


@dataclass(frozen=True)
class PUDataset(Dataset):
    """The table to rank comes first. Rows of a table of positives are numbered after its last."""

    known: Mask
    negative: Mask
    overlap: Mask  # unlabeled to the model, but known to be positive from the other table
    group_keys: pl.Series | None  # rows with the same key are held out together
    groups: Ints | None  # the same as numbers
    positive_value: str | None = None  # as the label column spells it
    checked: Mask | None = None  # labelled by an audit, and so no random pick
    labeled_at: pl.Series | None = None  # as the cells are written
    propensity: Floats | None = None

    @property
    def listed(self) -> Mask:
        """The rows to be ranked."""
        return ~(self.known | self.negative | self.overlap)

    def only(self, rows: Mask) -> Self:
        if rows.all():
            return self
        changes: dict[str, Any] = {}
        for name, part in vars(self).items():
            if isinstance(part, pl.Series | pl.DataFrame):
                changes[name] = part.filter(rows)
            elif isinstance(part, np.ndarray) or sparse.issparse(part):
                changes[name] = part[rows]
        return replace(self, **changes)


def read_one_table(
    data: Source,
    source: OpenTable,
    names: RoleNames,
    marking: Marking,
    context: JobContext,
    seed: int,
    forced: ForcedRows,
) -> PUDataset:
    roles = ColumnRoles.from_table(source.header, names, context.options)
    strata = LabelRule(roles.named.get("label"), roles.named.get("id"))
    listed = listed_ids(data, source.header, marking.id_list, str(strata.id), context.options)
    table, counted = count_labels(source, strata, listed.loose if listed else frozenset())

    # Each distinct label and id stands for its rows, under the rules for a whole column.
    on_list, unmatched = None, None
    if listed is not None:
        on_list, unmatched = listed.match(counted["id"].alias(str(strata.id)))
        strata = replace(strata, listed=counted["id"].filter(on_list).to_list())
    labels = counted["label"].alias(strata.label) if strata.label else None
    exact = roles.types.get(str(strata.label)) == "category"
    marks = marks_of(labels, marking.positive, marking.negative, on_list, counted["row"], exact)
    marked = binary_strata(marks.known, marks.negative).tolist()
    by_label = zip(counted["label"], marked, strict=True)
    strata = replace(strata, of_label={label: s for label, s in by_label if s != UNLABELED_ROWS})

    def draw(forced: ForcedRows) -> tuple[Sample, list[TableFeatures]]:
        sample = sample_table(table, strata, counted, sample_limits(), seed, forced)
        return sample, learn_features([sample.cells], names, context.options, sample.tops)

    sample, [read] = draw(forced)
    if by_score := _top_rows(sample, [read], seed):
        del sample, read  # so that the two samples are never held together
        sample, [read] = draw(forced | by_score)
    keys, own = group_keys(read), strata(sample.cells)
    dataset = PUDataset.from_sample(
        sample,
        read,
        known=own == KNOWN_POSITIVES,
        negative=own == KNOWN_NEGATIVES,
        overlap=np.zeros(len(own), dtype=bool),
        group_keys=keys,
        groups=None if keys is None else numbered(keys),
        positive_value=marks.positive_value,
        labeled_at=_label_dates(read),
        propensity=_propensities([read], context.options),
    )
    if unmatched is not None:
        dataset.summary["unmatched_ids"] = unmatched
    content = sample.cells.content
    if content and content.checksums is not None:
        return dataset.only(~find_copies(content.checksums, ~dataset.listed))
    return dataset


def read_two_tables(
    sources: list[OpenTable],
    names: RoleNames,
    sampling: Sampling,
    context: JobContext,
    seed: int,
    forced: ForcedRows,
    pairs: Mapping[str, str],
) -> PUDataset:
    """The sources are those of the unlabeled rows and of the positives."""
    own = ColumnRoles.from_table(sources[0].header, names, context.options, strict=False)
    of_positives, _ = sources[1].counted()
    if sources[0].large and len(of_positives) > MAX_FORCED:  # each is looked for among the others
        raise InputError(
            f"{sources[1].header.source} has more than {MAX_FORCED:,} positives; give all rows as "
            f"one table or folder, with a {arg('label')} column."
        )
    strata = LabelRule(id=own.named.get("id"))
    table, counted = count_labels(sources[0], strata)
    top = table.rows(np.arange(min(len(table), TOP_ROWS)))
    positives = paired(of_positives.whole(), top, pairs, own.named.values(), context.options.ignore)
    roles = ColumnRoles.from_table(positives, names, context.options, strict=False)
    p_ids = roles.ids(positives)
    if table.large and p_ids is not None:
        forced |= ForcedRows(frozenset(loose_ids(p_ids).drop_nulls()))

    def draw(forced: ForcedRows) -> tuple[Sample, list[TableFeatures]]:
        sample = sample_table(table, strata, counted, sample_limits(), seed, forced)
        tops = sample.tops and [*sample.tops, positives]
        return sample, learn_features([sample.cells, positives], names, context.options, tops)

    sample, (u, p) = draw(forced)
    equal, more = None, _top_rows(sample, [u, p], seed)
    if sample.tops:
        by_id, _ = overlap_by_id(comparable(u), comparable(p), u.roles.ids(u.cells), p_ids)
        if by_id is None:  # a sample must have all rows that overlap
            indices, equal = equal_rows_in(table, p)
            more |= ForcedRows(row_indices=tuple(indices))
    if more:
        del sample, u  # so that the two samples are never held together
        sample, (u, p) = draw(forced | more)
    return _joined(Dataset.from_sample(sample, u), u, p, sampling, equal, context.options)


def _top_rows(sample: Sample, read: list[TableFeatures], seed: int) -> ForcedRows:
    """Those for a second sample, if the first will not do. Any second table is of positives."""
    n_more = sum(len(each.cells) for each in read[1:])
    strata = np.append(sample.strata(sample.cells), np.full(n_more, KNOWN_POSITIVES))
    if not needs_pilot(strata, np.append(sample.weights, np.ones(n_more))):
        return ForcedRows()
    formats, table = read[0].formats, sample.table
    features = pl.concat(cast(pl.DataFrame, each.features) for each in read)
    pilot = Pilot.fit(features, formats, strata, seed)
    unlabeled = partial(_unlabeled, sample.strata, formats, table.request.options)
    rows = pilot.top_rows(table.with_text_of(text_columns(formats)), unlabeled)
    return ForcedRows(row_indices=tuple(rows.tolist()), n_replaced=len(rows))


def _unlabeled(
    rule: LabelRule, formats: Formats, options: FileOptions, table: Table
) -> tuple[Ints, pl.DataFrame]:
    features, _ = read_partition(table, formats, options)
    rows = rule(table) == rule.unlabeled
    return table.row_numbers[rows], features.filter(rows)


def _joined(
    ranked: Dataset,
    u: TableFeatures,
    p: TableFeatures,
    sampling: Sampling,
    equal: EqualRows | None,
    options: FileOptions,
) -> PUDataset:
    p_ids, contents = p.roles.ids(p.cells), (u.cells.content, p.cells.content)
    files = [*ranked.summary["files"], {"name": p.cells.source, **p.cells.about}]
    summary = ranked.summary | {"files": files}
    if checksums := [c.checksums for c in contents if c and c.checksums is not None]:
        match = find_overlap_of_files(*checksums)
        summary["skipped"] = [entry for c in contents if c for entry in c.skipped or ()]
    else:
        match = find_overlap(comparable(u), comparable(p), ranked.ids, p_ids, equal)
    n_ranked, n_positives, both = len(ranked), len(p.cells), np.flatnonzero(match >= 0)
    if len(both) == n_ranked:
        raise InputError(
            f"Every row of {u.cells.source} is also in {p.cells.source}, so there is nothing to "
            f"find; give {arg('unlabeled')} the rows that nobody checked."
        )
    known = np.arange(n_ranked + n_positives) >= n_ranked
    keys, groups = None, cast(Ints, np.arange(len(known)))
    if u.roles.group_column:
        keys = pl.concat([cast(pl.Series, group_keys(each)) for each in (u, p)])
        # An id holds rows together within each table. Between the two, only the overlap does.
        groups = numbered(keys) if "group" in u.roles.named else 2 * numbered(keys) + known
    kept, overlap = np.ones_like(known), np.zeros_like(known)
    if sampling == "censoring":  # one table, in which each row counts once
        known[both], kept[n_ranked + match[both]] = True, False
    else:  # the row stays in the population, but must not be trained on as its own opposite
        overlap[both], groups[both] = True, groups[n_ranked + match[both]]
    in_frames = isinstance(u.features, pl.DataFrame)
    stack = pl.concat if in_frames else partial(sparse.vstack, format="csr")
    joined = replace(
        ranked,
        features=stack([u.features, p.features]),
        row_indices=np.append(ranked.row_indices, len(ranked.table) + np.arange(n_positives)),
        weights=np.append(ranked.weights, np.ones(n_positives)),
        ids=None if ranked.ids is None or p_ids is None else pl.concat([ranked.ids, p_ids]),
        summary=summary,
    )
    labels: dict[str, Any] = {"known": known, "negative": np.zeros_like(known), "overlap": overlap}
    labels["propensity"] = _propensities([u, p], options)
    dates = _label_dates(p)
    if dates is not None:  # a row that is in both tables keeps its date
        labels["labeled_at"] = pl.concat([dates.extend_constant(None, 1)[match], dates])
        joined = replace(joined, roles=replace(u.roles, named=p.roles.named | u.roles.named))
    elif "labeled_at" in u.roles.named:
        raise InputError(f"{p.cells.source} lacks the column of {arg('labeled_at')}; add it there.")
    return PUDataset(**vars(joined), **labels, group_keys=keys, groups=groups).only(kept)


def listed_ids(
    data: Source,
    header: Table,
    given: Path | pl.Series | None,
    id_column: str,
    options: FileOptions,
) -> IdList | None:
    if given is None:
        return None
    if not isinstance(data, MediaSource):
        return IdList.read(given, id_column, options)
    listed = IdList.read(given, id_column, options, whole_lines=True)
    paths = [as_paths_in(data.path, header.columns[PATH], cells) for cells in listed.columns]
    return replace(listed, columns=paths)


def with_negatives(dataset: PUDataset, listed: IdList | None) -> PUDataset:
    """With the rows of a list as known negatives."""
    if listed is None:
        return dataset
    assert dataset.ids is not None
    rows, _ = listed.match(dataset.ids)
    both = rows & (dataset.known | dataset.overlap)
    if both.any():
        raise InputError(
            f"{dataset.ids[int(both.argmax())]!r} is a known positive, but also stands in "
            f"{listed.source} as a negative; correct one of the two."
        )
    if not (dataset.listed & ~rows).any():
        raise InputError(
            f"{listed.source} leaves no row unlabeled, so there is nothing to find; list only the "
            "rows that were checked."
        )
    return replace(dataset, negative=dataset.negative | rows)


def group_keys(read: TableFeatures) -> pl.Series | None:
    name = read.roles.group_column
    return None if name is None else text_of(read.cells.columns[name])


def _label_dates(read: TableFeatures) -> pl.Series | None:
    name = read.roles.named.get("labeled_at")
    return None if name is None else read.cells.columns[name]


def _propensities(tables: list[TableFeatures], options: FileOptions) -> Floats | None:
    if "propensity" not in tables[0].roles.named:
        return None
    return np.concatenate(
        [propensities_in(t.cells, t.roles.named["propensity"], options.decimal) for t in tables]
    )


def numbered(cells: pl.Series) -> Ints:
    """A blank cell is a group of its own."""
    ranks = cells.alias("group").rank("dense").fill_null(0).to_numpy().astype(int)
    return np.where(ranks > 0, len(cells) + ranks, np.arange(len(cells)))
