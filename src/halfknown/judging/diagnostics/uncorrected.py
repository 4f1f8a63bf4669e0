"""Biased labels, in rows whose propensities are not to hand."""

from collections.abc import Iterator

from halfknown.core.errors import Issue
from halfknown.core.mechanism import Mechanism


def uncorrected(mechanism: Mechanism) -> Iterator[Issue]:
    if mechanism.biased:
        yield Issue(
            "bias_not_corrected",
            "The model was fitted on biased labels, but the chances of a label in these rows are "
            "not known here, so their known positives are taken as a random pick and the figures "
            "may be off. Judge it by its own held-out rows, with evaluate(model), or give the "
            "chances to evaluate(y, scores, propensity=...).",
        )
