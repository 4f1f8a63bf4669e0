"""The svmlight or libsvm format: a label, then the cells that are not zero."""

import io
import re

import polars as pl

from halfknown.core.errors import InputError
from halfknown.features.cells import Content, Table
from halfknown.features.formats import SPARSE, Formats
from halfknown.tables.formats.source import MAX_SPARSE_COLUMNS

START = re.compile(
    rb"(?:\s++|#[^\r\n]*+|[-+]?[\d.]++ *+[\r\n])*+"
    rb"[-+]?[\d.]++([ \t]++(\d++|qid):[-+\d.eE]++)++[ \t]*+([#\r\n]|$)"
)


def read_svmlight(data: bytes, source: str) -> Table:
    """The only named columns are `label` and, where the file has it, `qid`."""
    from scipy import sparse
    from sklearn.datasets import load_svmlight_file

    lines = io.BytesIO(data.replace(b"\r", b"\n"))
    try:
        # Were the first index guessed, two files might be numbered differently.
        matrix, labels, queries = load_svmlight_file(lines, zero_based=True, query_id=True)
    except (ValueError, OverflowError, IndexError):
        raise InputError(
            f"{source} begins as svmlight but does not go on so; write each line like "
            "'1 3:0.5 7:1', with its indices rising."
        ) from None
    if matrix.shape[1] > MAX_SPARSE_COLUMNS:
        raise InputError(
            f"{source} has the index {matrix.shape[1] - 1:,}, and the limit is "
            f"{MAX_SPARSE_COLUMNS:,} columns; number them without gaps."
        )
    columns = {"label": pl.Series(labels)}
    if len(queries) == len(labels):
        columns["qid"] = pl.Series(queries)
    formats: Formats = {SPARSE: {"type": "number", "width": matrix.shape[1]}}
    content = Content(sparse.csr_array(matrix), formats)
    return Table(source, columns, {"format": "svmlight"}, content=content)
