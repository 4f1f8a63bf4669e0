"""How the known positives came by their labels: propensities and delays."""
