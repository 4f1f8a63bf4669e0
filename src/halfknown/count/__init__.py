"""The number of hidden positives: one posterior, in which whatever is learnt is a term."""
