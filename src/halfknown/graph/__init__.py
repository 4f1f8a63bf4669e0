"""Nearest neighbours, and spreading labels over the graph that they form."""
