"""PU losses for PyTorch. Needs the `torch` extra."""
