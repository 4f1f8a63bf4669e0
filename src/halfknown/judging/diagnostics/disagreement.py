"""An audit that disagrees with the model's estimate, which is how biased labelling shows."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import ndtr

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Z_90, Count
from halfknown.core.errors import Issue, arg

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


def overruled(before: Count, after: Count) -> Iterator[Issue]:
    """For labels that were said to be a random pick: the count without the answers, and with."""
    old, new = before.unlabeled_prior, after.unlabeled_prior
    if new > max(before.interval[1], (1 + _MATTERS) * old) and old < after.interval[0]:
        yield Issue(
            "checks_overrule_prior",
            "The checked rows hold more positives than a random pick of known ones would leave. "
            f"{_cause(1)}, so the count goes by your answers. To mend the ranking too, "
            f"name what decided which positives got a label with {arg('biased_by')}.",
        )


def _cause(excess: float) -> str:
    if excess > 0:
        return "The known positives are probably easier to spot than the others"
    return "Probably even the best-scoring rows are not all positive, or a given prior is too high"
