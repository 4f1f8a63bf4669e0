"""The feedforward network over NumPy, and the loop that trains any back end on a PU risk."""
