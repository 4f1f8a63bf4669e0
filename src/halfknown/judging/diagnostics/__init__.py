"""Reasons to distrust a result, one a file. Each yields an `Issue` with a cause and a cure."""
