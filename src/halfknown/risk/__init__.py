"""Losses and risks, as values and gradients with respect to the scores, on any array type."""
