"""Files as the jobs read them, short of fitting a model."""

from halfknown.core.errors import warn_of
from halfknown.tables.columns import learn_features, read_features_like
from halfknown.tables.dataset import open_for_training
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.pu_dataset import read_one_table, read_two_tables
from halfknown.tables.roles import ColumnRoles
from halfknown.tables.sample import ForcedRows
from halfknown.tables.sources import as_source, job_context

NO_OPTIONS = FileOptions()


def opened(path, names=None, options=NO_OPTIONS):
    with job_context(options, whole=True) as context:
        return context.open(as_source(path), names or {}).header


def aloud(read):
    warn_of(read.issues)
    return read


def read_features(path, names=None, options=NO_OPTIONS):
    return aloud(learn_features([opened(path, names, options)], names or {}, options)[0])


def read_like(path, formats):
    table = opened(path)
    roles = ColumnRoles.from_table(table, {}, NO_OPTIONS)
    return aloud(read_features_like(table, formats, roles, NO_OPTIONS))


def read_two(unlabeled, positives):
    with job_context(NO_OPTIONS) as context:
        sources = open_for_training(
            [as_source(unlabeled), as_source(positives)], {}, context, "auto"
        )
        return read_two_tables(sources, {}, "case-control", context, 0, ForcedRows(), {})


def read_one(path, names, marking):
    with job_context(NO_OPTIONS) as context:
        data = as_source(path)
        table = context.open(data, names)
        return read_one_table(data, table, names, marking, context, 0, ForcedRows())
