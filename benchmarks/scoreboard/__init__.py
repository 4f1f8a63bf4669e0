"""Fixed PU problems on real data, and the peers that are run on them."""
