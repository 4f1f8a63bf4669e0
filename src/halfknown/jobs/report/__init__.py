"""The page that explains a result, and its plots."""
