"""The default model: several cross-fitted learners, blended by a criterion without negatives."""
