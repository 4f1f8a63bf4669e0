"""`halfknown review`: a review that lives in a folder of results."""
