"""A review: which rows to ask about next, how many positives are left, and when to stop."""
