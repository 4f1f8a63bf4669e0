"""What a PU problem is: its labels, its sampling scheme, and what can be wrong with it."""
