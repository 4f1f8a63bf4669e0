"""Whole jobs: files in, results out."""
