"""The names by which a review's folder knows the rows."""

from halfknown.checking.rows import RowRecord
from halfknown.checking.rows import Rows as RowRecords

__all__ = ["RowRecord", "RowRecords"]
