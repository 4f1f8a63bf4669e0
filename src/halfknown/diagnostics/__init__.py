"""Reasons to distrust a result, one a file. Each gives sentences with a cause and a cure."""
