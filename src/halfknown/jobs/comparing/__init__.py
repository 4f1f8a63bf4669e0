"""`compare`: several methods side by side on one table."""
