"""An audit that disagrees with the model's estimate, which is how biased labelling shows."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import ndtr

from halfknown._runtime.arrays import Floats
from halfknown._runtime.errors import Issue, arg
from halfknown.prior.settings import Z_90

_CHANCE = 0.03  # for each stretch and direction
_MATTERS = 0.1  # of the estimate

Interval = tuple[float, float, float]  # an estimate, and the ends of its 90% interval


def disagreement(stretches: Mapping[str, tuple[Interval, Floats]]) -> Iterator[Issue]:
    """For stretches of the list, the positives that the model expects and the audit's draws.

    The first draw is the audit's estimate.
    """
    for name, ((expected, low, high), draws) in stretches.items():
        found, gaps = draws[0], draws[1:] - expected
        spreads = np.where(gaps > 0, high - expected, expected - low) / Z_90 + 1e-9
        more = ndtr(gaps / spreads).mean()
        if min(more, 1 - more) < _CHANCE and abs(found - expected) > _MATTERS * expected + 1:
            yield Issue(
                "audit_disagrees",
                f"The audit puts about {found:,.0f} positives {name}, where the model expects "
                f"{expected:,.0f}. {_cause(found - expected)}, so the model's probabilities and "
                "metrics are off. Trust the audit: fit again with its answers "
                f"({arg('checked')}), which correct the count and the probabilities.",
            )
            return


def overruled(verdict: int) -> Iterator[Issue]:
    """In a fit with checked rows, which held too many positives (1) or too few (-1)."""
    if verdict:
        yield Issue(
            "checks_overrule_prior",
            f"The checked rows hold {'more' if verdict > 0 else 'fewer'} positives than the known "
            f"ones suggest. {_cause(verdict)}. So the positives' share (the prior) and the "
            "probabilities now rest on the answers, and the metrics may be off. If you know what "
            f"decided which positives got a label, name that column with {arg('biased_by')}.",
        )


def _cause(excess: float) -> str:
    if excess > 0:
        return "The known positives are probably easier to spot than the others"
    return "Probably even the best-scoring rows are not all positive, or a given prior is too high"
