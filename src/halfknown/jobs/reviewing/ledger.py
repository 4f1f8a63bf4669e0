"""The name by which a review's folder knows its log."""

from halfknown.checking.log import StoredLog as Ledger

__all__ = ["Ledger"]
