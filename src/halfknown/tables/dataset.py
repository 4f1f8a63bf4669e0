"""What every job has in hand: the rows held in memory, and the table that they come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfknown.core.arrays import Floats, Ints, Mask, Matrix
from halfknown.core.errors import InputError, arg, warn, warn_of
from halfknown.core.subsample import Subsample, sample_limits
from halfknown.features.cells import Table
from halfknown.features.formats import SPARSE, Formats
from halfknown.features.names import Names
from halfknown.features.schema import ParsedTable, Schema
from halfknown.tables.columns import (
    TableFeatures,
    learn_features,
    read_features_like,
    text_columns,
    with_columns,
)
from halfknown.tables.formats.folder import PATH, SUBFOLDER
from halfknown.tables.formats.partitioned import OpenTable, PartitionedTable
from halfknown.tables.label_column import class_names
from halfknown.tables.marking import check_class_subfolders
from halfknown.tables.media import embeddings_in, learn_folders, read_folder_like
from halfknown.tables.roles import ColumnRoles, RoleNames
from halfknown.tables.sample import LabelRule, Sample, count_labels, needs_all_rows, sample_table
from halfknown.tables.sources import JobContext, MediaSource, Source

SCORE_SAMPLE = 20_000  # rows


@dataclass(frozen=True)
class Dataset:
    table: PartitionedTable
    strata: LabelRule
    roles: ColumnRoles
    features: pl.DataFrame | Matrix
    formats: Formats
    row_indices: Ints  # of the rows held, rising
    weights: Floats  # for how many rows of the table each stands
    sampled: bool  # whether the table has more rows than these
    ids: pl.Series | None
    summary: dict[str, Any]  # how the input was read, under the keys of summary.json
    preview: Callable[[int], bytes | str] | None  # of the files of a folder, by row number

    @classmethod
    def from_sample(cls, sample: Sample, read: TableFeatures, **more: Any) -> Self:
        """The issues that came of reading that sample are raised here, where it is kept."""
        warn_of(read.issues)
        cells, content = read.cells, read.cells.content
        summary = {"files": [{"name": cells.source, **cells.about}], "columns": read.uses}
        if content and content.skipped is not None:
            summary["skipped"] = content.skipped
        return cls(
            table=sample.table,
            strata=sample.strata,
            roles=read.roles,
            features=read.features,
            formats=read.formats,
            row_indices=cells.row_numbers,
            weights=sample.weights,
            sampled=cells.row_indices is not None,
            ids=read.roles.ids(cells),
            summary=summary,
            preview=content.preview if content else None,
            **more,
        )

    def __len__(self) -> int:
        return len(self.row_indices)

    @property
    def parsed(self) -> ParsedTable:
        return ParsedTable(self.features, self.formats, self.roles.named.get("id"))

    @property
    def X(self) -> ParsedTable | Subsample:
        """As an estimator's `fit` takes it."""
        if self.sampled:
            return Subsample(self.parsed, self.weights, self.row_indices)
        return self.parsed

    @property
    def embedded(self) -> dict[str, list[str]]:
        """For each embedded column, the features that are its dimensions."""
        return {name: record.names(name) for name, record in embeddings_in(self.formats).items()}

    def count(self, rows: Mask | slice = slice(None)) -> int:
        """How many rows of the data these stand for."""
        return round(self.weights[rows].sum())


def open_for_training(
    inputs: Sequence[Source],
    names: RoleNames,
    context: JobContext,
    method: str,
    labels: Sequence[str] = (),
) -> list[OpenTable]:
    """The table to rank, and then any table of positives. `labels` are further columns of those."""
    options = context.options
    if any(isinstance(each, MediaSource) for each in inputs) and context.scheduler is None:
        return learn_folders(inputs, names, options)
    if options.embedding_model and not options.embed:
        raise InputError(
            f"{arg('embedding_model')} has nothing to read; name a column with {arg('embed')}."
        )
    ranked = context.open(inputs[0], names, labels, labels)
    if options.embed:
        needs_all_rows(arg("embed"), ranked)
    if method != "auto":
        needs_all_rows(arg("method", method), ranked)
    positives = [context.open(p, names, ranked.header.columns, ranked=False) for p in inputs[1:]]
    return [ranked, *positives]


def read_classes_dataset(
    data: Source,
    label: str | None,
    id_column: str | None,
    context: JobContext,
    seed: int,
    method: str,
) -> tuple[Dataset, NDArray[Any]]:
    """For `classify`. Also each row's class, or None where it is unlabeled."""
    if isinstance(data, MediaSource):
        check_class_subfolders(data.path)
        label, id_column = label or SUBFOLDER, id_column or PATH
    elif label is None:
        raise InputError(
            f"{data.name} is no folder; if it is a table, name its classes with {arg('label')}."
        )
    names = {"label": label, "id": id_column}
    [source] = open_for_training([data], names, context, method)
    roles = ColumnRoles.from_table(source.header, names, context.options)
    label = roles.named["label"]
    strata = LabelRule(label)
    table, counted = count_labels(source, strata)
    exact = roles.types.get(label) == "category"
    of_label = class_names(counted["label"].alias(label), counted["n"], exact=exact)
    if not counted["label"].has_nulls() and None not in of_label.values():
        raise InputError(
            f"Every row has a class in column {label!r}, so there is nothing to classify; "
            "leave it blank in the unlabeled rows."
        )
    classes = sorted(set(filter(None, of_label.values())))
    codes = {spelling: classes.index(name) for spelling, name in of_label.items() if name}
    strata = replace(strata, of_label=codes, unlabeled=len(classes))
    sample = sample_table(table, strata, counted, sample_limits(len(classes) or 1), seed)
    [read] = learn_features([sample.cells], names, context.options, sample.tops)
    y = np.array([*classes, None], dtype=object)[strata(sample.cells)]
    return Dataset.from_sample(sample, read), y


def read_dataset_to_score(
    data: Source, schema: Schema, id_column: str | None, context: JobContext
) -> Dataset:
    """For `score`. Of a large table, a sample settles how the columns are written."""
    options, formats = context.options, schema.column_formats
    embeddings = embeddings_in(formats)
    if options.types or (options.ignore and (schema.named or schema.formats.get(SPARSE))):
        warn(
            "argument_ignored",
            f"The model decides which columns count and how, so {arg('type')} and {arg('ignore')} "
            "do nothing.",
        )
    if options.embedding_model and not embeddings:
        warn(
            "argument_ignored",
            f"The model embeds nothing, so {arg('embedding_model')} does nothing here.",
        )
    if isinstance(data, MediaSource) and context.scheduler is None:
        id_column = id_column or PATH
        source = read_folder_like(data.path, formats, {"id": id_column}, options)
    elif any(record.medium == "image" for record in embeddings.values()):
        raise InputError(
            f"The model learnt from images; give it a folder, which {data.name} is not."
        )
    else:
        texts = [*text_columns(formats), *filter(None, [schema.id_column])]
        source = context.open(data, {"id": id_column}, formats if schema.named else (), texts)
    if embeddings:
        needs_all_rows("A model with an embedded column", source)
    header = source.header
    usual_id = schema.id_column and Names(header.columns).get(schema.id_column)
    roles = ColumnRoles.from_table(header, {"id": id_column or usual_id}, options)
    if schema.columns and not schema.named:
        formats = _by_position(formats, header, roles)
    if source.large and SPARSE not in formats:
        with_columns(header, formats)  # before the long work
    strata = LabelRule(unlabeled=0)
    table, counted = count_labels(source, strata)
    sample = sample_table(table, strata, counted, [SCORE_SAMPLE], seed=0)
    dataset = Dataset.from_sample(sample, read_features_like(sample.cells, formats, roles, options))
    if SPARSE in formats and not schema.formats and not cast(Any, dataset.features)[:, :1].nnz:
        warn(
            "svmlight_numbering",
            f"No row of {header.source} has feature 0, the first column of the matrix that the "
            "model was fitted on; if the file counts from 1, write it again with zero_based=True.",
        )
    if schema.columns:
        warn_of(schema.unseen_values(schema.cells(dataset.parsed, "The model")))
    return dataset


def _by_position(formats: Formats, header: Table, roles: ColumnRoles) -> Formats:
    """A model that saw no names takes the table's columns in order."""
    names = [n for n in header.columns if n not in (*roles.named.values(), *roles.ignore)]
    if len(names) != len(formats):
        raise InputError(
            f"The model was fitted on {len(formats)} columns without names, and {header.source} "
            f"has {len(names)}; leave the others out with {arg('ignore')}."
        )
    return dict(zip(names, formats.values(), strict=True))
