"""A table with its roles: which columns are features, and what is known of each row."""
