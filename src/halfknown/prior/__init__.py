"""From held-out scores of known positives and unlabeled rows to the share of hidden positives."""
