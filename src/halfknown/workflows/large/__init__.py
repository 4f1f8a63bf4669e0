"""`find` and `score` for tables that are read in pieces, by this process or by a cluster."""
