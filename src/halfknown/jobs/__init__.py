"""Whole jobs, each written once: a table in, a result out."""
