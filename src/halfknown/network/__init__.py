"""The feedforward network over NumPy, and the loop that trains it on a PU risk."""
