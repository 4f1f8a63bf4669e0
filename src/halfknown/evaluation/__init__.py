"""Judging scores without negatives: metrics, cut-offs, audits and reasons."""
