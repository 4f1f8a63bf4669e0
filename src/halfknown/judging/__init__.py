"""Judging scores without negatives: metrics, cut-offs, reasons and diagnostics."""
