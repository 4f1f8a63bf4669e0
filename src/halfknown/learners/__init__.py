"""The default models: several cross-fitted learners, stacked without a single negative."""
