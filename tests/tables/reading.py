"""Files as the jobs read them, short of fitting a model."""

from halfknown.tables.columns import learn_features, read_features_like
from halfknown.tables.dataset import open_for_training
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.pu_dataset import read_one_table, read_two_tables
from halfknown.tables.roles import ColumnRoles
from halfknown.tables.sample import ForcedRows
from halfknown.tables.sources import job_context

NO_OPTIONS = FileOptions()


def opened(path, names=None, options=NO_OPTIONS):
    with job_context(options, whole=True) as context:
        return context.open(path, names or {}).header


def read_features(path, names=None, options=NO_OPTIONS):
    return learn_features([opened(path, names, options)], names or {}, options)[0]


def read_like(path, formats):
    table = opened(path)
    return read_features_like(
        table, formats, ColumnRoles.from_table(table, {}, NO_OPTIONS), NO_OPTIONS
    )


def read_two(unlabeled, positives):
    with job_context(NO_OPTIONS) as context:
        sources = open_for_training([unlabeled, positives], {}, context, "auto")
        return read_two_tables(sources, {}, "case-control", context, 0, ForcedRows(), {})


def read_one(path, names, marking):
    with job_context(NO_OPTIONS) as context:
        return read_one_table(
            path, context.open(path, names), names, marking, context, 0, ForcedRows()
        )
